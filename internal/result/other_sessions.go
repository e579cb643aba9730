package result

import (
	"fmt"
	"math"
	"slices"
)

// Sent is what the terminals asked of the server, failed attempts included.
type Sent struct {
	Statements int64 `json:"statements"`
	// Transactions is as a server counts them, for which a statement outside any transaction is one.
	Transactions int64 `json:"transactions"`
}

// Plus returns the sum of the two.
func (s Sent) Plus(other Sent) Sent {
	return Sent{Statements: s.Statements + other.Statements, Transactions: s.Transactions + other.Transactions}
}

// countedBy returns the amount that a server's counter counts.
func (s Sent) countedBy(counter Counter) int64 {
	if counter == Statements {
		return s.Statements
	}
	return s.Transactions
}

// Work sets the server's count of all its clients' work in the window against the run's own.
type Work struct {
	// Counter is Statements or Transactions.
	Counter Counter `json:"counter"`
	Server  int64   `json:"server"`
	Own     int64   `json:"own"`
	// Margin is by how much the two may differ though nobody else worked.
	Margin int64 `json:"margin"`
}

// Others returns the work of other sessions, or 0 if that is within the margin.
func (w *Work) Others() int64 {
	if w == nil || w.Server-w.Own <= w.Margin {
		return 0
	}
	return w.Server - w.Own
}

// OtherSessions is the sessions of one login that were connected during the window, and were not the run's.
type OtherSessions struct {
	Login
	// Sessions is the most at any one look, and Busy the mean number that were running a statement.
	Sessions int64   `json:"sessions"`
	Busy     float64 `json:"busy"`
}

// Login is what a server shows of who a session is.
type Login struct {
	User        string `json:"user"`
	Database    string `json:"database,omitempty"`
	Application string `json:"application,omitempty"`
}

func (l Login) String() string {
	text := l.User
	if l.Database != "" {
		text += " in " + l.Database
	}
	if l.Application != "" {
		text += fmt.Sprintf(" (%s)", l.Application)
	}
	return text
}

// sentTotal adds up what the terminals sent.
type sentTotal struct {
	// window has the stragglers too, of which the server counts a part within the window.
	window Sent
	// busiest is the most in one interval, of the warm-up too.
	busiest Sent
	// reported is the transactions that the server counted, in each sample of the window.
	reported []int64
}

func (t *sentTotal) add(interval *Interval) {
	sent := interval.Sent
	t.busiest.Statements = max(t.busiest.Statements, sent.Statements)
	t.busiest.Transactions = max(t.busiest.Transactions, sent.Transactions)
	if interval.Phase != Warmup {
		t.window = t.window.Plus(sent)
	}
}

func (t *sentTotal) addSample(sample *DatabaseSample) {
	t.reported = append(t.reported, sample.Counters[Transactions])
}

// lateReports returns how far the server's two highest samples stand above the rest. A pooler keeps the sessions of
// earlier clients open, and those sessions report their last transactions in two bursts: when they are next lent, or
// once they have been idle for 10 s.
func (t *sentTotal) lateReports() (late int64) {
	const bursts = 2
	if len(t.reported) == 0 {
		return 0
	}
	ascending := slices.Sorted(slices.Values(t.reported))
	highest := ascending[max(len(ascending)-bursts-1, 0):]
	for _, count := range highest {
		late += count - highest[0]
	}
	return late
}

// What the server counts beyond the terminals' work, though nobody else works.
const (
	// ownShare of that work allows for samples that are taken a moment after their interval.
	ownShare = 0.05
	// upkeepPerSecond is dbdyno's monitoring, and the server's own, such as autovacuum.
	upkeepPerSecond = 30
	// setupStatements counts the statements with which a connection begins, beside the ones that it prepares.
	setupStatements = 5
	// longestReportDelay is the seconds for which an idle session of PostgreSQL may keep its counts to itself.
	longestReportDelay = 11
)

// work returns nil unless the server counted its clients' work, and the result has all of the run's own.
// Of several hosts only one is watched, whose count can show others' work but cannot rule it out.
func (t *sentTotal) work(r *Result, database *DatabaseFigures) *Work {
	if r.Shard != nil || (r.Merged != nil && len(r.Merged.Lost) > 0) {
		return nil
	}

	for _, counter := range []Counter{Statements, Transactions} {
		counted, isKept := database.Counters[counter]
		if !isKept {
			continue
		}
		w := &Work{
			Counter: counter,
			Server:  counted,
			Own:     t.window.countedBy(counter),
			Margin:  t.margin(r, counter, database.Seconds),
		}
		if w.Others() == 0 && r.hostsInUse() > 1 {
			return nil
		}
		return w
	}
	return nil
}

// margin returns by how much the server's count may exceed the run's own though nobody else worked.
func (t *sentTotal) margin(r *Result, counter Counter, seconds float64) int64 {
	margin := int64(math.Ceil(ownShare*float64(t.window.countedBy(counter)) + upkeepPerSecond*max(seconds, 1)))

	// After a short warm-up, the server may still report what came before the window.
	connections := r.WholeRun.ConnectionsLost
	if r.Settings.WarmupSeconds < longestReportDelay {
		connections += int64(r.Settings.Sessions())
		if r.Engine.Pooler != NoPooler {
			margin += t.lateReports()
		}
	}
	margin += connections * setupStatements

	// A busy session reports its transactions once a second, and preparing a statement counts as one.
	if counter == Transactions {
		margin += t.busiest.Transactions + connections*int64(r.Client.PreparedStatements)
	}
	return margin
}

func (r *Result) hostsInUse() (count int) {
	for _, host := range r.Hosts {
		if host.Terminals > 0 {
			count++
		}
	}
	return count
}
