package rig

import (
	"slices"
	"testing"
)

func TestRatiosAreTakenRoundByRound(t *testing.T) {
	figures := Figures{}
	// The ratio of the medians would be 1.
	for _, round := range [][2]float64{{2000, 1000}, {3000, 3000}, {12000, 4000}} {
		figures.Add(Rate, "new", round[0])
		figures.Add(Rate, "old", round[1])
	}

	const heading = "| | Transactions a second |\n|---|---|\n"
	table := figures.Table([]Quantity{Rate}, []string{"new", "absent"})
	if want := heading + "| new | 3,000 (2,000–12,000) |\n"; table != want {
		t.Errorf("the table is\n%swant\n%s", table, want)
	}
	comparisons := []Comparison{{Row: "new", Base: "old"}, {Row: "new", Base: "absent"}}
	ratios := figures.RatioTable([]Quantity{Rate}, comparisons)
	if want := heading + "| new against old | 2.000× (1.000–3.000) |\n"; ratios != want {
		t.Errorf("the ratios are\n%swant\n%s", ratios, want)
	}
}

func TestCountsReplaceTheirDefaultAndRefuseOtherText(t *testing.T) {
	counts := Counts{1}
	if err := counts.Set("8,256"); err != nil || !slices.Equal(counts, Counts{8, 256}) {
		t.Errorf("8,256 gave %v and the error %v", counts, err)
	}
	for _, text := range []string{"", "8,", "0", "eight"} {
		if counts.Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
