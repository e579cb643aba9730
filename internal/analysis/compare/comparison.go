package compare

import (
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/stats"
)

// Comparison is how the point B differs from the point A.
type Comparison struct {
	A string `json:"a"`
	B string `json:"b"`
	// Ratio is B over A.
	Ratio float64 `json:"ratio"`
	Bounds
	Significant bool `json:"significant"`
	// More is how many more runs a side should settle the question.
	More int `json:"more_runs"`
	// TooFew is true if there are not even enough runs for a test.
	TooFew bool `json:"too_few_runs"`
	// Paired is true if the runs were compared round by round.
	Paired bool `json:"paired"`
	// PerCore is the ratio for each core, if the cores of both points are known.
	PerCore float64 `json:"ratio_per_core,omitempty"`
	// Waits and Symbols are ranked by how much they changed.
	Waits   []Shift `json:"waits,omitempty"`
	Symbols []Shift `json:"symbols,omitempty"`
}

// minPairedRounds is the fewest rounds at which taking drift out gains more than the degrees of freedom that it costs.
const minPairedRounds = 5

// comparePoints compares two points that have runs. The runs of one experiment are interleaved.
func comparePoints(a, b *Point, interleaved bool) Comparison {
	sameRounds := slices.EqualFunc(a.runs, b.runs, func(x, y run) bool { return x.round == y.round })
	paired := interleaved && sameRounds && len(a.runs) >= minPairedRounds
	test := stats.Compare
	if paired {
		test = stats.ComparePaired
	}
	outcome := test(a.Samples, b.Samples)

	comparison := Comparison{
		A:           a.Name,
		B:           b.Name,
		Ratio:       outcome.Ratio,
		Bounds:      boundsOf(outcome.Interval),
		Significant: outcome.Significant,
		More:        outcome.More,
		TooFew:      min(len(a.runs), len(b.runs)) < stats.MinRuns,
		Paired:      paired,
		Waits:       rankShifts(a, b, waitCosts),
		Symbols:     rankShifts(a, b, symbolCosts),
	}
	if a.Cores > 0 && b.Cores > 0 {
		comparison.PerCore = comparison.Ratio * float64(a.Cores) / float64(b.Cores)
	}
	return comparison
}

func anySignificant(comparisons []Comparison) bool {
	return slices.ContainsFunc(comparisons, func(c Comparison) bool { return c.Significant })
}
