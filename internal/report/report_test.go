package report

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestSummary(t *testing.T) {
	r := &result.Result{
		Workload: "tpcc", Engine: result.Engine{Name: "mariadb", Version: "10.11.19-MariaDB"},
		Settings:         result.Settings{Warehouses: 1, Terminals: 2, Mode: "serial", Isolation: "serializable", Home: "fixed", Seed: 7},
		Window:           result.Window{Seconds: 60},
		Throughput:       result.Throughput{TPS: 20.5, TPM: 1230, NOPM: new(1229.9)},
		TransactionTypes: []string{"new_order", "payment"},
		Transactions: map[string]result.Transaction{
			"new_order": {Counts: result.Counts{Completed: 1230, Retried: 4}, Latency: result.Percentiles{Mean: 0.5, P50: 1, P90: 9.999, P99: 123.4, Max: 1234.5}},
			"payment":   {Counts: result.Counts{Failed: 50}},
		},
		Client:  result.Client{CPUPerTransaction: 88.25, RoundTrips: 9, PeakRSS: 21e6},
		Verdict: result.Verdict{Findings: []finding.Finding{{ID: "failures", Severity: "error", Message: "the server said \x1b[2Jsomething that is long enough to be wrapped"}}},
	}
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
	if got := Summary(r, 64); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s", got)
	}
}
