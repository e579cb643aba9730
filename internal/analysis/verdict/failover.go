package verdict

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func judgeOutages(f *finding.List, r *result.Result) {
	if len(r.Outages) == 0 {
		return
	}
	longest := r.Outages.Longest()
	text := fmt.Sprintf("connections were lost and nothing completed for %s, from %s into the window", seconds(longest.Seconds), seconds(longest.At))
	if longest.At < 0 {
		text = fmt.Sprintf("connections were lost and nothing completed for %s, from %s before the window", seconds(longest.Seconds), seconds(-longest.At))
	}
	if len(r.Outages) > 1 {
		text += fmt.Sprintf("; that was the longest of %d outages, which add up to %s", len(r.Outages), seconds(r.Outages.Seconds()))
	}
	if !r.Outages[len(r.Outages)-1].Ended {
		text += "; the run ended before the server was back"
	}
	f.Addf(result.TopicOutage, finding.Warning, "%s", text)
}

func judgeLosses(f *finding.List, r *result.Result) {
	ledger := r.Ledger
	if ledger == nil {
		return
	}
	if ledger.LostError != "" {
		f.Addf(result.TopicLostOrders, finding.Error, "the search for lost New-Orders failed: %s", ledger.LostError)
	}
	unknown := ""
	if ledger.Unknown > 0 {
		unknown = fmt.Sprintf("; of %d whose commit got no answer, %d are there", ledger.Unknown, ledger.UnknownFound)
	}
	switch {
	case ledger.Lost == nil:
	case *ledger.Lost > 0:
		f.Addf(result.TopicLostOrders, finding.Error, "%d of %d acknowledged New-Orders are not in the database (%s)%s",
			*ledger.Lost, ledger.Committed, listSome(ledger.LostExamples), unknown)
	case ledger.UnknownUnchecked > 0:
		f.Addf(result.TopicLostOrders, finding.Warning, "no lost New-Order was found, but %d unknown commits were too many to look for, and could hide as many",
			ledger.UnknownUnchecked)
	case r.WholeRun.ConnectionsLost+ledger.Unknown > 0:
		f.Addf(result.TopicLostOrders, finding.Note, "none of the %d acknowledged New-Orders was lost%s", ledger.Committed, unknown)
	}
}

// listSome joins examples, of which there may be more than are kept.
func listSome(examples []string) string {
	if len(examples) >= result.MaxExamples {
		return "among them " + strings.Join(examples, "; ")
	}
	return strings.Join(examples, "; ")
}
