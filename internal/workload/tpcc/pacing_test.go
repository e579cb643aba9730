package tpcc

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func newCrowd(t *testing.T, warehouses int, pacing result.Pacing, part result.Part) workload.PacedTerminals {
	t.Helper()
	made, err := (&data{options: Options{Tables: 1, Warehouses: warehouses, Home: FixedHome, Mix: DefaultMix(), Pacing: &pacing}}).NewMix(workload.Plan{Seed: 5, Part: part})
	if err != nil {
		t.Fatal(err)
	}
	return made.(workload.Paced).PacedTerminals()
}

// With answers that take no time, every five seconds from the very first have the load and the mix of a long run.
func TestPacedTerminalsAreSteadyFromTheStart(t *testing.T) {
	const warehouses, step = 10_000, 5 * time.Second
	crowd := newCrowd(t, warehouses, SpecifiedPacing(), result.Part{})
	var counts [24][typeCount]float64
	for n := range crowd.Terminals() {
		for at := crowd.First(n); int(at/step) < len(counts); at += crowd.Next(n) {
			counts[at/step][crowd.Enter(n).Type]++
		}
	}
	for i, got := range counts {
		for kind, share := range []float64{0.442, 0.432, 0.042, 0.042, 0.042} {
			if want := share * 10 * warehouses * step.Seconds() / 20.832; math.Abs(got[kind]-want) > 4*math.Sqrt(want) {
				t.Errorf("%.0f of %s from second %d on, not %.0f", got[kind], typeNames[kind], 5*i, want)
			}
		}
	}
}

func TestKeyingIsConstantAndThinkingExponential(t *testing.T) {
	keying, thinking := newCrowd(t, 1, result.Pacing{KeyingMultiplier: 0.5, PerWarehouse: 1}, result.Part{}), newCrowd(t, 1, result.Pacing{ThinkMultiplier: 2, PerWarehouse: 1}, result.Part{})
	var seen [typeCount]observed
	var aboveMean float64
	const rounds = 1_000_000
	for range rounds {
		if pause, kind := keying.Next(0), keying.Enter(0).Type; pause.Seconds() != []float64{9, 1.5, 1, 1, 1}[kind] {
			t.Fatalf("%s is keyed in for %v", typeNames[kind], pause)
		}
		kind := thinking.Enter(0).Type
		means := thinking.Next(0).Seconds() / []float64{24, 24, 20, 10, 10}[kind]
		o := &seen[kind]
		o.sum, o.count, o.most, aboveMean = o.sum+means, o.count+1, max(o.most, means), aboveMean+float64(count(means > 1))
	}
	for kind, o := range seen {
		if math.Abs(o.sum/o.count-1) > 0.02 || o.most > 10 || (kind == typeNewOrder && o.most != 10) {
			t.Errorf("after %s, think times are %.3f of their mean, and up to %.1f of it", typeNames[kind], o.sum/o.count, o.most)
		}
	}
	if math.Abs(aboveMean/rounds-1/math.E) > 0.003 {
		t.Errorf("%.3f of them are above the mean", aboveMean/rounds)
	}
}

func TestAPacedTerminalKeepsItsPlaceAndInputsInAnyShard(t *testing.T) {
	pacing := SpecifiedPacing()
	pacing.FirstHome, pacing.LastHome = 3, 7
	whole := newCrowd(t, 9, pacing, result.Part{})
	one, number := whole.NewWorker().(*clerk), 0
	for index := range 2 {
		part := newCrowd(t, 9, pacing, result.Part{Index: index + 1, Count: 2})
		for n := range part.Terminals() {
			for range 100 {
				other := part.NewWorker().(*clerk) // which has served nobody before
				pause, entry := part.Next(n), part.Enter(n)
				same := whole.Next(number) == pause
				one.Accept(whole.Enter(number))
				if other.Accept(entry); one.Draw() != other.Draw() || !same || !reflect.DeepEqual(one.current, other.current) {
					t.Fatalf("terminal %d enters %+v alone and %+v in a shard", number, one.current, other.current)
				}
				if other.warehouse != 3+number/10 || other.district != 1+number%10 || (entry.Queue > 0) != (entry.Type == typeDelivery) {
					t.Fatalf("terminal %d is at warehouse %d, district %d, with %+v", number, other.warehouse, other.district, entry)
				}
			}
			number++
		}
	}
	if number != 50 || whole.Terminals() != 50 {
		t.Errorf("there are %d terminals, and %d in the shards", whole.Terminals(), number)
	}
}

// pacedRun is ten minutes on 100 warehouses, with quick answers.
func pacedRun() *result.Result {
	r := &result.Result{Window: result.Window{Seconds: 600}, Throughput: result.Throughput{NOPM: new(1260.0)}, Pacing: &result.PacedFigures{}, Transactions: map[string]result.Transaction{}}
	New(Options{Mix: DefaultMix(), Pacing: new(SpecifiedPacing())}).Describe(&r.Settings, workload.Size{Warehouses: 100})
	for _, name := range typeNames {
		setTimes(r, name, 1000, 10, 20)
	}
	return r
}

func setTimes(r *result.Result, name string, samples int64, p50, p90 float64) {
	r.Transactions[name] = result.Transaction{Counts: result.Counts{Completed: samples}, Latency: result.Percentiles{P50: p50, P90: p90}, Completion: &result.Percentiles{P90: 100}}
}

func TestTheCeiling(t *testing.T) {
	for want, change := range map[float64]func(*result.Settings){
		1286:    func(*result.Settings) {},
		2572:    func(s *result.Settings) { s.Mix, s.Terminals = Mix{45, 43, 4, 4, 4}.Percentages(), 2000 },
		12860:   func(s *result.Settings) { s.KeyingMultiplier, s.ThinkMultiplier = 0.1, 0.1 },
		2803.03: func(s *result.Settings) { s.ThinkMultiplier = 0 }, // 9.63 s of keying in place of 20.99
		2000:    func(s *result.Settings) { s.Mix = Mix{1, 0, 0, 0, 0}.Percentages() },
		800:     func(s *result.Settings) { s.Mix = Mix{1, 3, 0, 0, 0}.Percentages() },
	} {
		r := pacedRun()
		change(&r.Settings)
		if e := Grade(r).Efficiency; math.Abs(e.Ceiling-want) > 0.01 || math.Abs(e.Percent-126000/want) > 0.01 {
			t.Errorf("%+v, not a ceiling of %g", e, want)
		}
	}
	for _, change := range []func(*result.Settings){
		func(s *result.Settings) { s.KeyingMultiplier, s.ThinkMultiplier = 0, 0 },
		func(s *result.Settings) { s.Mix = Mix{0, 1, 0, 0, 0}.Percentages() },
	} {
		r := pacedRun()
		if change(&r.Settings); Grade(r).Efficiency != nil {
			t.Errorf("%+v has a ceiling", r.Settings)
		}
	}
}

func TestGrades(t *testing.T) {
	type change = func(*result.Result)
	for _, test := range []struct {
		change change
		want   string // the rules that did not pass
	}{
		{func(*result.Result) {}, ""},
		{func(r *result.Result) { *r.Throughput.NOPM = 901 }, ""},
		{func(r *result.Result) { *r.Throughput.NOPM = 899 }, "efficiency fail"},
		{func(r *result.Result) { *r.Throughput.NOPM, r.Window.Seconds = 899, 5 }, "efficiency too_few_samples"},
		{func(r *result.Result) { *r.Throughput.NOPM, r.Window.Seconds = 200, 5 }, "efficiency fail"},
		{func(r *result.Result) { setTimes(r, "payment", 1000, 10, 5000) }, "payment fail"},
		{func(r *result.Result) { setTimes(r, "stock_level", 1000, 10, 19_000) }, ""},
		{func(r *result.Result) { setTimes(r, "stock_level", 28, 10, 20) }, "stock_level too_few_samples"},
		{func(r *result.Result) { setTimes(r, "new_order", 9, 10, 9000) }, "new_order too_few_samples"},
		{func(r *result.Result) { setTimes(r, "new_order", 9, 6000, 9000) }, "new_order fail"},
		{func(r *result.Result) { r.Transactions["delivery"].Completion.P90 = 80_000 }, "delivery_completion fail"},
		{func(r *result.Result) {
			r.Pacing.Deliveries = result.DeliveryQueue{BacklogStart: 20, BacklogEnd: 110}
		}, ""},
		{func(r *result.Result) { r.Pacing.Deliveries.BacklogEnd = 110 }, "queue fail"},
		{func(r *result.Result) {
			r.Pacing.Deliveries = result.DeliveryQueue{BacklogStart: 200, BacklogEnd: 200}
		}, "queue fail"},
	} {
		r := pacedRun()
		test.change(r)
		g, missed := Grade(r), []string{}
		for _, l := range append(g.Limits, result.TimeLimit{Name: "efficiency", Grade: g.Efficiency.Grade}, result.TimeLimit{Name: "queue", Grade: g.Queue}) {
			if l.Grade != result.Pass {
				missed = append(missed, l.Name+" "+string(l.Grade))
			}
		}
		if got := strings.Join(missed, ", "); got != test.want || (g.Grade == result.Pass) != (got == "") || (got != "" && !strings.HasSuffix(got, string(g.Grade))) {
			t.Errorf("%q and in all %s, not %q", got, g.Grade, test.want)
		}
	}
}
