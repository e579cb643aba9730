package verdict

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// JudgeCrashTest sets the verdict and the conclusion of a crash test, from the rest of it.
func JudgeCrashTest(t *result.CrashTest) {
	f := slices.Clone(t.Notes)
	for i, crash := range t.Crashes {
		switch {
		case crash.Error == "":
		case crash.RecoverySeconds == nil:
			f.Addf(result.TopicRecovery, finding.Error, "the server did not come back from crash %d: %s", i+1, crash.Error)
		default:
			f.Addf(result.TopicRecovery, finding.Error, "the server came back from crash %d, but its orders could not be read: %s", i+1, crash.Error)
		}
	}
	if t.Orders != nil {
		judgeOrders(&f, t.Orders)
	}
	if t.Consistency != nil {
		f = append(f, Consistency(t.Consistency)...)
	}
	failed, whole := !result.VerdictOf(f).Valid, t.Status == result.Finished && t.Orders != nil && t.Orders.Acknowledged > 0
	switch {
	case t.Status == result.Interrupted:
		f.Addf(result.TopicInterrupted, finding.Warning, "the test was interrupted")
	case t.Status == result.Running:
		f.Addf(result.TopicIncomplete, finding.Error, "the test did not get to its end, or is still going")
	case !whole && !failed:
		f.Addf(result.TopicWindow, finding.Error, "no New-Order was acknowledged, so there was nothing to lose; give a longer --duration")
	case t.Consistency == nil && !failed:
		f.Addf(result.TopicConsistency, finding.Warning, "the consistency conditions were not checked")
	}
	// Such a note is of storage that no setting makes durable.
	promised := judgePromise(&f, t, failed) && !slices.ContainsFunc(t.Notes, func(note finding.Finding) bool { return note.ID == result.TopicDurability })
	f.Addf(result.TopicPowerCut, finding.Note, "killing a process does not test a power cut: what the server had written but not flushed survived in the"+
		" kernel's cache, and the disk was never asked")
	switch t.Verdict = result.VerdictOf(f); {
	case failed:
		t.Conclusion = result.Failed
	case whole && promised:
		t.Conclusion = result.Passed
	default:
		t.Conclusion = result.Inconclusive
	}
}

// judgePromise reports whether the settings promise that nothing is lost.
func judgePromise(f *finding.List, t *result.CrashTest, failed bool) bool {
	durable, reasons := t.Durability.Durable, strings.Join(t.Durability.Reasons, "; ")
	spared := ""
	if !failed && t.Orders != nil {
		spared = "; that these kills lost nothing does not show otherwise"
	}
	switch {
	case durable == nil:
		f.Addf(result.TopicDurability, finding.Warning, "commits may not be durable: %s%s", reasons, spared)
	case !*durable:
		f.Addf(result.TopicDurability, finding.Warning, "commits are not durable: %s%s", reasons, spared)
	default:
		f.Addf(result.TopicDurability, finding.Note, "the server's settings promise durable commits")
	}
	return durable != nil && *durable
}

func judgeOrders(f *finding.List, o *result.Orders) {
	if o.Lost > 0 {
		f.Addf(result.TopicLostOrders, finding.Error, "%d of %d acknowledged New-Orders are not in the database, or not wholly (%s); the oldest was acknowledged %.3f s before the kill",
			o.Lost, o.Acknowledged, listSome(o.LostExamples), o.LostSeconds)
	} else if o.Acknowledged > 0 {
		f.Addf(result.TopicLostOrders, finding.Note, "all %d acknowledged New-Orders are there, each with its customer and all its lines", o.Acknowledged)
	}
	if o.LostEarlier > 0 {
		f.Addf(result.TopicLostOrders, finding.Error, "%d orders from before the test have gone", o.LostEarlier)
	}
	if o.UndonePresent > 0 {
		f.Addf(result.TopicRollbacks, finding.Error, "%d New-Orders that were rolled back, or never committed, are in the database (%s)", o.UndonePresent, listSome(o.UndoneExamples))
	} else {
		f.Addf(result.TopicRollbacks, finding.Note, "no New-Order is there that should not be: %d had been rolled back, and %d cut off before their commit", o.RolledBack, o.CutOff)
	}
	if o.Unmatched > 0 {
		f.Addf(result.TopicAtomicity, finding.Error, "%d orders in the database are not as any terminal sent them (%s): they are there in part, or another client wrote them",
			o.Unmatched, listSome(o.UnmatchedExamples))
	}
	if o.QuantityOrdered != o.QuantityTaken {
		f.Addf(result.TopicAtomicity, finding.Error, "the new order lines are for a quantity of %d, but sum(s_ytd) grew by %d", o.QuantityOrdered, o.QuantityTaken)
	}
	if o.InFlight > 0 && o.Unmatched == 0 {
		f.Addf(result.TopicUnknownCommits, finding.Note, "of %d New-Orders whose commit was in flight, %d are there wholly and %d not at all, and either is right",
			o.InFlight, o.InFlightPresent, o.InFlight-o.InFlightPresent)
	}
}
