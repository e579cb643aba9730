package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/result"
)

func crashTestArticle(test *result.CrashTest) Article {
	load := &result.Result{Workload: test.Workload, Engine: test.Engine, Settings: test.Settings}
	s := summary{
		title:    "Crash test of " + test.Server,
		about:    []string{describe.Run(load)},
		findings: test.Verdict.Findings,
		notice:   test.Notice(),
	}

	s.answer(crashConclusion(test))
	if test.RecoverySeconds > 0 {
		s.answer(recoverySentence(test))
	}
	s.answer("Killing a process does not test a power cut.")

	s.addTable("Crashes", crashesTable(test.Crashes), "")
	if test.Orders != nil {
		s.addTable("New-Orders", ordersTable(test), "")
	}
	return s.article(CrashTest)
}

func crashConclusion(test *result.CrashTest) string {
	crashes := english.Plural(len(test.Crashes), "crash", "")
	orders := test.Orders
	didNotRecover := func(crash result.Crash) bool { return crash.Error != "" && crash.RecoverySeconds == nil }

	switch {
	case test.Conclusion == result.Passed:
		const format = "PASSED: all %s acknowledged New-Orders survived %s, and no rolled-back one did."
		return fmt.Sprintf(format, wording.Integer(orders.Acknowledged), crashes)
	case orders != nil && orders.Lost > 0:
		lost := wording.Count(orders.Lost, "acknowledged New-Order")
		return fmt.Sprintf("FAILED: crash %d lost %s.", len(test.Crashes), lost)
	case slices.ContainsFunc(test.Crashes, didNotRecover):
		return "FAILED: the server did not come back."
	case test.Conclusion == result.Failed:
		return "FAILED: see the errors below."
	case test.Status != result.Finished:
		return "INCONCLUSIVE: the test was not finished."
	case !test.Verdict.Valid:
		return "INCONCLUSIVE: there was nothing to lose."
	default:
		return "INCONCLUSIVE: nothing was lost in " + crashes +
			", but the server is not set up to keep its commits; see the warnings below."
	}
}

func recoverySentence(test *result.CrashTest) string {
	took := fmt.Sprintf("%.2f s", test.RecoverySeconds)
	if len(test.Crashes) > 1 {
		took = "up to " + took
	}
	return "Recovery took " + took + ", from the kill to the server's first answer."
}

func crashesTable(crashes []result.Crash) *Table {
	table := newTable(numberColumns("crash", "load s", result.NOPM.Unit, "processes killed", "recovery s"))
	for i, crash := range crashes {
		recovery := describe.NoValue
		if crash.RecoverySeconds != nil {
			recovery = fmt.Sprintf("%.2f", *crash.RecoverySeconds)
		}
		table.AddRow(
			strconv.Itoa(i+1),
			fmt.Sprintf("%g", crash.LoadSeconds),
			describe.Throughput(result.NOPM, crash.NOPM),
			strconv.Itoa(crash.Processes),
			recovery,
		)
	}
	return table
}

func ordersTable(test *result.CrashTest) *Table {
	table := newTable(proseColumns("as the terminal saw it"), numberColumns("sent", "in the database"))
	addOrders := func(outcome string, sent, present int64) {
		table.AddRow(outcome, wording.Integer(sent), wording.Integer(present))
	}
	orders := test.Orders
	addOrders("acknowledged", orders.Acknowledged, orders.Acknowledged-orders.Lost)
	addOrders("rolled back or cut off", orders.RolledBack+orders.CutOff, orders.UndonePresent)
	addOrders("commit in flight", orders.InFlight, orders.InFlightPresent)
	return table
}
