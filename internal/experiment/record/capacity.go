package record

import (
	"strconv"

	"github.com/dbdyno/dbdyno/internal/result"
)

// Warehouses is the key that a search for capacity varies.
const Warehouses = "warehouses"

// MaxWarehouses bounds the range of a search for capacity.
const MaxWarehouses = 1_000_000

// Capacity is a search for the most warehouses whose paced run passes.
type Capacity struct {
	From int `json:"from"`
	To   int `json:"to"`
	// MinEfficiency is in percent, or 0 for the specification's.
	MinEfficiency float64 `json:"min_efficiency,omitempty"`
}

// Point returns the point that runs a number of warehouses.
func (c *Capacity) Point(warehouses int) Point {
	count := strconv.Itoa(warehouses)
	return Point{Name: Warehouses + "=" + count, Values: Values{Warehouses: count}}
}

// Warehouses returns the warehouses of a point of a search for capacity.
func (v Values) Warehouses() int {
	count, _ := strconv.Atoi(v[Warehouses]) // 0 for any other point
	return count
}

// Bracket is what the trials of a search for capacity have shown so far.
type Bracket struct {
	// Failed is the fewest warehouses with which a run failed or was invalid, or 0.
	Failed int `json:"failed_at,omitempty"`
	// Held is the most warehouses below Failed that were run, or 0. Grade is the grade of all its Runs together.
	Held  int          `json:"warehouses"`
	Runs  int          `json:"runs"`
	Grade result.Grade `json:"grade,omitempty"`
}

// Bracket reads the trials of a search for capacity.
func (r *Record) Bracket() Bracket {
	bracket := Bracket{Failed: r.fewestFailedWarehouses()}
	for _, trial := range r.Trials {
		warehouses := r.Points[trial.Point].Values.Warehouses()
		tooMany := bracket.Failed > 0 && warehouses >= bracket.Failed
		if trial.Outcome != Valid || tooMany {
			continue
		}

		if warehouses > bracket.Held {
			bracket.Held = warehouses
			bracket.Runs = 1
			bracket.Grade = trial.Grade
		} else if warehouses == bracket.Held {
			bracket.Runs++
			bracket.Grade = bracket.Grade.And(trial.Grade)
		}
	}
	return bracket
}

func (r *Record) fewestFailedWarehouses() int {
	var fewest int
	for _, trial := range r.Trials {
		warehouses := r.Points[trial.Point].Values.Warehouses()
		failed := trial.Outcome == Invalid || (trial.Outcome == Valid && trial.Grade == result.Fail)
		if failed && (fewest == 0 || warehouses < fewest) {
			fewest = warehouses
		}
	}
	return fewest
}

// Next returns the warehouses to try next, or 0 once the search has ended. The search begins at the top, halves the
// range until a twentieth is left, and repeats what held. A run with too few samples sends it up, where there are more.
func (c *Capacity) Next(b Bracket, repeat int) int {
	low := max(b.Held, c.From-1)
	switch {
	case b.Held == 0 && b.Failed == 0:
		return c.To
	case b.Failed-low > max(1, low/20):
		return (low + b.Failed) / 2
	case b.Held == 0 && b.Failed > c.From:
		return c.From
	case b.Held > 0 && b.Runs < repeat:
		return b.Held
	default:
		return 0
	}
}
