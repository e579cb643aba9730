package result

import (
	"slices"
	"testing"
)

// fillWork has a run send so many transactions in each second, of which the server counts the given numbers.
func fillWork(r *Result, sent int64, counted []int64) *Work {
	summary := NewSummary()
	for second, count := range counted {
		summary.Add(&Interval{Phase: Measured, Second: second, Seconds: 1, Sent: Sent{Transactions: sent}})
		database := &DatabaseSample{Counters: map[Counter]int64{Transactions: count}}
		summary.AddSample(&Sample{Source: Database, Phase: Measured, Second: second, Seconds: 1, Database: database})
	}
	r.Monitoring = &Monitoring{}
	summary.Fill(r)
	return r.Monitoring.Database.Work
}

// Ten terminals send 1,000 transactions a second for a minute.
func TestOthersWorkIsWhatTheServerCountsBeyondTheMargin(t *testing.T) {
	cases := map[string]struct {
		counted int64
		warmup  float64
		shard   *Shard
		merged  *Merged
		others  int64
	}{
		"monitoring and upkeep":  {counted: 1090, warmup: 15},
		"a tenth as much again":  {counted: 1100, warmup: 15, others: 6000},
		"prepared in the window": {counted: 1200},
		"the other shards' work": {counted: 4000, warmup: 15, shard: &Shard{}},
		"the work of a lost one": {counted: 2000, warmup: 15, merged: &Merged{Lost: []int{2}}},
		"beyond all the shards'": {counted: 2000, warmup: 15, merged: &Merged{}, others: 60_000},
	}
	for name, c := range cases {
		r := &Result{
			Settings: Settings{Terminals: 10, WarmupSeconds: c.warmup},
			Client:   Client{PreparedStatements: 1000},
			Shard:    c.shard,
			Merged:   c.merged,
		}
		if work := fillWork(r, 1000, slices.Repeat([]int64{c.counted}, 60)); work.Others() != c.others {
			t.Errorf("%s: %+v leaves %d to others", name, work, work.Others())
		}
	}
}

// Two terminals send 100 transactions a second.
func TestLateReportsAndUnwatchedHosts(t *testing.T) {
	const unobserved = -1
	quiet := []int64{100, 100, 100, 100}
	busy := []int64{300, 300, 300, 300}
	burst := []int64{100, 5100, 100, 100}
	twoBursts := []int64{3100, 100, 5100, 100}
	cases := map[string]struct {
		pooler       Pooler
		warmup       float64
		onSecondHost int
		counted      []int64
		others       int64
	}{
		"alone":                       {counted: quiet},
		"a burst":                     {counted: burst, others: 5000},
		"late reports of a pool":      {pooler: TransactionPooler, counted: twoBursts},
		"a burst after those reports": {pooler: TransactionPooler, warmup: 15, counted: burst, others: 5000},
		"steady work behind a pooler": {pooler: TransactionPooler, counted: busy, others: 800},

		"one of two hosts, where others may fill the difference": {onSecondHost: 1, counted: quiet, others: unobserved},
		"one of two hosts, with more than the whole run":         {onSecondHost: 1, counted: busy, others: 800},
	}
	for name, c := range cases {
		r := &Result{
			Engine:   Engine{Pooler: c.pooler},
			Hosts:    []Host{{Terminals: 1}, {Terminals: c.onSecondHost}},
			Settings: Settings{Terminals: 2, WarmupSeconds: c.warmup},
		}
		others := int64(unobserved)
		if work := fillWork(r, 100, c.counted); work != nil {
			others = work.Others()
		}
		if others != c.others {
			t.Errorf("%s: others did %d, not %d", name, others, c.others)
		}
	}
}
