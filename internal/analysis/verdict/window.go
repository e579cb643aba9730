package verdict

import (
	"fmt"
	"math"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// steadyWindow is the least number of seconds that can show a steady state.
const steadyWindow = 60

func judgeWindow(f *finding.List, r *result.Result) {
	window := seconds(r.Window.Seconds)
	switch r.Status {
	case result.Running:
		f.Addf(result.TopicIncomplete, finding.Error,
			"the run was killed or is still going; these are its first %s, unchecked", window)
	case result.Interrupted:
		f.Addf(result.TopicInterrupted, finding.Warning, "the run was interrupted after %s of its window", window)
	case result.Finished:
	}

	switch {
	case r.WholeRun.StoppedBy != "":
		f.Addf(result.TopicFailures, finding.Error, "the run was stopped, since %s", r.WholeRun.StoppedBy)
	case r.Window.Seconds == 0:
		f.Addf(result.TopicWindow, finding.Error, "the run got no further than its warm-up, so nothing was measured")
	case r.Total().Completed == 0:
		f.Addf(result.TopicWindow, finding.Error, "no transaction completed within the window")
	case r.Window.Seconds < steadyWindow:
		f.Addf(result.TopicWindow, finding.Warning,
			"a window of %s is too short to show a steady state; for a figure to quote, measure for minutes", window)
	}
}

// The server counts as having stopped after a stall of half the window, kept within these bounds in seconds.
const (
	shortestFatalStall = 3
	longestFatalStall  = 10
)

func judgeStalls(f *finding.List, r *result.Result) {
	if r.WholeRun.StoppedBy != "" { // judgeWindow has said why nothing completed.
		return
	}

	longest := r.Pace.LongestStall
	stall := fmt.Sprintf("no transaction completed for %s, from %s into the window",
		seconds(longest.Seconds), seconds(longest.At))
	fatalStall := min(max(r.Window.Seconds/2, shortestFatalStall), longestFatalStall)

	unanswered := r.WholeRun.Unanswered
	waiting := fmt.Sprintf("%d of %d %s were still waiting when the run had to end",
		unanswered, r.Settings.Sessions(), sessionsNoun(r))
	ledgerUnread := r.Ledger != nil && r.Ledger.After == nil

	switch {
	case r.WholeRun.GaveUp:
		f.Addf(result.TopicServer, finding.Error,
			"the server stopped answering, so the run ended before its count was reached")
	case unanswered == r.Settings.Sessions(), unanswered > 0 && ledgerUnread:
		f.Addf(result.TopicServer, finding.Error, "the server stopped answering: %s", waiting)
	case longest.Seconds >= fatalStall:
		f.Addf(result.TopicServer, finding.Error, "the server stopped answering, or refused all work: %s", stall)
	case unanswered > 0:
		f.Addf(result.TopicServer, finding.Warning, "%s", waiting)
	}

	if stalled := r.Pace.StalledSeconds; stalled > 0 {
		f.Addf(result.TopicStalls, finding.Warning, "%s; all stalls add up to %s", stall, seconds(stalled))
	}
}

func judgeDrift(f *finding.List, r *result.Result) {
	drift := r.Pace.Drift
	if drift == nil {
		return
	}

	// Counts are whole numbers, so a slow open loop differs by one a second without drifting.
	tolerated := max(0.1*max(drift.FirstTPS, drift.LastTPS), 3*drift.NoiseTPS, 1)
	if math.Abs(drift.LastTPS-drift.FirstTPS) > tolerated {
		f.Addf(result.TopicDrift, finding.Warning,
			"throughput went from %.0f a second in the first third of the window to %.0f in the last;"+
				" it is not steady, so warm up or measure for longer", drift.FirstTPS, drift.LastTPS)
	}
}
