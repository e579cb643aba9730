package compare

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// store writes a made-up run with a throughput.
func store(t *testing.T, path string, nopm float64, change func(*result.Result)) {
	t.Helper()
	r, err := result.Read(resulttest.Write(t, resulttest.Options{Seconds: 2}))
	check(t, err)
	if r.Throughput.NOPM, r.Window.Start, r.Verdict.Findings = &nopm, time.Now(), nil; change != nil {
		change(r)
	}
	directory, err := result.Create(path)
	check(t, err)
	defer directory.Close()
	check(t, directory.Save(r))
}

func side(t *testing.T, change func(*result.Result), nopms ...float64) *Side {
	t.Helper()
	directory := t.TempDir()
	for i, nopm := range nopms {
		store(t, filepath.Join(directory, fmt.Sprint(i)), nopm, change)
	}
	s, err := ReadSide(directory)
	check(t, err)
	return s
}

func sides(t *testing.T, a, b *Side) *Report {
	t.Helper()
	r, err := Sides(a, b)
	check(t, err)
	return r
}

func TestInvalidRunsAreLeftOut(t *testing.T) {
	spoil := func(r *result.Result) {
		if *r.Throughput.NOPM > 500 {
			r.Verdict = result.Verdict{Findings: []finding.Finding{{Severity: finding.Error, Message: "lost commits"}}}
		}
	}
	r := sides(t, side(t, nil, 100), side(t, spoil, 50, 200, 900))
	if c := r.Comparisons[0]; math.Abs(c.Ratio-1) > 1e-9 || !c.TooFew || c.More != 2 || c.Low != nil || !strings.Contains(fmt.Sprint(r.Findings), "lost commits") {
		t.Errorf("it is %+v, with %v", c, r.Findings)
	}
	if r := sides(t, side(t, nil, 100), side(t, spoil, 900)); len(r.Comparisons) > 0 || result.VerdictOf(r.Findings).Valid {
		t.Errorf("without a valid run there are %+v and %v", r.Comparisons, r.Findings)
	}
}

func TestDifferencesAndShifts(t *testing.T) {
	r := sides(t, side(t, nil, 100), side(t, func(r *result.Result) {
		r.Settings.Isolation, r.Durability.Durable, r.Machine.Kernel, r.Machine.Model = "serializable", new(false), "9.9", "Other"
		r.Engine.Settings["work_mem"], r.Engine.Settings["port"], r.Monitoring.Processes.CPUs = "1GB", "1", r.Monitoring.Processes.CPUs[:1]
		waits := r.Monitoring.Database.Waits
		waits[0].PerTransaction, waits[1].PerTransaction = waits[0].PerTransaction+0.001, waits[1].PerTransaction+7
	}, 50))
	var found []string
	for _, d := range r.Differences {
		found = append(found, fmt.Sprint(d.Kind, ":", d.Key, ":", d.Unlike))
	}
	if got := fmt.Sprint(found); got != "[workload:isolation:true durability:durable:true hardware:cpu:false hardware:database's cores:false kernel:version:false server_setting:work_mem:false]" {
		t.Errorf("the differences are %s", got)
	}
	c := r.Comparisons[0]
	if cores := float64(r.A.Points[0].Cores); cores < 2 || math.Abs(c.PerCore-cores/2) > 1e-9 || math.Abs(c.Waits[0].B-c.Waits[0].A-7000) > 0.1 || r.Findings[0].ID != TopicUnlike {
		t.Errorf("with %g cores it is %+v, with %v", cores, c, r.Findings)
	}
}

// sweep stores three rounds over some numbers of terminals, whose throughput stops growing at a number.
func sweep(t *testing.T, full int, terminals ...int) string {
	t.Helper()
	directory, r := t.TempDir(), &record.Record{Format: record.Format, Status: result.Finished}
	for i, n := range terminals {
		r.Points = append(r.Points, record.Point{Name: fmt.Sprint("terminals=", n), Values: record.Values{"terminals": fmt.Sprint(n)}})
		for round := range 3 {
			r.Add(i, round+1, "")
			trial := &r.Trials[len(r.Trials)-1]
			trial.Outcome = record.Valid
			store(t, filepath.Join(directory, trial.Directory()), float64(100*min(n, full)+round), func(r *result.Result) { r.Settings.Terminals = n })
		}
	}
	check(t, r.Save(directory))
	return directory
}

func TestSweepsAreMatchedPointByPoint(t *testing.T) {
	a, err := ReadSide(sweep(t, 2, 1, 2, 4, 8))
	check(t, err)
	b, err := ReadSide(sweep(t, 4, 16, 8, 4, 2))
	check(t, err)
	r := sides(t, a, b)
	var found []string
	for _, c := range r.Comparisons {
		found = append(found, fmt.Sprintf("%s %.1f %v", c.B, c.Ratio, c.Significant))
	}
	if got := fmt.Sprint(found, *a.Curves[0].Knee, *b.Curves[0].Knee); got != "[terminals=2 1.0 false terminals=4 2.0 true terminals=8 2.0 true] 2 4" ||
		!slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return strings.HasSuffix(f.Message, "terminals=1; terminals=16") }) {
		t.Errorf("it is %s, with %v", got, r.Findings)
	}
	runs := side(t, func(r *result.Result) { r.Settings.Terminals = 4 }, 100)
	if c := sides(t, a, runs).Comparisons; len(c) != 1 || c[0].A != "terminals=4" {
		t.Errorf("runs with 4 terminals match %+v", c)
	}
}

// experiment stores five rounds of some points.
func experiment(t *testing.T, r *record.Record, change func(point, round int, r *result.Result)) *Sweep {
	t.Helper()
	directory := t.TempDir()
	r.Format, r.Status = record.Format, result.Finished
	for round := range 5 {
		for point := range r.Points {
			r.Add(point, round+1, record.Confirm)
			trial := &r.Trials[len(r.Trials)-1]
			trial.Outcome = record.Valid
			store(t, filepath.Join(directory, trial.Directory()), float64(100+round), func(r *result.Result) { change(point, round, r) })
		}
	}
	check(t, r.Save(directory))
	s, err := ReadSweep(directory)
	check(t, err)
	return s
}

func TestAVariantWithoutEffect(t *testing.T) {
	points := []record.Point{{Name: "plain"}, {Name: "more", Values: record.Values{"set.work_mem": "9MB"}}, {Name: "compiled", Values: record.Values{"set.jit": "on"}}}
	s := experiment(t, &record.Record{Points: points}, func(point, _ int, r *result.Result) {
		r.Engine.Settings["work_mem"], r.Engine.Settings["jit"] = "9MB", fmt.Sprint(point == 2)
	})
	if got := fmt.Sprint(s.Findings); !strings.Contains(got, "plain and more ran with the same work_mem") || strings.Contains(got, "the same jit") {
		t.Errorf("it has %s", got)
	}
}

func TestAGrid(t *testing.T) {
	points, err := record.Plan{Vary: []record.Axis{{Key: "set.work_mem", Values: []string{"1MB", "2MB"}}, {Key: "terminals", Values: []string{"1", "2"}}}}.Points()
	check(t, err)
	s := experiment(t, &record.Record{Points: points}, func(point, round int, r *result.Result) {
		*r.Throughput.NOPM *= []float64{1, 2, 1, 6}[point]
		r.Engine.Settings["work_mem"], r.Engine.Settings["jit"] = "3MB", fmt.Sprint(round > 2)
	})
	if got := fmt.Sprintf("%.1f %.1f %v", s.Matched[0].Ratio, s.Matched[1].Ratio, s.Findings); !strings.HasPrefix(got, "1.0 3.0") ||
		!strings.Contains(got, "the same work_mem, which was 3MB") || !strings.Contains(got, "jit was false, and is true") {
		t.Errorf("it has %s", got)
	}
	a, err := ReadSide(s.Directory + "#" + points[0].Name)
	check(t, err)
	if c := sides(t, a, a).Comparisons[0]; !c.Paired || c.Significant || math.IsNaN(*c.Low) {
		t.Errorf("a point against itself is %+v", c)
	}
}

func TestAMixWithoutNewOrdersIsComparedByAllTransactions(t *testing.T) {
	s := experiment(t, &record.Record{Points: []record.Point{{Name: "usual"}, {Name: "reads"}}}, func(point, _ int, r *result.Result) {
		if r.Throughput.TPS = 30; point == 1 {
			r.Settings.Mix, r.Throughput.TPS, *r.Throughput.NOPM = []float64{0, 0, 50, 0, 50}, 60, 0
			r.Transactions[result.NewOrder], r.Transactions["order_status"] = result.Transaction{}, result.Transaction{Latency: result.Percentiles{P99: 7}}
		}
	})
	if got := fmt.Sprintf("%s: %.1f, p99 %.1f, trials %g %g", s.Metric, s.Comparisons[0].Ratio, s.Points[1].P99, s.Trials[0].Throughput, s.Trials[1].Throughput); got != "transactions a second: 2.0, p99 7.0, trials 30 60" {
		t.Errorf("it has %s", got)
	}
}

func TestALatencyIsConfirmedOnlyByAllRuns(t *testing.T) {
	for want, tuned := range map[string][]float64{"true tuned true": {9, 9, 9, 9, 9}, "false tuned false": {5, 5, 11, 11, 11},
		"false suggested false": {13, 13, 13, 13, 13}} {
		r := &record.Record{Plan: record.Plan{Goal: &record.Goal{MaxLatency: 10}}, Points: []record.Point{{Name: "suggested"}, {Name: "tuned"}}, Tuning: &record.Tuning{Winner: 1}}
		s := experiment(t, r, func(point, round int, r *result.Result) {
			leading := r.Transactions[result.NewOrder]
			leading.Latency.P99 = []float64{12, tuned[round]}[point]
			r.Transactions[result.NewOrder] = leading
		})
		if got := fmt.Sprint(s.Tuning.Confirmed, " ", s.Tuning.Recommended.Name, " ", result.VerdictOf(s.Findings).Valid); got != want {
			t.Errorf("%v gives %s, with %v", tuned, got, s.Findings)
		}
	}
}

func TestFormat1Opens(t *testing.T) {
	s, err := ReadSweep("testdata/format1/sweep")
	check(t, err)
	if len(s.Points) != 2 || s.Points[1].Values["terminals"] != "2" || len(s.Comparisons) != 1 || s.Comparisons[0].Ratio <= 0 || s.Plan.Vary[0].Key != "terminals" {
		t.Errorf("the sweep is %+v", s)
	}
	s, err = ReadSweep("testdata/format1/tuning")
	check(t, err)
	if s.Tuning == nil || s.Tuning.Recommended == nil || len(s.Tuning.Changes) == 0 || s.Plan.Goal.BudgetSeconds == 0 {
		t.Errorf("the tuning is %+v", s)
	}
}
