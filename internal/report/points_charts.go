package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/chart"
)

const curveHeight = 240

// throughputCharts draws the curves if there are any, and otherwise a bar for each point.
func throughputCharts(metric compare.Metric, curves []compare.Curve, points []*compare.Point) []Block {
	if len(curves) == 0 {
		return []Block{{Table: throughputBars(metric, points)}}
	}
	axis := chart.Axis{Unit: string(metric)}
	return []Block{scalingChart(axis, curves), latencyChart(axis, curves)}
}

func throughputBars(metric compare.Metric, points []*compare.Point) *Table {
	var highest float64
	for _, point := range points {
		highest = max(highest, point.Throughput)
	}

	const barCell = 1
	table := newTable(proseColumns("point"), barColumn(LongBar), numberColumns(string(metric), intervalTitle))
	for _, point := range points {
		if point.Throughput <= 0 {
			continue
		}
		interval := intervalText(point.Bounds, wording.Figure)
		row := table.AddRow(point.Name, "", wording.Figure(point.Throughput), interval)
		row.Cells[barCell].Bar = []chart.Part{{Percent: 100 * point.Throughput / highest, Color: chart.Blue}}
	}
	return table
}

// scalingChart draws throughput against the number that the curves vary.
func scalingChart(throughput chart.Axis, curves []compare.Curve) Block {
	lines := chart.Lines{
		Title:  "Scaling",
		X:      stepsAxis(curves),
		Y:      throughput,
		Series: curveSeries(curves, scalingPoint),
		Height: curveHeight,
	}
	const note = "Whiskers are 95% intervals, cut off at twice the mean."
	return Block{Title: lines.Title, Width: Half, Chart: lines.Draw(), Note: note}
}

func scalingPoint(curve compare.Curve, step compare.Step) chart.Point {
	measured := step.Point
	point := chart.Point{X: step.At, Y: measured.Throughput}
	if measured.Low != nil {
		point.Low = *measured.Low
		// The interval of two or three runs can be so wide that it would flatten all else.
		point.High = min(*measured.High, 2*measured.Throughput)
	}
	if curve.Knee != nil && *curve.Knee == step.At {
		point.Label = "knee"
	}
	return point
}

// stepsAxis has a tick for each step of the curves. It is logarithmic if all steps are positive.
func stepsAxis(curves []compare.Curve) chart.Axis {
	axis := chart.Axis{Unit: curves[0].Key, Log: true}
	for _, curve := range curves {
		for _, step := range curve.Steps {
			axis.Ticks = append(axis.Ticks, chart.Tick{At: step.At, Label: stepLabel(step)})
			axis.Log = axis.Log && step.At > 0
		}
	}
	slices.SortFunc(axis.Ticks, func(a, b chart.Tick) int { return cmp.Compare(a.At, b.At) })
	axis.Ticks = slices.Compact(axis.Ticks)
	return axis
}

func latencyChart(throughput chart.Axis, curves []compare.Curve) Block {
	latencyPoint := func(_ compare.Curve, step compare.Step) chart.Point {
		return chart.Point{X: step.Point.Throughput, Y: step.Point.P99, Label: stepLabel(step)}
	}
	lines := chart.Lines{
		Title:  "Throughput against latency",
		X:      throughput,
		Y:      chart.Axis{Unit: "p99 ms"},
		Series: curveSeries(curves, latencyPoint),
		Height: curveHeight,
	}
	note := "Each point is labelled with its " + curves[0].Key + "."
	return Block{Title: lines.Title, Width: Half, Chart: lines.Draw(), Note: note}
}

// curveSeries returns a line with markers for each curve. place says where a step is drawn.
func curveSeries(curves []compare.Curve, place func(compare.Curve, compare.Step) chart.Point) []chart.Series {
	all := make([]chart.Series, len(curves))
	for i, curve := range curves {
		all[i] = chart.Series{Name: curve.Name, Color: chart.Nth(i), Markers: true}
		for _, step := range curve.Steps {
			all[i].Points = append(all[i].Points, place(curve, step))
		}
	}
	return all
}

func stepLabel(step compare.Step) string {
	return fmt.Sprintf("%g", step.At)
}
