package main

import (
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expectEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectContains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.4000s", what, part, text)
		}
	}
}

func expectLacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s holds %q:\n%.4000s", what, part, text)
		}
	}
}

// eventually waits for a condition. Its patience is for an emulated machine that is busy.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(5 * time.Minute)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// startInBackground starts a program that ends with the test, and returns its process id.
func startInBackground(t *testing.T, program string, args ...string) int {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	must(t, command.Start())
	go func() { _ = command.Wait() }()
	return command.Process.Pid
}

// queryInt runs a query that gives one number.
func queryInt(t *testing.T, conn db.Conn, sql string) int64 {
	t.Helper()
	number, err := strconv.ParseInt(testbed.Query(t, conn, sql), 10, 64)
	must(t, err)
	return number
}

func expectNoTables(t *testing.T, database testbed.ConnectedDatabase) {
	t.Helper()
	left, err := database.Tables(t.Context(), database.Conn)
	if err != nil || len(left) > 0 {
		t.Errorf("the tables %v are left: %v", left, err)
	}
}

// expectFinding looks for a finding whose message holds all the texts.
func expectFinding(t *testing.T, r *result.Result, severity finding.Severity, id finding.Topic, texts ...string) {
	t.Helper()
	for _, found := range r.Verdict.Findings {
		isMissing := func(text string) bool { return !strings.Contains(found.Message, text) }
		if found.Severity == severity && found.ID == id && !slices.ContainsFunc(texts, isMissing) {
			return
		}
	}
	t.Errorf("no %s %s with %q among %+v", severity, id, texts, r.Verdict.Findings)
}

// expectDurable expects a result to know whether its commits were durable.
func expectDurable(t *testing.T, r *result.Result, want bool) {
	t.Helper()
	if durable := r.Durability.Durable; durable == nil || *durable != want {
		t.Errorf("want durable = %t, and the result has %+v", want, r.Durability)
	}
}

// expectInterruptedAndValid checks the result of a run that Ctrl-C has ended in its window.
func expectInterruptedAndValid(t *testing.T, r *result.Result) {
	t.Helper()
	if r.Status != result.Interrupted || !r.Verdict.Valid || r.Total().Completed == 0 {
		t.Errorf("the run is %s with %+v, and has the verdict %+v", r.Status, r.Total(), r.Verdict)
	}
}

// promisedKeys lists what scripts may rely on in result.json.
const promisedKeys = `
	format workload engine.name engine.version
	settings.mode settings.isolation settings.seed settings.warehouses settings.terminals
	window.start window.seconds throughput.tps throughput.tpm throughput.nopm
	transactions.new_order.rolled_back transactions.payment.completed transactions.order_status.retried
	transactions.delivery.failed transactions.stock_level.unknown
	transactions.payment.latency_ms.mean transactions.payment.latency_ms.p50 transactions.payment.latency_ms.p90
	transactions.payment.latency_ms.p95 transactions.payment.latency_ms.p99 transactions.payment.latency_ms.p999
	transactions.payment.latency_ms.max
	ledger.committed_new_orders client.cpu_us_per_txn client.peak_rss_bytes client.round_trips_per_txn
	durability.durable verdict.valid verdict.findings`

// expectPromisedKeys checks the result that the process printed.
func (p *process) expectPromisedKeys() *process {
	p.t.Helper()
	for path := range strings.FieldsSeq(promisedKeys) {
		value := json.RawMessage(p.stdout.Bytes())
		for key := range strings.SplitSeq(path, ".") {
			var object map[string]json.RawMessage
			if err := json.Unmarshal(value, &object); err != nil || object[key] == nil {
				p.t.Fatalf("the result has no %s", path)
			}
			value = object[key]
		}
	}
	return p
}
