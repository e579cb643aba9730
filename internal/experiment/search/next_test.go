package search

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
)

// smallSpace has smallSpacePoints points.
var smallSpace = Space{Engine: "mysql", Dimensions: []Dimension{
	{Key: Terminals, Min: 1, Max: 4},
	{Key: "set.innodb_buffer_pool_size", Values: []string{"1G", "128M", "512M"}},
	{Key: "set.innodb_adaptive_hash_index", Values: []string{"OFF", "ON"}},
	{Key: "set.innodb_purge_threads", Min: 4, Max: 4},
}}

const smallSpacePoints = 24

// observer makes up the outcome of a trial.
type observer func(point Point, trial int) Observation

func TestEveryPointOnceAndTheSameOnReplay(t *testing.T) {
	observers := map[string]observer{
		"scores": func(point Point, trial int) Observation {
			return Observation{Point: point, Score: 1e6 * math.Sin(float64(trial)), Failed: trial%5 == 4}
		},
		"alike":    func(point Point, _ int) Observation { return Observation{Point: point, Score: 0.1} },
		"failures": func(point Point, _ int) Observation { return Observation{Point: point, Failed: true} },
		"no numbers": func(point Point, trial int) Observation {
			scores := []float64{math.NaN(), math.Inf(-1), float64(trial)}
			return Observation{Point: point, Score: scores[trial%len(scores)]}
		},
	}
	for name, observe := range observers {
		t.Run(name, func(t *testing.T) { exhaustSmallSpace(t, observe) })
	}
}

func exhaustSmallSpace(t *testing.T, observe observer) {
	const seed = 7
	outside := Point{Terminals: "500", "set.innodb_buffer_pool_size": "large", "set.other": "1"}
	history := []Observation{observe(outside, 0), observe(nil, 1)}
	seen := map[string]bool{}

	for i := range smallSpacePoints + 1 {
		point := Next(smallSpace, history, seed)
		if again := Next(smallSpace, slices.Clone(history), seed); !maps.Equal(point, again) {
			t.Errorf("%v, and then %v", point, again)
		}
		for _, dimension := range smallSpace.Dimensions {
			if !slices.Contains(dimension.Steps(smallSpace.Engine), point[dimension.Key]) {
				t.Errorf("%v is not in the space", point)
			}
		}

		seen[fmt.Sprint(point)] = true
		if len(seen) != min(i+1, smallSpacePoints) {
			t.Fatalf("trial %d repeats %v", i, point)
		}
		history = append(history, observe(point, len(history)))
	}
}

func TestLocate(t *testing.T) {
	pool := newAxis(smallSpace.Dimensions[1], smallSpace.Engine)
	cases := []struct {
		value string
		step  int
		exact bool
	}{
		{"128M", 0, true},
		{"1024MB", 2, true},
		{"600M", 1, false},
		{"64M", 0, false},
		{"2G", 2, false},
		{"5", noStep, false},
		{"", noStep, false},
	}
	for _, c := range cases {
		step, exact := pool.locate(Point{pool.key: c.value})
		if step != c.step || exact != c.exact {
			t.Errorf("%q is at %d, %v; want %d, %v", c.value, step, exact, c.step, c.exact)
		}
	}
}

// Ranges of many steps are where a draw from a source without the seed would show.
func TestWideSpaceIsTheSameOnReplay(t *testing.T) {
	wide := simulation{dimensions: 12, trials: 40, noise: 0.03}
	first := wide.run(Next, 1)
	if again := wide.run(Next, 1); !slices.Equal(first, again) {
		t.Errorf("%v, and then %v", first, again)
	}
}

func TestAPointOutsideTheSpaceGuides(t *testing.T) {
	space := Space{Engine: "mysql", Dimensions: []Dimension{{Key: Terminals, Min: 1, Max: 17}}}
	history := []Observation{{Point: Point{Terminals: "20"}, Score: 100}}
	for terminals := 1; terminals <= 11; terminals += 2 {
		history = append(history, Observation{Point: Point{Terminals: fmt.Sprint(terminals)}, Failed: true})
	}

	near := []string{"14", "15", "16", "17"}
	for seed := range uint64(20) {
		if got := Next(space, history, seed)[Terminals]; !slices.Contains(near, got) {
			t.Errorf("seed %d: %s terminals are far from the only point that worked", seed, got)
		}
	}
}
