package series

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/report/chart"
)

// minSeconds is the shortest time over which a rate means something. A rate over less is noise.
const minSeconds = 0.5

// Grid divides a run into a bounded number of buckets. Its times are seconds from the start of the window. A bucket
// begins there too, so that none mixes the warm-up with the window.
type Grid struct {
	From, To, Step float64
	Buckets        []chart.Span
}

func newGrid(warmup, window float64, maxCount int) *Grid {
	g := &Grid{From: -max(warmup, 0), To: max(window, 0)}
	g.Step = chart.TimeStep((g.To - g.From) / float64(maxCount-2)) // each end may add a partial bucket
	for i := range maxCount {
		start := g.Step * (math.Floor(g.From/g.Step) + float64(i))
		if start >= g.To {
			break
		}
		if i > 0 && start > 0 && g.To-start < minSeconds {
			g.Buckets[i-1].To = g.To
			break
		}
		g.Buckets = append(g.Buckets, chart.Span{From: max(start, g.From), To: min(start+g.Step, g.To)})
	}
	return g
}

// index returns the index of the bucket that holds a time, or else of the nearest bucket.
func (g *Grid) index(at float64) int {
	index := math.Floor(at/g.Step) - math.Floor(g.From/g.Step)
	return int(max(min(index, float64(len(g.Buckets)-1)), 0))
}

// spanOf returns the time that an interval or a sample covers. The first of a warm-up may begin within its second.
func (g *Grid) spanOf(second int, seconds float64) chart.Span {
	from := max(float64(second), g.From)
	return chart.Span{From: from, To: from + seconds}
}

// appendSpan adds a span to a list that is in order of time. It closes gaps that are too narrow to draw, which
// bounds the length of the list.
func (g *Grid) appendSpan(spans []chart.Span, span chart.Span) []chart.Span {
	narrowestGap := (g.To - g.From) / 1000
	if len(spans) > 0 {
		last := &spans[len(spans)-1]
		if span.From-last.To <= narrowestGap {
			last.To = max(last.To, span.To)
			return spans
		}
	}
	if span.From >= g.To {
		return spans
	}
	return append(spans, span)
}

// Track holds one figure over time. The zero value is empty.
type Track struct {
	grid    *Grid
	buckets []bucket
}

// bucket holds the weighted mean and the range of the values in one bucket of a grid.
type bucket struct {
	sum, weight float64
	low, high   float64
}

// add adds a value that held for a span.
func (t *Track) add(grid *Grid, span chart.Span, value float64) {
	t.addWeighted(grid, span, value, 1)
}

// addWeighted adds a ratio that held for a span. weight is the rate of the ratio's divisor.
func (t *Track) addWeighted(grid *Grid, span chart.Span, value, weight float64) {
	if t.grid == nil {
		t.grid = grid
		t.buckets = make([]bucket, len(grid.Buckets))
		for i := range t.buckets {
			t.buckets[i] = bucket{low: math.Inf(1), high: math.Inf(-1)}
		}
	}
	if weight <= 0 {
		return
	}

	for i := grid.index(span.From); i < len(grid.Buckets) && grid.Buckets[i].From < span.To; i++ {
		bounds := grid.Buckets[i]
		overlap := min(span.To, bounds.To) - max(span.From, bounds.From)
		// The measured length of a sample often runs a little into the next bucket, which it says nothing about.
		spillsOver := overlap < minSeconds && span.From < bounds.From
		if overlap <= 0 || spillsOver {
			continue
		}

		b := &t.buckets[i]
		b.sum += value * weight * overlap
		b.weight += weight * overlap
		if span.To-span.From >= minSeconds {
			b.low = min(b.low, value)
			b.high = max(b.high, value)
		}
	}
}

// Means returns the mean of each bucket, or NaN for a bucket to which nothing was added.
func (t *Track) Means() []float64 {
	means := make([]float64, len(t.buckets))
	for i, b := range t.buckets {
		means[i] = b.sum / b.weight
	}
	return means
}

// Peak returns the greatest mean, or -1 if there is none.
func (t *Track) Peak() float64 {
	peak := -1.0
	for _, mean := range t.Means() {
		if mean > peak { // unlike max, this passes over NaN
			peak = mean
		}
	}
	return peak
}

// Points returns each bucket's mean at its middle, and also at its edge where a line begins or ends. With ranges,
// a bucket of several seconds also gives its lowest and highest value.
func (t *Track) Points(ranges bool) []chart.Point {
	var points []chart.Point
	means := t.Means()
	for i, mean := range means {
		point := chart.Point{Y: mean}
		if b := t.buckets[i]; ranges && t.grid.Step > 1 && b.high > b.low {
			point.Low = min(b.low, mean)
			point.High = max(b.high, mean)
		}
		addAt := func(x float64) {
			point.X = x
			points = append(points, point)
		}

		bounds := t.grid.Buckets[i]
		if i == 0 || math.IsNaN(means[i-1]) {
			addAt(bounds.From)
		}
		addAt((bounds.From + bounds.To) / 2)
		if i == len(means)-1 || math.IsNaN(means[i+1]) {
			addAt(bounds.To)
		}
	}
	return points
}

// Tracks holds tracks by a key.
type Tracks[Key comparable] map[Key]*Track

// Of returns the track of a key. It adds an empty track if there is none.
func (t Tracks[Key]) Of(key Key) *Track {
	if t[key] == nil {
		t[key] = &Track{}
	}
	return t[key]
}
