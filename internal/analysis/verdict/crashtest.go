package verdict

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/audit"
)

// JudgeCrashTest sets the verdict and the conclusion of a crash test, from the rest of it.
func JudgeCrashTest(t *result.CrashTest) {
	auditor := audit.For(t.Workload)
	crashAuditor, audited := auditor.(audit.CrashAuditor)

	findings := slices.Clone(t.Notes)
	judgeRecoveries(&findings, t.Crashes)
	switch {
	case !audited:
		addNotAudited(&findings, t.Workload)
	case t.Orders != nil:
		findings = append(findings, crashAuditor.AuditOrders(t.Orders)...)
	}
	if t.Consistency != nil {
		findings = append(findings, Consistency(t.Consistency)...)
	}

	failed := len(findings.Errors()) > 0
	judgeCompleteness(&findings, t, failed, ledgerTermsOf(auditor))
	judgePromise(&findings, t, failed)
	findings.Addf(result.TopicPowerCut, finding.Note, "killing a process does not test a power cut:"+
		" what the server had written but not flushed survived in the kernel's cache, and the disk was never asked")

	t.Verdict = result.VerdictOf(findings)
	switch {
	case failed:
		t.Conclusion = result.Failed
	case audited && isComplete(t) && promisesNoLoss(t):
		t.Conclusion = result.Passed
	default:
		t.Conclusion = result.Inconclusive
	}
}

func judgeRecoveries(f *finding.List, crashes []result.Crash) {
	for i, crash := range crashes {
		switch {
		case crash.Error == "":
		case crash.RecoverySeconds == nil:
			f.Addf(result.TopicRecovery, finding.Error,
				"the server did not come back from crash %d: %s", i+1, crash.Error)
		default:
			f.Addf(result.TopicRecovery, finding.Error,
				"the server came back from crash %d, but its orders could not be read: %s", i+1, crash.Error)
		}
	}
}

// isComplete reports whether the test got to its end, and had something to lose.
func isComplete(t *result.CrashTest) bool {
	return t.Status == result.Finished && t.Orders != nil && t.Orders.Acknowledged > 0
}

func judgeCompleteness(f *finding.List, t *result.CrashTest, failed bool, terms audit.LedgerTerms) {
	switch {
	case t.Status == result.Interrupted:
		f.Addf(result.TopicInterrupted, finding.Warning, "the test was interrupted")
	case t.Status == result.Running:
		f.Addf(result.TopicIncomplete, finding.Error, "the test did not get to its end, or is still going")
	case failed: // A fault ends the test early.
	case !isComplete(t):
		f.Addf(result.TopicWindow, finding.Error,
			"no %s was acknowledged, so there was nothing to lose; give a longer --duration", terms.Transaction)
	case t.Consistency == nil:
		f.Addf(result.TopicConsistency, finding.Warning, "the consistency conditions were not checked")
	}
}

// promisesNoLoss reports whether the settings and the storage promise durable commits.
func promisesNoLoss(t *result.CrashTest) bool {
	// A note on durability is about storage that no setting makes durable.
	hasVolatileStorage := slices.ContainsFunc(t.Notes, func(note finding.Finding) bool {
		return note.ID == result.TopicDurability
	})
	durable := t.Durability.Durable
	return durable != nil && *durable && !hasVolatileStorage
}

// judgePromise says what the settings promise.
func judgePromise(f *finding.List, t *result.CrashTest, failed bool) {
	reasons := strings.Join(t.Durability.Reasons, "; ")
	if !failed && t.Orders != nil {
		reasons += "; that these kills lost nothing does not show otherwise"
	}

	durable := t.Durability.Durable
	switch {
	case durable == nil:
		f.Addf(result.TopicDurability, finding.Warning, "commits may not be durable: %s", reasons)
	case !*durable:
		f.Addf(result.TopicDurability, finding.Warning, "commits are not durable: %s", reasons)
	default:
		f.Addf(result.TopicDurability, finding.Note, "the server's settings promise durable commits")
	}
}
