package chart

import "math"

// HeatMap shows rows of percentages as shades over a horizontal axis.
type HeatMap struct {
	Title, Unit string
	// X must have its Min and Max.
	X Axis
	// Columns holds the span that each value of a row covers.
	Columns []Span
	Groups  []HeatGroup
}

// HeatGroup is some rows under a heading.
type HeatGroup struct {
	Name string
	Rows []HeatRow
}

// HeatRow has a percentage or a NaN for each column.
type HeatRow struct {
	Label  string
	Values []float64
}

const (
	shades  = 10
	noShade = -1

	// These are in pixels.
	heatMapHeight = 384 // of all rows together, unless that makes a row too thin or too thick
	minRowHeight  = 2
	maxRowHeight  = 16
	labelHeight   = 14
)

// Draw draws the map. The more rows there are, the thinner they get, and then only some are labelled.
func (h HeatMap) Draw() Drawing {
	rowCount := 0
	for _, group := range h.Groups {
		rowCount += len(group.Rows)
	}
	rowHeight := min(max(heatMapHeight/max(rowCount, 1), minRowHeight), maxRowHeight)

	var c canvas
	c.printf(`<div class="chart heat">`)
	h.drawKey(&c)
	for i, group := range h.Groups {
		c.printf(`<div class="group">%s</div>`, escape(group.Name))
		c.openPlot(rowHeight*len(group.Rows), h.Title)
		drawRowLabels(&c, group.Rows, rowHeight)
		if i == len(h.Groups)-1 {
			c.drawXAxis(h.X)
		}
		c.openStretched(units, len(group.Rows))
		h.drawCells(&c, group.Rows)
		c.printf(`</svg></svg>`)
	}
	c.printf(`</div>`)
	return c.drawing()
}

func (h HeatMap) drawKey(c *canvas) {
	c.openKey(h.Unit)
	c.printf(`<span class="scale">0`)
	for shade := range shades {
		c.printf(`<i class="h%d"></i>`, shade)
	}
	c.printf(`100</span></div>`)
}

func drawRowLabels(c *canvas, rows []HeatRow, rowHeight int) {
	stride := 1
	for stride*rowHeight < labelHeight {
		stride *= 2
	}
	for i := 0; i < len(rows); i += stride {
		baseline := i*rowHeight + rowHeight/2 + 4
		c.printf(`<text class="y" x="-7" y="%d">%s</text>`, baseline, escape(rows[i].Label))
	}
}

// strokes is a path of horizontal strokes. It moves in relative steps, which are shorter to write.
type strokes struct {
	path canvas
	x, y int
}

func (s *strokes) add(from, to, y int) {
	s.path.printf("m%d %dh%d", from-s.x, y-s.y, to-from)
	s.x = to
	s.y = y
}

// drawCells draws one path for each shade, with a stroke for each run of neighbouring cells.
func (h HeatMap) drawCells(c *canvas, rows []HeatRow) {
	var byShade [shades]strokes
	for y, row := range rows {
		for first := 0; first < len(row.Values); {
			shade := shadeOf(row.Values[first])
			last := first
			for last+1 < len(row.Values) && shadeOf(row.Values[last+1]) == shade {
				last++
			}
			if shade != noShade {
				byShade[shade].add(h.X.position(h.Columns[first].From), h.X.position(h.Columns[last].To), y)
			}
			first = last + 1
		}
	}

	for shade := range byShade {
		if path := &byShade[shade].path; path.Len() > 0 {
			c.printf(`<path class="h%d" d="M0 .5%s"/>`, shade, path)
		}
	}
}

func shadeOf(percentage float64) int {
	if math.IsNaN(percentage) {
		return noShade
	}
	return int(min(max(percentage*shades/100, 0), shades-1))
}
