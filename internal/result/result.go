// Package result is the stored form of a run: result.json, and the intervals that it is computed from.
// It is the only interface between measuring and everything else.
package result

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/version"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Format is the version of a result directory.
const Format = 1

// Status says how far a run got.
type Status string

// The states of a run.
const (
	Running     Status = "running" // or killed
	Finished    Status = "finished"
	Interrupted Status = "interrupted"
)

// Result is result.json. Unless a field says otherwise, it covers the window only.
type Result struct {
	Format   int      `json:"format"`
	Status   Status   `json:"status"`
	Workload string   `json:"workload"`
	Engine   Engine   `json:"engine"`
	Settings Settings `json:"settings"`
	// Command repeats the run, word by word. It holds no password.
	Command []string `json:"command,omitempty"`
	Data    Data     `json:"data"`
	Hosts   []Host   `json:"hosts"`
	Shard   *Shard   `json:"shard,omitempty"`
	Merged  *Merged  `json:"merged,omitempty"`
	// Build is the dbdyno that measured. The earliest results lack it.
	Build *version.Build `json:"dbdyno,omitempty"`
	// Machine is the one that dbdyno ran on, with its knobs. It is left out where there is no /sys to read.
	Machine *topology.Machine `json:"host,omitempty"`
	// Notes is what was said about a props file or a command line. The verdict repeats it.
	Notes finding.List `json:"notes,omitempty"`

	Window     Window     `json:"window"`
	Throughput Throughput `json:"throughput"`
	// TransactionTypes is the keys of Transactions, in the workload's order.
	TransactionTypes []string               `json:"transaction_types"`
	Transactions     map[string]Transaction `json:"transactions"`
	// Counters is the workload's tally of what completed transactions were given and did.
	Counters map[string]int64 `json:"counters"`
	Queries  Queries          `json:"queries"`
	Pace     Pace             `json:"pace"`
	WholeRun WholeRun         `json:"whole_run"`
	// Outages covers the warm-up too.
	Outages Outages `json:"outages,omitempty"`
	// Pacing is there for a paced run that got past its warm-up.
	Pacing *PacedFigures `json:"pacing,omitempty"`
	// Replication is there if the database has replicas, or is one.
	Replication *ReplicationFigures `json:"replication,omitempty"`

	Ledger      *Ledger      `json:"ledger,omitempty"`
	Client      Client       `json:"client"`
	Durability  Durability   `json:"durability"`
	Consistency *Consistency `json:"consistency,omitempty"`
	Monitoring  *Monitoring  `json:"monitoring,omitempty"`
	Profile     *Profile     `json:"profile,omitempty"`
	Verdict     Verdict      `json:"verdict"`
}

// Queries counts the statements of completed transactions. A write that matched no row is among the others.
type Queries struct {
	Read  int64 `json:"read"`
	Write int64 `json:"write"`
	Other int64 `json:"other"`
}

// Add adds other to q.
func (q *Queries) Add(other Queries) {
	q.Read += other.Read
	q.Write += other.Write
	q.Other += other.Other
}

// Total returns the number of all statements.
func (q *Queries) Total() int64 { return q.Read + q.Write + q.Other }

// Loader is the tool that loaded the data.
type Loader string

// The loaders that can be told apart.
const (
	LoadedByDbdyno Loader = "dbdyno"
	LoadedByOther  Loader = "other"
)

// Data is what the database held.
type Data struct {
	LoadedBy   Loader `json:"loaded_by"`
	Warehouses int    `json:"warehouses,omitempty"`
	Tables     int    `json:"tables,omitempty"`
	TableSize  int    `json:"table_size,omitempty"`
	Scale      Scale  `json:"scale,omitzero"`
	// Keys is the distribution that sysbench's column k was loaded with.
	Keys     Distribution `json:"rand_type,omitempty"`
	Seed     *uint64      `json:"seed,omitempty"`
	LoadedAt *time.Time   `json:"loaded_at,omitempty"`
	// Layout is a digest of the table options of the load; equal digests mean equal options.
	Layout string `json:"layout,omitempty"`
	// Findings is what the tables showed before the run. The verdict repeats it.
	Findings finding.List `json:"findings,omitempty"`
}

// Host is one host of the URL. Its Terminals and its Error are those at the start of the run.
type Host struct {
	Address   string `json:"address"`
	Terminals int    `json:"terminals"`       // in a paced run, connections
	Error     string `json:"error,omitempty"` // why it was not used
	HostHistory
}

// Window is the time measured. A transaction counts if it both began and ended within it.
type Window struct {
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
}

// Throughput counts completed transactions.
type Throughput struct {
	TPS  float64  `json:"tps"`
	TPM  float64  `json:"tpm"`
	NOPM *float64 `json:"nopm,omitempty"`
}

// Counts is how the transactions of one type ended.
type Counts struct {
	Completed  int64 `json:"completed"`
	RolledBack int64 `json:"rolled_back"` // on purpose; these are among the completed
	Retried    int64 `json:"retried"`     // attempts that met a conflict and were made again
	Failed     int64 `json:"failed"`
	Unknown    int64 `json:"unknown"` // the outcome of the commit is not known
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Completed += other.Completed
	c.RolledBack += other.RolledBack
	c.Retried += other.Retried
	c.Failed += other.Failed
	c.Unknown += other.Unknown
}

// Ended returns the number of transactions, however they ended.
func (c Counts) Ended() int64 { return c.Completed + c.Failed + c.Unknown }

// Transaction is the figures of one transaction type.
type Transaction struct {
	Counts
	// Overdue counts the transactions that fell due in the window and had not ended when it did.
	// They are in Latency, and in none of the Counts.
	Overdue int64       `json:"overdue,omitempty"`
	Latency Percentiles `json:"latency_ms"`
	// Completion is there for a type that terminals only queued: the time until its work was done.
	Completion *Percentiles `json:"completion_ms,omitempty"`
	// OverdueCompletions is to Completion what Overdue is to Latency.
	OverdueCompletions int64 `json:"overdue_completions,omitempty"`
}

// Timed returns the number of response times.
func (t Transaction) Timed() int64 { return t.Completed + t.Overdue }

// Overdue returns the overdue transactions of all types together.
func (r *Result) Overdue() (overdue int64) {
	for _, transaction := range r.Transactions {
		overdue += transaction.Overdue
	}
	return overdue
}

// Total returns the counts of all types together.
func (r *Result) Total() Counts {
	var total Counts
	for _, transaction := range r.Transactions {
		total.Add(transaction.Counts)
	}
	return total
}

// Leading returns the first type of transaction that the mix has, whose response times stand for the run's.
func (r *Result) Leading() (string, Transaction) {
	for i, name := range r.TransactionTypes {
		if r.isInMix(i) {
			return name, r.Transactions[name]
		}
	}
	return "", Transaction{}
}

// Pace is how evenly the window went.
type Pace struct {
	StalledSeconds float64 `json:"stalled_seconds"`
	LongestStall   Stall   `json:"longest_stall"`
	// Drift is there for a window of nine seconds or more.
	Drift *Drift `json:"drift,omitempty"`
	// The backlog is the transactions of an open loop that were due but not begun, or the paced terminals that waited
	// for a connection.
	BacklogPeak int64 `json:"backlog_peak"`
	BacklogEnd  int64 `json:"backlog_end"`
	// DisconnectedSeconds adds up the time of all terminals that had no connection, as sampled each second.
	DisconnectedSeconds float64 `json:"disconnected_seconds"`
	DisconnectedEnd     int     `json:"disconnected_end"`
}

// Drift compares the first and the last third of the window.
type Drift struct {
	FirstTPS float64 `json:"first_tps"`
	LastTPS  float64 `json:"last_tps"`
	// NoiseTPS is the standard error of their difference, from how the seconds vary within each.
	NoiseTPS float64 `json:"noise_tps"`
}

// WholeRun covers warm-up and stragglers too.
type WholeRun struct {
	Transactions    map[string]Counts `json:"transactions"`
	ConnectionsLost int64             `json:"connections_lost"`
	// Unanswered is the terminals that were still waiting for the server when the run had to end.
	Unanswered int `json:"unanswered"`
	// GaveUp is true if a run for a count was ended because nothing completed any more.
	GaveUp bool `json:"gave_up"`
	// StoppedBy is the error and its remedy, if the run was stopped because a type of transaction always failed.
	StoppedBy string       `json:"stopped_by,omitempty"`
	Errors    []ErrorCount `json:"errors"`
}

// Total returns the counts of all types together.
func (w WholeRun) Total() Counts {
	var total Counts
	for _, counts := range w.Transactions {
		total.Add(counts)
	}
	return total
}

// ErrorCount is a kind of error, by one example.
type ErrorCount struct {
	Kind    string `json:"kind"`
	Example string `json:"example"`
	Count   int64  `json:"count"`
}

// Client is what the load generator cost.
type Client struct {
	CPUPerTransaction float64 `json:"cpu_us_per_txn"`
	CoresUsed         float64 `json:"cores_used"`
	// CoresAwaited is the mean number of its threads that were ready to run and not given a CPU.
	CoresAwaited   float64 `json:"cores_awaited"`
	CoresAvailable int     `json:"cores_available"`
	// CPUs lists the CPUs that the client was allowed to run on.
	CPUs       idset.Set `json:"cpus,omitempty"`
	PeakRSS    int64     `json:"peak_rss_bytes"`
	RoundTrips float64   `json:"round_trips_per_txn"`
	// PreparedStatements is how many statements each connection prepared.
	PreparedStatements int `json:"prepared_statements,omitempty"`
	// LongestPause is the longest that the client's own clock was kept from running.
	LongestPause float64 `json:"longest_pause_seconds"`
	Waiting      Waiting `json:"waiting,omitempty"`
	// Loops is the number of event loops that the connections were dealt to. BusiestLoop is the share of the time in
	// which the busiest loop of each second had work to do.
	Loops       int     `json:"loops,omitempty"`
	BusiestLoop float64 `json:"busiest_loop,omitempty"`
	// ProceduresAvailable is true if the workload and the engine could have run as stored procedures.
	ProceduresAvailable bool `json:"procedures_available,omitempty"`
	// Driver is the JDBC driver and the Java of a bridged run. That JVM is part of the client.
	Driver string `json:"jdbc_driver,omitempty"`
}

// Waiting is how the client's terminals wait for answers.
type Waiting string

// The ways of waiting. Earlier results may name others.
const (
	EventLoops Waiting = "loops"  // each core has an event loop, on Linux
	Polled     Waiting = "polled" // Go's network poller wakes the terminals
)

// Durability says whether an acknowledged commit would survive a power cut, going by the settings.
type Durability struct {
	Durable  *bool             `json:"durable"` // null if the settings do not decide it
	Settings map[string]string `json:"settings"`
	Reasons  []string          `json:"reasons,omitempty"`
}
