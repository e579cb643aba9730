package job

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// runDefaults holds the defaults that depend on the database and on the workload.
type runDefaults struct {
	terminals        int
	warmup, duration time.Duration
}

func (j *Job) runDefaults() runDefaults {
	if j.Description.isDropIn() { // whose input has the other tool's defaults
		return runDefaults{}
	}
	defaults := runDefaults{terminals: 10, warmup: 15 * time.Second, duration: time.Minute}
	if j.isEmbedded() {
		defaults = runDefaults{terminals: 1, warmup: 2 * time.Second, duration: 10 * time.Second}
	}
	if pacing := workload.PacingOf(j.Workload); pacing != nil {
		defaults.warmup = max(defaults.warmup, pacing.LeastWarmup)
		defaults.duration = pacing.Duration
	}
	return defaults
}

// resolveRun reads the options of RunGroup.
func (j *Job) resolveRun(problems *usage.Problems, env Environment) {
	values := j.Options
	defaults := j.runDefaults()
	run := &j.Run
	run.Terminals = option.Terminals.Or(values, defaults.terminals)
	run.Warmup = option.Warmup.Or(values, defaults.warmup)
	run.Transactions = option.Transactions.Get(values)
	if option.Duration.Given(values) || run.Transactions == 0 {
		run.Duration = option.Duration.Or(values, defaults.duration)
	}
	run.Rate = option.Rate.Get(values)
	run.RateLimit = option.RateLimit.Get(values)
	run.Mode = option.Mode.Get(values)
	run.Statements = option.Statements.Get(values)
	run.Isolation = option.Isolation.Get(values)
	run.RetriedErrors = option.RetryErrors.Get(values)
	run.Check = workload.Depth(option.CheckDepth.Get(values))
	run.CheckWorkers = option.DefaultWorkers()
	run.Seed = option.Seed.Or(values, freshSeed())
	run.Notes = j.Description.Notes
	run.Values = values
	j.Out = option.Out.Get(values)
	j.Period = option.ReportInterval.Get(values)

	cpus, err := clientCPUs(values, env.Root)
	problems.Add(err)
	run.CPUs = cpus

	problems.Add(workload.CheckMode(j.Workload, run.Mode))
	if j.Engine != nil {
		problems.Add(j.Engine.CheckMode(run.Mode, j.Target.Bridged()))
	}
	// sysbench takes both, and ends at the first that is reached.
	if option.Duration.Given(values) && option.Transactions.Given(values) && !j.Description.isDropIn() {
		problems.Addf("%v and %v: give a time or a count, not both", option.Duration, option.Transactions)
	}
	if run.Rate != 0 && run.RateLimit != 0 {
		problems.Addf("%v slows a closed loop, so give no %v with it", option.RateLimit, option.Rate)
	}
	if pacing := workload.PacingOf(j.Workload); pacing != nil {
		j.sizePool(pacing)
	}
}

// freshSeed returns a seed that is short, and exact in any reader of JSON.
func freshSeed() uint64 { return uint64(rand.Uint32()) }

// largestPool is the most connections that a paced run takes unasked. Every server allows that many as it comes.
const largestPool = 64

// sizePool gives a paced run the connections that were asked for, or else lets it take those that it needs.
func (j *Job) sizePool(pacing *workload.Pacing) {
	most := largestPool
	if j.isEmbedded() {
		most = 1
	}
	j.Run.Paced = true
	j.Run.FitPool = pacing.Connections == 0
	j.Run.Terminals = cmp.Or(pacing.Connections, most)
}

// countByTerminals ends the run at a count for each terminal, in place of a time.
func (j *Job) countByTerminals(each int) {
	terminals := j.Run.Terminals
	if pacing := workload.PacingOf(j.Workload); pacing != nil {
		terminals = max(workload.CountPacedTerminals(j.Workload, j.Load.Spec.Size), pacing.LeastTerminals)
	}
	j.Run.Duration = 0
	j.Run.Transactions = int64(each) * int64(terminals)
	// Paced terminals go on until all together have made the count.
	j.Run.EvenShares = !j.Run.Paced
}
