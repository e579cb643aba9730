package sysbench

import (
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

func TestAStallAtTheEndIsInTheSummarysLatencies(t *testing.T) {
	var out strings.Builder
	view := NewView(&out, Report{Percentile: 95, Verbosity: 3, Histogram: true})
	r := &result.Result{Settings: result.Settings{Terminals: 1}}
	view.Started(r)
	stalled := &result.Tally{}
	stalled.Overdue.Record(8 * time.Second)
	view.Interval(&result.Interval{Phase: result.Stragglers, Transactions: map[string]*result.Tally{"": stalled}})
	if err := view.Finish(r); err != nil {
		t.Fatal(err)
	}

	words := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"max: 8000.00", "transactions: 0 ", "* 1 "} {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}
