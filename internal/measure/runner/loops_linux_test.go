package runner

import (
	"context"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// These tests are on the real clock, with the system's own loops. The fake's connections hold their loops up.

// oneSlowHost gives the first terminal a connection that takes its time, and the others ones that take none.
type oneSlowHost struct {
	*fake
	slow *fake
}

func (h oneSlowHost) Connect(ctx context.Context, terminal int) (db.Conn, error) {
	if terminal == 0 {
		return h.slow.Connect(ctx, terminal)
	}
	return h.fake.Connect(ctx, terminal)
}

func runOnLoops(t *testing.T, config Config, mix *fake, server Server) *result.Result {
	t.Helper()
	processors := runtime.GOMAXPROCS(0)
	r, err := Connect(t.Context(), config, mix, server)
	if err != nil {
		t.Fatal(err)
	}
	summary := result.NewSummary()
	r.Run(t.Context(), time.Now(), summary.Add)
	r.Close()
	equal(t, "processors after the run", runtime.GOMAXPROCS(0), processors)

	outcome := &result.Result{TransactionTypes: mix.Types()}
	summary.Fill(outcome)
	return outcome
}

func TestOneSaturatedLoopAmongIdleOnesShows(t *testing.T) {
	// Each terminal may begin a transaction every 10 ms, and has a loop of its own.
	config := Config{Terminals: 4, Cores: 4, RateLimit: 400, Duration: 500 * time.Millisecond}
	fast := steady(0)

	idle := runOnLoops(t, config, fast, fast).Client.BusiestLoop
	saturated := runOnLoops(t, config, fast, oneSlowHost{fake: fast, slow: steady(time.Second)}).Client.BusiestLoop
	if idle <= 0 || idle >= 0.8 || saturated < 0.8 {
		t.Errorf("the busiest loop was at %.2f when all were idle, and at %.2f when one was held up", idle, saturated)
	}
}

func TestTerminalsOfAnEmbeddedDatabaseDoNotWaitForEachOther(t *testing.T) {
	// No transaction ends until all have begun.
	const terminals = 8
	var begun sync.WaitGroup
	begun.Add(terminals)
	f := newFake(func(time.Duration, int, int) (time.Duration, error) {
		begun.Done()
		begun.Wait()
		return 0, nil
	})

	r := runOnLoops(t, Config{Terminals: terminals, Cores: 1, Embedded: true, Transactions: terminals}, f, f)
	equal(t, "completed", r.Total().Completed, terminals)
}

// One that slept in a system call would keep a processor from the terminal that is due next.
func TestSleepingTerminalsOfAnEmbeddedDatabaseHoldNoThreads(t *testing.T) {
	const terminals = 200
	threads := pprof.Lookup("threadcreate")
	before := threads.Count()

	f := steady(0)
	runOnLoops(t, Config{Terminals: terminals, Embedded: true, Rate: 10, Duration: 500 * time.Millisecond}, f, f)
	if made := threads.Count() - before; made >= terminals/2+runtime.GOMAXPROCS(0) {
		t.Errorf("%d terminals took %d threads", terminals, made)
	}
}
