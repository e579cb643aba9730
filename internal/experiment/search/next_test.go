package search

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
)

var small = Space{db.MySQL, []Dimension{
	{Key: Terminals, Min: 1, Max: 4},
	{Key: "set.innodb_buffer_pool_size", Values: []string{"1G", "128M", "512M"}},
	{Key: "set.innodb_adaptive_hash_index", Values: []string{"OFF", "ON"}},
	{Key: "set.innodb_purge_threads", Min: 4, Max: 4},
}}

func TestEveryPointOnceAndTheSameOnReplay(t *testing.T) {
	for name, observe := range map[string]func(Point, int) Observation{
		"scores":   func(p Point, i int) Observation { return Observation{p, 1e6 * math.Sin(float64(i)), i%5 == 4} },
		"alike":    func(p Point, _ int) Observation { return Observation{p, 0.1, false} },
		"failures": func(p Point, _ int) Observation { return Observation{p, 0, true} },
		"no numbers": func(p Point, i int) Observation {
			return Observation{p, []float64{math.NaN(), math.Inf(-1), float64(i)}[i%3], false}
		},
	} {
		history := []Observation{observe(Point{Terminals: "500", "set.innodb_buffer_pool_size": "large", "set.other": "1"}, 0), observe(nil, 1)}
		seen := map[string]bool{}
		for i := range 25 {
			point := Next(small, history, 7)
			if again := Next(small, slices.Clone(history), 7); !maps.Equal(point, again) {
				t.Errorf("%s: %v, and then %v", name, point, again)
			}
			for _, d := range small.Dimensions {
				if !slices.Contains(d.Steps(small.Engine), point[d.Key]) {
					t.Errorf("%s: %v is not in the space", name, point)
				}
			}
			if seen[fmt.Sprint(point)] = true; len(seen) != min(i+1, 24) {
				t.Fatalf("%s: trial %d repeats %v", name, i, point)
			}
			history = append(history, observe(point, i+2))
		}
	}
}

func TestLocate(t *testing.T) {
	pool := axisOf(small.Dimensions[1], db.MySQL)
	for value, want := range map[string]struct {
		step  int
		exact bool
	}{"128M": {0, true}, "1024MB": {2, true}, "600M": {1, false}, "64M": {0, false}, "2G": {2, false}, "5": {-1, false}, "": {-1, false}} {
		if step, exact := pool.locate(Point{pool.key: value}); step != want.step || exact != want.exact {
			t.Errorf("%q is at %d, %v; want %v", value, step, exact, want)
		}
	}
}

// Ranges of many steps are where a draw from a source without the seed would show.
func TestWideSpaceIsTheSameOnReplay(t *testing.T) {
	first := picks(Next, 12, 40, 0.03, 1)
	if again := picks(Next, 12, 40, 0.03, 1); !slices.Equal(first, again) {
		t.Errorf("%v, and then %v", first, again)
	}
}

func TestAPointOutsideTheSpaceGuides(t *testing.T) {
	space := Space{db.MySQL, []Dimension{{Key: Terminals, Min: 1, Max: 17}}}
	history := []Observation{{Point{Terminals: "20"}, 100, false}}
	for terminals := 1; terminals <= 11; terminals += 2 {
		history = append(history, Observation{Point{Terminals: fmt.Sprint(terminals)}, 0, true})
	}
	for seed := range uint64(20) {
		if got := Next(space, history, seed)[Terminals]; !slices.Contains([]string{"14", "15", "16", "17"}, got) {
			t.Errorf("seed %d: %s terminals are far from the only point that worked", seed, got)
		}
	}
}
