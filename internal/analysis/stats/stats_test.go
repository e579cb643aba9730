package stats

import (
	"math"
	"reflect"
	"slices"
	"testing"
)

func exponentials(logs ...float64) []float64 {
	samples := make([]float64, len(logs))
	for i, log := range logs {
		samples[i] = math.Exp(log)
	}
	return samples
}

// expectInterval checks a value and its interval against the logarithms of their center and half width.
func expectInterval(t *testing.T, name string, value float64, interval *Interval, center, half float64) {
	t.Helper()
	near := func(got, wantLog float64) bool { return math.Abs(got/math.Exp(wantLog)-1) < 1e-4 }
	if !near(value, center) || !near(interval.Low, center-half) || !near(interval.High, center+half) {
		t.Errorf("%s: %v in %v", name, value, interval)
	}
}

// The logarithms are round, so that the intervals follow from a table of the t distribution.
func TestIntervals(t *testing.T) {
	a := exponentials(0.9, 1, 1.1)
	b := exponentials(1.5, 1.4, 1.6)

	mean, interval := Mean(a)
	expectInterval(t, "mean", mean, interval, 1, 4.3027*0.1/math.Sqrt(3))
	welch := Compare(a, b)
	expectInterval(t, "Welch", welch.Ratio, welch.Interval, 0.5, 2.9985*0.1*math.Sqrt(2.0/3))
	paired := ComparePaired(a, b)
	expectInterval(t, "paired", paired.Ratio, paired.Interval, 0.5, 4.8487*0.1/math.Sqrt(3))

	for want, samples := range map[float64][]float64{0: {5, 0}, 7: {7}} {
		mean, interval := Mean(samples)
		if mean != want || interval != nil {
			t.Errorf("%v: %v in %v", samples, mean, interval)
		}
	}
}

func TestFewOrEqualRuns(t *testing.T) {
	for _, test := range []struct {
		a, b        []float64
		ratio       float64
		hasInterval bool
		more        int
	}{
		{a: nil, b: []float64{1}, more: 3},
		{a: []float64{1, 0, 1}, b: []float64{1, 1, math.NaN()}, more: 3},
		{a: []float64{100}, b: []float64{200, 200}, ratio: 2, more: 2},
		{a: []float64{100, 101}, b: []float64{200, 202}, ratio: 2, hasInterval: true, more: 1},
		{a: []float64{100, 100, 100}, b: []float64{100, 100, 100}, ratio: 1, hasInterval: true, more: 1},
		{a: []float64{100, 100, 100}, b: []float64{101, 101, 101}, ratio: 1.01, hasInterval: true, more: 1},
		{a: []float64{100, 100, 100}, b: []float64{50, 50, 50}, ratio: 0.5, hasInterval: true, more: 0},
	} {
		for name, compare := range methods {
			got := compare(test.a, test.b)
			rightRatio := math.Abs(got.Ratio-test.ratio) <= 1e-9
			rightVerdict := got.More == test.more && got.Significant == (test.more == 0)
			rightInterval := (got.Interval != nil) == test.hasInterval
			tooNarrow := got.Interval != nil && got.Interval.High < 1.02*got.Interval.Low
			if !rightRatio || !rightVerdict || !rightInterval || tooNarrow {
				t.Errorf("%s of %v and %v: %+v in %v", name, test.a, test.b, got, got.Interval)
			}
		}
	}
}

func TestOrder(t *testing.T) {
	for points := 1; points <= 7; points++ {
		order := Order(points, 8, 1)
		positionSums := make([]int, points)
		for round, row := range order {
			for position, point := range row {
				positionSums[point] += position
			}

			distinct := slices.Compact(slices.Sorted(slices.Values(row)))
			endsAPair := round%2 == 1
			balanced := slices.Min(positionSums) == slices.Max(positionSums)
			if len(distinct) != points || (endsAPair && !balanced) {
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
	for name, test := range map[string]struct {
		load, throughput []float64
		want             int // 0 for none
	}{
		"plateau":     {load: doubling, throughput: []float64{10, 19, 35, 50, 53, 52}, want: 3},
		"collapse":    {load: doubling, throughput: []float64{10, 19, 35, 30, 12, 0}, want: 2},
		"dip":         {load: doubling, throughput: []float64{10, 19, 18, 50, 70, 71}, want: 4},
		"scaling":     {load: doubling, throughput: []float64{10, 19, 35, 60, 90, 110}},
		"flat":        {load: doubling, throughput: []float64{10, 10.3, 9.8, 10.4, 10, 9}},
		"small steps": {load: []float64{100, 105, 110, 115}, throughput: []float64{100, 105, 110, 110}, want: 2},
		"descending":  {load: []float64{8, 4, 2, 1}, throughput: []float64{20, 20, 19, 10}, want: 2},
		"two points":  {load: doubling[:2], throughput: []float64{10, 10}},
		"no points":   {},
	} {
		index, found := Knee(test.load, test.throughput)
		if index != test.want || found != (test.want > 0) {
			t.Errorf("%s: %d, %v", name, index, found)
		}
	}
}
