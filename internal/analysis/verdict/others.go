package verdict

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// noticeablyBusy is the mean number of other sessions at work from which they count, however few statements they ran.
const noticeablyBusy = 0.5

// others is what the server showed of sessions that were not the run's.
type others struct {
	work     *result.Work // nil if it was not counted
	sessions []result.OtherSessions
	seconds  float64
}

func othersOf(r *result.Result) others {
	if r.Monitoring == nil || r.Monitoring.Database == nil {
		return others{}
	}
	database := r.Monitoring.Database
	return others{work: database.Work, sessions: r.Monitoring.OtherSessions, seconds: database.Seconds}
}

func (o others) busy() (busy float64) {
	for _, login := range o.sessions {
		busy += login.Busy
	}
	return busy
}

func (o others) worked() bool { return o.work.Others() > 0 || o.busy() >= noticeablyBusy }

// amount says how much they worked, without a capital or a full stop.
func (o others) amount() string {
	if o.work.Others() == 0 {
		return fmt.Sprintf("%.1f other sessions were running a statement, on average", o.busy())
	}
	return fmt.Sprintf("the server counted %s %s, where this run sent %s",
		humanize.Comma(o.work.Server), o.work.Counter, humanize.Comma(o.work.Own))
}

// names says who they were, likewise.
func (o others) names() string {
	const most = 3
	var names []string
	for _, login := range o.sessions[:min(len(o.sessions), most)] {
		names = append(names, fmt.Sprintf("%s of %s", plural(int(login.Sessions), "session"), login.Login))
	}
	if len(names) == 0 {
		return "the server did not show this user whose they were"
	}
	return "besides the run's own, there were " + strings.Join(names, ", ")
}

// judgeOthers says whether the run had the server to itself, or that this was not observed.
func judgeOthers(f *finding.List, r *result.Result) {
	const topic = result.TopicOtherSessions
	switch o := othersOf(r); {
	case r.Shard != nil || r.Window.Seconds == 0:
	case o.worked():
		f.Addf(topic, finding.Warning, "other sessions worked on the server during the window, so the figure is not what it can do alone: %s; %s",
			o.amount(), o.names())
	case o.work == nil || o.seconds < 0.8*r.Window.Seconds || r.Window.Seconds < shortestWindow:
		f.Addf(topic, finding.Note, "whether other sessions worked on the database during the window was not observed")
	default:
		f.Addf(topic, finding.Note, "the server's count of %s shows no work of other sessions, to within %.0f a second",
			o.work.Counter, float64(o.work.Margin)/o.seconds)
	}
}

// otherSessions is for others that did a fifth as much as the run, or more. Their locks and their CPU time would
// otherwise be taken for the run's.
func (f *facts) otherSessions() *result.Diagnosis {
	const share = 0.2
	o := othersOf(f.Result)
	countsMuch := o.work.Others() > 0 && float64(o.work.Others()) >= share*float64(o.work.Own)
	if !countsMuch && o.busy() < max(share*f.terminals, noticeablyBusy) {
		return nil
	}
	return limited(result.LimitOtherSessions, "Stop the other sessions' work, or wait for its end, and measure again.",
		sentence(o.amount()), sentence(o.names()), f.topSentence())
}

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }
