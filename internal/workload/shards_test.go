package workload_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func shardOf(request workload.Request, index, count int) workload.Request {
	request.Part = result.Part{Index: index, Count: count}
	request.Progress = &workload.Progress{}
	return request
}

// loadTogether expects the rows to be stored once, and one shard to build the indexes.
func (s site) loadTogether(request workload.Request, count int) {
	s.T.Helper()
	var shards sync.WaitGroup
	var rows, builders atomic.Int64
	for index := count; index > 0; index-- {
		shards.Go(func() {
			own := shardOf(request, index, count)
			own.Spec.Time = own.Spec.Time.Add(time.Duration(index) * time.Hour) // By default each has its own time.
			loaded, err := workload.Load(s.T.Context(), s.Database, &toy{}, own)
			if err != nil || loaded.Rows < 200 {
				s.T.Errorf("shard %d stored %d rows: %v", index, loaded.Rows, err)
			}
			rows.Add(loaded.Rows)
			if own.Progress.Steps.Load() > 0 {
				builders.Add(1)
			}
		})
	}
	shards.Wait()

	if rows.Load() != 809 || builders.Load() != 1 {
		s.T.Errorf("%d rows were stored, and %d shards built indexes", rows.Load(), builders.Load())
	}
	if times := s.Query("SELECT DISTINCT at FROM toy_child"); strings.Contains(times, "\n") {
		s.T.Errorf("the rows have the times %q", times)
	}
	if !s.isWhole() {
		s.T.Errorf("opening gives %v", s.open())
	}
}

func TestShardsLoadTogether(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		const drawn = "SELECT SUM(drawn) FROM toy_child"
		s := newSite(t, bed)
		request := newRequest(2)
		s.loadTogether(request, 3)
		before := s.Query(drawn)
		_ = s.expectFailure(&toy{}, shardOf(request, 2, 3), "--replace")

		request.Replace = true
		request.StartAt = time.Now()
		request.Spec.Seed = 4
		s.loadTogether(request, 3)
		if s.Query(drawn) == before {
			t.Error("the rows were not replaced")
		}
	})
}

func TestShardsLoadOneAfterAnother(t *testing.T) {
	const indexes = "SELECT COUNT(*) FROM pg_indexes WHERE indexname = 'toy_idx'"
	bed := testbed.SharedServer(t, testbed.Postgres15())
	s := newSite(t, bed)
	request := newRequest(2)

	first := s.load(&toy{}, shardOf(request, 3, 3))
	if first.Pending == "" || s.Query(indexes) != "0" || !mentions(s.open(), "unfinished") {
		t.Fatalf("the first to come gave %+v", first)
	}
	again := s.load(&toy{}, shardOf(request, 3, 3))
	if again.Rows != 0 || !again.Resumed || again.Pending == "" {
		t.Errorf("the same shard again gave %+v", again)
	}

	otherSeed := shardOf(request, 1, 3)
	otherSeed.Spec.Seed = 9
	otherSeed.Given.Seed = true
	_ = s.expectFailure(&toy{}, otherSeed, "--seed 3")
	s.load(&toy{}, shardOf(request, 1, 3))

	s.Query("CREATE TABLE kept AS SELECT * FROM toy_child WHERE parent = 1", "DELETE FROM toy_child WHERE parent = 1")
	_ = s.expectFailure(&toy{}, shardOf(request, 2, 3), "toy_child holds 700 rows where the unfinished load stored 800")
	s.Query("INSERT INTO toy_child SELECT * FROM kept")

	notLast := s.load(&toy{}, shardOf(request, 1, 3))
	if !strings.Contains(notLast.Pending, "shard 2 builds") {
		t.Errorf("a shard that was not the last gave %+v", notLast)
	}
	last := s.load(&toy{}, shardOf(request, 2, 3))
	if last.Pending != "" || s.Query(indexes) != "1" || s.contents() != referenceContents(t, bed) {
		t.Errorf("the last gave %+v, or other rows than a single load", last)
	}

	// A shard without rows may come after the load is whole.
	request.Replace = true
	request.StartAt = time.Now()
	idle := s.load(&toy{}, shardOf(request, 2, 100))
	if !strings.Contains(idle.Pending, "no rows") || !s.isWhole() {
		t.Errorf("an idle shard gave %+v, and opening %v", idle, s.open())
	}
}

func TestAPlainLoadTakesOverFromALostShard(t *testing.T) {
	bed := testbed.SQLite()
	s := newSite(t, bed)
	s.load(&toy{}, shardOf(newRequest(1), 1, 2))

	loaded := s.load(&toy{}, newRequest(1))
	if !loaded.Resumed || loaded.Rows != 405 || s.contents() != referenceContents(t, bed) {
		t.Errorf("it gave %+v, or other rows", loaded)
	}
}

func TestAShardStopsWhenItsLoadIsReplaced(t *testing.T) {
	s := newSite(t, testbed.SharedServer(t, testbed.Postgres15()))
	changeSeed := func() {
		s.Query("UPDATE dbdyno_load_toy SET note = replace(note, '%3A3%2C', '%3A4%2C')" +
			" WHERE table_name = '-' AND chunk = 0")
	}

	_ = s.expectFailure(toyThat(changeSeed, child, 2), shardOf(newRequest(1), 1, 2), "another load has replaced")
	if got := s.Query("SELECT MAX(id) FROM toy_parent"); got != "2" {
		t.Errorf("it went on to chunk %s", got)
	}
}
