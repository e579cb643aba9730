package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// dryRun is what a command would do. As text it is an SQL script, with comments for the rest.
type dryRun struct {
	Workload string `json:"workload"`
	Engine   string `json:"engine"`
	// Before is the statements before the rows of a load, or all those of another verb.
	Before   []string         `json:"statements,omitempty"`
	Rows     string           `json:"rows,omitempty"`
	After    []string         `json:"statements_after_rows,omitempty"`
	Settings *result.Settings `json:"settings,omitempty"`
	Clients  []string         `json:"clients,omitempty"`

	drops    bool // more than its statements name, if there is more
	restarts bool // a managed server, for its instruments
}

func (d *dryRun) text() string {
	var text strings.Builder
	script := func(statements []string) {
		for _, sql := range statements {
			text.WriteString(strings.TrimSuffix(sql, ";") + ";\n")
		}
	}
	script(d.Before)
	if d.Rows != "" {
		text.WriteString("-- Load " + d.Rows + ".\n")
	}
	script(d.After)
	if d.drops {
		text.WriteString("-- Where further tables or sets of the workload follow these, they are dropped too.\n")
	}
	if slices.ContainsFunc(d.Before, func(sql string) bool { return strings.HasPrefix(sql, "DROP ") }) {
		text.WriteString("-- A table is dropped only if it has the workload's columns.\n")
	}
	if d.restarts {
		text.WriteString("-- Restart the server with its instruments on, and again afterwards.\n")
	}
	if s := d.Settings; s != nil {
		var limits []string
		if s.DurationSeconds > 0 {
			limits = append(limits, strconv.FormatFloat(s.DurationSeconds, 'f', -1, 64)+" s")
		}
		if s.Transactions > 0 {
			limits = append(limits, report.Count(s.Transactions, "transaction"))
		}
		mix := ""
		if s.Mix != nil {
			mix = ", with the mix " + strings.Join(strings.Fields(strings.Trim(fmt.Sprintf("%.4g", s.Mix), "[]")), ",")
		}
		heading := report.Heading(&result.Result{Workload: d.Workload, Engine: result.Engine{Name: d.Engine}, Settings: *s})
		fmt.Fprintf(&text, "-- Run %s.\n-- Measure %s after %g s of warm-up%s.\n", heading, strings.Join(limits, " or "), s.WarmupSeconds, mix)
	}
	return text.String()
}

func newDryRun(j *job) *dryRun {
	d := &dryRun{Workload: j.workload.Name(), Engine: string(j.Scheme), restarts: j.waits && j.server != nil}
	if j.engine != nil {
		d.Engine = j.engine.Name
	}
	return d
}

// planLoad is for a layout that has been checked.
func planLoad(j *job) *dryRun {
	d, spec := newDryRun(j), j.load.Spec
	plan, _ := j.engine.Schema.Plan(workload.AllTables(j.workload, spec), spec.Layout)
	for _, step := range plan.Before {
		d.Before = append(d.Before, step.SQL)
	}
	d.Before, d.Rows, d.drops = append(d.Before, plan.Create...), fmt.Sprintf("%s with seed %d", spec.Size, spec.Seed), j.load.Replace
	if j.load.Replace {
		d.Before = append(workload.DropSQL(j.engine, j.workload, spec.Size.Sets()), d.Before...)
	}
	for _, step := range slices.Concat(slices.Concat(plan.Finish...)...) {
		d.After = append(d.After, step.SQL)
	}
	return d
}

func planDrop(j *job) *dryRun {
	d := newDryRun(j)
	d.Before, d.drops = workload.DropSQL(j.engine, j.workload, j.workload.Sets()), j.workload.Sets() == 0
	return d
}

func planRun(j *job, size workload.Size) *dryRun {
	d := newDryRun(j)
	if d.Settings = new(j.run.Fitted(j.workload, size).Settings(j.Target)); !j.named {
		d.Settings.Database = ""
	}
	if j.workload.Describe(d.Settings, size); j.run.FitPool && d.Settings.Terminals == 0 {
		d.Settings.Connections = 0 // which goes by the warehouses that are loaded
	}
	return d
}
