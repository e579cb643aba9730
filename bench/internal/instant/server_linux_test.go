package instant

import (
	"errors"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	_ "github.com/dbdyno/dbdyno/internal/engine/all" // registers the engines
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// This fails when dbdyno's statements change so that the made-up answers no longer pass its checks.
func TestRealTerminalsAcceptTheAnswersAndAreCounted(t *testing.T) {
	const transactions = 3000
	upstream := testbed.SharedServer(t, testbed.Postgres15()).NewDatabase(t)
	w := tpcc.New(tpcc.Options{Home: tpcc.RandomHome, Mix: tpcc.DefaultMix()})
	spec := workload.Spec{Size: workload.Size{Warehouses: 1}, Seed: 1, Time: time.Now()}
	_, err := workload.Load(t.Context(), upstream, w, workload.Request{Spec: spec, Workers: 2})
	testbed.Require(t, err)

	for _, mode := range []db.Mode{db.Pipelined, db.Procedures} {
		t.Run(string(mode), func(t *testing.T) {
			server, database := startBefore(t, upstream.Target)
			directory, err := result.Create(filepath.Join(t.TempDir(), "run"))
			testbed.Require(t, err)
			defer directory.Close()
			options := measure.Options{
				Config:    runner.Config{Terminals: 4, Mode: mode, Transactions: transactions},
				Isolation: db.ReadCommitted,
				Seed:      1,
				Check:     workload.NoCheck,
			}
			r, err := measure.Run(t.Context(), database, w, options, directory, silence{})
			testbed.Require(t, err)

			total := r.Total()
			if total.Completed != transactions || total.Retried > 0 || total.RolledBack == 0 {
				t.Errorf("want %d completed at the first attempt, some by rolling back; got %+v", transactions, total)
			}
			// The run's check of the isolation level takes a transaction too.
			if counted := server.Transactions(); counted < transactions || counted > transactions+2 {
				t.Errorf("the server counted %d transactions of %d", counted, transactions)
			}
		})
	}
}

// startBefore starts a server in front of a real one, and opens the database through it.
func startBefore(t *testing.T, target db.Target) (*Server, *engine.Database) {
	t.Helper()
	t.Setenv("PGPASSWORD", testbed.Password)
	server, err := New(t.Context(), target.String())
	testbed.Require(t, err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testbed.Require(t, err)

	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := errors.Join(<-ended, listener.Close(), server.Close()); err != nil {
			t.Error(err)
		}
	})

	target.Hosts = []db.Host{{Name: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}}
	database, err := engine.Open(t.Context(), target)
	testbed.Require(t, err)
	return server, database
}

// silence is a measure.Observer that shows nothing.
type silence struct{}

func (silence) Started(*result.Result)    {}
func (silence) Interval(*result.Interval) {}
func (silence) Checking()                 {}
