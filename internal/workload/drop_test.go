package workload_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// interruptDrop ends a drop that has got as far as the parent table, which another session is reading.
func (s site) interruptDrop() {
	s.T.Helper()
	reader := testbed.Connect(s.T, s.Database, engine.Session{})
	testbed.Query(s.T, reader, "BEGIN", "SELECT COUNT(*) FROM toy_parent WHERE id = 1")

	ctx, interrupt := context.WithCancel(s.T.Context())
	defer interrupt()
	ended := make(chan error, 1)
	go func() {
		_, err := workload.Drop(ctx, s.Database, &toy{})
		ended <- err
	}()
	for len(ended) == 0 {
		if names, _ := s.Tables(ctx, s.Conn); !names["toy_seal"] {
			interrupt()
		}
		time.Sleep(10 * time.Millisecond)
	}

	if err := <-ended; err == nil {
		s.T.Fatal("the drop was not interrupted")
	}
	testbed.Query(s.T, reader, "COMMIT")
}

func (s site) expectCleanDrop() {
	s.T.Helper()
	err := s.drop()
	if left := s.relations(); err != nil || len(left) > 0 {
		s.T.Errorf("%s: the drop gave %v, and left %d relations", s.Name, err, len(left))
	}
}

func TestAnInterruptedDropLeavesNothingThatPassesForWhole(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB()} {
		bed := testbed.SharedServer(t, product)
		s := newSite(t, bed)
		request := newRequest(2)
		request.Spec.Layout.Partitions = 60
		s.load(&toy{}, request)

		s.interruptDrop()
		if err := s.open(); !mentions(err, "a drop of the tables is unfinished") {
			t.Errorf("%s: opening the rest gave %v", product.Name, err)
		}
		loaded := s.load(&toy{}, request)
		if loaded.Resumed || s.contents() != referenceContents(t, bed) {
			t.Errorf("%s: a load over the rest gave %+v", product.Name, loaded)
		}

		s.interruptDrop()
		s.expectCleanDrop()
	}
}

func TestWhatLoadsOnPostgresDrops(t *testing.T) {
	// These settings leave room for far fewer locks than a stock server has.
	bed := testbed.OwnServer(t, testbed.Postgres15(), "max_locks_per_transaction=20", "max_connections=20", "fsync=off")
	s := newSite(t, bed)
	request := newRequest(4)
	request.Spec.Layout = engine.Layout{Partitions: 100, ForeignKeys: true}
	s.load(&toy{}, request)
	loaded := len(s.relations())
	if _, err := s.Conn.Query(t.Context(), "DROP TABLE toy_parent, toy_child"); !s.OutOfLocks(err) {
		t.Fatalf("the server has room for the locks of one DROP: %v", err)
	}

	// Whatever depends on any of the tables is found before the first is dropped.
	dependents := map[string]string{
		"VIEW theirs AS SELECT * FROM toy_parent_p7":                   "view theirs",
		"TABLE theirs (id integer REFERENCES toy_parent)":              "on table theirs",
		"TABLE theirs (id bigint DEFAULT nextval('toy_seq'))":          "of table theirs",
		"TABLE theirs (rows toy_parent[])":                             "table theirs",
		"TABLE theirs (more integer) INHERITS (toy_seal)":              "theirs (of toy_seal)",
		"FUNCTION theirs(toy_parent) RETURNS integer RETURN ($1).id+1": "function theirs",
	}
	for dependent, want := range dependents {
		kind, _, _ := strings.Cut(dependent, " ")
		s.Query("CREATE " + dependent)
		err := s.drop()
		s.Query("DROP " + kind + " theirs")
		if left := len(s.relations()); !mentions(err, want) || left != loaded {
			t.Fatalf("under the user's %s, the drop gave %v and left %d of %d relations", dependent, err, left, loaded)
		}
	}

	s.Query("ALTER TABLE toy_child_p3 RENAME TO archive")
	if err := s.drop(); !mentions(err, "archive (of toy_child)") {
		t.Fatalf("with a partition of the user's, the drop gave %v", err)
	}
	s.Query("ALTER TABLE archive RENAME TO toy_child_p3")
	s.expectCleanDrop()
}

func TestARefusedDropLeavesTheDataAsItWas(t *testing.T) {
	s := newSite(t, testbed.SharedServer(t, testbed.Postgres15()))
	request := newRequest(2)
	request.Spec.Layout.Partitions = 30
	s.load(&toy{}, request)

	s.Query("CREATE EXTENSION pg_buffercache", "ALTER EXTENSION pg_buffercache ADD TABLE toy_seal")
	if err := s.drop(); !mentions(err, "nothing was dropped") || !s.isWhole() {
		t.Errorf("the drop gave %v, and opening %v", err, s.open())
	}
}

func TestDropStaysInItsSchema(t *testing.T) {
	s := newSite(t, testbed.SharedServer(t, testbed.Postgres15()))
	s.load(&toy{}, newRequest(1))
	before := s.contents()

	s.Query("CREATE SCHEMA first")
	target := s.Target
	target.Params = map[string]string{"search_path": "first,public"}
	_, err := workload.Drop(t.Context(), testbed.Open(t, target), &toy{})
	if err != nil || s.contents() != before {
		t.Errorf("the drop gave %v, or changed the tables of another schema", err)
	}
}
