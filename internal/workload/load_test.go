package workload_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestMain(m *testing.M) { testbed.Main(m, testbed.Postgres18()) }

var (
	parent = &db.Table{Name: "toy_parent", Key: []string{"id"}, PartitionBy: "id", Columns: []db.Column{{Name: "id", NotNull: true}}}
	child  = &db.Table{
		Name: "toy_child", Key: []string{"id"}, PartitionBy: "parent", Sequence: "toy_seq",
		Columns:     []db.Column{{Name: "id", Type: db.BigInt, NotNull: true}, {Name: "parent"}, {Name: "drawn", NotNull: true}, {Name: "at", Type: db.Timestamp}},
		Indexes:     []db.Index{{Name: "toy_idx", Columns: []string{"drawn"}}},
		ForeignKeys: []db.ForeignKey{{Name: "toy_fkey", Columns: []string{"parent"}, Parent: parent}},
	}
	seal = &db.Table{Name: "toy_seal", Key: []string{"size"}, Columns: []db.Column{{Name: "size", NotNull: true}}}
)

const rowsPerChunk = 100

// toy is a small workload whose chunks can be made to do something halfway. Returning true spoils a child's.
type toy struct {
	workload.Workload
	halfway func(table *db.Table, number int) bool
	rows    atomic.Int64
}

func (*toy) Name() string   { return "toy" }
func (*toy) Family() string { return "toy" }
func (*toy) Sets() int      { return 0 }

func (*toy) Tables(set int, _ workload.Spec) []*db.Table {
	if set > 1 {
		return nil
	}
	return []*db.Table{parent, child, seal}
}

func (*toy) Open(context.Context, *engine.Database, db.Conn, int) (workload.Data, error) {
	return nil, errOpened
}

var errOpened = errors.New("opened")

func (w *toy) single(table *db.Table, number int) workload.Chunk {
	return workload.Chunk{Table: table, Number: number, Estimate: 1, Rows: func(yield func([]db.Value) bool) {
		if w.halfway != nil {
			w.halfway(table, number)
		}
		yield([]db.Value{db.Int(number)})
	}}
}

func (w *toy) CompletionRows(spec workload.Spec) []workload.Chunk {
	chunk := w.single(seal, spec.Size.Warehouses)
	chunk.Estimate = 0
	return []workload.Chunk{chunk}
}

func (w *toy) Chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	var chunks []workload.Chunk
	for number := 1; number <= spec.Size.Warehouses; number++ {
		chunks = append(chunks, w.single(parent, number), workload.Chunk{Table: child, Number: number, Estimate: rowsPerChunk,
			Rows: func(yield func([]db.Value) bool) {
				r := workload.NewRandom(spec.Seed, child.Name, number)
				for i := range rowsPerChunk {
					row := []db.Value{db.Int(number*rowsPerChunk + i), db.Int(number), db.Int(r.Between(1, 1000)), db.Time(spec.Time)}
					if i == rowsPerChunk/2 && w.halfway != nil && w.halfway(child, number) {
						row[2] = db.Value{}
					}
					if w.rows.Add(1); !yield(row) {
						return
					}
				}
			}})
	}
	return slices.Values(chunks)
}

func request(workers int) workload.Request {
	return workload.Request{Spec: workload.Spec{Size: workload.Size{Warehouses: 8}, Seed: 3, Time: time.Unix(1e9, 0).UTC()}, Workers: workers}
}

type site struct{ testbed.Site }

func (s site) load(w *toy, r workload.Request) workload.Loaded {
	s.T.Helper()
	loaded, err := workload.Load(s.T.Context(), s.Database, w, r)
	if err != nil {
		s.T.Fatal(err)
	}
	return loaded
}

func (s site) expectFailure(w *toy, r workload.Request, want string) error {
	s.T.Helper()
	_, err := workload.Load(s.T.Context(), s.Database, w, r)
	if err == nil || !strings.Contains(err.Error(), want) {
		s.T.Fatalf("the load gave %v; want a message with %q", err, want)
	}
	return err
}

// interrupt leaves a load unfinished in the given chunk.
func (s site) interrupt(r workload.Request, in *db.Table, at int) {
	s.T.Helper()
	ctx, cancel := context.WithCancel(s.T.Context())
	defer cancel()
	_, err := workload.Load(ctx, s.Database, &toy{halfway: func(table *db.Table, number int) bool {
		if table == in && number == at {
			cancel()
			time.Sleep(50 * time.Millisecond) // for the connection to notice
		}
		return false
	}}, r)
	if !errors.Is(err, context.Canceled) {
		s.T.Fatalf("the interrupted load gave %v", err)
	}
}

func (s site) contents() string {
	s.T.Helper()
	return s.Query("SELECT * FROM toy_parent ORDER BY id") + s.Query("SELECT * FROM toy_child ORDER BY id") + s.Query("SELECT * FROM toy_seal")
}

func (s site) opening() string {
	_, err := workload.Open(s.T.Context(), s.Database, s.Conn, &toy{})
	return err.Error()
}

// reference is the contents after an undisturbed load by one worker.
func reference(t *testing.T, bed testbed.Bed) string {
	t.Helper()
	s := site{bed.NewSite(t)}
	if loaded := s.load(&toy{}, request(1)); loaded.Rows != 8*rowsPerChunk+8+1 || loaded.Resumed {
		t.Fatalf("%+v", loaded)
	}
	return s.contents()
}

func TestRowsDoNotDependOnWorkers(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s, r := site{bed.NewSite(t)}, request(7)
		r.Progress = &workload.Progress{}
		if s.load(&toy{}, r); s.contents() != reference(t, bed) {
			t.Error("seven workers stored other rows than one")
		}
		if p := r.Progress; p.Rows.Load() != 808 || p.TotalRows.Load() != 808 || p.Steps.Load() != p.TotalSteps.Load() {
			t.Errorf("progress ended at %d of %d rows and %d of %d steps", p.Rows.Load(), p.TotalRows.Load(), p.Steps.Load(), p.TotalSteps.Load())
		}
		if got := s.Query("INSERT INTO toy_child (parent, drawn) VALUES (1, 0)", "SELECT id FROM toy_child WHERE drawn = 0"); len(got) < 3 || got < "900" {
			t.Errorf("a later row got the id %s", got)
		}
	})
}

func TestAnInterruptedLoadResumesWhereItStopped(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		want := reference(t, bed)
		// The seal comes after the indexes and keys.
		for table, left := range map[*db.Table]int64{child: 4 * rowsPerChunk, seal: 0} {
			s, first := site{bed.NewSite(t)}, request(1)
			first.Spec.Layout.ForeignKeys = true
			s.interrupt(first, table, map[*db.Table]int{child: 5, seal: 8}[table])
			if got := s.opening(); !strings.Contains(got, "unfinished") {
				t.Errorf("opening a partial load gave %s", got)
			}
			// What the user leaves out is taken from the journal.
			w := &toy{}
			loaded := s.load(w, workload.Request{Spec: workload.Spec{Size: workload.Size{Warehouses: 2}, Time: time.Now()}, Workers: 3})
			if !loaded.Resumed || w.rows.Load() != left || s.contents() != want || s.opening() != errOpened.Error() {
				t.Errorf("%+v made %d rows, and opening gave %s", loaded, w.rows.Load(), s.opening())
			}
			if has, err := s.Schema.HasForeignKeys(t.Context(), s.Conn, w.Tables(1, workload.Spec{})); err != nil || !has {
				t.Errorf("the foreign keys were forgotten: %v", err)
			}
		}
	})
}

func TestAFailedLoadResumes(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		_ = s.expectFailure(&toy{halfway: func(table *db.Table, number int) bool { return table == child && number == 3 }}, request(2), "fill toy_child")
		if got := s.Query("SELECT COUNT(*) FROM toy_child WHERE parent = 3"); got != "0" {
			t.Errorf("the failed chunk left %s rows", got)
		}
		if !s.load(&toy{}, request(2)).Resumed || s.contents() != reference(t, bed) {
			t.Error("the load was not resumed to the same rows")
		}
	})
}

func TestALoadOutlivesItsConnections(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		var once sync.Once
		s.load(&toy{halfway: func(table *db.Table, number int) bool {
			if table == child && number == 4 {
				once.Do(func() { bed.KillOthers(t, s.Conn) })
			}
			return false
		}}, request(3))
		if s.contents() != reference(t, bed) {
			t.Error("the rows differ")
		}
	})
}

func TestResumingRefusesWhatItCannotVouchFor(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		s.interrupt(request(1), child, 5)
		other := request(1)
		other.Spec.Size.Warehouses, other.Given.Size.Warehouses = 9, 9
		if err := s.expectFailure(&toy{}, other, "begun with 8 warehouses"); !usage.Is(err) {
			t.Errorf("%v is not a usage error", err)
		}
		s.Query("DELETE FROM toy_child WHERE id = 100")
		_ = s.expectFailure(&toy{}, request(1), "holds 399 rows where the unfinished load stored 400")
		other.Replace = true
		if s.load(&toy{}, other); s.Query("SELECT COUNT(*) FROM toy_child") != "900" {
			t.Error("--replace did not start again")
		}
	})
}

func TestOnlyOneLoadAtATime(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		var second error
		s.load(&toy{halfway: func(table *db.Table, _ int) bool {
			if table == seal {
				_, second = workload.Drop(t.Context(), s.Database, &toy{})
			}
			return false
		}}, request(1))
		if second == nil || !strings.Contains(second.Error(), "another dbdyno") {
			t.Errorf("a drop during a load gave %v", second)
		}
	})
}

func TestNothingIsOverwrittenOrDroppedUnasked(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		s.Query("CREATE TABLE toy_notes (n integer)", "CREATE TABLE toy_seal (size integer)", "INSERT INTO toy_seal VALUES (42)")
		if err := s.expectFailure(&toy{}, request(1), "toy_seal; pass --replace"); !usage.Is(err) {
			t.Errorf("%v is not a usage error", err)
		}
		replace := request(1)
		replace.Replace, replace.Spec.Layout.TableOptions = true, "no such option"
		_ = s.expectFailure(&toy{}, replace, "the old tables are untouched")
		if got := s.Query("SELECT size FROM toy_seal"); got != "42" {
			t.Fatalf("the user's row is now %q", got)
		}

		replace.Spec.Layout = engine.Layout{ForeignKeys: true}
		s.load(&toy{}, replace)
		before := s.contents()
		s.Query("CREATE TABLE theirs (p integer, FOREIGN KEY (p) REFERENCES toy_parent (id))")
		if _, err := workload.Drop(t.Context(), s.Database, &toy{}); err == nil || !strings.Contains(err.Error(), "theirs") || s.contents() != before {
			t.Errorf("dropping under a user's foreign key gave %v", err)
		}
		s.Query("DROP TABLE theirs")
		if _, err := workload.Drop(t.Context(), s.Database, &toy{}); err != nil {
			t.Fatal(err)
		}
		if left, err := s.Tables(t.Context(), s.Conn); err != nil || fmt.Sprint(left) != "map[toy_notes:true]" {
			t.Errorf("the drop left %v, %v", left, err)
		}
	})
}

func TestRefusedDDLLeavesNothingBehind(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s, r := site{bed.NewSite(t)}, request(1)
		r.Spec.Layout.TableOptions = "no such option"
		_ = s.expectFailure(&toy{}, r, "create the table toy_parent")
		if left, err := s.Tables(t.Context(), s.Conn); err != nil || len(left) > 0 {
			t.Errorf("it left %v, %v", left, err)
		}
	})
}

func TestDropStaysInItsSchema(t *testing.T) {
	s := site{testbed.Need(t, testbed.Postgres15()).NewSite(t)}
	s.load(&toy{}, request(1))
	before := s.contents()
	s.Query("CREATE SCHEMA first")
	target := s.Target
	target.Params = map[string]string{"search_path": "first,public"}
	if _, err := workload.Drop(t.Context(), testbed.Open(t, target), &toy{}); err != nil || s.contents() != before {
		t.Error(err)
	}
}

func TestLayoutsReachTheServer(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s, r := site{bed.NewSite(t)}, request(2)
		expect := func(layout engine.Layout, query, want string) {
			t.Helper()
			r.Spec.Layout, r.Replace = layout, true
			if s.load(&toy{}, r); s.Query(query) != want || s.contents() != reference(t, bed) {
				t.Errorf("with %s, got %q, want %q", layout.Flags(), s.Query(query), want)
			}
		}
		const odd = "it's \"odd\" `too`"
		spaces := map[string]string{"toy_child": odd}
		if bed.Scheme == db.Postgres {
			directory := bed.Server.File("space")
			if err := errors.Join(os.Mkdir(directory, 0o700), testbed.HandOver(directory)); err != nil {
				t.Fatal(err)
			}
			s.Query(`CREATE TABLESPACE "` + strings.ReplaceAll(odd, `"`, `""`) + `" LOCATION '` + directory + `'`)
			expect(engine.Layout{Partitions: 2, FillFactor: 70, ForeignKeys: true, Tablespaces: spaces, TableOptions: "autovacuum_enabled=off"},
				"SELECT relkind, reloptions, count(*) FROM pg_class WHERE reltablespace > 2000 AND relkind IN ('r', 'i') GROUP BY 1, 2 ORDER BY 1",
				"i||4\nr|{fillfactor=70,autovacuum_enabled=off}|2")
			return
		}
		expect(engine.Layout{Partitions: 3, TableOptions: "COMMENT 'mine'"},
			"SELECT COUNT(*), MAX(table_comment) FROM information_schema.partitions JOIN information_schema.tables USING (table_schema, table_name)"+
				" WHERE table_schema = DATABASE() AND table_name = 'toy_child'", "3|mine")
		if bed.Scheme == db.MySQL {
			s.Query("CREATE TABLESPACE `" + strings.ReplaceAll(odd, "`", "``") + "`")
			expect(engine.Layout{Tablespaces: spaces}, "SELECT name FROM information_schema.innodb_tables WHERE space_type = 'General' AND name LIKE 'db%'",
				s.Target.Database+"/toy_child")
		}
	})
}

// racing is a workload of which someone else creates a table after the load has found none.
type racing struct {
	toy
	site site
}

func (w *racing) Tables(set int, spec workload.Spec) []*db.Table {
	if names, _ := w.site.Tables(w.site.T.Context(), w.site.Conn); names["dbdyno_load_toy"] && !names["toy_seal"] {
		w.site.Query("CREATE TABLE toy_seal (mine integer)")
	}
	return w.toy.Tables(set, spec)
}

func TestClearingUpSparesATableThatAnotherMade(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		_, err := workload.Load(t.Context(), s.Database, &racing{site: s}, request(1))
		if left, _ := s.Tables(t.Context(), s.Conn); err == nil || fmt.Sprint(left) != "map[toy_seal:true]" {
			t.Errorf("the load gave %v and left %v", err, left)
		}
	})
}
