package result

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Summary adds intervals up. A live run and the reader of a killed one get their figures from it alike.
type Summary struct {
	window          map[string]*Tally
	counters        map[string]int64
	wholeRun        map[string]Counts
	errors          []ErrorCount
	outages         Outages
	queries         Queries
	connectionsLost int64
	seconds         float64
	roundTrips      int64
	cpuMicros       int64
	waitMicros      int64
	loopMicros      int64
	pauseMicros     int64

	perSecond   []float32 // the transactions that completed in each whole second of the window
	pace        Pace
	latestStall Stall
	paced       pacedTotal
	sent        sentTotal

	client, server MachineTotal
	database       DatabaseTotal
	replication    replicationTotal
	checkpointing  map[int]bool // by second of the window
}

// NewSummary returns an empty summary.
func NewSummary() *Summary {
	return &Summary{
		window:        map[string]*Tally{},
		counters:      map[string]int64{},
		wholeRun:      map[string]Counts{},
		checkpointing: map[int]bool{},
	}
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
	s.connectionsLost += interval.ConnectionsLost
	s.outages = s.outages.Join(interval.Outages)
	s.paced.add(interval)
	s.sent.add(interval)

	switch interval.Phase {
	case Measured:
		s.addToWindow(interval)
	case Stragglers:
		s.addOverdue(interval)
	case Warmup:
	}
}

func (s *Summary) addToWindow(interval *Interval) {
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
	s.loopMicros += interval.BusiestLoopMicros
	s.pauseMicros = max(s.pauseMicros, interval.PauseMicros)
	s.addPace(interval)
}

// tally returns the tally of a type in the window.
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
		if sample.Database.Checkpointing {
			s.markCheckpoint(sample)
		}
	case Replication:
		s.replication.add(sample)
	}
}

// markCheckpoint marks the seconds of a sample, up to a minute of them.
func (s *Summary) markCheckpoint(sample *Sample) {
	for i := range int(min(math.Round(sample.Seconds), 60)) {
		s.checkpointing[sample.Second+i] = true
	}
}

func (s *Summary) addPace(interval *Interval) {
	s.pace.BacklogPeak = max(s.pace.BacklogPeak, interval.Backlog)
	s.pace.BacklogEnd = interval.Backlog
	s.pace.DisconnectedSeconds += float64(interval.Disconnected) * interval.Seconds
	s.pace.DisconnectedEnd = interval.Disconnected
	if interval.Seconds == 1 {
		s.perSecond = append(s.perSecond, float32(interval.Total().Completed))
	}

	stall := interval.Stall
	if stall == nil {
		return
	}
	if stall.At == s.latestStall.At { // The same stall has gone on.
		s.pace.StalledSeconds -= s.latestStall.Seconds
	}
	s.latestStall = *stall
	s.pace.StalledSeconds += stall.Seconds
	if stall.Seconds > s.pace.LongestStall.Seconds {
		s.pace.LongestStall = *stall
	}
}

// Fill sets every field of the result that comes from intervals and samples.
func (s *Summary) Fill(r *Result) {
	r.Window.Seconds = s.seconds
	r.Transactions = map[string]Transaction{}
	for _, name := range r.TransactionTypes {
		r.Transactions[name] = transactionOf(cmp.Or(s.window[name], &Tally{}))
	}
	r.Counters = maps.Clone(s.counters)
	r.Queries = s.queries
	s.fillThroughput(r)

	r.Pace = s.pace
	r.Pace.Drift = driftOf(s.perSecond)
	r.Pacing = s.paced.figures(s.wholeRun[Delivery])
	r.Replication = s.replication.figures()

	s.fillWholeRun(r)
	s.fillClient(r)
	if r.Monitoring != nil {
		s.fillMonitoring(r)
	}
}

func transactionOf(tally *Tally) Transaction {
	t := Transaction{
		Counts:  tally.Counts,
		Overdue: tally.Latencies.Count() - tally.Completed,
		Latency: tally.Latencies.Percentiles(),
	}
	if tally.Completions.Count() > 0 {
		t.OverdueCompletions = tally.Completions.Count() - tally.Completed
		t.Completion = new(tally.Completions.Percentiles())
	}
	return t
}

func (s *Summary) fillThroughput(r *Result) {
	completed := float64(r.Total().Completed)
	r.Throughput = Throughput{TPS: ratio(completed, s.seconds), TPM: ratio(60*completed, s.seconds)}
	if r.HeadlineMetric() == NOPM {
		r.Throughput.NOPM = new(NOPM.Rate(r.Transactions[NewOrder].Completed, s.seconds))
	}
}

func (s *Summary) fillWholeRun(r *Result) {
	r.WholeRun.Transactions = maps.Clone(s.wholeRun)
	r.WholeRun.ConnectionsLost = s.connectionsLost
	r.WholeRun.Errors = append([]ErrorCount{}, s.errors...)
	slices.SortStableFunc(r.WholeRun.Errors, func(a, b ErrorCount) int { return cmp.Compare(b.Count, a.Count) })
	r.Outages = s.outages
	if r.Ledger != nil {
		r.Ledger.count(s.wholeRun, r.HeadlineMetric())
	}
}

func (s *Summary) fillClient(r *Result) {
	completed := float64(r.Total().Completed)
	r.Client.CPUPerTransaction = ratio(float64(s.cpuMicros), completed)
	r.Client.CoresUsed = ratio(float64(s.cpuMicros)/1e6, s.seconds)
	r.Client.CoresAwaited = ratio(float64(s.waitMicros)/1e6, s.seconds)
	r.Client.BusiestLoop = min(ratio(float64(s.loopMicros)/1e6, s.seconds), 1)
	r.Client.RoundTrips = ratio(float64(s.roundTrips), completed)
	r.Client.LongestPause = float64(s.pauseMicros) / 1e6
}

func (s *Summary) fillMonitoring(r *Result) {
	m := r.Monitoring
	m.Client = s.client.Figures(r.Machine)
	m.Server = s.server.Figures(m.Host)
	m.Database = s.database.Figures(r.Throughput.TPS * r.WatchedShare())
	if m.Database != nil {
		// A second in which checkpoints were not measured would pass for one without any.
		if !s.database.isPartial(Checkpoints) {
			m.Database.Checkpointing = s.compareCheckpoints()
		}
		m.Database.Work = s.sent.work(r, m.Database)
	}
}

// fewestSeconds is how many it takes to tell how the throughput varies.
const fewestSeconds = 3

func (s *Summary) compareCheckpoints() Checkpointing {
	var during, other []float32
	for second, completed := range s.perSecond {
		if s.checkpointing[second] {
			during = append(during, completed)
		} else {
			other = append(other, completed)
		}
	}

	duringMean, duringVariance := meanAndVariance(during)
	otherMean, otherVariance := meanAndVariance(other)
	c := Checkpointing{Seconds: len(during), DuringTPS: duringMean, OtherTPS: otherMean}
	if min(len(during), len(other)) >= fewestSeconds {
		c.NoiseTPS = math.Sqrt(duringVariance/float64(len(during)) + otherVariance/float64(len(other)))
	}
	return c
}

// driftOf returns nil for a window that is too short.
func driftOf(perSecond []float32) *Drift {
	third := len(perSecond) / 3
	if third < fewestSeconds {
		return nil
	}
	first, firstVariance := meanAndVariance(perSecond[:third])
	last, lastVariance := meanAndVariance(perSecond[len(perSecond)-third:])
	return &Drift{FirstTPS: first, LastTPS: last, NoiseTPS: math.Sqrt((firstVariance + lastVariance) / float64(third))}
}

func meanAndVariance(values []float32) (mean, variance float64) {
	var sum, squares float64
	for _, value := range values {
		sum += float64(value)
	}
	mean = ratio(sum, float64(len(values)))
	for _, value := range values {
		deviation := float64(value) - mean
		squares += deviation * deviation
	}
	return mean, ratio(squares, float64(len(values)-1))
}

// ratio returns 0 if the divisor is 0.
func ratio(dividend, divisor float64) float64 {
	if divisor == 0 {
		return 0
	}
	return dividend / divisor
}
