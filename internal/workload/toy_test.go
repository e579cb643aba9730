package workload_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestMain(m *testing.M) { testbed.Main(m, testbed.Postgres18()) }

// The tables of the toy workload. The seal gets its one row when the load is complete.
var (
	parent = &db.Table{
		Name:        "toy_parent",
		Columns:     []db.Column{{Name: "id", NotNull: true}},
		Key:         []string{"id"},
		PartitionBy: "id",
	}
	child = &db.Table{
		Name: "toy_child",
		Columns: []db.Column{
			{Name: "id", Type: db.BigInt, NotNull: true},
			{Name: "parent"},
			{Name: "drawn", NotNull: true},
			{Name: "at", Type: db.Timestamp},
		},
		Key:         []string{"id"},
		PartitionBy: "parent",
		Sequence:    "toy_seq",
		Indexes:     []db.Index{{Name: "toy_idx", Columns: []string{"drawn"}}},
		ForeignKeys: []db.ForeignKey{{Name: "toy_fkey", Columns: []string{"parent"}, Parent: parent}},
	}
	seal = &db.Table{Name: "toy_seal", Columns: []db.Column{{Name: "size", NotNull: true}}, Key: []string{"size"}}
)

const rowsPerChunk = 100

// errOpened is what the toy's Open returns, to show that the frame found nothing wrong with the tables.
var errOpened = errors.New("opened")

// toy is a small workload that a test can interrupt in the middle of a chunk.
type toy struct {
	workload.Loadable
	// halfway, if set, is called in each chunk. If it returns true for a chunk of the child, that gets a bad row.
	halfway func(table *db.Table, number int) bool
	// childRows counts the rows of the child that were generated.
	childRows atomic.Int64
}

// toyThat returns a toy that calls a function in the middle of one chunk.
func toyThat(interfere func(), table *db.Table, number int) *toy {
	return &toy{halfway: func(current *db.Table, currentNumber int) bool {
		if current == table && currentNumber == number {
			interfere()
		}
		return false
	}}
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

func (w *toy) CompletionRows(spec workload.Spec) []workload.Chunk {
	chunk := w.singleRow(seal, spec.Size.Warehouses)
	chunk.Estimate = 0
	return []workload.Chunk{chunk}
}

func (w *toy) Chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	var chunks []workload.Chunk
	for number := 1; number <= spec.Size.Warehouses; number++ {
		chunks = append(chunks, w.singleRow(parent, number), w.children(spec, number))
	}
	return slices.Values(chunks)
}

func (w *toy) reachHalfway(table *db.Table, number int) bool {
	return w.halfway != nil && w.halfway(table, number)
}

func (w *toy) singleRow(table *db.Table, number int) workload.Chunk {
	rows := func(yield func([]db.Value) bool) {
		w.reachHalfway(table, number)
		yield([]db.Value{db.Int(number)})
	}
	return workload.Chunk{Table: table, Number: number, Estimate: 1, Rows: rows}
}

func (w *toy) children(spec workload.Spec, number int) workload.Chunk {
	rows := func(yield func([]db.Value) bool) {
		random := workload.NewRandom(spec.Seed, child.Name, number)
		for i := range rowsPerChunk {
			drawn := db.Int(random.Between(1, 1000))
			if i == rowsPerChunk/2 && w.reachHalfway(child, number) {
				drawn = db.Value{}
			}
			w.childRows.Add(1)
			if !yield([]db.Value{db.Int(number*rowsPerChunk + i), db.Int(number), drawn, db.Time(spec.Time)}) {
				return
			}
		}
	}
	return workload.Chunk{Table: child, Number: number, Estimate: rowsPerChunk, Rows: rows}
}

// parents is the size of the toy's usual load, and so also the number of its seal's chunk.
const parents = 8

func newRequest(workers int) workload.Request {
	spec := workload.Spec{Size: workload.Size{Warehouses: parents}, Seed: 3, Time: time.Unix(1e9, 0).UTC()}
	return workload.Request{Spec: spec, Workers: workers}
}

// site is a database for the toy.
type site struct{ testbed.ConnectedDatabase }

func newSite(t *testing.T, bed testbed.Bed) site {
	t.Helper()
	return site{ConnectedDatabase: bed.NewConnectedDatabase(t)}
}

func (s site) load(w *toy, request workload.Request) workload.Loaded {
	s.T.Helper()
	loaded, err := workload.Load(s.T.Context(), s.Database, w, request)
	if err != nil {
		s.T.Fatal(err)
	}
	return loaded
}

func (s site) expectFailure(w *toy, request workload.Request, want string) error {
	s.T.Helper()
	_, err := workload.Load(s.T.Context(), s.Database, w, request)
	if !mentions(err, want) {
		s.T.Fatalf("the load gave %v; want a message with %q", err, want)
	}
	return err
}

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// interruptLoad leaves a load unfinished in the given chunk.
func (s site) interruptLoad(request workload.Request, table *db.Table, number int) {
	s.T.Helper()
	ctx, cancel := context.WithCancel(s.T.Context())
	defer cancel()
	interrupt := func() {
		cancel()
		time.Sleep(50 * time.Millisecond) // The connection has to notice.
	}

	_, err := workload.Load(ctx, s.Database, toyThat(interrupt, table, number), request)
	if !errors.Is(err, context.Canceled) {
		s.T.Fatalf("the interrupted load gave %v", err)
	}
}

func (s site) drop() error {
	_, err := workload.Drop(s.T.Context(), s.Database, &toy{})
	return err
}

// open returns errOpened if the tables are whole.
func (s site) open() error {
	_, err := workload.Open(s.T.Context(), s.Database, s.Conn, &toy{})
	return err
}

func (s site) isWhole() bool { return errors.Is(s.open(), errOpened) }

func (s site) contents() string {
	s.T.Helper()
	return s.Query("SELECT * FROM toy_parent ORDER BY id") +
		s.Query("SELECT * FROM toy_child ORDER BY id") +
		s.Query("SELECT * FROM toy_seal")
}

// relations returns the sorted names of all tables and sequences.
func (s site) relations() []string {
	s.T.Helper()
	names, err := s.Tables(s.T.Context(), s.Conn)
	if err != nil {
		s.T.Fatal(err)
	}
	return slices.Sorted(maps.Keys(names))
}

// referenceContents returns the contents after an undisturbed load by one worker.
func referenceContents(t *testing.T, bed testbed.Bed) string {
	t.Helper()
	s := newSite(t, bed)
	loaded := s.load(&toy{}, newRequest(1))
	if loaded.Rows != parents*rowsPerChunk+parents+1 || loaded.Resumed {
		t.Fatalf("%+v", loaded)
	}
	return s.contents()
}
