package record

import (
	"math/bits"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
)

// simulateSearch runs a search to its end on a server whose grades a function gives.
func simulateSearch(c *Capacity, grade func(warehouses, trial int) result.Grade) (found Bracket, trials int) {
	r := &Record{}
	for len(r.Trials) < 100 {
		next := c.Next(r.Bracket(), 3)
		if next == 0 {
			break
		}
		r.Trials = append(r.Trials, Trial{Point: len(r.Points), Outcome: Valid, Grade: grade(next, len(r.Trials)+1)})
		r.Points = append(r.Points, c.Point(next))
	}
	return r.Bracket(), len(r.Trials)
}

func passIf(condition bool) result.Grade {
	if condition {
		return result.Pass
	}
	return result.Fail
}

// isRightBracket judges what a search found on a server that bears the most warehouses.
func isRightBracket(found Bracket, c *Capacity, most int) bool {
	if most < c.From {
		return found == Bracket{Failed: c.From}
	}
	best := min(most, c.To)
	nearBest := found.Held <= best && found.Held >= best-best/20
	confirmed := found.Runs == 3 && found.Grade == result.Pass
	return nearBest && confirmed && (found.Failed == 0) == (most >= c.To)
}

func TestASearchEndsWithinATwentiethOfTheMost(t *testing.T) {
	for _, c := range []*Capacity{{From: 1, To: 1}, {From: 1, To: 9}, {From: 100, To: 103}, {From: 100, To: 700}} {
		maxTrials := bits.Len(uint(c.To-c.From)) + 3
		for most := range c.To + 2 {
			found, trials := simulateSearch(c, func(warehouses, _ int) result.Grade {
				if warehouses < c.From || warehouses > c.To {
					t.Errorf("%d is outside %+v", warehouses, c)
				}
				return passIf(warehouses <= most)
			})
			if !isRightBracket(found, c, most) || trials > maxTrials {
				t.Errorf("within %+v, %d trials found %+v for %d", c, trials, found, most)
			}
		}
	}
}

func TestOneFailureOfARepeatedRunSendsTheSearchDown(t *testing.T) {
	found, _ := simulateSearch(&Capacity{From: 1, To: 10}, func(warehouses, trial int) result.Grade {
		return passIf(warehouses < 10 || trial < 3)
	})
	if found != (Bracket{Failed: 10, Held: 9, Runs: 3, Grade: result.Pass}) {
		t.Errorf("the search found %+v", found)
	}
}

func TestTooFewSamplesAreNoPass(t *testing.T) {
	found, _ := simulateSearch(&Capacity{From: 1, To: 10}, func(warehouses, _ int) result.Grade {
		return passIf(warehouses < 8).And(result.TooFew)
	})
	if found != (Bracket{Failed: 8, Held: 7, Runs: 3, Grade: result.TooFew}) {
		t.Errorf("the search found %+v", found)
	}
}
