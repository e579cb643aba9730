package runner

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// AllErrors in Config.RetriedErrors stands for every error that the server answers with.
const AllErrors = "all"

// Config describes the load of a run and its length.
type Config struct {
	// Terminals is the number of clients that have a connection of their own.
	// In a Paced run, it is the number of connections that the mix's paced terminals share.
	Terminals int
	// Cores is how many cores the client has, or 0 for as many as Go uses.
	Cores int
	// Embedded is true of a database that does its work, and waits for its locks, in the terminal's own call.
	Embedded bool
	Paced    bool
	Mode     db.Mode
	Warmup   time.Duration
	// The window ends after Duration or after Transactions, whichever is not zero and comes first.
	Duration     time.Duration
	Transactions int64
	// EvenShares gives each terminal the same part of Transactions, instead of as many as it manages.
	EvenShares bool
	// Rate, if not zero, makes the run an open loop: that many transactions fall due each second, whether or not
	// earlier ones have ended.
	Rate float64
	// Phase delays the open loop by that fraction of the time between two transactions, so that the shards of a run
	// take turns.
	Phase float64
	// RateLimit, if not zero, slows a closed loop to that many transactions a second. Each terminal waits out
	// its share of the time, and never makes up for a slow transaction.
	RateLimit float64
	// RetriedErrors lists the codes of the server's errors that are retried like a deadlock, or has AllErrors.
	RetriedErrors []string
	// Values has all the run's options, and one without a field of its own is read from it. Reading parses the value,
	// so read it once, and not for each transaction.
	Values option.Values
	// HelperPID is the id of a process whose CPU time counts as the client's, or 0.
	HelperPID int
	// OnSample, if set, is called with each transaction of the window, before the interval that holds it is emitted.
	OnSample func(*Sample)

	// Tests set this to run on a virtual clock.
	newLoop func() (eventloop.Loop, error)
}

// Sleeps reports whether the terminals sleep between transactions, to keep to a rate or a rate limit.
func (c Config) Sleeps() bool { return c.Rate > 0 || c.RateLimit > 0 }

// Loops returns the number of event loops that the terminals are dealt to.
func (c Config) Loops() int {
	if c.Embedded { // each terminal would hold up the others of its loop
		return c.Terminals
	}
	return min(cmp.Or(c.Cores, runtime.GOMAXPROCS(0)), c.Terminals)
}

// retriesError reports whether the user has asked for an error to be retried.
func (c Config) retriesError(err error) bool {
	if len(c.RetriedErrors) == 0 {
		return false
	}
	if slices.Contains(c.RetriedErrors, AllErrors) {
		return db.RefusedWith(err)
	}
	return db.RefusedWith(err, c.RetriedErrors...)
}
