package report

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/report/series"
	"github.com/dbdyno/dbdyno/internal/result"
)

func devicePlot(title, unit string) plot {
	return plot{title: title, y: chart.Axis{Unit: unit}, width: Half, height: 80, ranges: true}
}

// disks returns a table of a machine's disks, and charts for the busiest one and others that did some work.
func (r *storedRun) disks(m *series.Machine) []Block {
	if m.Figures == nil {
		return nil
	}
	disks := m.Figures.Disks
	blocks := []Block{{Table: diskTable(first(disks, maxRows)), Note: leftOutNote(len(disks), "disks")}}
	for i, disk := range first(disks, series.MaxDevices) {
		if i == 0 || disk.BusyPercent >= 1 {
			blocks = append(blocks, r.diskCharts(m, disk.Name)...)
		}
	}
	return blocks
}

func diskTable(disks []result.DiskFigures) *Table {
	table := newTable(
		proseColumns("disk"),
		numberColumns("reads/s", "writes/s", "read MB/s", "written MB/s", "ms a read", "ms a write", "% busy"),
	)
	for _, disk := range disks {
		table.AddRow(
			disk.Name,
			wording.Figure(disk.Reads),
			wording.Figure(disk.Writes),
			megabytes(disk.ReadBytes),
			megabytes(disk.WrittenBytes),
			figureIf(disk.Reads > 0, disk.ReadLatency),
			figureIf(disk.Writes > 0, disk.WriteLatency),
			oneDecimal(disk.BusyPercent),
		)
	}
	return table
}

func (r *storedRun) diskCharts(m *series.Machine, disk string) []Block {
	busy := devicePlot(disk+": busy", "")
	busy.y = percentAxis("time")
	return []Block{
		r.draw(devicePlot(disk+": requests", "per second"), namedLines(m, disk, series.Reads, series.Writes)...),
		r.draw(devicePlot(disk+": data", "MB/s"), namedLines(m, disk, series.DataRead, series.DataWritten)...),
		r.draw(devicePlot(disk+": latency", "ms"), namedLines(m, disk, series.ReadLatency, series.WriteLatency)...),
		r.draw(busy, unnamedLine(m, disk, series.DiskBusy)),
	}
}

// network returns a table of a machine's interfaces, and charts for those with at least 1% of the busiest's traffic.
func (r *storedRun) network(m *series.Machine) []Block {
	figures := m.Figures
	if figures == nil || len(figures.NICs) == 0 {
		return nil
	}
	nics := figures.NICs
	note := fmt.Sprintf("TCP retransmits: %s a second, or %s%% of the segments sent. %s",
		wording.Figure(figures.Retransmits),
		wording.Figure(figures.RetransmitPercent),
		leftOutNote(len(nics), "interfaces"))
	blocks := []Block{{Table: nicTable(first(nics, maxRows)), Note: note}}

	traffic := func(nic result.NICFigures) float64 { return nic.ReceivedBytes + nic.SentBytes }
	for _, nic := range first(nics, series.MaxDevices) {
		if 100*traffic(nic) >= traffic(nics[0]) {
			blocks = append(blocks, r.nicCharts(m, nic.Name)...)
		}
	}

	retransmits := unnamedLine(m, series.WholeMachine, series.Retransmits)
	return append(blocks, r.draw(devicePlot("TCP retransmits", "per second").skippingZero(), retransmits))
}

func nicTable(nics []result.NICFigures) *Table {
	table := newTable(
		proseColumns("interface"),
		numberColumns("received MB/s", "sent MB/s", "packets in/s", "packets out/s", "dropped", "% of link"),
	)
	for _, nic := range nics {
		ofLink := describe.NoValue
		if nic.LinkPercent > 0 {
			ofLink = oneDecimal(nic.LinkPercent)
		}
		table.AddRow(
			nic.Name,
			megabytes(nic.ReceivedBytes),
			megabytes(nic.SentBytes),
			wording.Figure(nic.Received),
			wording.Figure(nic.Sent),
			wording.Integer(nic.Dropped),
			ofLink,
		)
	}
	return table
}

func (r *storedRun) nicCharts(m *series.Machine, nic string) []Block {
	data := namedLines(m, nic, series.DataReceived, series.DataSent)
	packets := namedLines(m, nic, series.PacketsIn, series.PacketsOut, series.Dropped)
	return []Block{
		r.draw(devicePlot(nic+": data", "MB/s"), data...),
		r.draw(devicePlot(nic+": packets", "per second").skippingZero(), packets...),
	}
}
