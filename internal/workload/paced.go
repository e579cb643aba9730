package workload

import "time"

// Paced is a Script whose terminals can key and think, and share connections.
type Paced interface {
	// PacedTerminals returns the terminals of this part of the run.
	PacedTerminals() PacedTerminals
}

// PacedTerminals is paced terminals, counted from 0. Each is a few bytes. One goroutine at a time may use it, but for its Clerks.
type PacedTerminals interface {
	Terminals() int
	// First is how long after the start a terminal enters its first transaction, and Next how long after an answer the next.
	First(terminal int) time.Duration
	Next(terminal int) time.Duration
	// Enter returns the transaction that a terminal has keyed in.
	Enter(terminal int) Entry
	// NewWorker returns what runs entries on one connection.
	NewWorker() Worker
}

// Entry is a transaction that a terminal has entered.
type Entry struct {
	// Seed decides its input.
	Seed     uint64
	Terminal int32
	// Queue is above 0 if the terminal only queues it, and goes on. The entries of one queue run in turn.
	Queue int32
	Type  uint8
}

// Worker is a Terminal that runs the transactions of others.
type Worker interface {
	Terminal
	// Accept makes an entry the transaction that Draw gives next.
	Accept(entry Entry)
}
