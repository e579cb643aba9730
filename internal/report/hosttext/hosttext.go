// Package hosttext shows a machine, a plan for it, and its journal as text.
package hosttext

import (
	"github.com/dbdyno/dbdyno/internal/host/journal"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report"
)

// Machine lists all that was read of a machine.
func Machine(m *topology.Machine) string { return report.Machine(m) }

// Plan shows a plan for a person to judge.
func Plan(p *plan.Plan) string { return report.Plan(p) }

// Status shows what is applied to a machine.
func Status(r *journal.Report) string { return report.HostStatus(r) }

// Reverted shows what a revert did.
func Reverted(r *journal.Report) string { return report.Reverted(r) }
