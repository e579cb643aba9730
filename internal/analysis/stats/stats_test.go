package stats

import (
	"math"
	"reflect"
	"slices"
	"testing"
)

func near(got, want float64) bool { return math.Abs(got/want-1) < 1e-4 }

// The logarithms are round, so that the intervals follow from a table of the t distribution.
func TestIntervals(t *testing.T) {
	exp := func(x ...float64) []float64 {
		for i := range x {
			x[i] = math.Exp(x[i])
		}
		return x
	}
	a, b := exp(0.9, 1, 1.1), exp(1.5, 1.4, 1.6)
	mean, interval := Mean(a)
	welch, paired := Compare(a, b), ComparePaired(a, b)
	for name, c := range map[string]struct {
		got          float64
		interval     *Interval
		center, half float64
	}{
		"mean":   {mean, interval, 1, 4.3027 * 0.1 / math.Sqrt(3)},
		"Welch":  {welch.Ratio, welch.Interval, 0.5, 2.9985 * 0.1 * math.Sqrt(2.0/3)},
		"paired": {paired.Ratio, paired.Interval, 0.5, 4.8487 * 0.1 / math.Sqrt(3)},
	} {
		if !near(c.got, math.Exp(c.center)) || !near(c.interval.Low, math.Exp(c.center-c.half)) || !near(c.interval.High, math.Exp(c.center+c.half)) {
			t.Errorf("%s: %v in %v", name, c.got, c.interval)
		}
	}
	for want, samples := range map[float64][]float64{0: {5, 0}, 7: {7}} {
		if mean, interval := Mean(samples); mean != want || interval != nil {
			t.Errorf("%v: %v in %v", samples, mean, interval)
		}
	}
}

func TestFewOrEqualRuns(t *testing.T) {
	for _, c := range []struct {
		a, b     []float64
		ratio    float64
		interval bool
		more     int
	}{
		{nil, []float64{1}, 0, false, 3},
		{[]float64{1, 0, 1}, []float64{1, 1, math.NaN()}, 0, false, 3},
		{[]float64{100}, []float64{200, 200}, 2, false, 2},
		{[]float64{100, 101}, []float64{200, 202}, 2, true, 1},
		{[]float64{100, 100, 100}, []float64{100, 100, 100}, 1, true, 1},
		{[]float64{100, 100, 100}, []float64{101, 101, 101}, 1.01, true, 1},
		{[]float64{100, 100, 100}, []float64{50, 50, 50}, 0.5, true, 0},
	} {
		for name, compare := range methods {
			got := compare(c.a, c.b)
			if math.Abs(got.Ratio-c.ratio) > 1e-9 || got.More != c.more || got.Significant != (c.more == 0) ||
				(got.Interval != nil) != c.interval || (c.interval && got.Interval.High < 1.02*got.Interval.Low) {
				t.Errorf("%s of %v and %v: %+v in %v", name, c.a, c.b, got, got.Interval)
			}
		}
	}
}

func TestOrder(t *testing.T) {
	for points := 1; points <= 7; points++ {
		order, sums := Order(points, 8, 1), make([]int, points)
		for round, row := range order {
			for position, point := range row {
				sums[point] += position
			}
			if len(slices.Compact(slices.Sorted(slices.Values(row)))) != points || (round%2 == 1 && slices.Min(sums) != slices.Max(sums)) {
				t.Errorf("round %d of %v is not balanced", round, order)
			}
			if !reflect.DeepEqual(Order(points, round, 1), order[:round]) {
				t.Errorf("%d rounds are not the start of %v", round, order)
			}
		}
	}
	if reflect.DeepEqual(Order(7, 2, 1), Order(7, 2, 2)) {
		t.Error("the seed does nothing")
	}
}

func TestKnee(t *testing.T) {
	doubling := []float64{1, 2, 4, 8, 16, 32}
	for name, c := range map[string]struct {
		load, throughput []float64
		want             int // 0 for none
	}{
		"plateau":     {doubling, []float64{10, 19, 35, 50, 53, 52}, 3},
		"collapse":    {doubling, []float64{10, 19, 35, 30, 12, 0}, 2},
		"dip":         {doubling, []float64{10, 19, 18, 50, 70, 71}, 4},
		"scaling":     {doubling, []float64{10, 19, 35, 60, 90, 110}, 0},
		"flat":        {doubling, []float64{10, 10.3, 9.8, 10.4, 10, 9}, 0},
		"small steps": {[]float64{100, 105, 110, 115}, []float64{100, 105, 110, 110}, 2},
		"descending":  {[]float64{8, 4, 2, 1}, []float64{20, 20, 19, 10}, 2},
		"two points":  {doubling[:2], []float64{10, 10}, 0},
		"no points":   {},
	} {
		if index, found := Knee(c.load, c.throughput); index != c.want || found != (c.want > 0) {
			t.Errorf("%s: %d, %v", name, index, found)
		}
	}
}
