package resulttest

import (
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/result"
)

// result returns what is known when the run begins.
func (r run) result() *result.Result {
	terminals := 2 * r.CPUs
	stored := &result.Result{
		Format:   result.Format,
		Status:   result.Running,
		Workload: "tpcc",
		Engine:   r.engine(),
		Settings: result.Settings{
			Database:        r.text("postgres://bench@db1/tpcc"),
			Mode:            r.text("pipelined"),
			Statements:      "prepared",
			Isolation:       r.text("read-committed"),
			Seed:            1,
			Terminals:       terminals,
			WarmupSeconds:   float64(r.Warmup),
			DurationSeconds: float64(r.Seconds),
			Warehouses:      100,
			Home:            r.text("fixed"),
			Mix:             mixPercent,
			Check:           "quick",
		},
		Command: []string{
			"dbdyno", "run", "tpcc", r.text("postgres://bench@db1/tpcc?sslmode=disable"),
			"--terminals", fmt.Sprint(terminals), "--duration", fmt.Sprint(r.Seconds, "s"),
		},
		Data:             result.Data{LoadedBy: result.LoadedByDbdyno, Warehouses: 100},
		Hosts:            []result.Host{{Address: r.text("db1:5432"), Terminals: terminals}},
		Machine:          r.machine("bench1"),
		Window:           result.Window{Start: time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)},
		TransactionTypes: []string{result.NewOrder, "payment", "order_status", "delivery", r.text("stock_level")},
		Client:           result.Client{CoresAvailable: r.CPUs, PeakRSS: 48 << 20, Waiting: result.EventLoops},
		Durability: result.Durability{
			Durable:  new(true),
			Settings: map[string]string{"fsync": "on", "synchronous_commit": r.text("on"), "full_page_writes": "on"},
		},
	}
	stored.Monitoring = r.monitoring(stored.Machine)
	if r.Sysbench {
		turnIntoSysbench(stored)
	}
	return stored
}

func turnIntoSysbench(stored *result.Result) {
	stored.Workload = "oltp_read_only"
	stored.TransactionTypes = []string{"oltp_read_only"}
	stored.Data = result.Data{LoadedBy: result.LoadedByDbdyno, Tables: 4, TableSize: 1e6}

	settings := &stored.Settings
	settings.Warehouses = 0
	settings.Home = ""
	settings.Mix = nil
	settings.Tables = 4
	settings.TableSize = 1e6
	settings.ReadOnly = true
	settings.Keys = &result.Keys{Type: result.Pareto, ParetoH: 0.2}
	settings.Script = map[string]int{"point_selects": 10}
}

func (r run) engine() result.Engine {
	if r.SQLite {
		return result.Engine{Name: "sqlite", Version: "3.50.4", Embedded: true}
	}

	settings := map[string]string{
		"shared_buffers": "16GB",
		"data_directory": r.text("/srv/data"),
		"max_wal_size":   "32GB",
		"huge_pages":     "try",
	}
	for i := range 400 {
		settings[r.text(fmt.Sprint("setting_", i))] = r.text(fmt.Sprint(i * i))
	}
	return result.Engine{Name: "postgres", Version: r.text("18.1"), Settings: settings}
}

func (r run) monitoring(client *topology.Machine) *result.Monitoring {
	const updateStock = "UPDATE bmsql_stock SET s_quantity = $1, s_ytd = s_ytd + $2, s_order_cnt = s_order_cnt + 1" +
		" WHERE s_w_id = $3 AND s_i_id = $4"
	const payWarehouse = "UPDATE bmsql_warehouse SET w_ytd = w_ytd + $1 WHERE w_id = $2"
	switch {
	case r.SQLite:
		return &result.Monitoring{Shared: true}
	case r.Unmonitored:
		return nil
	}

	monitoring := &result.Monitoring{
		Shared:    !r.Remote,
		Ping:      0.045,
		Processes: &result.Processes{PID: 4711, CPUs: client.Online()},
		Statements: []result.Statement{
			{Text: r.text(updateStock), Calls: 864000, Seconds: 61.2, Percent: 31.5},
			{Text: r.text(payWarehouse), Calls: 82500, Seconds: 40.1, Percent: 20.6},
		},
	}
	if r.Remote {
		monitoring.Host = r.machine("db1")
	}
	if r.Hostile {
		monitoring.Gaps = []string{Hostile}
	}
	return monitoring
}

func (r run) nodeOf(cpu int) int { return cpu * r.Nodes / r.CPUs }

func (r run) machine(name string) *topology.Machine {
	m := &topology.Machine{
		Name:         r.text(name),
		Architecture: "arm64",
		Kernel:       r.text("6.12.9"),
		Model:        r.text("Kunpeng 920"),
		Sockets:      (r.Nodes + 1) / 2,
		Cores:        r.CPUs,
		Memory:       topology.Memory{Total: 64 * bytesize.GB},
		Nodes:        make([]topology.Node, r.Nodes),
		Knobs:        map[string]string{"sysctl:vm.swappiness": r.text("1")},
		NICs:         []topology.NIC{{Name: r.text("eth0"), Up: true, Speed: 25000}},
		Disks:        []topology.Disk{{Name: r.text("nvme0n1"), Size: bytesize.TB}},
	}
	for id := range r.CPUs {
		node := &m.Nodes[r.nodeOf(id)]
		node.ID = r.nodeOf(id)
		node.CPUs = append(node.CPUs, id)
		node.Memory = m.Memory.Total / bytesize.Size(r.Nodes)
		cpu := topology.CPU{ID: id, Node: node.ID, Socket: node.ID / 2, Core: id, Siblings: idset.Of(id)}
		m.CPUs = append(m.CPUs, cpu)
	}
	return m
}

func (r run) verdict() result.Verdict {
	var findings finding.List
	add := func(id finding.Topic, severity finding.Severity, message string) {
		findings.Addf(id, severity, "%s", r.text(message))
	}

	add(result.TopicConsistency, finding.Note, "consistency conditions 1 to 4 hold")
	add(result.TopicMix, finding.Note,
		"the mix of 45.00 / 43.00 / 4.00 / 4.00 / 4.00 meets the minimums of clause 5.2.3")
	if r.StallAt > 0 {
		add(result.TopicStalls, finding.Warning, fmt.Sprintf(
			"no transaction completed for 1 s, from %d s into the window; all stalls add up to 1 s", r.StallAt))
	}
	if r.Idle {
		add(result.TopicWindow, finding.Error, "no transaction completed within the window")
	}
	if r.Invalid {
		add(result.TopicLedger, finding.Error,
			"86211 New-Orders were committed, but sum(d_next_o_id) grew by only 86007:"+
				" the database lost commits, or the hosts do not share their data")
		add(result.TopicFailures, finding.Error,
			"2.20% of the transactions did not complete, and are not counted; the commonest error was "+diskFull)
		add(result.TopicDrift, finding.Warning,
			"throughput went from 3200 a second in the first third of the window to 2700 in the last;"+
				" it is not steady, so warm up or measure for longer")
		add(result.TopicConnections, finding.Warning, "3 connections were lost, and their terminals connected again")
		add(result.TopicUnknownCommits, finding.Warning,
			"the outcome of 3 commits is unknown; they were neither retried nor counted")
	}

	verdict := result.VerdictOf(findings)
	if !r.Unmonitored && !r.Idle {
		verdict.Diagnosis = r.diagnosis()
	}
	return verdict
}

func (r run) diagnosis() *result.Diagnosis {
	return &result.Diagnosis{
		Limit: result.LimitLog,
		Evidence: []string{
			r.text("Terminals spent 35% of their time waiting for the log, most of it in LWLock:WALWrite."),
			r.text("nvme0n1 was busy 70% of the time."),
		},
		Next: r.text("Put the log on a faster disk, or add terminals so that more commits share a flush."),
		Also: []string{r.text("Throughput was 15% lower during checkpoints.")},
	}
}
