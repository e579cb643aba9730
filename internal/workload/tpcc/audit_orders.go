package tpcc

import (
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (auditor) AuditOrders(orders *result.Orders) finding.List {
	var findings finding.List
	auditLostOrders(&findings, orders)
	auditRollbacks(&findings, orders)
	auditAtomicity(&findings, orders)
	return findings
}

func auditLostOrders(findings *finding.List, orders *result.Orders) {
	switch {
	case orders.Lost > 0:
		findings.Addf(result.TopicLostOrders, finding.Error,
			"%d of %d acknowledged New-Orders are not in the database, or not wholly (%s);"+
				" the oldest was acknowledged %.3f s before the kill",
			orders.Lost, orders.Acknowledged, result.JoinExamples(orders.LostExamples), orders.LostSeconds)
	case orders.Acknowledged > 0:
		findings.Addf(result.TopicLostOrders, finding.Note,
			"all %d acknowledged New-Orders are there, each with its customer and all its lines", orders.Acknowledged)
	}

	if orders.LostEarlier > 0 {
		findings.Addf(result.TopicLostOrders, finding.Error,
			"%d orders from before the test have gone", orders.LostEarlier)
	}
}

func auditRollbacks(findings *finding.List, orders *result.Orders) {
	if orders.UndonePresent > 0 {
		findings.Addf(result.TopicRollbacks, finding.Error,
			"%d New-Orders that were rolled back, or never committed, are in the database (%s)",
			orders.UndonePresent, result.JoinExamples(orders.UndoneExamples))
		return
	}
	findings.Addf(result.TopicRollbacks, finding.Note,
		"no New-Order is there that should not be: %d had been rolled back, and %d cut off before their commit",
		orders.RolledBack, orders.CutOff)
}

func auditAtomicity(findings *finding.List, orders *result.Orders) {
	if orders.Unmatched > 0 {
		findings.Addf(result.TopicAtomicity, finding.Error,
			"%d orders in the database are not as any terminal sent them (%s):"+
				" they are there in part, or another client wrote them",
			orders.Unmatched, result.JoinExamples(orders.UnmatchedExamples))
	}
	if orders.QuantityOrdered != orders.QuantityTaken {
		findings.Addf(result.TopicAtomicity, finding.Error,
			"the new order lines are for a quantity of %d, but sum(s_ytd) grew by %d",
			orders.QuantityOrdered, orders.QuantityTaken)
	}
	if orders.InFlight > 0 && orders.Unmatched == 0 {
		findings.Addf(result.TopicUnknownCommits, finding.Note,
			"of %d New-Orders whose commit was in flight, %d are there wholly and %d not at all, and either is right",
			orders.InFlight, orders.InFlightPresent, orders.InFlight-orders.InFlightPresent)
	}
}
