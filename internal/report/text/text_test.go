package text

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

func invalidRun() *result.Result {
	return &result.Result{
		Workload: "tpcc",
		Engine:   result.Engine{Name: "mariadb", Version: "10.11.19-MariaDB"},
		Settings: result.Settings{
			Warehouses: 1, Terminals: 2, Mode: "serial", Isolation: "serializable", Home: "fixed", Seed: 7,
		},
		Window:           result.Window{Seconds: 60},
		Throughput:       result.Throughput{TPS: 20.5, TPM: 1230, NOPM: new(1229.9)},
		TransactionTypes: []string{"new_order", "payment"},
		Transactions: map[string]result.Transaction{
			"new_order": {
				Counts:  result.Counts{Completed: 1230, Retried: 4},
				Latency: result.Percentiles{Mean: 0.5, P50: 1, P90: 9.999, P99: 123.4, Max: 1234.5},
			},
			"payment": {Counts: result.Counts{Failed: 50}},
		},
		Client: result.Client{CPUPerTransaction: 88.25, RoundTrips: 9, PeakRSS: 21e6},
		Verdict: result.Verdict{Findings: finding.List{{
			ID:       "failures",
			Severity: finding.Error,
			Message:  "the server said \x1b[2Jsomething that is long enough to be wrapped",
		}}},
	}
}

func formatRun(r *result.Result, width int) string {
	return Format(report.Of(report.Stored{Run: r}, report.Brief), width)
}

func TestARunOnANarrowTerminal(t *testing.T) {
	want := `tpcc on mariadb 10.11.19: 1 warehouse, 2 terminals, serial,
serializable, fixed homes, seed 7

  INVALID: 1,229 NOPM, 20.5 transactions a second (1,230 a
  minute) over 60 s

             completed  retried  failed  unknown
  new_order      1,230        4       0        0
  payment            0        0      50        0

             mean ms   p50   p90  p99    max
  new_order    0.500  1.00  10.0  123  1,235
  payment          -     -     -    -      -

  Client: 88.2 µs of CPU and 9.0 round trips a transaction, 20
  MB of memory at most

Verdict: INVALID
  error   failures: the server said  [2Jsomething that is long
          enough to be wrapped

This workload is derived from the TPC-C benchmark`
	if got := formatRun(invalidRun(), 64); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestNamesInAnyScriptKeepTheColumnsAligned(t *testing.T) {
	r := invalidRun()
	r.TransactionTypes = []string{"new_order", "支付订单查询", "two\nlines"}
	want := `
                completed  retried  failed  unknown  mean ms   p50   p90  p99    max
  new_order         1,230        4       0        0    0.500  1.00  10.0  123  1,235
  支付订单查询          0        0       0        0        -     -     -    -      -
  two lines             0        0       0        0        -     -     -    -      -
`
	if got := formatRun(r, textlayout.Unwrapped); !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestAChineseMessageFitsTheTerminal(t *testing.T) {
	const width = 64
	r := invalidRun()
	r.Verdict.Findings[0].Message = strings.Repeat("错误: 检测到死锁 ", 20)

	var widest int
	for line := range strings.Lines(formatRun(r, width)) {
		if strings.Contains(line, "死锁") {
			widest = max(widest, textlayout.Width(strings.TrimSuffix(line, "\n")))
		}
	}
	if widest > width || widest < width-textlayout.Width(" 检测到死锁") {
		t.Errorf("the widest line of the message has %d columns", widest)
	}
}
