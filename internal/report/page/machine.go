package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/report/digest"
	"github.com/dbdyno/dbdyno/internal/result"
)

// machineSections has those of the database's machine first.
func (v *run) machineSections() (sections []section) {
	for _, source := range []result.Source{result.DatabaseMachine, result.ClientMachine} {
		m, role := v.machines[source], map[result.Source]string{result.DatabaseMachine: "Server ", result.ClientMachine: "Client "}[source]
		if m == nil {
			continue
		}
		titles := []string{role + "CPU", role + "memory", role + "disks", role + "network"}
		if v.Monitoring.Shared {
			titles = []string{"CPU", "Memory", "Disks", "Network"}
		}
		for i, blocks := range [][]block{v.cpu(m, source == result.ClientMachine), v.memory(m), v.disks(m), v.network(m)} {
			s := section{ID: fmt.Sprint(source, i), Title: titles[i]}
			s.add(blocks...)
			sections = append(sections, s)
		}
	}
	return sections
}

// lines is some tracks of a device, or of the machine itself, each under its name.
func (m *machine) lines(device string, names ...figure) (lines []line) {
	for i, name := range names {
		lines = append(lines, line{string(name), chart.Nth(i), m.tracks.of(metric{device, name})})
	}
	return lines
}

// lone is a track whose chart's title says what it is.
func (m *machine) lone(device string, name figure) line {
	return line{"", chart.Blue, m.tracks.of(metric{device, name})}
}

func tenths(x float64) string { return fmt.Sprintf("%.1f", x) }

func (v *run) cpu(m *machine, isClient bool) []block {
	if m.figures == nil && len(m.tracks) == 0 {
		return nil
	}
	states := m.lines("", userTime, systemTime, interruptTime, stealTime, ioWaitTime)
	states[4].color = chart.Grey
	cores := m.lines("", allCores, databaseCores)
	if cores[0].color, cores[1].color = chart.Grey, chart.Blue; isClient {
		cores = append(cores, line{map[bool]string{false: "dbdyno", true: "dbdyno with the database"}[v.Engine.Embedded], chart.Orange, &v.clientCores})
	}
	blocks := []block{
		v.draw(plot{title: "CPU time", y: percentOf("all CPUs"), width: half, stacked: true, optional: true}, states...),
		v.draw(plot{title: "Who used it", y: unit("CPUs kept busy"), width: half}, cores...),
		v.heatMap(m),
	}
	if f := m.figures; f != nil {
		names, usages := []string{"all"}, []result.Usage{f.CPU}
		for _, node := range f.Nodes {
			if len(f.Nodes) > 1 && node.Usage != (result.Usage{}) {
				names, usages = append(names, fmt.Sprint("node ", node.ID)), append(usages, node.Usage)
			}
		}
		blocks = append(blocks, block{Title: "Mean CPU time, in %", Width: half, Table: usageTable(names, usages)})
		busiest := slices.SortedStableFunc(slices.Values(f.CPUs), func(a, b result.CPUFigures) int { return cmp.Compare(b.Busy(), a.Busy()) })
		names, usages = nil, nil
		for _, cpu := range first(busiest, 5) {
			names, usages = append(names, fmt.Sprint("CPU ", cpu.ID)), append(usages, cpu.Usage)
		}
		blocks = append(blocks, block{Title: "The busiest CPUs, in %", Width: half, Table: usageTable(names, usages)})
	}
	return append(blocks, abreast(
		v.draw(plot{title: "Run queue", y: unit("threads"), height: 90, ranges: true}, m.lines("", runnable, blocked)...),
		v.draw(plot{title: "Context switches", y: unit("per second"), height: 90, ranges: true}, m.lone("", switches)),
		v.draw(plot{title: "Pressure", y: unit("% of time stalled"), height: 90, ranges: true}, m.lines("", cpuPressure, ioPressure, memoryPressure)...))...)
}

func usageTable(names []string, usages []result.Usage) *table {
	rows := [][]string{{"", "", "busy", "user", "system", "irq", "steal", "iowait"}}
	for i, u := range usages {
		rows = append(rows, []string{names[i], "", tenths(u.Busy()), tenths(u.User), tenths(u.System), tenths(u.Interrupt), tenths(u.Steal), tenths(u.IOWait)})
	}
	t := newTable(rows, word, bar)
	for i, u := range usages {
		t.Rows[i][1].Bar = chart.Bar(chart.Part{Percent: u.User}, chart.Part{Percent: u.System, Color: chart.Orange}, chart.Part{Percent: u.Interrupt, Color: chart.Green})
	}
	return t
}

func (v *run) heatMap(m *machine) block {
	heat := chart.HeatMap{Title: "Each CPU", Unit: "% busy, red from 90, in columns of " + digest.Duration(v.coarse.step), X: chart.Time(v.coarse.from, v.coarse.to), Columns: v.coarse.buckets}
	left := idset.Of(slices.Collect(maps.Keys(m.cpus))...)
	if len(left) == 0 || len(heat.Columns) == 0 {
		return block{}
	}
	add := func(name string, ids idset.Set) {
		group := chart.HeatGroup{Name: name + "CPUs " + ids.String()}
		for _, id := range ids {
			group.Rows = append(group.Rows, chart.HeatRow{Label: fmt.Sprint(id), Values: m.cpus[id].means()})
		}
		if left = left.Minus(ids); len(ids) > 0 {
			heat.Groups = append(heat.Groups, group)
		}
	}
	for _, node := range cmp.Or(m.hardware, &topology.Machine{}).Nodes {
		add(fmt.Sprintf("Node %d: ", node.ID), left.Intersect(node.CPUs))
	}
	add("", left)
	return block{Title: heat.Title, Chart: heat.Draw()}
}

func (v *run) memory(m *machine) []block {
	blocks := abreast(
		v.draw(plot{title: "Memory", y: unit("GB"), height: 90, optional: true}, m.lines("", memoryUsed, pageCache, dirty, swap)...),
		v.draw(plot{title: "Huge pages", y: unit("GB"), height: 90, optional: true}, m.lines("", hugeReserved, hugeUsed, hugeTransparent)...),
		v.draw(plot{title: "Allocations for another node", y: unit("% of pages"), height: 90, optional: true}, m.lone("", remotePages)),
		v.draw(plot{title: "Paging", y: unit("per second"), height: 90, ranges: true, optional: true}, m.lines("", majorFaults, swappedPages)...))
	f := m.figures
	if f == nil {
		return blocks
	}
	size := f.Memory
	figures := []pair{{"Available at the end", fmt.Sprintf("%s of %s", size.Available, size.Total)}, {"Page cache", size.Cached.String()}, {"Swap in use", size.SwapUsed.String()},
		{"Huge pages in use", cmp.Or(when(size.Huge > 0, fmt.Sprintf("%s of %s", size.HugeUsed, size.Huge)), "none reserved")}, {"Transparent huge pages", size.Transparent.String()},
		{"Major faults a second", report.Figure(f.MajorFaults)}}
	for _, node := range f.Nodes {
		figures = append(figures, pair{fmt.Sprintf("Node %d's pages given to others", node.ID), when(len(f.Nodes) > 1, tenths(node.RemotePercent)+"%")})
	}
	return append(blocks, block{Width: full, Pairs: pairs(figures...)})
}

func megabytes(bytes float64) string { return report.Figure(bytes / mb) }

// mostRows bounds a table of devices, waits or statements.
const mostRows = 10

func leftOut(all int, what string) string {
	return when(all > mostRows, fmt.Sprintf("These are the first %d of %d %s. result.json has all.", mostRows, all, what))
}

func (v *run) disks(m *machine) (blocks []block) {
	if m.figures == nil {
		return nil
	}
	rows, disks := [][]string{{"disk", "reads/s", "writes/s", "read MB/s", "written MB/s", "ms a read", "ms a write", "% busy"}}, m.figures.Disks
	for _, d := range first(disks, mostRows) {
		rows = append(rows, []string{d.Name, report.Figure(d.Reads), report.Figure(d.Writes), megabytes(d.ReadBytes), megabytes(d.WrittenBytes),
			cmp.Or(when(d.Reads > 0, report.Figure(d.ReadLatency)), "-"), cmp.Or(when(d.Writes > 0, report.Figure(d.WriteLatency)), "-"), tenths(d.BusyPercent)})
	}
	blocks = append(blocks, block{Table: newTable(rows, prose), Note: leftOut(len(disks), "disks")})
	for i, d := range first(disks, mostDevices) {
		if device := d.Name; i == 0 || d.BusyPercent >= 1 {
			blocks = append(blocks,
				v.draw(plot{title: d.Name + ": requests", y: unit("per second"), width: half, height: 80, ranges: true}, m.lines(device, reads, writes)...),
				v.draw(plot{title: d.Name + ": data", y: unit("MB/s"), width: half, height: 80, ranges: true}, m.lines(device, dataRead, dataWritten)...),
				v.draw(plot{title: d.Name + ": latency", y: unit("ms"), width: half, height: 80, ranges: true}, m.lines(device, readLatency, writeLatency)...),
				v.draw(plot{title: d.Name + ": busy", y: percentOf("time"), width: half, height: 80, ranges: true}, m.lone(device, diskBusy)))
		}
	}
	return blocks
}

func (v *run) network(m *machine) (blocks []block) {
	f := m.figures
	if f == nil || len(f.NICs) == 0 {
		return nil
	}
	rows := [][]string{{"interface", "received MB/s", "sent MB/s", "packets in/s", "packets out/s", "dropped", "% of link"}}
	for _, n := range first(f.NICs, mostRows) {
		rows = append(rows, []string{n.Name, megabytes(n.ReceivedBytes), megabytes(n.SentBytes), report.Figure(n.Received), report.Figure(n.Sent),
			humanize.Comma(n.Dropped), cmp.Or(when(n.LinkPercent > 0, tenths(n.LinkPercent)), "-")})
	}
	blocks = append(blocks, block{Table: newTable(rows, prose),
		Note: fmt.Sprintf("TCP retransmits: %s a second, or %s%% of the segments sent. %s", report.Figure(f.Retransmits), report.Figure(f.RetransmitPercent), leftOut(len(f.NICs), "interfaces"))})
	for _, n := range first(f.NICs, mostDevices) {
		if device := n.Name; 100*(n.ReceivedBytes+n.SentBytes) >= f.NICs[0].ReceivedBytes+f.NICs[0].SentBytes {
			blocks = append(blocks,
				v.draw(plot{title: n.Name + ": data", y: unit("MB/s"), width: half, height: 80, ranges: true}, m.lines(device, dataReceived, dataSent)...),
				v.draw(plot{title: n.Name + ": packets", y: unit("per second"), width: half, height: 80, ranges: true, optional: true}, m.lines(device, packetsIn, packetsOut, dropped)...))
		}
	}
	return append(blocks, v.draw(plot{title: "TCP retransmits", y: unit("per second"), width: half, height: 80, ranges: true, optional: true}, m.lone("", retransmits)))
}
