package chart

import (
	"math"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/textlayout"
)

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// Axis is a scale. Without Min and Max it fits the data, starting from 0 unless it is logarithmic.
type Axis struct {
	Unit     string
	Log      bool
	Min, Max float64
	// Ticks is in rising order. Labels that would collide are left out. Without ticks, the axis finds round ones.
	Ticks []Tick

	short bool // it has room for only a few labels
}

// These are in seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// tolerance is the relative error of floating-point arithmetic that comparisons allow for.
const tolerance = 1e-9

var roundTimes = []float64{
	1, 2, 5, 10, 15, 30,
	minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour,
}

// TimeStep returns the shortest round time that is at least the given number of seconds.
func TimeStep(seconds float64) float64 {
	for _, step := range roundTimes {
		if step >= seconds {
			return step
		}
	}
	return day * math.Ceil(seconds/day)
}

// Time returns an axis between two times in seconds. Its labels carry their unit.
func Time(from, to float64) Axis {
	const maxTicks = 14
	step := TimeStep((to - from) / (maxTicks - 1))
	unitSeconds, unit := timeUnit(step)

	axis := Axis{Min: from, Max: to}
	for i := range maxTicks {
		at := step * (math.Ceil(from/step) + float64(i))
		if at <= to {
			axis.Ticks = append(axis.Ticks, Tick{At: at, Label: decimals(at/unitSeconds, 0) + " " + unit})
		}
	}
	return axis
}

func timeUnit(step float64) (seconds float64, name string) {
	switch {
	case step >= hour:
		return hour, "h"
	case step >= minute:
		return minute, "min"
	default:
		return 1, "s"
	}
}

// canShow reports whether a value has a place on this kind of axis.
func (a Axis) canShow(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0) && (!a.Log || value > 0)
}

// share returns how far along the axis a value lies, from 0 to 1.
func (a Axis) share(value float64) float64 {
	value = min(max(value, a.Min), a.Max)
	if a.Log {
		return math.Log(value/a.Min) / math.Log(a.Max/a.Min)
	}
	return (value - a.Min) / (a.Max - a.Min)
}

// position returns where a value lies in a plot's own coordinates.
func (a Axis) position(value float64) int {
	return int(units * a.share(value))
}

// fit fills in the range and the ticks, unless the axis was given them.
func (a Axis) fit(values []float64) Axis {
	hasRange := a.Max > a.Min && a.canShow(a.Min)
	if !hasRange {
		a = a.around(values).widened()
	}
	if a.Ticks == nil {
		a.Ticks = a.roundTicks()
	}
	a.Ticks = slices.DeleteFunc(slices.Clone(a.Ticks), func(tick Tick) bool {
		return tick.At < a.Min-tolerance*math.Abs(a.Min) || tick.At > a.Max+tolerance*math.Abs(a.Max)
	})
	return a
}

// around returns the axis with the narrowest range that holds the values and its own ticks.
func (a Axis) around(values []float64) Axis {
	shown := slices.Clone(values)
	for _, tick := range a.Ticks {
		shown = append(shown, tick.At)
	}
	shown = slices.DeleteFunc(shown, func(value float64) bool { return !a.canShow(value) })
	if len(shown) == 0 {
		shown = []float64{1}
	}
	a.Min = slices.Min(shown)
	a.Max = slices.Max(shown)
	return a
}

// widened extends the range to round numbers. A logarithmic axis with its own ticks just gets a margin.
func (a Axis) widened() Axis {
	switch {
	case a.Log && a.Ticks != nil:
		margin := max(math.Pow(a.Max/a.Min, 0.05), 1.05)
		a.Min /= margin
		a.Max *= margin
	case a.Log:
		a.Min = math.Pow(10, math.Floor(math.Log10(a.Min)))
		a.Max = max(math.Pow(10, math.Ceil(math.Log10(a.Max))), 10*a.Min)
	default:
		a.Min = min(a.Min, 0)
		a.Max = max(a.Max, 0)
		if a.Max == a.Min {
			a.Max = 1
		}
		step := a.roundStep()
		a.Min = step * math.Floor(a.Min/step)
		a.Max = step * math.Ceil(a.Max/step)
	}
	return a
}

// roundStep returns a round number that divides the axis into at most five parts, or a short axis into three.
func (a Axis) roundStep() float64 {
	parts := 5.0
	if a.short {
		parts = 3
	}
	least := (a.Max - a.Min) / parts
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least*(1-tolerance) {
			return factor * power
		}
	}
	return 10 * power
}

// roundTicks returns ticks at round numbers. Some may lie outside the range.
func (a Axis) roundTicks() []Tick {
	var ticks []Tick
	add := func(at float64) { ticks = append(ticks, Tick{At: at, Label: compact(at)}) }
	if !a.Log {
		step := a.roundStep()
		for i := range 8 {
			add(step * (math.Floor(a.Min/step) + float64(i)))
		}
		return ticks
	}

	decades := math.Log10(a.Max / a.Min)
	decadesPerTick := math.Ceil(decades / 8)
	for i := range 10 {
		power := math.Pow(10, math.Floor(math.Log10(a.Min))+float64(i)*decadesPerTick)
		add(power)
		if decades < 2.5 {
			add(3 * power)
		}
	}
	return ticks
}

// compact writes a round number in a few characters, as in "1.5M".
func compact(x float64) string {
	suffixes := []string{"", "k", "M", "G", "T"}
	for math.Abs(x) >= 1000 && len(suffixes) > 1 {
		x /= 1000
		suffixes = suffixes[1:]
	}
	return decimals(x, 9) + suffixes[0]
}

// plotWidths lists the widths that a plot takes on different screens, from the widest. The style sheet hides the
// labels of a class on a screen that is narrower.
var plotWidths = []struct {
	class  string
	pixels float64
}{
	{class: "x wide", pixels: 900},
	{class: "x medium", pixels: 460},
	{class: "x", pixels: 220},
}

// labelClasses returns, for each tick, the class of the narrowest plot that has room for its label, or "" if none has.
// The label of 0 always stays.
func (a Axis) labelClasses() []string {
	zero := max(slices.IndexFunc(a.Ticks, func(tick Tick) bool { return tick.At == 0 }), 0)
	classes := make([]string, len(a.Ticks))
	stride := 1
	for _, width := range plotWidths {
		for a.labelsCollide(zero%stride, stride, width.pixels) {
			stride *= 2
		}
		for i := zero % stride; i < len(classes); i += stride {
			classes[i] = width.class
		}
	}
	return classes
}

// labelsCollide reports whether every stride-th label, from the index start, is too many for an axis of that length.
func (a Axis) labelsCollide(start, stride int, axisPixels float64) bool {
	const characterPixels, gapPixels = 7, 8
	widest := 0
	for _, tick := range a.Ticks {
		widest = max(widest, textlayout.Width(tick.Label))
	}
	for i := start; i+stride < len(a.Ticks); i += stride {
		distance := axisPixels * (a.share(a.Ticks[i+stride].At) - a.share(a.Ticks[i].At))
		if distance < float64(characterPixels*widest+gapPixels) {
			return true
		}
	}
	return false
}

// drawXAxis draws the ticks and labels of a horizontal axis.
func (c *canvas) drawXAxis(a Axis) {
	classes := a.labelClasses()
	for i, tick := range a.Ticks {
		x := percent(a.share(tick.At))
		c.printf(`<rect class="tick" x="%s" y="100%%" width="1" height="4"/>`, x)
		if classes[i] != "" {
			c.printf(`<text class="%s" x="%s" y="100%%" dy="17">%s</text>`, classes[i], x, escape(tick.Label))
		}
	}
}

// drawYAxis draws the labels of a vertical axis, and a grid line for each.
func (c *canvas) drawYAxis(a Axis) {
	for _, tick := range a.Ticks {
		y := percent(1 - a.share(tick.At))
		c.printf(`<line class="grid" x2="100%%" y1="%s" y2="%s"/>`, y, y)
		c.printf(`<text class="y" x="-7" y="%s" dy="4">%s</text>`, y, escape(tick.Label))
	}
}
