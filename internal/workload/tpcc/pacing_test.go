package tpcc

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func newPacedTerminals(t *testing.T, warehouses int, pacing result.Pacing, part result.Part) workload.PacedTerminals {
	t.Helper()
	options := Options{Warehouses: warehouses, Home: FixedHome, Pacing: &pacing}
	return newRun(t, options, workload.Plan{Part: part}).PacedTerminals()
}

// With answers that take no time, every five seconds from the very first have the load and the mix of a long run.
func TestPacedTerminalsAreSteadyFromTheStart(t *testing.T) {
	const warehouses = 10_000
	const step = 5 * time.Second
	const cycle = 20.832 // seconds
	terminals := newPacedTerminals(t, warehouses, SpecifiedPacing(), result.Part{})

	var counts [24][typeCount]float64
	for number := range terminals.Terminals() {
		for at := terminals.First(number); int(at/step) < len(counts); at += terminals.Next(number) {
			counts[at/step][terminals.Enter(number).Type]++
		}
	}
	for i, got := range counts {
		for kind, share := range []float64{0.442, 0.432, 0.042, 0.042, 0.042} {
			want := share * 10 * warehouses * step.Seconds() / cycle
			if math.Abs(got[kind]-want) > 4*math.Sqrt(want) {
				t.Errorf("%.0f of %s from second %d on, not %.0f", got[kind], typeNames[kind], 5*i, want)
			}
		}
	}
}

func TestKeyingIsConstant(t *testing.T) {
	terminals := newPacedTerminals(t, 1, result.Pacing{KeyingMultiplier: 0.5, PerWarehouse: 1}, result.Part{})
	want := []float64{9, 1.5, 1, 1, 1}
	for range 1_000_000 {
		pause := terminals.Next(0)
		if kind := terminals.Enter(0).Type; pause.Seconds() != want[kind] {
			t.Fatalf("%s is keyed in for %v", typeNames[kind], pause)
		}
	}
}

func TestThinkingIsExponential(t *testing.T) {
	terminals := newPacedTerminals(t, 1, result.Pacing{ThinkMultiplier: 2, PerWarehouse: 1}, result.Part{})
	means := []float64{24, 24, 20, 10, 10}
	var multiples [typeCount]observation
	var aboveMean observation
	for range 1_000_000 {
		kind := terminals.Enter(0).Type
		multiple := terminals.Next(0).Seconds() / means[kind]
		multiples[kind].add(multiple)
		aboveMean.add(float64(oneIf(multiple > 1)))
	}

	for kind, seen := range multiples {
		if math.Abs(seen.mean()-1) > 0.02 || seen.most > 10 || (kind == typeNewOrder && seen.most != 10) {
			t.Errorf("after %s, think times are %.3f of their mean, and up to %.1f of it",
				typeNames[kind], seen.mean(), seen.most)
		}
	}
	if math.Abs(aboveMean.mean()-1/math.E) > 0.003 {
		t.Errorf("%.3f of the think times are above the mean", aboveMean.mean())
	}
}

func TestAPacedTerminalKeepsItsPlaceAndInputsInAnyShard(t *testing.T) {
	pacing := SpecifiedPacing()
	pacing.FirstHome = 3
	pacing.LastHome = 7
	whole := newPacedTerminals(t, 9, pacing, result.Part{})
	veteran := whole.NewWorker().(*worker)

	number := 0 // in the whole run
	for index := 1; index <= 2; index++ {
		shard := newPacedTerminals(t, 9, pacing, result.Part{Index: index, Count: 2})
		for numberInShard := range shard.Terminals() {
			for range 100 {
				if whole.Next(number) != shard.Next(numberInShard) {
					t.Fatalf("terminal %d pauses differently in a shard", number)
				}
				entry := shard.Enter(numberInShard)
				fresh := shard.NewWorker().(*worker)
				fresh.Accept(entry)
				veteran.Accept(whole.Enter(number))
				if veteran.Draw() != fresh.Draw() || !reflect.DeepEqual(veteran.current, fresh.current) {
					t.Fatalf("terminal %d enters %+v alone and %+v in a shard", number, veteran.current, fresh.current)
				}

				isAtHome := fresh.warehouse == 3+number/10 && fresh.district == 1+number%10
				if !isAtHome || (entry.Queue > 0) != (entry.Type == typeDelivery) {
					t.Fatalf("terminal %d is at warehouse %d, district %d, with %+v",
						number, fresh.warehouse, fresh.district, entry)
				}
			}
			number++
		}
	}
	if number != 50 || whole.Terminals() != 50 {
		t.Errorf("there are %d terminals, and %d in the shards", whole.Terminals(), number)
	}
}
