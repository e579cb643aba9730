package chart

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func expectMarkup(t *testing.T, drawing Drawing, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(drawing), part) {
			t.Errorf("%s is not in\n%s", part, drawing)
		}
	}
}

func TestALineBreaksAtAGapAndABandShowsItsRange(t *testing.T) {
	points := []Point{{X: 0, Y: 50}, {X: 1, Y: 50, Low: 0, High: 100}, {X: 2, Y: math.NaN()}, {X: 4, Y: 25}}
	lines := Lines{X: Axis{Max: 4}, Series: []Series{{Points: points}}}
	expectMarkup(t, lines.Draw(),
		`class="line c0" d="M0,1000 500,1000h0M2000,1500h0"`,
		`class="band c0" d="M0,1000 500,0 500,2000 0,1000z`)
}

func TestStackedAreasLieOnEachOther(t *testing.T) {
	flat := func(y float64) []Point { return []Point{{X: 0, Y: y}, {X: 1, Y: y}} }
	series := []Series{{Points: flat(25)}, {Color: Red, Points: flat(50)}}
	lines := Lines{Y: Axis{Max: 100}, Series: series, Stacked: true}
	expectMarkup(t, lines.Draw(),
		`c0" d="M0,1500 2000,1500 2000,2000 0,2000z"`,
		`c3" d="M0,500 2000,500 2000,1500 0,1500z"`)
	if series[1].Points[0].Y != 50 {
		t.Error("the caller's points were changed")
	}
}

func TestMarkersOnALogarithmicAxis(t *testing.T) {
	points := []Point{{X: 1, Y: 10}, {X: 8, Y: 70, Low: 60, High: 80, Label: "knee"}, {X: 64, Y: 100}}
	lines := Lines{X: Axis{Log: true, Min: 1, Max: 64}, Series: []Series{{Markers: true, Points: points}}}
	expectMarkup(t, lines.Draw(),
		`cx="50%" cy="30%"`,
		`x1="50%" x2="50%" y1="40%" y2="20%"`,
		`x="50%" y="20%" dy="-8">knee<`)
}

func TestASecondOfADayIsMarked(t *testing.T) {
	seconds := []Span{{From: 43200, To: 43201}, {From: 86399, To: 86400}}
	lines := Lines{X: Time(0, 86400), Marks: []Mark{{Spans: seconds}}}
	expectMarkup(t, lines.Draw(), `d="M1000 0V2000H1002V0zM1998 0V2000H2000V0z"`)
}

func TestHistogramShowsSharesAndItsTail(t *testing.T) {
	var h Histogram
	h.Add(1.01, 1e6)
	h.Add(10.1, 3e6)
	h.Add(90, 1)
	// A bin is a sixteenth of a decade, and the vertical axis ends at 80%.
	expectMarkup(t, h.Draw("", Axis{Min: 1, Max: 100}),
		"M0,1375 63,1375 ",
		"M1000,125 1063,125 ",
		"M1937,1963 2000,1963 ")
}

func TestHeatMapJoinsEqualCellsAndLeavesUnknownOnesEmpty(t *testing.T) {
	heat := HeatMap{
		X:       Axis{Max: 4},
		Columns: []Span{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 3}, {From: 3, To: 4}},
		Groups: []HeatGroup{{Rows: []HeatRow{
			{Values: []float64{0, 9, 100, math.NaN()}},
			{Values: []float64{55, 55, 55, 95}},
		}}},
	}
	expectMarkup(t, heat.Draw(),
		`"h0" d="M0 .5m0 0h1000"`,
		`"h5" d="M0 .5m0 1h1500"`,
		`"h9" d="M0 .5m1000 0h500m0 1h500"`)
}

// stackOf returns a stack of the named frames, of which one named "sys" is the kernel's.
func stackOf(samples int64, names ...string) result.Stack {
	stack := result.Stack{Samples: samples}
	for _, name := range names {
		stack.Frames = append(stack.Frames, result.Frame{Name: name, Kernel: name == "sys"})
	}
	return stack
}

func TestFlameAddsEqualCallersUp(t *testing.T) {
	drawing, _ := Flame([]result.Stack{
		stackOf(3, "main", "b"),
		stackOf(2, "main"),
		stackOf(1, "main", "b", "sys"),
		stackOf(4, "main", "a"),
	})
	expectMarkup(t, drawing,
		`"c0" x="0%" y="0%" width="100%"`,
		`x="20%" y="33.33%" width="40%" height="33.33%"><title>a: 40%`,
		`x="60%" y="33.33%" width="40%" height="33.33%"><title>b: 40%`,
		`"c1" x="90%" y="66.67%" width="10%"`)
}

func TestFlameIsBounded(t *testing.T) {
	var stacks []result.Stack
	for i := range 900 {
		longName := fmt.Sprint(i, strings.Repeat("x", 1000))
		stacks = append(stacks, stackOf(1, slices.Repeat([]string{longName}, 200)...))
	}
	stacks = append(stacks, stackOf(90, "hot"))

	drawing, minPercent := Flame(stacks)
	expectMarkup(t, drawing, "hot: 9.09%")
	if len(drawing) > 1<<20 || minPercent != 0.2 {
		t.Errorf("%d bytes, with frames from %g%%", len(drawing), minPercent)
	}
}

// textOf parses a drawing as XML, and returns its text and the values of its attributes.
func textOf(t *testing.T, drawing Drawing) string {
	t.Helper()
	var text strings.Builder
	decoder := xml.NewDecoder(strings.NewReader(string(drawing)))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, drawing)
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			for _, attribute := range token.Attr {
				text.WriteString(attribute.Value)
			}
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = resulttest.Hostile
	expectTimes := func(drawing Drawing, want int) {
		t.Helper()
		if got := strings.Count(textOf(t, drawing), hostile); got != want {
			t.Errorf("the text is there %d times, want %d, in\n%s", got, want, drawing)
		}
	}
	axis := Axis{Unit: hostile, Max: 1, Ticks: []Tick{{At: 0, Label: hostile}}}
	spans := []Span{{From: 0, To: 1}}

	lines := Lines{
		Title:  hostile,
		X:      axis,
		Y:      axis,
		Series: []Series{{Name: hostile, Markers: true, Points: []Point{{Label: hostile}}}},
		Marks:  []Mark{{Name: hostile, Spans: spans}},
		Rules:  []Tick{{At: 1, Label: hostile}},
	}
	expectTimes(lines.Draw(), 9)

	heat := HeatMap{
		Title:   hostile,
		Unit:    hostile,
		X:       axis,
		Columns: spans,
		Groups:  []HeatGroup{{Name: hostile, Rows: []HeatRow{{Label: hostile, Values: []float64{1}}}}},
	}
	expectTimes(heat.Draw(), 5)

	flame, _ := Flame([]result.Stack{stackOf(1, hostile)})
	expectTimes(flame, 2)
}
