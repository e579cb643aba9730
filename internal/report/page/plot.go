package page

import (
	"slices"

	"github.com/dbdyno/dbdyno/internal/report/chart"
)

// plot is a chart of tracks over the time of a run.
type plot struct {
	title  string
	y      chart.Axis
	width  width
	height int
	// stacked draws areas; ranges adds a band from each bucket's lowest sample to its highest; optional leaves
	// out the lines that stay at 0.
	stacked, ranges, optional bool
	// keyed names the marks. A few charts do that for all.
	keyed bool
}

type line struct {
	name  string
	color chart.Color
	track *track
}

func unit(name string) chart.Axis { return chart.Axis{Unit: name} }

func percentOf(what string) chart.Axis { return chart.Axis{Unit: "% of " + what, Max: 100} }

// draw returns an empty block if no line has a value.
func (t *timeline) draw(p plot, lines ...line) block {
	c := chart.Lines{Title: p.title, X: chart.Time(t.clock.from, t.clock.to), Y: p.y, Stacked: p.stacked, Height: p.height}
	for _, l := range lines {
		if peak := l.track.peak(); peak > 0 || (peak == 0 && !p.optional) {
			c.Series = append(c.Series, chart.Series{Name: l.name, Color: l.color, Points: l.track.points(p.ranges)})
		}
	}
	if len(c.Series) == 0 {
		return block{}
	}
	c.Marks = []chart.Mark{{Name: "warm-up", Color: chart.Grey, Spans: []chart.Span{{From: t.clock.from}}},
		{Name: "checkpoint", Color: chart.Purple, Spans: t.checkpoints, Strip: true}, {Name: "stall", Color: chart.Red, Spans: t.stalls}}
	if t.clock.from == 0 {
		c.Marks = slices.Delete(c.Marks, 0, 1)
	}
	for i := range c.Marks {
		if !p.keyed {
			c.Marks[i].Name = ""
		}
	}
	return block{Title: p.title, Width: p.width, Chart: c.Draw()}
}
