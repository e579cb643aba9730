package result

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// storeAndMerge returns the sum of some sets, each of which has been through its stored form.
func storeAndMerge(t *testing.T, parts []Latencies) *Latencies {
	t.Helper()
	var merged Latencies
	for i := range parts {
		text, err := parts[i].MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		var stored Latencies
		if err := stored.UnmarshalJSON(text); err != nil {
			t.Fatal(err)
		}
		merged.Merge(&stored)
	}
	return &merged
}

func TestPercentilesOfMergedPartsAreWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{1, 2, 3, 10, 11, 100, 1001, 20000} {
		var all []time.Duration
		var sum float64
		parts := make([]Latencies, 3)
		for range count {
			latency := time.Duration(math.Exp(random.Float64() * 32)) // up to a day
			all = append(all, latency)
			sum += float64(latency)
			parts[random.IntN(len(parts))].Record(latency)
		}
		merged := storeAndMerge(t, parts)
		slices.Sort(all)
		greatest := all[count-1]

		for _, thousandths := range []int{1, 500, 900, 950, 990, 999, 1000} {
			percent := float64(thousandths) / 10
			want := all[(thousandths*count+999)/1000-1]
			if got := merged.Percentile(percent); got < want || float64(got) > 1.008*float64(want) || got > greatest {
				t.Errorf("of %d, percentile %v is %v, not %v", count, percent, got, want)
			}
		}
		got := merged.Percentiles()
		meanError := math.Abs(got.Mean - sum/float64(count)/1e6)
		if got.Min != float64(all[0])/1e6 || got.Max != float64(greatest)/1e6 || meanError > 1e-5 {
			t.Errorf("of %d, the exact figures are %+v", count, got)
		}
	}
}

func TestTheLibraryReadsOurHistograms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		histogram := hdrhistogram.New(1, longestLatency, significantDigits)
		for range 1 + random.IntN(1<<(round%12)) {
			value := random.Int64N(1 + longestLatency>>random.IntN(51))
			count := 1 + random.Int64N(1<<random.IntN(40))
			if err := histogram.RecordValues(value, count); err != nil {
				t.Fatal(err)
			}
		}

		encoded, err := encodeHistogram(histogram)
		if err != nil {
			t.Fatal(err)
		}
		if decoded, err := hdrhistogram.Decode([]byte(encoded)); err != nil || !decoded.Equals(histogram) {
			t.Fatalf("round %d: %s reads as another histogram, %v", round, encoded, err)
		}
	}
}
