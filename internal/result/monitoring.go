package result

import (
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Monitoring is what the machines and the database did in the window. Any part may be missing.
type Monitoring struct {
	Client *MachineFigures `json:"client_machine,omitempty"`
	// Shared is true if the database runs on the client's machine.
	// Otherwise Server and Host describe its machine, if that was watched.
	Shared bool              `json:"shared_machine"`
	Server *MachineFigures   `json:"database_machine,omitempty"`
	Host   *topology.Machine `json:"database_host,omitempty"`

	Processes *Processes       `json:"database_processes,omitempty"`
	Database  *DatabaseFigures `json:"database,omitempty"`
	// OtherSessions has the sessions that were connected during the window and were not the run's.
	// The busiest come first.
	OtherSessions []OtherSessions `json:"other_sessions,omitempty"`
	// Statements has the costliest statements, by the server's own clock.
	Statements []Statement `json:"statements,omitempty"`
	// Ping is the shortest round trip to the server before the run.
	Ping float64 `json:"ping_ms,omitempty"`
	// Gaps is what could not be collected, and what to do about that. The verdict repeats it.
	Gaps []string `json:"gaps,omitempty"`
}

// DatabaseMachine returns the figures and the hardware of the machine that the database ran on. Either may be nil.
func (r *Result) DatabaseMachine() (*MachineFigures, *topology.Machine) {
	m := r.Monitoring
	switch {
	case m == nil:
		return nil, nil
	case m.Shared:
		return m.Client, r.Machine
	default:
		return m.Server, m.Host
	}
}

// WatchedShare returns the share of the terminals that the host which was watched had. For a shard it is above 1,
// since the other shards' terminals were there too.
func (r *Result) WatchedShare() float64 {
	for _, host := range r.Hosts {
		if host.Terminals > 0 {
			own := float64(r.Settings.Sessions())
			whole := float64(r.WholeSettings().Sessions())
			return ratio(float64(host.Terminals), own) * ratio(whole, own)
		}
	}
	return 1
}

// Processes describes the database's processes before the run.
type Processes struct {
	PID  int       `json:"pid"`
	CPUs idset.Set `json:"cpus"`
	// Quota is how many CPUs' worth of time their control group may use, if that is limited.
	Quota float64 `json:"cpu_quota,omitempty"`
}

// MachineFigures is some samples of a machine, as rates and percentages.
type MachineFigures struct {
	Seconds float64       `json:"seconds"`
	CPU     Usage         `json:"cpu_percent"`
	Nodes   []NodeFigures `json:"nodes"`
	CPUs    []CPUFigures  `json:"cpus"` // those that were online, in order
	// DatabaseCores is the mean number of CPUs that the database's processes kept busy.
	DatabaseCores   *ProcessTime `json:"database_cores,omitempty"`
	ContextSwitches float64      `json:"context_switches_per_second"`
	Runnable        float64      `json:"runnable"`
	Blocked         float64      `json:"blocked"`
	Pressure        *Pressure    `json:"pressure_percent,omitempty"`
	Memory          Memory       `json:"memory"` // at the end
	SwappedPages    float64      `json:"swapped_pages_per_second"`
	MajorFaults     float64      `json:"major_faults_per_second"`
	// Disks and NICs have the devices that did anything, the busiest first.
	Disks             []DiskFigures `json:"disks"`
	NICs              []NICFigures  `json:"nics"`
	Retransmits       float64       `json:"tcp_retransmits_per_second"`
	RetransmitPercent float64       `json:"tcp_retransmit_percent"`
}

// Usage is how CPUs spent their time, in percent.
type Usage struct {
	User      float64 `json:"user"`
	System    float64 `json:"system"`
	Interrupt float64 `json:"interrupt"`
	IOWait    float64 `json:"iowait"`
	Steal     float64 `json:"steal"`
	Idle      float64 `json:"idle"`
}

// Busy returns the percentage of the time in which the CPUs ran something.
func (u Usage) Busy() float64 { return u.User + u.System + u.Interrupt }

// CPUFigures is one CPU.
type CPUFigures struct {
	ID int `json:"id"`
	Usage
}

// NodeFigures is the CPUs of a NUMA node.
type NodeFigures struct {
	ID int `json:"id"`
	Usage
	// RemotePercent of the pages that the node gave out went to threads on another node.
	RemotePercent float64 `json:"remote_allocation_percent"`
}

// DiskFigures is a block device. The rates are per second.
type DiskFigures struct {
	Name         string  `json:"name"`
	Reads        float64 `json:"reads_per_second"`
	Writes       float64 `json:"writes_per_second"`
	ReadBytes    float64 `json:"read_bytes_per_second"`
	WrittenBytes float64 `json:"written_bytes_per_second"`
	ReadLatency  float64 `json:"read_latency_ms"`
	WriteLatency float64 `json:"write_latency_ms"`
	BusyPercent  float64 `json:"busy_percent"`
}

// NICFigures is a network interface. The rates are per second.
type NICFigures struct {
	Name          string  `json:"name"`
	ReceivedBytes float64 `json:"received_bytes_per_second"`
	SentBytes     float64 `json:"sent_bytes_per_second"`
	Received      float64 `json:"received_packets_per_second"`
	Sent          float64 `json:"sent_packets_per_second"`
	Dropped       int64   `json:"dropped_packets"`
	// LinkPercent is how full the fuller direction was. It is 0 if the link's speed is not known.
	LinkPercent float64 `json:"link_percent"`
}

// DatabaseFigures is some samples of a server.
type DatabaseFigures struct {
	Seconds float64 `json:"seconds"`
	// Time is where the terminals' time went, in percent. It is empty if the server did not show that.
	Time map[WaitClass]float64 `json:"time_percent"`
	// Waits has the waits that hinder a transaction, the longest first, and Unranked the others.
	Waits    []WaitFigures     `json:"waits"`
	Unranked []WaitFigures     `json:"unranked_waits"`
	Counters map[Counter]int64 `json:"counters"`
	// BufferHitPercent and LogBytes are there if the server counts them.
	BufferHitPercent *float64      `json:"buffer_hit_percent,omitempty"`
	LogBytes         *float64      `json:"log_bytes_per_txn,omitempty"`
	Checkpointing    Checkpointing `json:"checkpointing"`
	// Work is there if the server counts the work of its clients.
	Work *Work `json:"work,omitempty"`
}

// WaitFigures is a wait, also for each completed transaction.
type WaitFigures struct {
	Wait
	PerTransaction float64 `json:"ms_per_txn"`
}

// Checkpointing compares the whole seconds in which a checkpoint ran with the others.
type Checkpointing struct {
	Seconds   int     `json:"seconds"`
	DuringTPS float64 `json:"tps_during"`
	OtherTPS  float64 `json:"tps_otherwise"`
	// NoiseTPS is the standard error of their difference, or 0 if either has under three seconds.
	NoiseTPS float64 `json:"noise_tps"`
}

// Statement sums up all executions of one statement in the window.
type Statement struct {
	Text    string  `json:"text"`
	Calls   int64   `json:"calls"`
	Seconds float64 `json:"seconds"`
	// Percent is of the time of all statements.
	Percent float64 `json:"percent"`
}
