package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/journal"
	"github.com/dbdyno/dbdyno/internal/host/plan"
)

func shownValue(value string) string { return shorten(cmp.Or(value, `""`), 32) }

// Plan is a plan for a person to judge.
func Plan(p *plan.Plan) string {
	var placement, changes, derived [][]string
	for i, cpus := range []idset.Set{p.Placement.Database, p.Placement.Interrupts, p.Placement.Client, p.Placement.Spare} {
		if len(cpus) > 0 {
			placement = append(placement, []string{[]string{"database", "interrupts", "client", "spare"}[i], Count(len(cpus), "CPU"), cpus.String()})
		}
	}
	for _, change := range p.Due() {
		changes = append(changes, []string{string(change.Key), shownValue(change.From) + " → " + shownValue(change.To), change.Why})
	}
	if d := p.Derived; d != nil {
		derived = [][]string{
			{"dbdyno server", strings.Join(d.ServerFlags, " ")},
			{"openGauss", fmt.Sprintf("thread_pool_attr = '%s'", d.OpenGauss.ThreadPool)},
			{"", fmt.Sprintf("wal_writer_cpu = %d (walwriter_cpu_bind in later versions)", d.OpenGauss.WALWriter)},
			{"Gazelle", fmt.Sprintf("num_cpus=%q num_wakeup=%q", d.Gazelle.CPUs, d.Gazelle.Wakeup)},
			{"", fmt.Sprintf(`dpdk_args=["--socket-mem", %q, "--huge-dir", %q, "--proc-type", "primary"]`, d.Gazelle.SocketMemory, d.Gazelle.HugeDir)},
		}
	}
	right := len(p.Unchanged) + len(p.Changes) - len(changes)
	heading := Count(len(changes), "change") + when(right > 0, ", and %s already right", Count(right, "knob"))
	text := section("Placement", 1, placement) + section(heading, 0, fold(changes))
	var reasons []string
	keys := map[string][]string{}
	for _, missing := range p.Unavailable {
		if keys[missing.Why] = append(keys[missing.Why], string(missing.Key)); !slices.Contains(reasons, missing.Why) {
			reasons = append(reasons, missing.Why)
		}
	}
	for i, why := range reasons {
		reasons[i] = strings.Join(keys[why], ", ") + ": " + why
	}
	return strings.TrimPrefix(text+list("Unavailable", reasons)+section("The placement for other programs", 1, derived)+list("Advice", p.Advice), "\n")
}

func list(heading string, items []string) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, wrap("  - ", Plain(item), 100)...)
	}
	return when(len(items) > 0, "\n%s\n%s\n", heading, strings.Join(lines, "\n"))
}

func journalRows(r *journal.Report) string {
	var rows [][]string
	for _, item := range r.Knobs {
		rows = append(rows, []string{string(item.Key), shownValue(item.Original), when(item.State != journal.Pending, "%s", shownValue(item.Applied)), shownValue(item.Now),
			phrase(string(item.State), item.Error)})
	}
	return when(len(rows) > 0, "%s", Columns("  ", append([][]string{{"knob", "original", "applied", "now"}}, fold(rows)...)))
}

const rebooted = "The machine has rebooted since the last apply, which has undone that.\n"

// HostStatus is what is applied to a machine.
func HostStatus(r *journal.Report) string {
	if r.Since == nil {
		return when(r.Rebooted, rebooted) + "Nothing is applied.\n"
	}
	return fmt.Sprintf("Applied since %s:\n%s", r.Since.Local().Format(time.DateTime), journalRows(r)) +
		when(r.Count(journal.Drifted) > 0, "Someone else has changed %s since.\n", Count(r.Count(journal.Drifted), "knob")) +
		when(r.Count(journal.Pending) > 0, "An apply or a revert is under way, or did not finish; `dbdyno host revert` puts all back.\n")
}

// Reverted is what a revert did.
func Reverted(r *journal.Report) string {
	drifted := r.Count(journal.Drifted)
	return when(r.Rebooted, rebooted) + journalRows(r) + "Put " + Count(r.Count(journal.Restored), "knob") + " back.\n" +
		when(drifted > 0, "Left %s that someone else has changed since.", Count(drifted, "knob")) +
		when(drifted > 0 && r.Since != nil, " --force puts those back too, and --forget leaves them for good.") + when(drifted > 0, "\n")
}
