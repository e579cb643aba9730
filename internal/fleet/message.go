// Package fleet shares a load or a run among other machines, which it reaches through the user's ssh or kubectl.
//
// A controller on this machine talks to an agent for each shard. It tells all agents when to begin, keeps a copy of
// what they store, and notices one that has gone. An agent that no longer hears from the controller stops.
package fleet

import (
	"encoding/json"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Verb is the hidden command that runs an agent. The other constants are its flags.
const (
	Verb       = "serve-shard"
	LeaseFlag  = "lease"
	ListenFlag = "listen-for"
	RelayFlag  = "relay"
)

// protocolVersion is the version of the messages. Each end names its version before its first message.
const protocolVersion = 2

// message is a line of JSON. Besides Number and Ack, at most one of its fields is set.
type message struct {
	// Number counts a sender's messages from 1. A message without a number is a heartbeat.
	Number int64 `json:"number,omitempty"`
	// Ack is the number of the last message that the sender has received.
	Ack int64 `json:"heard"`

	// These come from the controller.

	// Request is an encoded Request. The agent decodes it, so that it can say so if it cannot.
	Request json.RawMessage `json:"request,omitempty"`
	Ping    bool            `json:"ping,omitempty"`
	Start   *Start          `json:"go,omitempty"`
	Stop    bool            `json:"stop,omitempty"`
	// TunnelClosed says why the controller can no longer pass on what goes through the tunnel.
	TunnelClosed string `json:"unwatched,omitempty"`

	// These come from an agent.

	Hello *hello `json:"hello,omitempty"`
	// Clock answers a ping, in nanoseconds since 1970.
	Clock int64 `json:"clock,omitempty"`
	// ReadyFor says that the shard waits at the barrier before a step.
	ReadyFor Step          `json:"meet,omitempty"`
	Progress *loadProgress `json:"progress,omitempty"`
	Loaded   *Loaded       `json:"loaded,omitempty"`
	Chunk    *fileChunk    `json:"piece,omitempty"`
	Done     *done         `json:"done,omitempty"`

	// Tunnel carries the first shard's calls to the database's machine in one direction, and the answers in the other.
	Tunnel []byte `json:"watch,omitempty"`
}

// kind names a message for the log, which must not see its content.
func (m *message) kind() string {
	switch {
	case m.Request != nil:
		return "request"
	case m.Ping:
		return "ping"
	case m.Start != nil:
		return "start"
	case m.Stop:
		return "stop"
	case m.TunnelClosed != "":
		return "tunnel closed"
	case m.Hello != nil:
		return "hello"
	case m.Clock != 0:
		return "clock"
	case m.ReadyFor != "":
		return "ready"
	case m.Progress != nil:
		return "progress"
	case m.Loaded != nil:
		return "loaded"
	case m.Chunk != nil:
		return "chunk"
	case m.Done != nil:
		return "done"
	case m.Tunnel != nil:
		return "tunnel"
	default:
		return "empty"
	}
}

// hello is an agent's first message.
type hello struct {
	Build        string `json:"build"`
	ResultFormat int    `json:"format"`
}

// Request is a shard's work.
type Request struct {
	// Run describes the whole load or run. Package job writes and reads it, and fleet does not look inside.
	Run json.RawMessage `json:"run,omitempty"`
	// Files are written into the agent's directory, under their relative paths.
	Files map[string][]byte `json:"files,omitempty"`
	// Password is empty for a pod, which has it from a Secret.
	Password []byte `json:"password,omitempty"`
	// Part says which shard this is. The controller sets it.
	Part result.Part `json:"part"`
	// Watched is set if the controller has a tunnel to the database's machine.
	Watched *Watched `json:"watched,omitempty"`
}

// Watched names the database's machine.
type Watched struct {
	Host string `json:"host"`
	// PID is the process id of a managed server, or 0.
	PID int `json:"pid,omitempty"`
}

// Step is a part of the work that no shard begins until all are ready for it.
type Step string

// The steps.
const (
	Loading    Step = "load"
	Connecting Step = "connect"
	Running    Step = "run"
)

// Start tells a shard when a step begins.
type Start struct {
	// At goes by the controller's clock.
	At time.Time `json:"at"`
	// Ahead is how far the shard's clock is ahead of the controller's.
	Ahead time.Duration `json:"ahead"`
}

// Loaded describes a shard's part of a load, or the sum of all parts.
type Loaded struct {
	workload.Loaded
	Engine string
}

// loadProgress has the counters of a workload.Progress at one moment.
type loadProgress struct{ Rows, SkippedRows, TotalRows, Steps, TotalSteps int64 }

// Outcome says how a shard's work ended.
type Outcome struct {
	// Error is empty if the shard did its work or was stopped, whatever it found.
	Error string `json:"error,omitempty"`
	// Refused is true if the error is a usage error.
	Refused bool `json:"refused,omitempty"`
}

// done is an agent's last message.
type done struct {
	Outcome
	// Signalled is true if a signal on the agent's machine ended the work.
	Signalled bool `json:"signalled,omitempty"`
	// Digests has the digest of each file of the shard's result, by name.
	Digests map[string]string `json:"digests,omitempty"`
}
