package fleet

import (
	"context"
	"io"
)

// Transport is the way to the shards' agents. Shards are numbered from 1.
type Transport interface {
	// Shards returns the number of shards.
	Shards() int
	// Open sets up what all shards have in common.
	Open(ctx context.Context) error
	// Close undoes Open. It is called even if Open failed.
	Close() error
	// Dial connects to a shard's agent. If it has to wait for the agent, it calls waiting with the reason.
	// The previous error says why the shard's last connection ended, and is nil the first time.
	// After an error from Dial, the shard is given up.
	Dial(ctx context.Context, number int, previous error, waiting func(reason string)) (io.ReadWriteCloser, error)
	// Redials reports whether an agent outlives its connection, so that Dial can reach it again.
	Redials() bool
	// Name says where a shard runs.
	Name(number int) string
	// Explain returns what else is known of a shard that was ended from outside, or "".
	Explain(ctx context.Context, number int) string
}
