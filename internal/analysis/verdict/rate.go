package verdict

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// toleratedBacklog returns a moment's worth of transactions, since that many are always on their way to a terminal.
func toleratedBacklog(r *result.Result) int64 { return int64(max(r.Settings.Rate/10, 1)) }

// keptRate reports whether an open loop did the work that fell due.
func keptRate(r *result.Result) bool {
	leastEnded := 0.97*r.Settings.Rate*r.Window.Seconds - 2
	return r.Pace.BacklogEnd <= toleratedBacklog(r) && float64(r.Total().Ended()) >= leastEnded
}

// isCapped goes by half of the cap, since a terminal that is held back only some of the time stays well below it.
func isCapped(r *result.Result) bool {
	return r.Settings.RateLimit > 0 && r.Throughput.TPS >= 0.5*r.Settings.RateLimit
}

func judgeBacklog(f *finding.List, r *result.Result) {
	rate := r.Settings.Rate
	if rate == 0 || r.Window.Seconds == 0 {
		return
	}

	switch {
	case r.Pace.BacklogEnd > toleratedBacklog(r):
		f.Addf(result.TopicBacklog, finding.Warning,
			"the rate of %g a second was not kept: %d transactions were overdue at the end, and response times"+
				" include their wait; lower --rate, or add terminals if the server has room", rate, r.Pace.BacklogEnd)
	case !keptRate(r): // With many terminals, what is late is under way rather than in the backlog.
		f.Addf(result.TopicBacklog, finding.Warning,
			"the rate of %g a second was not kept: only %.1f a second ended within the window",
			rate, float64(r.Total().Ended())/r.Window.Seconds)
	case r.Pace.BacklogPeak > toleratedBacklog(r):
		f.Addf(result.TopicBacklog, finding.Warning,
			"up to %d transactions were overdue before the run caught up; response times include their wait",
			r.Pace.BacklogPeak)
	default:
		f.Addf(result.TopicBacklog, finding.Note, "the rate of %g a second was kept", rate)
	}
}

// judgeOverdue ignores the one transaction that each session usually has under way.
func judgeOverdue(f *finding.List, r *result.Result) {
	if overdue := r.Overdue(); overdue > int64(r.Settings.Sessions()) {
		f.Addf(result.TopicBacklog, finding.Note,
			"%d transactions fell due in the window and had not ended when it did;"+
				" each is in the response times with at least the time that it had waited", overdue)
	}
}

func judgeRateLimit(f *finding.List, r *result.Result) {
	perMinute := 60 * r.Settings.RateLimit
	switch {
	case perMinute == 0:
	case isCapped(r):
		f.Addf(result.TopicRateLimit, finding.Warning,
			"the run was capped at %.0f transactions a minute, so its figure shows the cap and not the database",
			perMinute)
	default:
		f.Addf(result.TopicRateLimit, finding.Note,
			"the run stayed under half of its cap of %.0f transactions a minute", perMinute)
	}
}

// rate finds a run that was held to the rate that the user asked for.
func (f *facts) rate() *result.Diagnosis {
	switch {
	case f.Settings.Rate > 0 && keptRate(f.Result):
		return limited(result.LimitRate, "Raise --rate, or leave it out, to find what the database can do.",
			fmt.Sprintf("The rate of %g a second was kept.", f.Settings.Rate),
			f.busySentence())
	case isCapped(f.Result):
		return limited(result.LimitRate, "Lift the cap to find what the database can do.",
			fmt.Sprintf("The run was capped at %.4g transactions a second.", f.Settings.RateLimit),
			f.busySentence())
	default:
		return nil
	}
}
