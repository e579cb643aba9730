package chart

import (
	"math"
	"strings"
	"testing"
)

func labels(a Axis) string {
	var all []string
	for _, tick := range a.Ticks {
		all = append(all, tick.Label)
	}
	return strings.Join(all, ", ")
}

func TestAnAxisFitsItsValues(t *testing.T) {
	ownTicks := []Tick{{At: 1, Label: "1"}, {At: 8, Label: "8"}, {At: 64, Label: "64"}}
	for _, test := range []struct {
		axis   Axis
		values []float64
		want   string
	}{
		{values: []float64{2900, 3300}, want: "0, 1k, 2k, 3k, 4k"},
		{values: []float64{100}, want: "0, 20, 40, 60, 80, 100"},
		{values: []float64{0.29}, want: "0, 0.1, 0.2, 0.3"},
		{values: []float64{0.000035}, want: "0, 0.00001, 0.00002, 0.00003, 0.00004"},
		{values: []float64{2.2e6}, want: "0, 500k, 1M, 1.5M, 2M, 2.5M"},
		{values: []float64{-12, 30}, want: "-20, -10, 0, 10, 20, 30"},
		{values: []float64{0, 0}, want: "0, 0.2, 0.4, 0.6, 0.8, 1"},
		{values: []float64{math.NaN(), math.Inf(1)}, want: "0, 0.2, 0.4, 0.6, 0.8, 1"},
		{axis: Axis{short: true}, values: []float64{97}, want: "0, 50, 100"},
		{axis: Axis{Max: 100}, values: []float64{3, 250}, want: "0, 20, 40, 60, 80, 100"},
		{axis: Axis{Log: true}, values: []float64{0, 2, 70}, want: "1, 3, 10, 30, 100"},
		{axis: Axis{Log: true}, values: []float64{0.04, 2000}, want: "0.01, 0.1, 1, 10, 100, 1k, 10k"},
		{axis: Axis{Log: true}, values: []float64{10}, want: "10, 30, 100"},
		{axis: Axis{Log: true, Max: 50}, values: []float64{2, 20}, want: "1, 3, 10, 30, 100"},
		{axis: Axis{Log: true, Ticks: ownTicks}, values: []float64{8}, want: "1, 8, 64"},
	} {
		if got := labels(test.axis.fit(test.values)); got != test.want {
			t.Errorf("%+v of %v has the ticks %s, want %s", test.axis, test.values, got, test.want)
		}
	}
}

func TestAFittedAxisCutsNothingOff(t *testing.T) {
	for value := 1e-6; value < 1e13; value *= 1.07 {
		for _, log := range []bool{false, true} {
			axis := Axis{Log: log}.fit([]float64{value / 40, value})
			holdsValues := axis.Min <= value/40 && axis.Max >= value*(1-1e-12)
			hasSomeTicks := len(axis.Ticks) >= 3 && len(axis.Ticks) <= 9
			isHalfUsed := log || axis.share(value) >= 0.5
			if !holdsValues || !hasSomeTicks || !isHalfUsed {
				t.Fatalf("the axis for %g is %+v", value, axis)
			}
		}
	}
}

func TestTime(t *testing.T) {
	for span, want := range map[Span]string{
		{From: -0.5, To: 1.7}:   "0 s, 1 s",
		{From: -15, To: 60}:     "-10 s, 0 s, 10 s, 20 s, 30 s, 40 s, 50 s, 60 s",
		{From: -60, To: 1800}:   "0 min, 5 min, 10 min, 15 min, 20 min, 25 min, 30 min",
		{From: -600, To: 86400}: "0 h, 2 h, 4 h, 6 h, 8 h, 10 h, 12 h, 14 h, 16 h, 18 h, 20 h, 22 h, 24 h",
	} {
		if got := labels(Time(span.From, span.To)); got != want {
			t.Errorf("%v has the ticks %s, want %s", span, got, want)
		}
	}
}

func TestChineseLabelsNeedMoreRoom(t *testing.T) {
	axisWith := func(label string) Axis {
		return Axis{Max: 1, Ticks: []Tick{{At: 0, Label: label}, {At: 0.2, Label: label}}}
	}
	if class := axisWith("abcd").labelClasses()[1]; class != "x" {
		t.Errorf("a narrow label has the class %q, and so is hidden on a phone", class)
	}
	if class := axisWith("四个汉字").labelClasses()[1]; class != "x medium" {
		t.Errorf("a wide label has the class %q", class)
	}
}
