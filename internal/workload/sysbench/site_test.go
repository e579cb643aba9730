package sysbench

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestMain(m *testing.M) { testbed.Main(m, testbed.Postgres18()) }

// parseOptions reads flags of the form --NAME or --NAME=VALUE, with blanks between them.
func parseOptions(t *testing.T, flags string) Options {
	t.Helper()
	values := option.NewValues(option.Run)
	for _, flag := range strings.Fields(flags) {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		o := option.Find(name)
		if err := values.Add(o, cmp.Or(value, o.Implied())); err != nil {
			t.Fatal(err)
		}
	}
	return OptionsOf(values)
}

func withDefaults(name Name) *Workload { return New(name, DefaultOptions()) }

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// isRefusal reports whether an error is a usage error that has the text.
func isRefusal(err error, text string) bool { return usage.Is(err) && mentions(err, text) }

type site struct{ testbed.ConnectedDatabase }

func newSite(t *testing.T, bed testbed.Bed) site {
	t.Helper()
	return site{ConnectedDatabase: bed.NewConnectedDatabase(t)}
}

// tryLoad replaces any tables that are there.
func (s site) tryLoad(w *Workload, tables, rows, workers int) (workload.Loaded, error) {
	spec := workload.Spec{Size: workload.Size{Tables: tables, TableSize: rows}, Seed: 4}
	request := workload.Request{Spec: spec, Replace: true, Workers: workers}
	w.applyLayout(&request)
	return workload.Load(s.T.Context(), s.Database, w, request)
}

func (s site) load(w *Workload, tables, rows, workers int) {
	s.T.Helper()
	if _, err := s.tryLoad(w, tables, rows, workers); err != nil {
		s.T.Fatal(err)
	}
}

func (s site) drop() workload.State {
	s.T.Helper()
	state, err := workload.Drop(s.T.Context(), s.Database, withDefaults(ReadWrite))
	if err != nil {
		s.T.Fatal(err)
	}
	return state
}

// names returns the names of all tables and sequences, sorted and with blanks between them.
func (s site) names() string {
	s.T.Helper()
	names, err := s.Tables(s.T.Context(), s.Conn)
	if err != nil {
		s.T.Fatal(err)
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), " ")
}

func (s site) open(w *Workload) workload.Data {
	s.T.Helper()
	data, err := workload.Open(s.T.Context(), s.Database, s.Conn, w)
	if err != nil {
		s.T.Fatal(err)
	}
	return data
}

func (s site) tryMix(w *Workload) (workload.Mix, error) {
	data, err := workload.Open(s.T.Context(), s.Database, s.Conn, w)
	if err != nil {
		return nil, err
	}
	return data.NewMix(workload.Plan{Terminals: 1, Seed: 2, Classify: s.Classify, Start: time.Unix(1e9, 0)})
}

// newMix expects that the workload can run.
func (s site) newMix(w *Workload) workload.Mix {
	s.T.Helper()
	mix, err := s.tryMix(w)
	if err != nil {
		s.T.Fatal(err)
	}
	return mix
}

func (s site) expectRefusal(w *Workload, want string) {
	s.T.Helper()
	if _, err := s.tryMix(w); !isRefusal(err, want) {
		s.T.Errorf("%s gave %v; want a refusal with %q", w.name, err, want)
	}
}

// connect returns a connection that has prepared a catalog. The caller closes it.
func (s site) connect(catalog *db.Catalog) db.Conn {
	s.T.Helper()
	conn, err := s.Connect(s.T.Context(), engine.Session{Isolation: db.ReadCommitted, Autocommit: catalog.Autocommit})
	if err != nil {
		s.T.Fatal(err)
	}
	if err := conn.Prepare(s.T.Context(), catalog); err != nil {
		conn.Close()
		s.T.Fatal(err)
	}
	return conn
}

// run makes some transactions on one terminal, and returns the statements of the last.
func (s site) run(w *Workload, mode db.Mode, form db.Form, transactions int) db.Queries {
	s.T.Helper()
	mix := s.newMix(w)
	conn := s.connect(mix.Catalog().WithForm(form))
	defer conn.Close()
	session := db.NewSession(conn, mix.Catalog(), mode)
	terminal := mix.Terminal(0)

	for range transactions {
		terminal.Draw()
		if bulk, ok := terminal.(workload.Bulk); ok {
			bulk.Take(100)
		}
		if err := executeWithRetries(terminal, session); err != nil {
			s.T.Fatal(w.name, err)
		}
	}
	return session.Queries()
}

func executeWithRetries(terminal workload.Terminal, session *db.Session) error {
	for range 100 {
		if _, err := terminal.Execute(session); !errors.Is(err, db.ErrConflict) {
			return err
		}
		if err := session.Abort(); err != nil {
			return err
		}
	}
	return db.ErrConflict
}

// check returns the examples of all conditions that fail.
func (s site) check(w *Workload) []string {
	s.T.Helper()
	conditions, err := workload.Check(s.T.Context(), s.Database, s.open(w).Conditions(workload.Full), 2)
	if err != nil {
		s.T.Fatal(err)
	}

	var failures []string
	for _, condition := range conditions {
		failures = append(failures, condition.Examples...)
	}
	return failures
}
