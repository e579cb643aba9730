package report

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	maxSymbols = 10
	maxCallers = 2 // of each symbol
)

// profile shows what perf found in the database's processes.
func (r *storedRun) profile() Section {
	stacks, err := result.ReadStacks(r.directory)
	section := Section{ID: "profile", Title: "Profile", Notes: r.damageNotes(err, "there is no flame graph")}

	if profile := r.Profile; profile != nil {
		section.Notes = append(section.Notes, profileSummary(profile))
		section.Blocks = []Block{
			hotSymbols("User symbols", profile.User),
			hotSymbols("Kernel symbols", profile.Kernel),
		}
		if profile.Hardware != nil {
			section.Blocks = append(section.Blocks, hardwareCounters(profile.Hardware))
		}
	}
	if err == nil && len(stacks) > 0 {
		section.Blocks = append(section.Blocks, flameGraph(stacks))
	}
	return section
}

func profileSummary(profile *result.Profile) string {
	const format = "%s of %s in the database's processes over %s: %s in the kernel, and %s without a name. " +
		"Percentages are of all samples."
	return fmt.Sprintf(format,
		wording.Count(profile.Samples, "sample"),
		profile.Event,
		wording.Duration(profile.Seconds),
		percent(profile.KernelPercent),
		percent(profile.UnnamedPercent))
}

func hotSymbols(title string, symbols []result.Symbol) Block {
	table := newTable(codeColumns("symbol, and its callers"), numberColumns("%"))
	for _, symbol := range first(symbols, maxSymbols) {
		var callers []string
		for _, caller := range first(symbol.Callers, maxCallers) {
			callers = append(callers, fmt.Sprintf("%.2f%% ← %s", caller.Percent, strings.Join(caller.Frames, " ← ")))
		}
		row := table.AddRow(symbol.Name, fmt.Sprintf("%.2f", symbol.Percent))
		row.Cells[0].Below = callers
	}
	return Block{Title: title, Width: Half, Table: table}
}

func hardwareCounters(hardware *result.Hardware) Block {
	table := newTable(codeColumns("event"), numberColumns("count", "per 1,000 instructions"))
	for _, event := range hardware.Events {
		table.AddRow(event.Name, wording.Integer(event.Count), wording.Figure(event.PerThousand))
	}
	title := fmt.Sprintf("Hardware counters: %.2f instructions a cycle", hardware.IPC)
	return Block{Title: title, Width: Half, Table: table}
}

func flameGraph(stacks []result.Stack) Block {
	const format = "Callers are above. Frames under %g%% are left out; %s has all. " +
		"Point at a frame for its name and share."
	drawing, minPercent := chart.Flame(stacks)
	return Block{Title: "Flame graph", Chart: drawing, Note: fmt.Sprintf(format, minPercent, result.StacksFile)}
}
