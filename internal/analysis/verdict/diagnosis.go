package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// facts is what the rules look at.
type facts struct {
	*result.Result
	// machine is the database's, and database its own account. Either may be nil.
	machine  *result.MachineFigures
	database *result.DatabaseFigures
	// cpus is those that the database may use, and usage their mean.
	cpus  []result.CPUFigures
	usage result.Usage
	// own is the CPUs that the database kept busy. It is nil if its processes were not found.
	own *result.ProcessTime
	// terminals is the sessions of the host that was watched.
	terminals float64
}

// shortestWindow is the seconds in which the sessions are looked at a few times, and a server's counters have moved.
const shortestWindow = 2

// diagnose names the first limit whose rule holds. The order goes from causes to what they cause: a server that
// lacks CPU also waits longer for its locks and its log.
func diagnose(r *result.Result) *result.Diagnosis {
	if r.Monitoring == nil || r.Shard != nil || r.Total().Completed == 0 || r.WholeRun.StoppedBy != "" {
		return nil
	}
	if r.Window.Seconds < shortestWindow {
		return limited(result.LimitUnclear, "Measure for longer.", "The window was too short to tell what the time went to.")
	}
	f := gather(r)
	if paced := f.pacing(); paced != nil {
		return paced
	}
	first := f.firstLimit()
	if r.Settings.Pacing != nil { // where it is the connections that can be added or taken away
		first.Next = strings.ReplaceAll(first.Next, "terminal", "connection")
	}
	return first
}

func (f *facts) firstLimit() (first *result.Diagnosis) {
	for _, rule := range []func() *result.Diagnosis{f.rate, f.otherSessions, f.client, f.lateClient, f.starved, f.checkpoints, f.processors, f.oneCore,
		f.waits, f.network, f.steal, f.otherWork, f.embedded, f.fewConnections, f.fewTerminals} {
		switch found := rule(); {
		case found == nil:
		case first == nil:
			first = found
		case found.Limit != result.LimitTerminals && found.Limit != first.Limit && first.Limit != result.LimitRate:
			if !slices.Contains(first.Also, found.Evidence[0]) {
				first.Also = append(first.Also, found.Evidence[0])
			}
		}
	}
	if first == nil {
		return f.unclear()
	}
	return first
}

func gather(r *result.Result) *facts {
	f := &facts{Result: r, database: r.Monitoring.Database, terminals: float64(r.Settings.Sessions()) * r.WatchedShare()}
	if f.machine, _ = r.DatabaseMachine(); f.machine == nil {
		return f
	}
	var allowed idset.Set
	if f.own = f.machine.DatabaseCores; r.Engine.Embedded {
		allowed = r.Client.CPUs
	} else if r.Monitoring.Processes != nil {
		allowed = r.Monitoring.Processes.CPUs
	}
	for _, cpu := range f.machine.CPUs {
		if len(allowed) == 0 || allowed.Has(cpu.ID) {
			f.cpus = append(f.cpus, cpu)
		}
	}
	for _, cpu := range f.cpus {
		n, u := float64(len(f.cpus)), &f.usage
		u.User, u.System, u.Interrupt = u.User+cpu.User/n, u.System+cpu.System/n, u.Interrupt+cpu.Interrupt/n
		u.IOWait, u.Steal, u.Idle = u.IOWait+cpu.IOWait/n, u.Steal+cpu.Steal/n, u.Idle+cpu.Idle/n
	}
	return f
}

func limited(limit result.Limit, next string, evidence ...string) *result.Diagnosis {
	d := &result.Diagnosis{Limit: limit, Next: next}
	for _, sentence := range evidence {
		if sentence != "" {
			d.Evidence = append(d.Evidence, sentence)
		}
	}
	return d
}

func (f *facts) rate() *result.Diagnosis {
	switch s := f.Settings; {
	case s.Rate > 0 && keptRate(f.Result):
		return limited(result.LimitRate, "Raise --rate, or leave it out, to find what the database can do.",
			fmt.Sprintf("The rate of %g a second was kept.", s.Rate), f.busySentence())
	case isCapped(f.Result):
		return limited(result.LimitRate, "Lift the cap to find what the database can do.",
			fmt.Sprintf("The run was capped at %.4g transactions a second.", s.RateLimit), f.busySentence())
	default:
		return nil
	}
}

func (f *facts) client() *result.Diagnosis {
	const next = "Give dbdyno more CPUs, or a machine of its own."
	c, machine := f.Client, f.Monitoring.Client
	switch {
	case f.Engine.Embedded:
		return nil
	case clientIsFull(c):
		return limited(result.LimitClient, next, fmt.Sprintf("dbdyno used %.2f of its %d cores.", c.CoresUsed, c.CoresAvailable), f.timeSentence(result.ForClient))
	case terminalsAreInClient(f.Result):
		return limited(result.LimitClient, "Use more terminals, or --mode pipelined.",
			fmt.Sprintf("The %ss spent %.0f%% of their time running in dbdyno.", f.Settings.SessionNoun(), 100*c.CoresUsed/float64(f.Settings.Sessions())))
	case c.CoresAwaited >= max(c.CoresUsed, 0.25) && f.share(result.ForClient) >= 50 && machine != nil && !f.clientSharesCPUs():
		return limited(result.LimitClient, "Look for other work on dbdyno's CPUs, or for a CPU quota.",
			fmt.Sprintf("dbdyno waited for a CPU %.1f times as long as it ran.", c.CoresAwaited/c.CoresUsed), f.timeSentence(result.ForClient))
	default:
		return nil
	}
}

// The throughput of seconds with a checkpoint has to be this far below the others', and the run's by the second figure.
const checkpointDip, checkpointLoss = 0.25, 0.1

func (f *facts) checkpoints() *result.Diagnosis {
	if f.database == nil {
		return nil
	}
	c, next := f.database.Checkpointing, "Give the server a larger log, with "+f.remedies().log+"."
	during, forced := float64(c.Seconds)/f.Window.Seconds, f.database.Counters[result.ForcedCheckpoints]
	_, discrete := f.database.Counters[result.Checkpoints]
	switch dip := c.OtherTPS - c.DuringTPS; {
	case c.NoiseTPS > 0 && dip > max(checkpointDip*c.OtherTPS, 3*c.NoiseTPS) && during*dip > checkpointLoss*c.OtherTPS:
		if discrete && forced == 0 {
			next = "Spread them out with " + f.remedies().spread + ", or give the data a faster disk."
		}
		return limited(result.LimitCheckpoints, next,
			fmt.Sprintf("In the %d s with a checkpoint, %.0f transactions a second completed, and in the others %.0f.", c.Seconds, c.DuringTPS, c.OtherTPS), f.diskSentence())
	case discrete && forced >= 3 && float64(forced) >= f.Window.Seconds/5:
		return limited(result.LimitCheckpoints, next, fmt.Sprintf("A full log forced %d checkpoints in %s.", forced, seconds(f.Window.Seconds)), f.logSentence(), f.diskSentence())
	case !discrete && during >= 0.8:
		return limited(result.LimitCheckpoints, next, fmt.Sprintf("For %d of %s the log was so full that it forced pages out.", c.Seconds, seconds(f.Window.Seconds)), f.diskSentence())
	default:
		return nil
	}
}

// embedded has only the process's own time to go by. SQLite has one writer at a time, and waits for nothing else.
func (f *facts) embedded() *result.Diagnosis {
	used, terminals := f.Client.CoresUsed, float64(f.Settings.Sessions())
	evidence := fmt.Sprintf("SQLite and dbdyno used %.2f cores for %s.", used, plural(f.Settings.Sessions(), f.Settings.SessionNoun()))
	switch {
	case !f.Engine.Embedded:
		return nil
	case used >= 0.7*min(terminals, float64(f.Client.CoresAvailable)):
		return limited(result.LimitDatabaseCPU, "To measure more than one process can do, use a server.", evidence)
	case f.Settings.ReadOnly:
		return nil
	case terminals > 1:
		return limited(result.LimitLocks, "Use one terminal, or a server: SQLite locks the whole database for each writer.", evidence)
	case f.Durability.Durable != nil && *f.Durability.Durable && used+f.Client.CoresAwaited < 0.6:
		return limited(result.LimitLog, "Put the file on a disk that flushes faster.", evidence+" For the rest of the time they slept, as they do in each commit.", f.diskSentence())
	default:
		return nil
	}
}

func (f *facts) fewTerminals() *result.Diagnosis {
	cpus := float64(len(f.cpus))
	if f.Engine.Embedded || f.Pacing != nil || cpus == 0 || f.terminals >= 2*cpus || f.usage.Busy() > 75 {
		return nil
	}
	return limited(result.LimitTerminals, fmt.Sprintf("Use %d terminals or more; `dbdyno sweep --vary terminals=…` finds where that stops paying.", 2*len(f.cpus)),
		fmt.Sprintf("The database has %s for %s.", plural(len(f.cpus), "CPU"), plural(int(f.terminals), "terminal")), f.busySentence(), f.topSentence())
}

func (f *facts) unclear() *result.Diagnosis {
	next := "Sweep the terminals to see whether more would help."
	switch {
	case f.Engine.Embedded:
		next = "Run it for longer, on a machine that does nothing else."
	case f.machine == nil:
		next = "Name the database's machine with --ssh, so that its CPUs and disks are seen."
	case !f.seesWaits() || f.untimed() >= 0.3*f.terminals:
		next = "Have the server time its waits, as the notes on monitoring say."
	}
	return limited(result.LimitUnclear, next, "No resource was saturated, and no wait stood out.", f.busySentence(), f.topSentence(), f.untimedSentence())
}

// remedies is what an engine has for a larger cache, for a larger log, and for spreading its checkpoints out.
type remedies struct{ cache, log, spread string }

func (f *facts) remedies() remedies {
	const spread = "checkpoint_timeout and checkpoint_completion_target"
	return cmp.Or(map[db.Scheme]remedies{
		db.MariaDB:   {cache: "innodb_buffer_pool_size", log: "innodb_log_file_size"},
		db.MySQL:     {cache: "innodb_buffer_pool_size", log: "innodb_redo_log_capacity"},
		db.OpenGauss: {"shared_buffers", "checkpoint_segments", spread},
		db.OceanBase: {cache: "the tenant's memory"},
		db.YashanDB:  {cache: "DATA_BUFFER_SIZE", spread: "CHECKPOINT_TIMEOUT and CHECKPOINT_INTERVAL"},
	}[db.Scheme(f.Engine.Name)], remedies{"shared_buffers", "max_wal_size", spread})
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
