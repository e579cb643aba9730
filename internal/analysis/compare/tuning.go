package compare

import (
	"cmp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Tuning is what a tuning recommends. Its figures are from the confirming runs alone: those of the search were
// picked for being high, and would flatter.
type Tuning struct {
	// Confirmed is true if the winner beat the starting point, in throughput or by keeping a limit on latency which that missed.
	Confirmed bool `json:"confirmed"`
	// Recommended is the winner if it was confirmed, and otherwise the starting point. Settings that are the user's stand
	// unless they were beaten. It is nil until the tuning has ended.
	Recommended *Point `json:"recommended"`
	// OverStart is the winner against the starting point. OverCurrent is the recommended point against the server's own
	// settings, or if those stand, the point that did not beat them.
	OverStart   *Comparison `json:"over_start"`
	OverCurrent *Comparison `json:"over_current"`
	// Changes is how the search's best point differed from the starting point.
	Changes []Change `json:"changes"`
	// RecommendedChanges is how the recommended settings and knobs differ from the server's own.
	RecommendedChanges []record.SettingChange `json:"recommended_changes"`
	// OwnStand is true if the user's own settings are recommended.
	OwnStand bool `json:"own_settings_stand"`
}

// Change is a key that the search changed.
type Change struct {
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
	// Kept is false if it did not matter.
	Kept bool `json:"kept"`
}

// confirmed is the starting point, then the winner and the server's own settings if those are others.
func confirmed(r *record.Record, all []*Point) (points []*Point) {
	for _, i := range []int{0, r.Tuning.Winner, r.Tuning.Current} {
		if !slices.Contains(points, all[i]) {
			points = append(points, all[i])
		}
	}
	return points
}

// contest is the points that the confirming rounds ran. Some may be the same.
type contest struct {
	start, winner, own *Point
	// limit is on the 99th percentile, or 0.
	limit    float64
	findings *finding.List
}

func (s *Sweep) judgeTuning(r *record.Record, all []*Point) {
	c := contest{start: all[0], winner: all[r.Tuning.Winner], own: all[r.Tuning.Current], findings: &s.Findings}
	t := &Tuning{Changes: []Change{}, RecommendedChanges: []record.SettingChange{}}
	s.Tuning = t
	leader := all[r.Tuning.Leader].Values
	for _, key := range leader.Keys() {
		if leader[key] != c.start.Values[key] {
			from := cmp.Or(c.start.Values[key], r.Tuning.Defaults[key])
			t.Changes = append(t.Changes, Change{key, from, leader[key], c.winner.Values[key] == leader[key]})
		}
	}
	if r.Status != result.Finished || r.Plan.Goal == nil {
		return
	}
	c.limit = r.Plan.Goal.MaxLatency
	t.OverStart, t.Confirmed = against(c.start, c.winner), c.beats(c.winner, c.start)
	favourite := c.start
	if t.Confirmed || c.comesNearer() {
		favourite = c.winner
	}
	t.Recommended = favourite
	if r.Tuning.KeepsOwn {
		t.Recommended = c.overOwn(favourite)
	} else if c.beats(c.own, favourite) && !weaker(c.own, favourite) {
		t.Recommended = c.own
	}
	t.OverCurrent = cmp.Or(against(c.own, t.Recommended), against(c.own, c.likeOwn(favourite)))
	changes := settingChanges(c.own, t.Recommended, r.Tuning.Defaults)
	t.RecommendedChanges = append(append(t.RecommendedChanges, r.Tuning.Given...), changes...)
	t.OwnStand = r.Tuning.KeepsOwn && len(changes) == 0
	if t.Recommended == c.winner && t.Recommended != c.start && !t.Confirmed && c.comesNearer() {
		s.Findings.Addf(TopicLatency, finding.Note,
			"tuned is recommended unconfirmed, since suggested missed the limit and its 99th percentile was higher")
	}
	// Only a tuning that was stored before the user's settings were kept can have these.
	if keys := notForSpeed(c.own, t.Recommended); keys != "" && r.Plan.Options["server"]+r.Plan.Options["config"] != "" {
		s.Findings.Addf(TopicSettingsFile, finding.Warning,
			"the recommended file changes %s, which only the server's owner can decide; do not use it, and tune again", keys)
	}
	c.judgeLatency(t.Recommended)
}

func against(a, b *Point) *Comparison {
	if a == b || len(a.runs) == 0 || len(b.runs) == 0 {
		return nil
	}
	return new(comparePoints(a, b, true))
}

// beats reports whether b is confirmed to be better than a. A point with a run that failed or missed the limit never is.
func (c contest) beats(b, a *Point) bool {
	comparison := against(a, b)
	if comparison == nil || comparison.TooFew || b.LeftOut > 0 || c.runsOver(b) > 0 || a.sharedRuns()+b.sharedRuns() > 0 {
		return false
	}
	if comparison.Significant && comparison.Ratio > 1 {
		return true
	}
	latency := stats.Compare(a.latencies(), b.latencies())
	return c.runsOver(a) == len(a.runs) || (c.runsOver(a) > 0 && latency.Significant && latency.Ratio < 1)
}

// comesNearer reports whether the starting point missed the limit, and the winner had the lower latency.
func (c contest) comesNearer() bool {
	return c.runsOver(c.start) > 0 && len(c.winner.runs) > 0 && c.winner.LeftOut == 0 && c.winner.P99 < c.start.P99
}

// overOwn is the first point that beat the user's own settings with as many terminals, or else those settings.
func (c contest) overOwn(favourite *Point) *Point {
	if len(settingChanges(c.own, favourite, nil)) == 0 && len(c.own.runs) > 0 { // it has them, with other terminals at most
		return favourite
	}
	for _, p := range []*Point{favourite, c.start, c.winner} {
		if sameTerminals(p, c.own) && c.beats(p, c.own) && notForSpeed(c.own, p) == "" {
			return p
		}
	}
	return c.own
}

// likeOwn is the point to set against the server's own settings, so that the ratio is not that of more terminals.
func (c contest) likeOwn(favourite *Point) *Point {
	if !sameTerminals(favourite, c.own) && sameTerminals(c.winner, c.own) {
		return c.winner
	}
	return favourite
}

func sameTerminals(a, b *Point) bool { return a.Values[search.Terminals] == b.Values[search.Terminals] }

// judgeLatency passes a limit only if enough runs show it, and every one of them kept it.
func (c contest) judgeLatency(recommended *Point) {
	if c.limit == 0 {
		return
	}
	over, runs := c.runsOver(recommended), len(recommended.runs)
	others := []*Point{c.start, c.winner}
	kept := slices.IndexFunc(others, func(p *Point) bool { return len(p.runs) >= stats.MinRuns && c.runsOver(p) == 0 })
	switch {
	case over > 0 && kept >= 0:
		other := others[kept]
		c.findings.Addf(TopicLatency, finding.Error,
			"%s missed the limit of %g ms in %d of its %d runs; %s kept it with %s terminals, "+
				"but was not confirmed to be better, so add rounds with --repeat, "+
				"or tune again from those terminals with --keep terminals",
			recommended.Name, c.limit, over, runs, other.Name, other.Values[search.Terminals])
	case over > 0:
		c.findings.Addf(TopicLatency, finding.Error,
			"no configuration kept the 99th percentile within %g ms when it was confirmed; "+
				"the recommended one missed it in %d of its %d runs, and had %.3g ms on average",
			c.limit, over, runs, recommended.P99)
	case runs < stats.MinRuns:
		c.findings.Addf(TopicLatency, finding.Error, "%s has %d valid runs, and it takes %d to show that it keeps within %g ms",
			recommended.Name, runs, stats.MinRuns, c.limit)
	}
}

// runsOver counts the runs whose 99th percentile is over the limit, if there is one.
func (c contest) runsOver(p *Point) (n int) {
	for _, latency := range p.latencies() {
		if c.limit > 0 && latency > c.limit {
			n++
		}
	}
	return n
}

// latencies is the 99th percentile of each run.
func (p *Point) latencies() (all []float64) {
	for _, r := range p.runs {
		_, leading := r.Leading()
		all = append(all, leading.Latency.P99)
	}
	return all
}

// weaker reports whether a point gave up the durability that another had.
func weaker(p, than *Point) bool {
	durable := func(p *Point) bool { d := p.Example().Durability.Durable; return d != nil && *d }
	return durable(than) && !durable(p)
}
