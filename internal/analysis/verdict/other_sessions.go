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

// otherActivity is what the server showed of sessions that were not the run's.
type otherActivity struct {
	work    *result.Work // nil if it was not counted
	logins  []result.OtherSessions
	seconds float64
}

func otherActivityOf(r *result.Result) otherActivity {
	if r.Monitoring == nil || r.Monitoring.Database == nil {
		return otherActivity{}
	}
	database := r.Monitoring.Database
	return otherActivity{work: database.Work, logins: r.Monitoring.OtherSessions, seconds: database.Seconds}
}

// busySessions returns the mean number of other sessions that were running a statement.
func (o otherActivity) busySessions() float64 {
	var busy float64
	for _, login := range o.logins {
		busy += login.Busy
	}
	return busy
}

// amountClause says how much the other sessions worked.
func (o otherActivity) amountClause() string {
	if o.work.Others() == 0 {
		return fmt.Sprintf("%.1f other sessions were running a statement, on average", o.busySessions())
	}
	return fmt.Sprintf("the server counted %s %s, where this run sent %s",
		humanize.Comma(o.work.Server), o.work.Counter, humanize.Comma(o.work.Own))
}

// loginsClause says whose the other sessions were.
func (o otherActivity) loginsClause() string {
	const mostNamed = 3
	if len(o.logins) == 0 {
		return "the server did not show this user whose they were"
	}

	var names []string
	for _, login := range o.logins[:min(len(o.logins), mostNamed)] {
		names = append(names, fmt.Sprintf("%s of %s", plural(int(login.Sessions), "session"), login.Login))
	}
	return "besides the run's own, there were " + strings.Join(names, ", ")
}

// judgeOtherSessions says whether the run had the server to itself, or that this was not observed.
func judgeOtherSessions(f *finding.List, r *result.Result) {
	const topic = result.TopicOtherSessions
	if r.Shard != nil || r.Window.Seconds == 0 {
		return
	}

	others := otherActivityOf(r)
	switch {
	case others.work.Others() > 0 || others.busySessions() >= noticeablyBusy:
		f.Addf(topic, finding.Warning,
			"other sessions worked on the server during the window, so the figure is not what it can do alone: %s; %s",
			others.amountClause(), others.loginsClause())
	case others.work == nil || others.seconds < 0.8*r.Window.Seconds || r.Window.Seconds < shortestWindow:
		f.Addf(topic, finding.Note, "whether other sessions worked on the database during the window was not observed")
	default:
		f.Addf(topic, finding.Note,
			"the server's count of %s shows no work of other sessions, to within %.0f a second",
			others.work.Counter, float64(others.work.Margin)/others.seconds)
	}
}

// otherSessions finds other sessions that did a fifth as much as the run, or more. Their locks and their CPU time
// would otherwise be taken for the run's.
func (f *facts) otherSessions() *result.Diagnosis {
	const share = 0.2
	others := otherActivityOf(f.Result)
	sentMuch := others.work.Others() > 0 && float64(others.work.Others()) >= share*float64(others.work.Own)
	wereBusy := others.busySessions() >= max(share*f.sessions, noticeablyBusy)
	if !sentMuch && !wereBusy {
		return nil
	}
	return limited(result.LimitOtherSessions, "Stop the other sessions' work, or wait for its end, and measure again.",
		asSentence(others.amountClause()),
		asSentence(others.loginsClause()),
		f.timeSharesSentence())
}

func asSentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }
