package verdict

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/audit"
)

// ledgerTermsOf has plain words for an unknown workload, since a ledger that does not add up is an error in any.
func ledgerTermsOf(auditor audit.Auditor) audit.LedgerTerms {
	if ledgerAuditor, ok := auditor.(audit.LedgerAuditor); ok {
		return ledgerAuditor.LedgerTerms()
	}
	return audit.LedgerTerms{Transaction: "transaction", Counter: "the database's count"}
}

// judgeLedger compares the client's count of commits with the database's.
func judgeLedger(f *finding.List, r *result.Result, terms audit.LedgerTerms) {
	ledger := r.Ledger
	if ledger == nil || r.Status == result.Running {
		return
	}
	if ledger.After == nil {
		f.Addf(result.TopicLedger, finding.Error, "the %d committed %ss could not be compared with the database: %s",
			ledger.Committed, terms.Transaction, ledger.Error)
		return
	}

	least := ledger.Committed
	most := ledger.Committed + ledger.Unknown
	committed := fmt.Sprintf("%d %ss were committed", least, terms.Transaction)
	if most > least {
		committed = fmt.Sprintf("%d to %d %ss were committed", least, most, terms.Transaction)
	}

	growth := *ledger.After - ledger.Before
	switch {
	case growth < least:
		f.Addf(result.TopicLedger, finding.Error,
			"%s, but %s grew by only %d: the database lost commits, or the hosts do not share their data",
			committed, terms.Counter, growth)
	case growth > most:
		f.Addf(result.TopicLedger, finding.Error,
			"%s, but %s grew by %d: another client wrote to the tables, or rollbacks were not undone",
			committed, terms.Counter, growth)
	default:
		f.Addf(result.TopicLedger, finding.Note,
			"%s, and %s grew by %d, warm-up included", committed, terms.Counter, growth)
	}
}

// judgeLosses reports on the search for acknowledged commits that the database lacks.
func judgeLosses(f *finding.List, r *result.Result, terms audit.LedgerTerms) {
	ledger := r.Ledger
	if ledger == nil {
		return
	}
	if ledger.LostError != "" {
		f.Addf(result.TopicLostOrders, finding.Error,
			"the search for lost %ss failed: %s", terms.Transaction, ledger.LostError)
	}
	if ledger.Lost == nil {
		return
	}

	unknown := ""
	if ledger.Unknown > 0 {
		unknown = fmt.Sprintf("; of %d whose commit got no answer, %d are there", ledger.Unknown, ledger.UnknownFound)
	}
	switch {
	case *ledger.Lost > 0:
		f.Addf(result.TopicLostOrders, finding.Error, "%d of %d acknowledged %ss are not in the database (%s)%s",
			*ledger.Lost, ledger.Committed, terms.Transaction, result.JoinExamples(ledger.LostExamples), unknown)
	case ledger.UnknownUnchecked > 0:
		f.Addf(result.TopicLostOrders, finding.Warning,
			"no lost %s was found, but %d unknown commits were too many to look for, and could hide as many",
			terms.Transaction, ledger.UnknownUnchecked)
	case r.WholeRun.ConnectionsLost+ledger.Unknown > 0:
		f.Addf(result.TopicLostOrders, finding.Note,
			"none of the %d acknowledged %ss was lost%s", ledger.Committed, terms.Transaction, unknown)
	}
}
