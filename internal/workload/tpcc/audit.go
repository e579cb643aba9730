package tpcc

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/audit"
)

// auditor judges the results of TPC-C.
type auditor struct{}

var _ interface {
	audit.Auditor
	audit.LedgerAuditor
	audit.PacingAuditor
	audit.LockAdviser
	audit.CrashAuditor
} = auditor{}

// Audit compares what the window of a run held with what the specification asks for.
func (auditor) Audit(r *result.Result) finding.List {
	var findings finding.List
	if r.Total().Completed > 0 && len(r.Settings.Mix) == typeCount {
		auditMix(&findings, r)
		auditInputs(&findings, r)
	}
	auditDeliveries(&findings, r)
	auditHomes(&findings, r)
	return findings
}

func (auditor) LedgerTerms() audit.LedgerTerms {
	return audit.LedgerTerms{Transaction: "New-Order", Counter: "sum(d_next_o_id)"}
}

func (auditor) AdviseOnLocks(r *result.Result) (next, evidence string) {
	next = "Load more warehouses, or use fewer terminals." +
		" A lock is held until its commit is flushed, so a faster log helps too."
	sessions := r.Settings.Sessions()
	warehouses := allWarehouses(r.Settings)
	evidence = fmt.Sprintf("%d %s shared %d %s.",
		sessions, english.PluralWord(sessions, r.Settings.SessionNoun(), ""),
		warehouses, english.PluralWord(warehouses, "warehouse", ""))
	return next, evidence
}

// allWarehouses returns the warehouses of all sets of a run.
func allWarehouses(settings result.Settings) int {
	return settings.Warehouses * max(settings.Tables, 1)
}

// figuresOf returns the figures of a transaction type.
func figuresOf(r *result.Result, transactionType int) result.Transaction {
	return r.Transactions[typeNames[transactionType]]
}

// counterOf returns one of the counters of the window.
func counterOf(r *result.Result, counter int) int64 { return r.Counters[counterNames[counter]] }

func auditDeliveries(findings *finding.List, r *result.Result) {
	const fewestJudged = 100
	const advice = "give New-Order over ten times the weight of Delivery, and load again"

	deliveries := figuresOf(r, typeDelivery).Completed
	skipping := counterOf(r, countSkippingDeliveries)
	delivered := counterOf(r, countOrdersDelivered)
	expected := districtsPerWarehouse * deliveries

	switch {
	case skipping >= fewestJudged && 2*delivered < expected:
		findings.Addf(result.TopicDeliveries, finding.Error,
			"%d Deliveries found only %d of their %d orders, which is far less work; %s",
			deliveries, delivered, expected, advice)
	case skipping > max(1, deliveries/100):
		findings.Addf(result.TopicDeliveries, finding.Warning,
			"%d of %d Deliveries found a district with no order, over the 1%% of clause 5.5.1.6,"+
				" and so did less work; %s", skipping, deliveries, advice)
	}
}

// auditHomes says if the terminals worked on only a part of the warehouses.
func auditHomes(findings *finding.List, r *result.Result) {
	whole := r.WholeSettings()
	homes := allWarehouses(r.Settings)

	switch {
	case whole.Pacing != nil && whole.LastHome > 0:
		findings.Addf(result.TopicWarehouses, finding.Note,
			"the terminals were at warehouses %d to %d of %d", whole.FirstHome, whole.LastHome, whole.Warehouses)
	case whole.Home == string(FixedHome) && whole.Terminals < homes:
		findings.Addf(result.TopicWarehouses, finding.Warning,
			"only %d of %d warehouses were the home of a terminal, so most work fell on a part of the data;"+
				" use more terminals, or --home random", whole.Terminals, homes)
	case whole.Warehouses < r.Data.Warehouses:
		findings.Addf(result.TopicWarehouses, finding.Note,
			"the run used %d of the %d warehouses that are loaded", whole.Warehouses, r.Data.Warehouses)
	}
}
