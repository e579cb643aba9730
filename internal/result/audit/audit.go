// Package audit is how a workload tells the verdict what only the workload knows about its results.
// The verdict finds an Auditor here by the name that a result has, and so imports no workload.
package audit

import (
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Auditor judges the results of one workload. Its methods, and those of the optional interfaces below, depend on
// nothing but their arguments.
type Auditor interface {
	// Audit compares what the window of a run held with what the workload should have done.
	Audit(r *result.Result) finding.List
}

// LedgerAuditor is the Auditor of a workload whose transactions the database counts too.
type LedgerAuditor interface {
	LedgerTerms() LedgerTerms
}

// LedgerTerms is the words in which findings speak of a ledger.
type LedgerTerms struct {
	// Transaction is what the ledger counts, in the singular.
	Transaction string
	// Counter is the number in the database that each such transaction raises by one.
	Counter string
}

// PacingAuditor is the Auditor of a workload whose terminals can key and think.
type PacingAuditor interface {
	// AuditPacing grades a paced run, and puts the grades into findings. It returns nil for any other run.
	AuditPacing(r *result.Result) *Pacing
}

// Pacing is the audit of a paced run.
type Pacing struct {
	Grades *result.Grades
	// Findings has no error, because the figure of a run that fails its grades is still true.
	Findings finding.List
	// CycleSeconds is the mean time that a terminal spends keying and thinking for one transaction.
	CycleSeconds float64
	// Next is the sentence that says what to try if those times were the limit.
	Next string
}

// LockAdviser is the Auditor of a workload that has its own remedy for waits for row locks.
type LockAdviser interface {
	// AdviseOnLocks returns what to try next, and a sentence of evidence or "".
	AdviseOnLocks(r *result.Result) (next, evidence string)
}

// CrashAuditor is the Auditor of a workload that a crash test can run.
type CrashAuditor interface {
	// AuditOrders puts the comparison of the terminals' record with the database into findings.
	AuditOrders(orders *result.Orders) finding.List
}

// IDMover is the Auditor of workloads of which some add or delete the rows with the highest ids.
type IDMover interface {
	// MovesLastID reports whether runs of the named workload may change a table's last id, and so its apparent size.
	MovesLastID(workload string) bool
}

// None is the Auditor of a workload that has nothing to audit.
type None struct{}

// Audit implements Auditor.
func (None) Audit(*result.Result) finding.List { return nil }

var auditors = map[string]Auditor{}

// Register sets the auditor of a workload. It must be called while the program starts, as workload.Register does.
func Register(workload string, auditor Auditor) { auditors[workload] = auditor }

// For returns the auditor of a workload, or nil if this build lacks the workload.
func For(workload string) Auditor { return auditors[workload] }
