// Package job is one piece of work on a database: a load, a run, both, a check or a drop.
//
// Flags, props files, sysbench's arguments and the points of an experiment all make a Description. Resolve turns that
// into a Job, and an Invocation does the Job.
package job

import (
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// Description is a job as the user asked for it. It is plain data, and a Bundle takes it to another machine.
type Description struct {
	// Workload is a registered name. An empty one stands for the default.
	Workload string        `json:"workload"`
	Options  option.Values `json:"options"`

	// The rest is what another tool's input can say, and no option can.

	// Target is the database, if it has a scheme and no option names another.
	Target db.Target `json:"target"`
	// TransactionsEach, if set, ends the run when each terminal has made so many.
	TransactionsEach int `json:"transactions_each,omitempty"`
	// Notes is what was said about that input. A run's verdict repeats it.
	Notes finding.List `json:"-"`
}

// Loads reports whether the verb may load.
func (d Description) Loads() bool {
	return d.Options.Verb.Has(option.Loading | option.CrashTest | option.DropIns)
}

// Runs reports whether the verb may run.
func (d Description) Runs() bool {
	return d.Options.Verb.Has(option.Running | option.CrashTest | option.DropIns)
}

// standsAlone reports whether the verb can make a database for itself, and so needs no URL.
func (d Description) standsAlone() bool {
	return d.Options.Verb.Has(option.Bench | option.Experiments | option.CrashTest)
}

// isDropIn reports whether the description comes from another tool's input.
func (d Description) isDropIn() bool { return d.Options.Verb.Has(option.DropIns) }
