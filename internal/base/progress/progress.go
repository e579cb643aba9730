// Package progress holds the state of work under way as plain data, which passes from the worker to a view.
package progress

import "time"

// Load is the state of a load at one moment.
type Load struct {
	// Rows counts toward TotalRows. It includes SkippedRows, which an earlier load stored.
	Rows, SkippedRows, TotalRows int64
	// Steps counts the statements that build indexes and statistics. TotalSteps is 0 until all rows are stored.
	Steps, TotalSteps int64
	// Awaited names what the load is waiting for. It is empty if the load is not waiting.
	Awaited string
	// StillSince is when the load last advanced. It is zero unless that was some seconds ago.
	StillSince time.Time
	// Dropped names the old tables and sequences that have been dropped so far.
	Dropped []string
}
