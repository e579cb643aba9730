package console

import (
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

func slowInterval(phase result.Phase, second int) *result.Interval {
	tally := &result.Tally{Counts: result.Counts{Completed: 1, Failed: 2}}
	tally.Latencies.Record(1500 * time.Millisecond)
	return &result.Interval{
		Phase:        phase,
		Second:       second,
		Seconds:      1,
		Backlog:      9,
		Transactions: map[string]*result.Tally{result.NewOrder: tally},
		Errors:       []result.ErrorCount{{Kind: "k", Example: "it broke"}},
	}
}

func TestAPipeGetsPlainLines(t *testing.T) {
	var out strings.Builder
	view := NewRunView(New(&out, false), 2*time.Second)
	view.Started(&result.Result{
		TransactionTypes: []string{result.NewOrder},
		Settings:         result.Settings{WarmupSeconds: 1, Rate: 5},
	})
	out.Reset()

	view.Interval(slowInterval(result.Warmup, -1))
	for second := range 3 {
		view.Interval(slowInterval(result.Measured, second))
	}
	view.Interval(&result.Interval{Phase: result.Stragglers})

	want := "error: it broke\n" +
		"warmup    1s  tps 1  nopm 60  p50 1500 ms  p99 1500 ms  retried 0  failed 2  unknown 0  backlog 9\n" +
		"window    2s  tps 1  nopm 60  p50 1500 ms  p99 1500 ms  retried 0  failed 4  unknown 0  backlog 9\n" +
		"window    3s  tps 1  nopm 60  p50 1500 ms  p99 1500 ms  retried 0  failed 2  unknown 0  backlog 9\n"
	if out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestAResumedLoadsRateLeavesOutWhatWasThere(t *testing.T) {
	var progress result.LoadProgress
	progress.TotalRows.Store(10000)
	progress.SkippedRows.Store(5000)
	progress.Rows.Store(6000)
	_, line := describeLoad(&progress, 10*time.Second)
	if line != "60% of 10,000 rows, 100 rows/s, 40s left" {
		t.Error(line)
	}
}
