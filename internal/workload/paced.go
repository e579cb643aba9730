package workload

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// Pacer is a Workload whose terminals can key and think, and share a pool of connections.
type Pacer interface {
	// Pacing returns nil unless the user asked for paced terminals.
	Pacing() *Pacing
}

// Pacing is what paced terminals ask of a run.
type Pacing struct {
	// Connections is the size of the pool that the user asked for, or 0 to fit it to the load.
	Connections int
	// CycleSeconds is the mean time that a terminal spends keying and thinking for one transaction.
	CycleSeconds float64
	// LeastWarmup is the least default for the warm-up, and Duration the default for the window.
	LeastWarmup, Duration time.Duration
	// LeastTerminals is how many terminals there are on the smallest data.
	LeastTerminals int
}

// PacingOf returns nil unless the workload's terminals are paced.
func PacingOf(w Workload) *Pacing {
	if pacer, ok := w.(Pacer); ok {
		return pacer.Pacing()
	}
	return nil
}

// CountPacedTerminals returns how many terminals a paced workload has on data of a size, or 0 if that is not known yet.
func CountPacedTerminals(w Workload, size Size) int {
	var settings result.Settings
	w.Describe(&settings, size)
	return settings.Terminals
}

// Paced is the Mix of a workload that has Pacing.
type Paced interface {
	// PacedTerminals returns the terminals of this part of the run.
	PacedTerminals() PacedTerminals
}

// PacedTerminals is the paced terminals of a process, counted from 0. Each takes a few bytes.
// One goroutine at a time may use it. Its Workers may run at the same time.
type PacedTerminals interface {
	Terminals() int
	// First returns how long after the start of the run a terminal enters its first transaction.
	First(terminal int) time.Duration
	// Next returns how long after an answer a terminal enters its next transaction.
	Next(terminal int) time.Duration
	// Enter returns the transaction that a terminal has keyed in.
	Enter(terminal int) Entry
	// NewWorker returns a Worker for one connection of the pool.
	NewWorker() Worker
}

// Entry is a transaction that a terminal has entered.
type Entry struct {
	// Seed decides the transaction's input.
	Seed     uint64
	Terminal int32
	// Queue is above 0 if the terminal only queues the transaction, and goes on. The entries of one queue run in turn.
	Queue int32
	Type  uint8
}

// Worker is a Terminal that runs the transactions that paced terminals have entered.
type Worker interface {
	Terminal
	// Accept makes an entry the transaction that Draw gives next.
	Accept(entry Entry)
}
