package chart

import (
	"cmp"
	"slices"
	"strings"
)

// Point is a value in a chart. A Y that is NaN makes a gap.
type Point struct {
	X, Y float64
	// Low and High are a range around Y, if High is the greater.
	Low, High float64
	// Label is written above a marker.
	Label string
}

func (p Point) hasRange() bool {
	return p.High > p.Low
}

// Series is a line, with its points in the order in which they are joined.
type Series struct {
	Name   string
	Color  Color
	Points []Point
	// Markers shows each point, with its range as a whisker. Otherwise the ranges make a band.
	Markers bool
}

// Span is a stretch of the horizontal axis.
type Span struct{ From, To float64 }

// Mark highlights spans of one meaning, such as stalls. Even the narrowest span shows.
type Mark struct {
	Name  string
	Color Color
	Spans []Span
	// Strip draws the spans above the plot, where they hide nothing. Otherwise they shade the plot.
	Strip bool
}

func (m Mark) class() string {
	if m.Strip {
		return "strip"
	}
	return "shade"
}

// Lines is a chart of lines or of stacked areas.
type Lines struct {
	// Title is what a screen reader says of the chart.
	Title  string
	X, Y   Axis
	Series []Series
	// Stacked piles the series up as areas. They must all have the same X values.
	Stacked bool
	Marks   []Mark
	// Rules holds a few vertical lines in rising order, with short labels above the plot.
	Rules []Tick
	// Height is the height of the plot in pixels. It defaults to 130.
	Height int
}

const (
	defaultHeight = 130
	// shortHeight is the height below which the vertical axis gets fewer labels.
	shortHeight = 100
)

// Draw draws the chart with its key.
func (l Lines) Draw() Drawing {
	if l.Stacked {
		l.Series = stack(l.Series, l.Y)
	}
	l.Height = cmp.Or(l.Height, defaultHeight)
	l.Y.short = l.Height < shortHeight
	xs, ys := l.values()
	l.X = l.X.fit(xs)
	l.Y = l.Y.fit(ys)

	var c canvas
	c.printf(`<div class="chart">`)
	l.drawKey(&c)
	l.drawPlot(&c)
	if l.X.Unit != "" {
		c.printf(`<div class="across">%s</div>`, escape(l.X.Unit))
	}
	c.printf(`</div>`)
	return c.drawing()
}

// stack returns a copy of the series in which each point's range reaches from the series below to its own top.
func stack(all []Series, y Axis) []Series {
	stacked := slices.Clone(all)
	floors := map[int]float64{}
	for n := range stacked {
		points := slices.Clone(stacked[n].Points)
		for i, point := range points {
			if y.canShow(point.Y) {
				top := floors[i] + point.Y
				points[i] = Point{X: point.X, Y: top, Low: floors[i], High: top}
				floors[i] = top
			}
		}
		stacked[n].Points = points
	}
	return stacked
}

// values returns all that the two axes must hold.
func (l Lines) values() (xs, ys []float64) {
	for _, series := range l.Series {
		for _, point := range series.Points {
			xs = append(xs, point.X)
			ys = append(ys, point.Y)
			if point.hasRange() {
				ys = append(ys, point.Low, point.High)
			}
		}
	}
	return xs, ys
}

func (l Lines) canShow(point Point) bool {
	return l.X.canShow(point.X) && l.Y.canShow(point.Y)
}

func (l Lines) drawKey(c *canvas) {
	shape := "stroke"
	if l.Stacked {
		shape = "solid"
	}
	c.openKey(l.Y.Unit)
	for _, series := range l.Series {
		if series.Name != "" {
			c.keyEntry(shape, series.Color, series.Name)
		}
	}
	for _, mark := range l.Marks {
		if mark.Name != "" && len(mark.Spans) > 0 {
			c.keyEntry(mark.class(), mark.Color, mark.Name)
		}
	}
	c.printf(`</div>`)
}

func (l Lines) drawPlot(c *canvas) {
	c.openPlot(l.Height, l.Title)
	c.drawYAxis(l.Y)
	c.drawXAxis(l.X)

	c.openStretched(units, units)
	for _, series := range l.Series {
		l.drawSeries(c, series)
	}
	for _, mark := range l.Marks {
		l.drawMark(c, mark)
	}
	c.printf(`</svg>`)

	// Markers and labels keep their shape, so they stay outside the element that stretches.
	for _, series := range l.Series {
		if series.Markers {
			l.drawMarkers(c, series)
		}
	}
	l.drawRules(c)
	c.printf(`</svg>`)
}

func (l Lines) drawSeries(c *canvas, series Series) {
	var line, band string
	hasRanges := false
	for _, segment := range l.segments(series.Points) {
		line += l.linePath(segment)
		band += l.bandPath(segment)
		hasRanges = hasRanges || slices.ContainsFunc(segment, Point.hasRange)
	}

	if l.Stacked {
		c.printf(`<path class="area c%d" d="%s"/>`, series.Color, band)
		return
	}
	if hasRanges && !series.Markers {
		c.printf(`<path class="band c%d" d="%s"/>`, series.Color, band)
	}
	c.printf(`<path class="line c%d" d="%s"/>`, series.Color, line)
}

// segments splits a line at the points that the axes cannot show.
func (l Lines) segments(points []Point) [][]Point {
	var segments [][]Point
	for len(points) > 0 {
		gap := slices.IndexFunc(points, func(point Point) bool { return !l.canShow(point) })
		if gap < 0 {
			return append(segments, points)
		}
		if gap > 0 {
			segments = append(segments, points[:gap])
		}
		points = points[gap+1:]
	}
	return segments
}

func (l Lines) linePath(points []Point) string {
	corners := make([]string, len(points))
	for i, point := range points {
		corners[i] = l.coordinates(point.X, point.Y)
	}
	return "M" + strings.Join(corners, " ") + "h0" // the h0 makes a dot of a lone point
}

// bandPath runs along the tops of the points' ranges, and back along their bottoms.
func (l Lines) bandPath(points []Point) string {
	var tops, bottoms []string
	for _, point := range points {
		if !point.hasRange() {
			point.Low = point.Y
			point.High = point.Y
		}
		tops = append(tops, l.coordinates(point.X, point.High))
		bottoms = append(bottoms, l.coordinates(point.X, point.Low))
	}
	slices.Reverse(bottoms)
	return "M" + strings.Join(slices.Concat(tops, bottoms), " ") + "z"
}

func (l Lines) coordinates(x, y float64) string {
	return decimals(units*l.X.share(x), 0) + "," + decimals(units*(1-l.Y.share(y)), 0)
}

func (l Lines) drawMark(c *canvas, mark Mark) {
	if len(mark.Spans) == 0 {
		return
	}
	top := 0
	bottom := units
	if mark.Strip { // from 6 to 3 pixels above the plot
		top = -6 * units / l.Height
		bottom = -3 * units / l.Height
	}

	const minWidth = 2
	c.printf(`<path class="%s c%d" d="`, mark.class(), mark.Color)
	for _, span := range mark.Spans {
		left := min(l.X.position(span.From), units-minWidth)
		right := max(l.X.position(span.To), left+minWidth)
		c.printf("M%d %dV%dH%dV%dz", left, top, bottom, right, top)
	}
	c.printf(`"/>`)
}

func (l Lines) drawMarkers(c *canvas, series Series) {
	yOf := func(value float64) string { return percent(1 - l.Y.share(value)) }
	for _, point := range series.Points {
		if !l.canShow(point) {
			continue
		}
		x := percent(l.X.share(point.X))
		top := yOf(point.Y)
		c.printf(`<circle class="c%d" cx="%s" cy="%s" r="3.5"/>`, series.Color, x, top)
		if point.hasRange() {
			top = yOf(point.High)
			c.printf(`<line class="whisker c%d" x1="%s" x2="%s" y1="%s" y2="%s"/>`,
				series.Color, x, x, yOf(point.Low), top)
		}
		if point.Label != "" {
			c.printf(`<text class="label" x="%s" y="%s" dy="-8">%s</text>`, x, top, escape(point.Label))
		}
	}
}

// drawRules turns the labels of close neighbours away from each other.
func (l Lines) drawRules(c *canvas) {
	areClose := func(left, right Tick) bool { return l.X.share(right.At)-l.X.share(left.At) < 0.15 }
	for i, rule := range l.Rules {
		class := "label"
		switch {
		case i+1 < len(l.Rules) && areClose(rule, l.Rules[i+1]):
			class = "label before"
		case i > 0 && areClose(l.Rules[i-1], rule):
			class = "label after"
		}
		x := percent(l.X.share(rule.At))
		c.printf(`<line class="rule" x1="%s" x2="%s" y2="100%%"/>`, x, x)
		c.printf(`<text class="%s" x="%s" y="-4">%s</text>`, class, x, escape(rule.Label))
	}
}
