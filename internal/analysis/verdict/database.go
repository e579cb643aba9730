package verdict

import (
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func judgeConsistency(f *finding.List, r *result.Result) {
	if r.Consistency != nil {
		*f = append(*f, Consistency(r.Consistency)...)
	}
}

// Consistency puts the outcome of a check into findings.
func Consistency(check *result.Consistency) finding.List {
	const topic = result.TopicConsistency
	var f finding.List
	if check.Unfinished {
		f.Addf(topic, finding.Warning, "the check of the data was interrupted; `dbdyno check` makes it again")
	}
	if check.Error != "" {
		f.Addf(topic, finding.Error, "the data was not checked: %s", check.Error)
	}
	for _, condition := range check.Conditions {
		if !condition.Holds {
			f.Addf(topic, finding.Error, "condition %d (%s) fails: %s",
				condition.Number, condition.Rule, strings.Join(condition.Listed(), "; "))
		}
	}
	if len(f) > 0 {
		return f
	}

	switch len(check.Conditions) {
	case 0:
		f.Addf(topic, finding.Note, "the workload has no consistency conditions")
	case 1:
		f.Addf(topic, finding.Note, "consistency condition 1 holds: %s", check.Conditions[0].Rule)
	default:
		f.Addf(topic, finding.Note, "consistency conditions 1 to %d hold", len(check.Conditions))
	}
	return f
}

func judgeTables(f *finding.List, r *result.Result) {
	if used := r.Settings.Size().Sets(); used < r.Data.Tables {
		f.Addf(result.TopicTables, finding.Note,
			"the run used --tables %d of the %d that are loaded", used, r.Data.Tables)
	}
}

func judgePooler(f *finding.List, r *result.Result) {
	if pooler := r.Engine.Pooler; pooler != result.NoPooler {
		f.Addf(result.TopicPooler, finding.Note, "the server was reached through a pooler in %s mode;"+
			" its work, and any wait for one of its sessions, count as response time", pooler)
	}
}

func judgeDurability(f *finding.List, r *result.Result) {
	const topic = result.TopicDurability
	durable := r.Durability.Durable
	reasons := strings.Join(r.Durability.Reasons, "; ")

	switch {
	case r.Settings.ReadOnly:
		f.Addf(topic, finding.Note, "the workload only reads, so durability played no part")
	case durable == nil:
		f.Addf(topic, finding.Warning, "commits may not be durable: %s", reasons)
	case !*durable:
		f.Addf(topic, finding.Warning, "commits were not durable: %s", reasons)
	case r.LostOrders() > 0:
		f.Addf(topic, finding.Warning,
			"the settings make commits durable on one server, yet some were lost, as to a standby that was behind")
	default:
		f.Addf(topic, finding.Note, "commits were durable, going by the database's settings")
	}
}

func judgeMonitoring(f *finding.List, r *result.Result) {
	if r.Monitoring == nil {
		return
	}
	for _, gap := range r.Monitoring.Gaps {
		f.Addf(result.TopicMonitoring, finding.Note, "%s", gap)
	}

	machine, _ := r.DatabaseMachine()
	if r.Monitoring.Processes != nil && machine != nil && machine.DatabaseCores == nil {
		f.Addf(result.TopicMonitoring, finding.Note,
			"the database's own CPU time is not known, since its process ended")
	}
}
