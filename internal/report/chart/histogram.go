package chart

import (
	"maps"
	"math"
	"slices"
)

const (
	binsPerDecade = 16
	// minBarShare is the least height of a bar, as a share of the highest. It keeps the rare values of the tail
	// visible.
	minBarShare = 0.02
)

// Histogram counts values in bins of equal width on a logarithmic axis. The zero value is empty.
type Histogram struct {
	bins  map[int]int64
	count int64
}

// Add counts a value count times.
func (h *Histogram) Add(value float64, count int64) {
	if h.bins == nil {
		h.bins = map[int]int64{}
	}
	bin := int(math.Floor(binsPerDecade * math.Log10(max(value, 1e-9))))
	h.bins[bin] += count
	h.count += count
}

func lowerEdge(bin int) float64 {
	return math.Pow(10, float64(bin)/binsPerDecade)
}

// Draw draws each bin's share of the values, with a vertical line at each rule.
func (h *Histogram) Draw(title string, x Axis, rules ...Tick) Drawing {
	var fullest float64
	for _, count := range h.bins {
		fullest = max(fullest, float64(count))
	}

	var outline []Point
	for _, bin := range slices.Sorted(maps.Keys(h.bins)) {
		height := 100 * max(float64(h.bins[bin]), minBarShare*fullest) / float64(h.count)
		outline = append(outline, Point{X: lowerEdge(bin), Y: height}, Point{X: lowerEdge(bin + 1), Y: height})
		if h.bins[bin+1] == 0 {
			outline = append(outline, Point{X: lowerEdge(bin + 1), Y: math.NaN()})
		}
	}

	x.Log = true
	return Lines{
		Title:   title,
		X:       x,
		Y:       Axis{Unit: "%"},
		Series:  []Series{{Points: outline}},
		Stacked: true,
		Rules:   rules,
		Height:  100,
	}.Draw()
}
