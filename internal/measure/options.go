package measure

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/monitor"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// LongestRun bounds a window and a warm-up.
const LongestRun = 366 * 24 * time.Hour

// Options is a run as the user asked for it.
type Options struct {
	runner.Config
	Sharing
	// FitPool is true if Terminals is only the most connections that a paced run may have.
	FitPool    bool
	Statements db.Form
	Isolation  db.Isolation
	Seed       uint64
	// Check is how much of the data to check after the run, with that many connections.
	Check        workload.Depth
	CheckWorkers int
	// Notes is what was said about the user's input. The verdict repeats it.
	Notes finding.List
	// CPUs is those for the client to keep to, if any.
	CPUs    idset.Set
	Monitor monitor.Options
	// Stored is the result's settings.options.
	Stored map[string]string
	// Command, if set, gives the command that repeats the run.
	Command func(*result.Result) []string

	placement map[string]string
	// dataDirectory and logDirectory are a managed server's.
	dataDirectory, logDirectory string
}

// Settings is the options as a result stores them.
func (o Options) Settings(target db.Target) result.Settings {
	s := result.Settings{
		Database: target.String(), Bridged: target.Bridged(), Mode: string(o.Mode), Statements: string(o.Statements), Isolation: string(o.Isolation), Seed: o.Seed, Terminals: o.Terminals,
		WarmupSeconds: o.Warmup.Seconds(), DurationSeconds: o.Duration.Seconds(), Transactions: o.Transactions, Rate: o.Rate,
		RateLimit: o.RateLimit, Check: string(o.Check), RetriedErrors: o.RetriedErrors, Options: o.Stored,
	}
	if target.Scheme == db.SQLite { // which has no other level
		s.Isolation = string(db.Serializable)
	}
	if o.Paced { // whose terminals the workload counts
		s.Connections = o.Terminals
	}
	return s
}
