package measure

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// allocationCounter is a mix for one terminal. It counts the process's allocations from each draw to the next.
type allocationCounter struct {
	workload.Mix
	terminal workload.Terminal
	stats    runtime.MemStats
	draws    []draw // has room for all, so that it does not allocate itself
}

type draw struct {
	kind              int
	allocationsBefore uint64
}

func (c *allocationCounter) Terminal(number int) workload.Terminal {
	c.terminal = c.Mix.Terminal(number)
	return c
}

func (c *allocationCounter) Draw() int {
	runtime.ReadMemStats(&c.stats)
	kind := c.terminal.Draw()
	c.draws = append(c.draws, draw{kind: kind, allocationsBefore: c.stats.Mallocs})
	return kind
}

func (c *allocationCounter) Execute(session *db.Session) (workload.Outcome, error) {
	return c.terminal.Execute(session)
}

// allocationsOf returns what each transaction of a type allocated.
func (c *allocationCounter) allocationsOf(kind int) []uint64 {
	var counts []uint64
	for i, next := range c.draws[1:] {
		if c.draws[i].kind == kind {
			counts = append(counts, next.allocationsBefore-c.draws[i].allocationsBefore)
		}
	}
	return counts
}

// countAllocations runs one terminal on an event loop, without TLS.
func (f fixture) countAllocations(t *testing.T) *allocationCounter {
	t.Helper()
	const transactions = 75
	target := f.database.Target
	target.Params = map[string]string{"sslmode": "disable"}
	database := testbed.Open(t, target)

	data, err := workload.Open(t.Context(), database, f.connect(t), f.workload)
	testbed.Require(t, err)
	mix, err := data.NewMix(workload.Plan{
		Terminals: 1,
		Start:     time.Now(),
		Seed:      1,
		Isolation: db.ReadCommitted,
		Classify:  database.Classify,
		Now:       time.Now,
	})
	testbed.Require(t, err)

	counter := &allocationCounter{Mix: mix, draws: make([]draw, 0, transactions+1)}
	config := runner.Config{Terminals: 1, Mode: db.Pipelined, Transactions: transactions}
	terminals, err := runner.Connect(t.Context(), config, counter, &terminalServer{Database: database})
	testbed.Require(t, err)
	defer terminals.Close()

	var completed int64
	terminals.Run(t.Context(), time.Now(), func(interval *result.Interval) { completed += interval.Total().Completed })
	if completed != transactions {
		t.Fatalf("%d of %d transactions completed", completed, transactions)
	}
	return counter
}

// Buffers grow in a terminal's first transactions, and the collector allocates once a second. So a type passes if a
// third of its transactions allocate nothing.
func TestAWarmTerminalAllocatesNothing(t *testing.T) {
	for _, product := range testbed.OneOfEachProtocol() {
		f := newWarehouse(t, testbed.SharedServer(t, product))
		f.workload = tpccWith(tpcc.Mix{1, 1, 1, 1, 1})
		counter := f.countAllocations(t)

		for kind, name := range counter.Types() {
			counts := counter.allocationsOf(kind)
			slices.Sort(counts)
			if len(counts) < 10 || counts[len(counts)/3] > 0 {
				t.Errorf("on %s, the transactions of the type %s allocated %v times", product.Name, name, counts)
			}
		}
	}
}
