package result

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Summary adds intervals up. A live run and the reader of a killed one get their figures from it alike.
type Summary struct {
	window     map[string]*Tally
	counters   map[string]int64
	wholeRun   map[string]Counts
	errors     []ErrorCount
	outages    Outages
	queries    Queries
	lost       int64
	seconds    float64
	roundTrips int64
	cpuMicros  int64
	waitMicros int64
	pause      int64

	perSecond []float32 // completed in each whole second of the window
	pace      Pace
	stall     Stall // the latest
	paced     pacedTotal
	sent      sentTotal

	client, server MachineTotal
	database       DatabaseTotal
	checkpointing  map[int]bool // by second of the window
}

// NewSummary returns an empty summary.
func NewSummary() *Summary {
	return &Summary{window: map[string]*Tally{}, counters: map[string]int64{}, wholeRun: map[string]Counts{}, checkpointing: map[int]bool{}}
}

// Add adds an interval, and keeps no reference to it.
func (s *Summary) Add(interval *Interval) {
	for name, tally := range interval.Transactions {
		counts := s.wholeRun[name]
		counts.Add(tally.Counts)
		s.wholeRun[name] = counts
	}
	for _, e := range interval.Errors {
		s.errors = AddError(s.errors, e)
	}
	s.lost += interval.ConnectionsLost
	s.outages = s.outages.Join(interval.Outages)
	s.paced.add(interval)
	s.sent.add(interval)
	if interval.Phase == Stragglers {
		s.addOverdue(interval)
	}
	if interval.Phase != Measured {
		return
	}
	for name, tally := range interval.Transactions {
		s.tally(name).Add(tally)
	}
	for name, count := range interval.Counters {
		s.counters[name] += count
	}
	s.queries.Add(interval.Queries)
	s.seconds += interval.Seconds
	s.roundTrips += interval.RoundTrips
	s.cpuMicros += interval.CPUMicros
	s.waitMicros += interval.CPUWaitMicros
	s.pause = max(s.pause, interval.PauseMicros)
	s.addPace(interval)
}

// tally is that of a type in the window.
func (s *Summary) tally(name string) *Tally {
	if s.window[name] == nil {
		s.window[name] = &Tally{}
	}
	return s.window[name]
}

// addOverdue puts what had not ended with the window into its response times, and into none of its counts.
func (s *Summary) addOverdue(stragglers *Interval) {
	for name, tally := range stragglers.Transactions {
		s.tally(name).Latencies.Merge(&tally.Overdue)
		s.tally(name).Completions.Merge(&tally.OverdueCompletions)
	}
}

// AddSample adds a sample, and keeps no reference to it.
func (s *Summary) AddSample(sample *Sample) {
	if sample.Phase != Measured {
		return
	}
	switch sample.Source {
	case ClientMachine:
		s.client.Add(sample)
	case DatabaseMachine:
		s.server.Add(sample)
	case Database:
		s.database.Add(sample)
		s.sent.addSample(sample.Database)
		for i := 0; sample.Database.Checkpointing && i < int(min(math.Round(sample.Seconds), 60)); i++ {
			s.checkpointing[sample.Second+i] = true
		}
	}
}

func (s *Summary) addPace(interval *Interval) {
	s.pace.BacklogPeak, s.pace.BacklogEnd = max(s.pace.BacklogPeak, interval.Backlog), interval.Backlog
	s.pace.DisconnectedSeconds += float64(interval.Disconnected) * interval.Seconds
	s.pace.DisconnectedEnd = interval.Disconnected
	if interval.Seconds == 1 {
		s.perSecond = append(s.perSecond, float32(interval.Total().Completed))
	}
	stall := interval.Stall
	if stall == nil {
		return
	}
	if stall.At == s.stall.At { // it has gone on
		s.pace.StalledSeconds -= s.stall.Seconds
	}
	s.stall = *stall
	s.pace.StalledSeconds += stall.Seconds
	if stall.Seconds > s.pace.LongestStall.Seconds {
		s.pace.LongestStall = *stall
	}
}

// Fill sets every field of the result that comes from intervals and samples.
func (s *Summary) Fill(r *Result) {
	r.Transactions = map[string]Transaction{}
	for _, name := range r.TransactionTypes {
		tally := cmp.Or(s.window[name], &Tally{})
		t := Transaction{Counts: tally.Counts, Latency: tally.Latencies.Percentiles()}
		t.Overdue = tally.Latencies.Count() - tally.Completed
		if tally.Completions.Count() > 0 {
			t.OverdueCompletions = tally.Completions.Count() - tally.Completed
			t.Completion = new(tally.Completions.Percentiles())
		}
		r.Transactions[name] = t
	}
	completed := float64(r.Total().Completed)
	r.Window.Seconds = s.seconds
	r.Throughput = Throughput{TPS: ratio(completed, s.seconds), TPM: ratio(60*completed, s.seconds)}
	if r.HeadlineMetric() == NOPM {
		r.Throughput.NOPM = new(NOPM.Rate(r.Transactions[NewOrder].Completed, s.seconds))
	}
	r.Counters, r.Queries = maps.Clone(s.counters), s.queries
	r.Pace, r.Pacing = s.pace, s.paced.figures(s.wholeRun[Delivery])
	r.Pace.Drift = drift(s.perSecond)

	r.WholeRun.Transactions = maps.Clone(s.wholeRun)
	r.WholeRun.ConnectionsLost, r.Outages = s.lost, s.outages
	r.WholeRun.Errors = append([]ErrorCount{}, s.errors...)
	slices.SortStableFunc(r.WholeRun.Errors, func(a, b ErrorCount) int { return cmp.Compare(b.Count, a.Count) })
	if r.Ledger != nil {
		orders := s.wholeRun[NewOrder]
		r.Ledger.Committed, r.Ledger.Unknown = orders.Completed-orders.RolledBack, orders.Unknown
	}

	r.Client.CPUPerTransaction = ratio(float64(s.cpuMicros), completed)
	r.Client.CoresUsed = ratio(float64(s.cpuMicros)/1e6, s.seconds)
	r.Client.CoresAwaited = ratio(float64(s.waitMicros)/1e6, s.seconds)
	r.Client.RoundTrips = ratio(float64(s.roundTrips), completed)
	r.Client.LongestPause = float64(s.pause) / 1e6

	if m := r.Monitoring; m != nil {
		m.Client, m.Server = s.client.Figures(r.Machine), s.server.Figures(m.Host)
		if m.Database = s.database.Figures(r.Throughput.TPS * r.WatchedShare()); m.Database != nil {
			m.Database.Checkpointing = s.compareCheckpoints()
			m.Database.Work = s.sent.work(r, m.Database)
		}
	}
}

func (s *Summary) compareCheckpoints() Checkpointing {
	var during, other []float32
	for second, completed := range s.perSecond {
		if s.checkpointing[second] {
			during = append(during, completed)
		} else {
			other = append(other, completed)
		}
	}
	c := Checkpointing{Seconds: len(during)}
	var duringVariance, otherVariance float64
	c.DuringTPS, duringVariance = meanAndVariance(during)
	if c.OtherTPS, otherVariance = meanAndVariance(other); min(len(during), len(other)) >= 3 {
		c.NoiseTPS = math.Sqrt(duringVariance/float64(len(during)) + otherVariance/float64(len(other)))
	}
	return c
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

func drift(perSecond []float32) *Drift {
	third := len(perSecond) / 3
	if third < 3 {
		return nil
	}
	first, firstVariance := meanAndVariance(perSecond[:third])
	last, lastVariance := meanAndVariance(perSecond[len(perSecond)-third:])
	return &Drift{first, last, math.Sqrt((firstVariance + lastVariance) / float64(third))}
}

func meanAndVariance(values []float32) (mean, variance float64) {
	for _, v := range values {
		mean += float64(v)
	}
	mean = ratio(mean, float64(len(values)))
	for _, v := range values {
		variance += (float64(v) - mean) * (float64(v) - mean)
	}
	return mean, ratio(variance, float64(len(values)-1))
}
