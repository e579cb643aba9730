// Package verdict decides from a result alone whether its number can be trusted, and what limited it.
package verdict

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// Judge returns the verdict on a result.
func Judge(r *result.Result) result.Verdict {
	findings := slices.Concat(r.Notes, r.Data.Findings)
	if r.Merged != nil {
		findings = append(findings, r.Merged.Findings...)
	}
	if r.Shard != nil {
		findings.Addf(result.TopicShards, finding.Note, "this is shard %s of a run; `dbdyno merge` makes the whole", r.Shard.Part)
	}
	for _, judge := range []func(*finding.List, *result.Result){
		judgeWindow, judgeLosses, judgeOutages, judgeLedger, judgeConsistency, judgeFailures, judgeConnections, judgeStalls,
		judgeDrift, judgeBacklog, judgeOverdue, judgeRateLimit, judgeTables, judgeClient, judgePooler, judgeOthers,
		judgeDurability, judgeMonitoring,
	} {
		judge(&findings, r)
	}
	if r.Workload == tpcc.Name {
		findings = append(findings, tpcc.Audit(r)...)
	} else {
		findings = append(findings, sysbench.Audit(r)...)
	}
	grades := tpcc.Grade(r)
	judgePacing(&findings, r, grades)
	diagnosis := diagnose(r)
	if diagnosis != nil && (diagnosis.Limit == result.LimitOtherWork || diagnosis.Limit == result.LimitSteal) {
		findings.Addf(result.TopicDisturbed, finding.Warning, "the database did not have its CPUs to itself. %s", diagnosis.Evidence[0])
	}
	verdict := result.VerdictOf(findings)
	verdict.Pacing, verdict.Diagnosis = grades, diagnosis
	return verdict
}

// Read reads a result directory, and judges a run that has not ended by what it stored.
func Read(path string) (*result.Result, error) {
	r, err := result.Read(path)
	if err == nil && r.Status == result.Running {
		r.Verdict = Judge(r)
	}
	return r, err
}

const shortWindow = 60 // seconds

func judgeWindow(f *finding.List, r *result.Result) {
	switch r.Status {
	case result.Running:
		f.Addf(result.TopicIncomplete, finding.Error, "the run was killed or is still going; these are its first %s, unchecked", seconds(r.Window.Seconds))
	case result.Interrupted:
		f.Addf(result.TopicInterrupted, finding.Warning, "the run was interrupted after %s of its window", seconds(r.Window.Seconds))
	case result.Finished:
	}
	switch {
	case r.WholeRun.StoppedBy != "":
		f.Addf(result.TopicFailures, finding.Error, "the run was stopped, since %s", r.WholeRun.StoppedBy)
	case r.Window.Seconds == 0:
		f.Addf(result.TopicWindow, finding.Error, "the run got no further than its warm-up, so nothing was measured")
	case r.Total().Completed == 0:
		f.Addf(result.TopicWindow, finding.Error, "no transaction completed within the window")
	case r.Window.Seconds < shortWindow:
		f.Addf(result.TopicWindow, finding.Warning, "a window of %s is too short to show a steady state; for a figure to quote, measure for minutes",
			seconds(r.Window.Seconds))
	}
}

func judgeLedger(f *finding.List, r *result.Result) {
	ledger := r.Ledger
	if ledger == nil || r.Status == result.Running {
		return
	}
	if ledger.After == nil {
		f.Addf(result.TopicLedger, finding.Error, "the %d committed New-Orders could not be compared with the database: %s", ledger.Committed, ledger.Error)
		return
	}
	growth, counted := *ledger.After-ledger.Before, fmt.Sprintf("%d New-Orders were committed", ledger.Committed)
	if ledger.Unknown > 0 {
		counted = fmt.Sprintf("%d to %d New-Orders were committed", ledger.Committed, ledger.Committed+ledger.Unknown)
	}
	switch {
	case growth < ledger.Committed:
		f.Addf(result.TopicLedger, finding.Error, "%s, but sum(d_next_o_id) grew by only %d: the database lost commits, or the hosts do not share their data",
			counted, growth)
	case growth > ledger.Committed+ledger.Unknown:
		f.Addf(result.TopicLedger, finding.Error, "%s, but sum(d_next_o_id) grew by %d: another client wrote to the tables, or rollbacks were not undone",
			counted, growth)
	default:
		f.Addf(result.TopicLedger, finding.Note, "%s, and sum(d_next_o_id) grew by %d, warm-up included", counted, growth)
	}
}

func judgeConsistency(f *finding.List, r *result.Result) {
	if r.Consistency != nil {
		*f = append(*f, Consistency(r.Consistency)...)
	}
}

// Consistency puts the outcome of a check into findings.
func Consistency(check *result.Consistency) (f finding.List) {
	if check.Unfinished {
		f.Addf(result.TopicConsistency, finding.Warning, "the check of the data was interrupted; `dbdyno check` makes it again")
	}
	if check.Error != "" {
		f.Addf(result.TopicConsistency, finding.Error, "the data was not checked: %s", check.Error)
	}
	for _, condition := range check.Conditions {
		if !condition.Holds {
			f.Addf(result.TopicConsistency, finding.Error, "condition %d (%s) fails: %s", condition.Number, condition.Rule, strings.Join(condition.Listed(), "; "))
		}
	}
	if len(f) == 0 && len(check.Conditions) == 1 {
		f.Addf(result.TopicConsistency, finding.Note, "consistency condition 1 holds: %s", check.Conditions[0].Rule)
	} else if len(f) == 0 {
		f.Addf(result.TopicConsistency, finding.Note, "consistency conditions 1 to %d hold", len(check.Conditions))
	}
	return f
}

func judgeFailures(f *finding.List, r *result.Result) {
	window, whole := r.Total(), r.WholeRun.Total()
	commonest := ""
	ofTransaction := func(e result.ErrorCount) bool { return !strings.HasPrefix(e.Kind, result.Reconnecting) }
	if i := slices.IndexFunc(r.WholeRun.Errors, ofTransaction); i >= 0 {
		commonest = "; the commonest error was " + r.WholeRun.Errors[i].Example
	}
	if bad := window.Failed + window.Unknown; bad > 0 {
		severity := finding.Warning
		if 100*bad > window.Ended() {
			severity = finding.Error
		}
		f.Addf(result.TopicFailures, severity, "%d of %d transactions (%.2f%%) did not complete, and are not counted%s",
			bad, window.Ended(), 100*float64(bad)/float64(window.Ended()), commonest)
	} else if whole.Failed > 0 {
		f.Addf(result.TopicFailures, finding.Warning, "%d transactions failed outside the window%s", whole.Failed, commonest)
	}
	if whole.Unknown > 0 {
		f.Addf(result.TopicUnknownCommits, finding.Warning, "the outcome of %d commits is unknown; they were neither retried nor counted", whole.Unknown)
	}
	if window.Retried > 0 {
		f.Addf(result.TopicRetries, finding.Note, "retries after a deadlock, a serialization failure or a lock timeout: %d, for %d completed transactions",
			window.Retried, window.Completed)
	}
}

func judgeConnections(f *finding.List, r *result.Result) {
	lost, pace := r.WholeRun.ConnectionsLost, r.Pace
	if pace.DisconnectedEnd > 0 {
		severity, share := finding.Warning, pace.DisconnectedSeconds/(float64(r.Settings.Sessions())*r.Window.Seconds)
		if share > 0.1 {
			severity = finding.Error
		}
		f.Addf(result.TopicConnections, severity, "%d of %d %s had lost their connection and not got it back by the end; about %.0f%% of"+
			" their time was spent without one", pace.DisconnectedEnd, r.Settings.Sessions(), who(r), 100*min(share, 1))
	} else if lost > 0 {
		f.Addf(result.TopicConnections, finding.Warning, "%d connections were lost, and their %s connected again", lost, who(r))
	}
	for _, host := range r.Hosts {
		if host.Error != "" {
			f.Addf(result.TopicHosts, finding.Warning, "the terminals of one host went to the others: %s", host.Error)
		}
	}
}

// The server counts as having stopped after a stall of half the window, within these bounds in seconds.
const shortestOutage, longestStall = 3, 10

func judgeStalls(f *finding.List, r *result.Result) {
	pace, longest, unanswered := r.Pace, r.Pace.LongestStall.Seconds, r.WholeRun.Unanswered
	stall := fmt.Sprintf("no transaction completed for %s, from %s into the window", seconds(longest), seconds(pace.LongestStall.At))
	switch {
	case r.WholeRun.StoppedBy != "": // which says why nothing completed
		return
	case r.WholeRun.GaveUp:
		f.Addf(result.TopicServer, finding.Error, "the server stopped answering, so the run ended before its count was reached")
	case unanswered == r.Settings.Sessions() || (unanswered > 0 && r.Ledger != nil && r.Ledger.After == nil):
		f.Addf(result.TopicServer, finding.Error, "the server stopped answering: %d of %d %s were still waiting when the run had to end",
			unanswered, r.Settings.Sessions(), who(r))
	case longest >= min(max(r.Window.Seconds/2, shortestOutage), longestStall):
		f.Addf(result.TopicServer, finding.Error, "the server stopped answering, or refused all work: %s", stall)
	case unanswered > 0:
		f.Addf(result.TopicServer, finding.Warning, "%d of %d %s were still waiting when the run had to end", unanswered, r.Settings.Sessions(), who(r))
	}
	if pace.StalledSeconds > 0 {
		f.Addf(result.TopicStalls, finding.Warning, "%s; all stalls add up to %s", stall, seconds(pace.StalledSeconds))
	}
}

func judgeDrift(f *finding.List, r *result.Result) {
	drift := r.Pace.Drift
	if drift == nil {
		return
	}
	// Counts are whole numbers, so a slow open loop differs by one a second without drifting.
	if change := math.Abs(drift.LastTPS - drift.FirstTPS); change > max(0.1*max(drift.FirstTPS, drift.LastTPS), 3*drift.NoiseTPS, 1) {
		f.Addf(result.TopicDrift, finding.Warning, "throughput went from %.0f a second in the first third of the window to %.0f in the last;"+
			" it is not steady, so warm up or measure for longer", drift.FirstTPS, drift.LastTPS)
	}
}

// toleratedBacklog is a moment's worth of transactions, which is always on its way to a terminal.
func toleratedBacklog(r *result.Result) int64 { return int64(max(r.Settings.Rate/10, 1)) }

func keptRate(r *result.Result) bool {
	return r.Pace.BacklogEnd <= toleratedBacklog(r) && float64(r.Total().Ended()) >= 0.97*r.Settings.Rate*r.Window.Seconds-2
}

// isCapped goes by half of the cap, since a terminal that is held back only some of the time stays well below it.
func isCapped(r *result.Result) bool {
	return r.Settings.RateLimit > 0 && r.Throughput.TPS >= 0.5*r.Settings.RateLimit
}

func judgeBacklog(f *finding.List, r *result.Result) {
	rate, pace := r.Settings.Rate, r.Pace
	switch tolerated := toleratedBacklog(r); {
	case rate == 0 || r.Window.Seconds == 0:
	case pace.BacklogEnd > tolerated:
		f.Addf(result.TopicBacklog, finding.Warning, "the rate of %g a second was not kept: %d transactions were overdue at the end, and response times"+
			" include their wait; lower --rate, or add terminals if the server has room", rate, pace.BacklogEnd)
	case !keptRate(r):
		// With many terminals, what is late is under way rather than in the backlog.
		f.Addf(result.TopicBacklog, finding.Warning, "the rate of %g a second was not kept: only %.1f a second ended within the window",
			rate, float64(r.Total().Ended())/r.Window.Seconds)
	case pace.BacklogPeak > tolerated:
		f.Addf(result.TopicBacklog, finding.Warning, "up to %d transactions were overdue before the run caught up; response times include their wait", pace.BacklogPeak)
	default:
		f.Addf(result.TopicBacklog, finding.Note, "the rate of %g a second was kept", rate)
	}
}

// judgeOverdue speaks only of more than the one transaction that each session usually has under way.
func judgeOverdue(f *finding.List, r *result.Result) {
	if overdue := r.Overdue(); overdue > int64(r.Settings.Sessions()) {
		f.Addf(result.TopicBacklog, finding.Note, "%d transactions fell due in the window and had not ended when it did;"+
			" each is in the response times with at least the time that it had waited", overdue)
	}
}

func judgeRateLimit(f *finding.List, r *result.Result) {
	switch limit := r.Settings.RateLimit; {
	case limit == 0:
	case isCapped(r):
		f.Addf(result.TopicRateLimit, finding.Warning, "the run was capped at %.0f transactions a minute, so its figure shows the cap and not the database", 60*limit)
	default:
		f.Addf(result.TopicRateLimit, finding.Note, "the run stayed under half of its cap of %.0f transactions a minute", 60*limit)
	}
}

func judgeTables(f *finding.List, r *result.Result) {
	if used, loaded := r.Settings.Tables, r.Data.Tables; used < loaded {
		f.Addf(result.TopicTables, finding.Note, "the run used --tables %d of the %d that are loaded", used, loaded)
	}
}

func clientIsFull(c result.Client) bool { return c.CoresUsed >= 0.8*float64(c.CoresAvailable) }

func terminalsAreInClient(r *result.Result) bool {
	return r.Client.CoresUsed >= 0.5*float64(r.Settings.Sessions())
}

func judgeClient(f *finding.List, r *result.Result) {
	client := r.Client
	if r.Settings.Bridged {
		counted := "its CPU and memory count as the client's"
		if r.Machine == nil {
			counted = "its CPU and memory cannot be read on this system, and are missing from the client's"
		}
		f.Addf(result.TopicBridged, finding.Note, "statements went through %s, with a round trip for each; %s", client.Driver, counted)
	}
	switch {
	case r.Engine.Embedded:
		f.Addf(result.TopicClient, finding.Note, "the database runs inside dbdyno, so the client's CPU and memory include its own; its transactions are always serializable")
	case clientIsFull(client):
		f.Addf(result.TopicClient, finding.Warning, "the client was the limit: it used %.2f of its %d cores; give it more, or a machine of its own",
			client.CoresUsed, client.CoresAvailable)
	case terminalsAreInClient(r):
		f.Addf(result.TopicClient, finding.Warning, "the client was the limit: %ss spent %.0f%% of their time in it; use more %[1]ss",
			r.Settings.SessionNoun(), 100*client.CoresUsed/float64(r.Settings.Sessions()))
	case client.CoresAwaited < max(client.CoresUsed, 0.25):
	case slices.ContainsFunc(r.Hosts, isLocal):
		f.Addf(result.TopicClient, finding.Note, "the client shares this machine with the server, and waited for a CPU %.1f times as long as it ran",
			client.CoresAwaited/client.CoresUsed)
	default:
		f.Addf(result.TopicClient, finding.Warning, "the client waited for a CPU %.1f times as long as it ran, which counts as response time;"+
			" look for other work on its machine, or a CPU quota", client.CoresAwaited/client.CoresUsed)
	}
	if client.LongestPause >= 0.5 {
		f.Addf(result.TopicClient, finding.Warning, "the client itself was kept from running for %s, which shows as a stall or as response time",
			seconds(client.LongestPause))
	}
}

func judgePooler(f *finding.List, r *result.Result) {
	if pooler := r.Engine.Pooler; pooler != result.NoPooler {
		f.Addf(result.TopicPooler, finding.Note, "the server was reached through a pooler in %s mode;"+
			" its work, and any wait for one of its sessions, count as response time", pooler)
	}
}

func isLocal(host result.Host) bool {
	address, err := netip.ParseAddrPort(host.Address)
	return (err == nil && address.Addr().IsLoopback()) || strings.HasPrefix(host.Address, "/") || strings.HasPrefix(host.Address, "localhost:")
}

func judgeDurability(f *finding.List, r *result.Result) {
	switch durable, reasons := r.Durability.Durable, strings.Join(r.Durability.Reasons, "; "); {
	case r.Settings.ReadOnly:
		f.Addf(result.TopicDurability, finding.Note, "the workload only reads, so durability played no part")
	case durable == nil:
		f.Addf(result.TopicDurability, finding.Warning, "commits may not be durable: %s", reasons)
	case *durable && r.LostOrders() > 0:
		f.Addf(result.TopicDurability, finding.Warning, "the settings make commits durable on one server, yet some were lost, as to a standby that was behind")
	case *durable:
		f.Addf(result.TopicDurability, finding.Note, "commits were durable, going by the database's settings")
	default:
		f.Addf(result.TopicDurability, finding.Warning, "commits were not durable: %s", reasons)
	}
}

func judgeMonitoring(f *finding.List, r *result.Result) {
	if r.Monitoring != nil {
		for _, gap := range r.Monitoring.Gaps {
			f.Addf(result.TopicMonitoring, finding.Note, "%s", gap)
		}
		if machine, _ := r.DatabaseMachine(); r.Monitoring.Processes != nil && machine != nil && machine.DatabaseCores == nil {
			f.Addf(result.TopicMonitoring, finding.Note, "the database's own CPU time is not known, since its process ended")
		}
	}
}

func seconds(s float64) string { return fmt.Sprintf("%g s", math.Round(10*s)/10) }
