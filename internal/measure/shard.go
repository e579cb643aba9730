package measure

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// clockReadings is how often a shard asks the database for the time.
const clockReadings = 5

// Sharing says how a run is shared with other processes.
type Sharing struct {
	Part result.Part
	// StartAt, unless it is zero, is when the warm-up begins.
	StartAt time.Time
	// ClockAhead is how far this machine's clock is ahead of the one that StartAt goes by.
	ClockAhead time.Duration
	// AwaitStart, if set, is called once the terminals are connected. It waits for the other shards, and returns the
	// final StartAt and ClockAhead.
	AwaitStart func(context.Context) (startAt time.Time, clockAhead time.Duration, err error)
}

// ForShard returns the options of this process's share, given those of the whole run.
func (o Options) ForShard() Options {
	if o.Part.Count == 0 {
		return o
	}
	earlier, terminals := o.Part.Of(o.Terminals)
	share := float64(terminals) / float64(o.Terminals)

	own := o
	own.Terminals = terminals
	own.Rate = o.Rate * share
	own.RateLimit = o.RateLimit * share
	own.Phase = float64(o.Part.Index-1) / float64(o.Part.Count)
	own.Transactions = o.transactionsOf(earlier+terminals) - o.transactionsOf(earlier)
	own.Monitor.Shards = o.Part.Count
	own.Monitor.ClientOnly = o.Part.Index > 1
	return own
}

// transactionsOf returns how many of the run's transactions fall to its first terminals.
// Dividing them by terminals, and not by shards, keeps even shares even.
func (o Options) transactionsOf(terminals int) int64 {
	first := int64(terminals)
	all := int64(o.Terminals)
	return o.Transactions/all*first + o.Transactions%all*first/all // in two terms, so that it cannot overflow
}

// describeShard adds to the result what the merging of shards needs. The settings must have been filled in.
func (m *measurement) describeShard(ctx context.Context, conn db.Conn, wholeTerminals int) {
	if m.Part.Count == 0 {
		return
	}
	whole := m.result.Settings
	whole.Terminals = wholeTerminals
	whole.Rate = m.whole.Rate
	whole.RateLimit = m.whole.RateLimit
	whole.Transactions = m.whole.Transactions
	if m.Paced {
		whole.Connections = m.whole.Terminals
	}

	shard := &result.Shard{Part: m.Part, Whole: whole, Skew: m.measureSkew(ctx, conn)}
	shard.Client, _ = os.Hostname()
	if !m.StartAt.IsZero() {
		shard.StartAt = new(m.StartAt.UTC())
	}
	m.result.Shard = shard
}

// measureSkew returns how many seconds this shard's corrected clock is ahead of the database's, or nil if the
// database does not tell the time. It takes the quickest of a few answers to have been given halfway.
func (m *measurement) measureSkew(ctx context.Context, conn db.Conn) *float64 {
	query := m.database.Dialect.Clock
	if query == "" {
		return nil
	}
	var skew *float64
	quickest := time.Hour
	for range clockReadings {
		sent := time.Now()
		rows, err := conn.Query(ctx, query)
		roundTrip := time.Since(sent)
		if err != nil || len(rows) != 1 {
			break
		}
		theirSeconds, err := strconv.ParseFloat(rows[0][0], 64)
		if err != nil || roundTrip >= quickest {
			continue
		}

		quickest = roundTrip
		ourMicros := sent.Add(roundTrip/2 - m.ClockAhead).UnixMicro()
		skew = new(float64(ourMicros-int64(theirSeconds*1e6)) / 1e6)
	}
	return skew
}

// ownConditions leaves this shard its part of every condition's queries.
func (s Sharing) ownConditions(conditions []workload.Condition) []workload.Condition {
	number := 0
	for i := range conditions {
		all := conditions[i].Queries
		conditions[i].Queries = nil
		for _, query := range all {
			if s.Part.Takes(number) {
				conditions[i].Queries = append(conditions[i].Queries, query)
			}
			number++
		}
	}
	return conditions
}
