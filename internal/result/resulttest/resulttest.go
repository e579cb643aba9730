// Package resulttest writes made-up result directories for tests. Equal options give equal files.
package resulttest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Hostile is text that would be markup in HTML, SVG or Markdown, or a formula in a spreadsheet.
const Hostile = "=1+1\"'></title></svg></pre><x-evil onclick=x()><img src=evil.png><script>x()</script>|[a](b)`\n# c"

// Options describes a run. The zero value is a valid minute of TPC-C on PostgreSQL, on one machine with 8 CPUs.
type Options struct {
	Seconds, Warmup int
	CPUs, Nodes     int
	// Step is the seconds that each interval and sample covers. Above 1 it makes a long run quick to write.
	Step int
	// StallAt is a second of the window, other than 0, in which nothing completes.
	StallAt int
	// Stacks is how many a profile has, if there is to be one.
	Stacks int
	// Remote gives the database a machine of its own, and Unmonitored leaves out all samples.
	Remote, Unmonitored bool
	// Invalid gives the verdict errors, and Killed leaves the run unfinished, with WarmupOnly before its window.
	Invalid, Killed, WarmupOnly bool
	// Idle completes no transaction.
	Idle bool
	// Sysbench makes the workload oltp_read_only, and SQLite the engine one that has no waits to show.
	Sysbench, SQLite bool
	// Hostile puts that text before all that comes from a server or a user.
	Hostile bool
}

type run struct {
	Options
	*rand.Rand
}

func (r run) text(text string) string {
	if r.Hostile {
		return Hostile + text
	}
	return text
}

// about is a value with some noise.
func (r run) about(value float64) float64 { return value * (0.94 + 0.12*r.Float64()) }

// Write writes a result in a temporary directory, and returns its path.
func Write(t testing.TB, options Options) string {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	r := run{options, rand.New(rand.NewPCG(1, 2))}
	r.Seconds, r.CPUs, r.Nodes, r.Step = cmp.Or(r.Seconds, 60), cmp.Or(r.CPUs, 8), cmp.Or(r.Nodes, 1), cmp.Or(r.Step, 1)
	directory, err := result.Create(filepath.Join(t.TempDir(), "run"))
	check(err)
	defer directory.Close()
	stored, summary := r.result(), result.NewSummary()
	for second := -r.Warmup; second < r.Seconds && (second < 0 || !r.WarmupOnly); {
		seconds := r.Step
		for _, edge := range []int{0, r.StallAt, r.StallAt + 1, r.Seconds} {
			if edge > second {
				seconds = min(seconds, edge-second)
			}
		}
		m := r.moment(second, seconds)
		interval := r.interval(m, stored.TransactionTypes)
		summary.Add(interval)
		check(directory.Append(interval))
		for _, sample := range r.samples(m) {
			summary.AddSample(sample)
			check(directory.AppendSample(sample))
		}
		second += seconds
	}
	if r.Stacks > 0 {
		var stacks []result.Stack
		stored.Profile, stacks = r.profile()
		check(directory.SaveStacks(stacks))
	}
	if !r.Killed {
		summary.Fill(stored)
		stored.Status, stored.Verdict = result.Finished, r.verdict()
	}
	check(directory.Save(stored))
	return directory.Path
}

// Format1 is the path of a real result from the first version, which has no monitoring.
func Format1() string {
	moduleFile, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Join(filepath.Dir(string(moduleFile)), "internal", "result", "testdata", "format1")
}

// moment is the state of the run in one interval. Its load is 1 when all goes well.
type moment struct {
	phase         result.Phase
	second        int
	seconds, load float64
	checkpointing bool
}

func (r run) moment(second, seconds int) moment {
	m := moment{phase: result.Measured, second: second, seconds: float64(seconds), load: r.about(1)}
	period := min(max(r.Seconds/2, 10), 7200)
	switch {
	case r.Idle:
		m.load = 0
	case second < 0:
		m.phase, m.load = result.Warmup, m.load*(1-0.7*math.Exp(-4*float64(second+r.Warmup)/float64(r.Warmup)))
	case second == r.StallAt && second > 0:
		m.load = 0
	case second%period >= period/2 && second%period < 3*period/4:
		m.checkpointing, m.load = true, 0.85*m.load
	}
	return m
}

var mix = []float64{45, 43, 4, 4, 4}

// tps is the throughput at a load of 1.
func (r run) tps() float64 { return 400 * float64(r.CPUs) }

func (r run) interval(m moment, types []string) *result.Interval {
	interval := &result.Interval{Phase: m.phase, Second: m.second, Seconds: m.seconds, Transactions: map[string]*result.Tally{}}
	if m.load == 0 {
		interval.Stall = &result.Stall{At: float64(m.second), Seconds: m.seconds}
		return interval
	}
	const draws = 50
	for i, name := range types {
		tally, count := &result.Tally{}, int64(r.tps()*m.load*m.seconds*mix[i]/100)
		for n := range int64(draws) {
			ms := []float64{6, 2.5, 0.6, 9, 2}[i] / m.load * math.Exp(0.4*r.NormFloat64())
			tally.Latencies.RecordMany(time.Duration(1e6*ms), (count+n)/draws)
		}
		tally.Completed, interval.Transactions[name] = count, tally
		if r.Invalid && i == 0 {
			tally.Failed = count / 20
			interval.Errors = []result.ErrorCount{{Kind: "new_order: 53100", Example: r.text("new_order: ERROR: could not extend file: No space left on device"), Count: tally.Failed}}
		}
	}
	completed := interval.Total().Completed
	interval.Queries, interval.RoundTrips, interval.CPUMicros = result.Queries{Read: 12 * completed, Write: 13 * completed}, 3*completed, 150*completed
	return interval
}

func (r run) result() *result.Result {
	t := r.text
	stored := &result.Result{Format: result.Format, Status: result.Running, Workload: "tpcc",
		Engine: result.Engine{Name: "postgres", Version: t("18.1"), Settings: map[string]string{"shared_buffers": "16GB",
			"data_directory": t("/srv/data"), "max_wal_size": "32GB", "huge_pages": "try"}},
		Settings: result.Settings{Database: t("postgres://bench@db1/tpcc"), Mode: t("pipelined"), Statements: "prepared", Isolation: t("read-committed"), Seed: 1, Terminals: 2 * r.CPUs,
			WarmupSeconds: float64(r.Warmup), DurationSeconds: float64(r.Seconds), Warehouses: 100, Home: t("fixed"), Mix: mix, Check: "quick"},
		Command: []string{"dbdyno", "run", "tpcc", t("postgres://bench@db1/tpcc?sslmode=disable"), "--terminals", fmt.Sprint(2 * r.CPUs), "--duration", fmt.Sprint(r.Seconds, "s")},
		Data:    result.Data{LoadedBy: result.LoadedByDbdyno, Warehouses: 100}, Hosts: []result.Host{{Address: t("db1:5432"), Terminals: 2 * r.CPUs}},
		Machine: r.machine("bench1"), Window: result.Window{Start: time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)},
		TransactionTypes: []string{result.NewOrder, "payment", "order_status", "delivery", t("stock_level")},
		Client:           result.Client{CoresAvailable: r.CPUs, PeakRSS: 48 << 20, Waiting: result.Gathered},
		Durability:       result.Durability{Durable: new(true), Settings: map[string]string{"fsync": "on", "synchronous_commit": t("on"), "full_page_writes": "on"}},
	}
	if r.Sysbench {
		s := &stored.Settings
		stored.Workload, stored.TransactionTypes, stored.Data = "oltp_read_only", []string{"oltp_read_only"}, result.Data{LoadedBy: result.LoadedByDbdyno, Tables: 4, TableSize: 1e6}
		s.Warehouses, s.Home, s.Mix, s.Tables, s.TableSize, s.ReadOnly = 0, "", nil, 4, 1e6, true
		s.Keys, s.Script = &result.Keys{Type: result.Pareto, ParetoH: 0.2}, map[string]int{"point_selects": 10}
	}
	for i := range 400 {
		stored.Engine.Settings[t(fmt.Sprint("setting_", i))] = t(fmt.Sprint(i * i))
	}
	if r.SQLite {
		stored.Engine, stored.Monitoring = result.Engine{Name: "sqlite", Version: "3.50.4", Embedded: true}, &result.Monitoring{Shared: true}
	}
	if r.Unmonitored || r.SQLite {
		return stored
	}
	stored.Monitoring = &result.Monitoring{Shared: !r.Remote, Ping: 0.045, Processes: &result.Processes{PID: 4711, CPUs: stored.Machine.Online()},
		Statements: []result.Statement{
			{Text: t("UPDATE bmsql_stock SET s_quantity = $1, s_ytd = s_ytd + $2, s_order_cnt = s_order_cnt + 1 WHERE s_w_id = $3 AND s_i_id = $4"), Calls: 864000, Seconds: 61.2, Percent: 31.5},
			{Text: t("UPDATE bmsql_warehouse SET w_ytd = w_ytd + $1 WHERE w_id = $2"), Calls: 82500, Seconds: 40.1, Percent: 20.6}}}
	if r.Remote {
		stored.Monitoring.Host = r.machine("db1")
	}
	if r.Hostile {
		stored.Monitoring.Gaps = []string{Hostile}
	}
	return stored
}

func (r run) machine(name string) *topology.Machine {
	m := &topology.Machine{Name: r.text(name), Architecture: "arm64", Kernel: r.text("6.12.9"), Model: r.text("Kunpeng 920"), Sockets: (r.Nodes + 1) / 2, Cores: r.CPUs,
		Memory: topology.Memory{Total: 64 * bytesize.GB}, Nodes: make([]topology.Node, r.Nodes), Knobs: map[string]string{"sysctl:vm.swappiness": r.text("1")},
		NICs: []topology.NIC{{Name: r.text("eth0"), Up: true, Speed: 25000}}, Disks: []topology.Disk{{Name: r.text("nvme0n1"), Size: bytesize.TB}}}
	for id := range r.CPUs {
		node := &m.Nodes[id*r.Nodes/r.CPUs]
		node.ID, node.CPUs, node.Memory = id*r.Nodes/r.CPUs, append(node.CPUs, id), m.Memory.Total/bytesize.Size(r.Nodes)
		m.CPUs = append(m.CPUs, topology.CPU{ID: id, Node: node.ID, Socket: node.ID / 2, Core: id, Siblings: idset.Of(id)})
	}
	return m
}

func (r run) verdict() result.Verdict {
	var f finding.List
	add := func(id finding.Topic, severity finding.Severity, message string) {
		f.Addf(id, severity, "%s", r.text(message))
	}
	add(result.TopicConsistency, finding.Note, "consistency conditions 1 to 4 hold")
	add(result.TopicMix, finding.Note, "the mix of 45.00 / 43.00 / 4.00 / 4.00 / 4.00 meets the minimums of clause 5.2.3")
	if r.StallAt > 0 {
		add(result.TopicStalls, finding.Warning, fmt.Sprintf("no transaction completed for 1 s, from %d s into the window; all stalls add up to 1 s", r.StallAt))
	}
	if r.Idle {
		add(result.TopicWindow, finding.Error, "no transaction completed within the window")
	}
	if r.Invalid {
		add(result.TopicLedger, finding.Error, "86211 New-Orders were committed, but sum(d_next_o_id) grew by only 86007: the database lost commits, or the hosts do not share their data")
		add(result.TopicFailures, finding.Error, "2.20% of the transactions did not complete, and are not counted; the commonest error was new_order: ERROR: could not extend file: No space left on device")
		add(result.TopicDrift, finding.Warning, "throughput went from 3200 a second in the first third of the window to 2700 in the last; it is not steady, so warm up or measure for longer")
		add(result.TopicConnections, finding.Warning, "3 connections were lost, and their terminals connected again")
		add(result.TopicUnknownCommits, finding.Warning, "the outcome of 3 commits is unknown; they were neither retried nor counted")
	}
	verdict := result.VerdictOf(f)
	if !r.Unmonitored && !r.Idle {
		verdict.Diagnosis = &result.Diagnosis{Limit: result.LimitLog,
			Evidence: []string{r.text("Terminals spent 35% of their time waiting for the log, most of it in LWLock:WALWrite."), r.text("nvme0n1 was busy 70% of the time.")},
			Next:     r.text("Put the log on a faster disk, or add terminals so that more commits share a flush."),
			Also:     []string{r.text("Throughput was 15% lower during checkpoints.")}}
	}
	return verdict
}
