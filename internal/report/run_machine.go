package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/report/series"
	"github.com/dbdyno/dbdyno/internal/result"
)

const maxBusiestCPUs = 5

// machines returns the sections of each monitored machine, with the database's machine first.
func (r *storedRun) machines() []Section {
	if r.Monitoring == nil {
		return nil
	}
	return slices.Concat(
		r.machineSections(result.DatabaseMachine, "Server"),
		r.machineSections(result.ClientMachine, "Client"),
	)
}

func (r *storedRun) machineSections(source result.Source, role string) []Section {
	titles := []string{role + " CPU", role + " memory", role + " disks", role + " network"}
	if r.Monitoring.Shared {
		titles = []string{"CPU", "Memory", "Disks", "Network"}
	}
	m := r.series.Machines[source]
	contents := [][]Block{r.cpu(m, source == result.ClientMachine), r.memory(m), r.disks(m), r.network(m)}

	sections := make([]Section, len(contents))
	for i, blocks := range contents {
		sections[i] = Section{ID: fmt.Sprint(source, i), Title: titles[i], Blocks: blocks}
	}
	return sections
}

// namedLines returns a line for each metric of a device, in the colours of the palette.
func namedLines(m *series.Machine, device string, metrics ...series.Metric) []line {
	lines := make([]line, len(metrics))
	for i, metric := range metrics {
		lines[i] = line{name: string(metric), color: chart.Nth(i), track: m.Track(device, metric)}
	}
	return lines
}

// machineLines is like namedLines, for metrics of the machine as a whole.
func machineLines(m *series.Machine, metrics ...series.Metric) []line {
	return namedLines(m, series.WholeMachine, metrics...)
}

// machineLine returns a named line in a colour of its own.
func machineLine(m *series.Machine, metric series.Metric, color chart.Color) line {
	return line{name: string(metric), color: color, track: m.Track(series.WholeMachine, metric)}
}

// unnamedLine returns the only line of a chart whose title says what it shows.
func unnamedLine(m *series.Machine, device string, metric series.Metric) line {
	return line{color: chart.Blue, track: m.Track(device, metric)}
}

func (r *storedRun) cpu(m *series.Machine, isClient bool) []Block {
	if m.Figures == nil && !m.HasSamples() {
		return nil
	}
	blocks := []Block{r.cpuTimeChart(m), r.cpuUsersChart(m, isClient), r.cpuHeatMap(m)}
	if m.Figures != nil {
		blocks = append(blocks, meanCPUTime(m.Figures), busiestCPUs(m.Figures))
	}

	pressure := machineLines(m, series.CPUPressure, series.IOPressure, series.MemoryPressure)
	return append(blocks, sideBySide(
		r.draw(smallPlot("Run queue", "threads"), machineLines(m, series.Runnable, series.Blocked)...),
		r.draw(smallPlot("Context switches", "per second"), unnamedLine(m, series.WholeMachine, series.Switches)),
		r.draw(smallPlot("Pressure", "% of time stalled"), pressure...),
	)...)
}

func (r *storedRun) cpuTimeChart(m *series.Machine) Block {
	lines := machineLines(m, series.UserTime, series.SystemTime, series.InterruptTime, series.StealTime)
	lines = append(lines, machineLine(m, series.IOWaitTime, chart.Grey))
	p := plot{title: "CPU time", y: percentAxis("all CPUs"), width: Half, stacked: true, skipZero: true}
	return r.draw(p, lines...)
}

func (r *storedRun) cpuUsersChart(m *series.Machine, isClient bool) Block {
	lines := []line{machineLine(m, series.AllCores, chart.Grey), machineLine(m, series.DatabaseCores, chart.Blue)}
	if isClient {
		name := "dbdyno"
		if r.Engine.Embedded {
			name = "dbdyno with the database"
		}
		lines = append(lines, line{name: name, color: chart.Orange, track: &r.series.ClientCores})
	}
	return r.draw(plot{title: "Who used it", y: chart.Axis{Unit: "CPUs kept busy"}, width: Half}, lines...)
}

// cpuHeatMap shows how busy each CPU was, with the CPUs grouped by NUMA node.
func (r *storedRun) cpuHeatMap(m *series.Machine) Block {
	grid := r.series.HeatGrid
	ungrouped := idset.Of(slices.Collect(maps.Keys(m.CPUs))...)
	if len(ungrouped) == 0 || len(grid.Buckets) == 0 {
		return Block{}
	}

	heat := chart.HeatMap{
		Title:   "Each CPU",
		Unit:    "% busy, red from 90, in columns of " + wording.Duration(grid.Step),
		X:       chart.Time(grid.From, grid.To),
		Columns: grid.Buckets,
	}
	addGroup := func(prefix string, cpus idset.Set) {
		if len(cpus) == 0 {
			return
		}
		group := chart.HeatGroup{Name: prefix + "CPUs " + cpus.String()}
		for _, cpu := range cpus {
			group.Rows = append(group.Rows, chart.HeatRow{Label: fmt.Sprint(cpu), Values: m.CPUs[cpu].Means()})
		}
		heat.Groups = append(heat.Groups, group)
		ungrouped = ungrouped.Minus(cpus)
	}
	if m.Hardware != nil {
		for _, node := range m.Hardware.Nodes {
			addGroup(fmt.Sprintf("Node %d: ", node.ID), ungrouped.Intersect(node.CPUs))
		}
	}
	addGroup("", ungrouped)
	return Block{Title: heat.Title, Chart: heat.Draw()}
}

func meanCPUTime(figures *result.MachineFigures) Block {
	table := newUsageTable()
	addUsage(table, "all", figures.CPU)
	for _, node := range figures.Nodes {
		if len(figures.Nodes) > 1 && node.Usage != (result.Usage{}) {
			addUsage(table, fmt.Sprint("node ", node.ID), node.Usage)
		}
	}
	return Block{Title: "Mean CPU time, in %", Width: Half, Table: table}
}

func busiestCPUs(figures *result.MachineFigures) Block {
	cpus := slices.Clone(figures.CPUs)
	slices.SortStableFunc(cpus, func(a, b result.CPUFigures) int { return cmp.Compare(b.Busy(), a.Busy()) })

	table := newUsageTable()
	for _, cpu := range first(cpus, maxBusiestCPUs) {
		addUsage(table, fmt.Sprint("CPU ", cpu.ID), cpu.Usage)
	}
	return Block{Title: "The busiest CPUs, in %", Width: Half, Table: table}
}

func newUsageTable() *Table {
	return newTable(wordColumns(""), barColumn(Bar), numberColumns("busy", "user", "system", "irq", "steal", "iowait"))
}

func addUsage(table *Table, name string, usage result.Usage) {
	const barCell = 1
	texts := []string{name, ""}
	shares := []float64{usage.Busy(), usage.User, usage.System, usage.Interrupt, usage.Steal, usage.IOWait}
	for _, share := range shares {
		texts = append(texts, oneDecimal(share))
	}
	row := table.AddRow(texts...)
	row.Cells[barCell].Bar = []chart.Part{
		{Percent: usage.User, Color: chart.Blue},
		{Percent: usage.System, Color: chart.Orange},
		{Percent: usage.Interrupt, Color: chart.Green},
	}
}

func (r *storedRun) memory(m *series.Machine) []Block {
	levelPlot := func(title, unit string) plot {
		p := smallPlot(title, unit).skippingZero()
		p.ranges = false
		return p
	}
	inUse := machineLines(m, series.MemoryUsed, series.PageCache, series.Dirty, series.Swap)
	hugePages := machineLines(m, series.HugeReserved, series.HugeUsed, series.HugeTransparent)
	remotePages := unnamedLine(m, series.WholeMachine, series.RemotePages)
	paging := machineLines(m, series.MajorFaults, series.SwappedPages)

	blocks := sideBySide(
		r.draw(levelPlot("Memory", "GB"), inUse...),
		r.draw(levelPlot("Huge pages", "GB"), hugePages...),
		r.draw(levelPlot("Allocations for another node", "% of pages"), remotePages),
		r.draw(smallPlot("Paging", "per second").skippingZero(), paging...),
	)
	if m.Figures != nil {
		blocks = append(blocks, Block{Width: Full, Pairs: memoryPairs(m.Figures)})
	}
	return blocks
}

func memoryPairs(figures *result.MachineFigures) []Pair {
	memory := figures.Memory
	hugePages := "none reserved"
	if memory.Huge > 0 {
		hugePages = fmt.Sprintf("%s of %s", memory.HugeUsed, memory.Huge)
	}

	var pairs pairList
	pairs.add("Available at the end", fmt.Sprintf("%s of %s", memory.Available, memory.Total))
	pairs.add("Page cache", memory.Cached.String())
	pairs.add("Swap in use", memory.SwapUsed.String())
	pairs.add("Huge pages in use", hugePages)
	pairs.add("Transparent huge pages", memory.Transparent.String())
	pairs.add("Major faults a second", wording.Figure(figures.MajorFaults))
	if len(figures.Nodes) > 1 {
		for _, node := range figures.Nodes {
			pairs.add(fmt.Sprintf("Node %d's pages given to others", node.ID), percent(node.RemotePercent))
		}
	}
	return pairs
}
