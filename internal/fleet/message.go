// Package fleet shares a load or a run among other machines, which it reaches through the user's ssh or kubectl.
// A controller here talks to an agent for each shard: it tells them all when to begin, keeps a copy of what they
// store, and notices one that has gone. An agent that no longer hears from it stops.
package fleet

import (
	"encoding/json"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Verb is the hidden command that is an agent, and these are its flags.
const (
	Verb       = "serve-shard"
	LeaseFlag  = "lease"
	ListenFlag = "listen-for"
	RelayFlag  = "relay"
)

// protocol is the version of the messages. Both ends name theirs before the first.
const protocol = 1

// message is a line of JSON, with at most one of its parts. One without a number only says that its sender is there.
type message struct {
	Number int64 `json:"number,omitempty"`
	// Heard is the number of the last that its sender has received.
	Heard int64 `json:"heard"`

	// From the controller.
	Request *Request `json:"request,omitempty"`
	Ping    bool     `json:"ping,omitempty"`
	Go      *Start   `json:"go,omitempty"`
	Stop    bool     `json:"stop,omitempty"`

	// From an agent.
	Hello *hello `json:"hello,omitempty"`
	// Clock answers a ping, in nanoseconds since 1970.
	Clock    int64         `json:"clock,omitempty"`
	Meet     Step          `json:"meet,omitempty"`
	Progress *loadProgress `json:"progress,omitempty"`
	Loaded   *Loaded       `json:"loaded,omitempty"`
	Piece    *piece        `json:"piece,omitempty"`
	Done     *done         `json:"done,omitempty"`

	// Watch is part of the first shard's talk with the database's machine, in either direction.
	Watch []byte `json:"watch,omitempty"`
	// Unwatched is why the controller can no longer pass that on.
	Unwatched string `json:"unwatched,omitempty"`
}

type hello struct {
	Build  string `json:"build"`
	Format int    `json:"format"` // of its results
}

// Request is a shard's work. Paths in it are those of its Files.
type Request struct {
	// Run describes the whole load or run. Package job writes and reads it, and fleet does not look inside.
	Run json.RawMessage `json:"run,omitempty"`
	// Args is the command line of the whole load or run.
	Args  []string          `json:"args"`
	Files map[string][]byte `json:"files,omitempty"`
	// Target is the database. Its secrets do not survive as JSON, so they follow it.
	Target db.Target `json:"target"`
	JDBC   string    `json:"jdbc,omitempty"`
	// Password is empty for a pod, which has it from a Secret.
	Password []byte      `json:"password,omitempty"`
	Part     result.Part `json:"part"`
	// Seed is that of a run's inputs.
	Seed uint64 `json:"seed"`
	// Watched is set if the controller leads to the database's machine.
	Watched *Watched `json:"watched,omitempty"`
}

// Watched is the database's machine.
type Watched struct {
	Host string `json:"host"`
	PID  int    `json:"pid,omitempty"` // of a managed server
}

// Step is what the shards are about to do, when they wait for each other.
type Step string

// The steps.
const (
	Loading    Step = "load"
	Connecting Step = "connect"
	Running    Step = "run"
)

// Start is when a step begins, by the controller's clock, and how far the shard's clock is ahead of that.
type Start struct {
	At    time.Time     `json:"at"`
	Ahead time.Duration `json:"ahead"`
}

// Loaded is a shard's part of a load, or the sum of all.
type Loaded struct {
	workload.Loaded
	Engine string
}

// loadProgress is a workload.Progress at one moment.
type loadProgress struct{ Rows, SkippedRows, TotalRows, Steps, TotalSteps int64 }

// Outcome is how a shard's command ended.
type Outcome struct {
	// Error is empty if it did its work or was stopped, whatever it found.
	Error string `json:"error,omitempty"`
	// Refused is true if the error is one of usage.
	Refused bool `json:"refused,omitempty"`
}

type done struct {
	Outcome
	// Signalled is true if someone there ended it.
	Signalled bool `json:"signalled,omitempty"`
	// Digests is those of the files of its result, by name.
	Digests map[string]string `json:"digests,omitempty"`
}
