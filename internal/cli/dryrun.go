package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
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
}

func (d *dryRun) text() string {
	var text strings.Builder
	script := func(statements []string) {
		for _, sql := range statements {
			text.WriteString(sql + ";\n")
		}
	}
	script(d.Before)
	if d.Rows != "" {
		text.WriteString("-- Load " + d.Rows + ".\n")
	}
	script(d.After)
	if s := d.Settings; s != nil {
		length := fmt.Sprintf("%g s", s.DurationSeconds)
		if s.Transactions > 0 {
			length = report.Count(s.Transactions, "transaction")
		}
		heading := report.Heading(&result.Result{Workload: d.Workload, Engine: result.Engine{Name: d.Engine}, Settings: *s})
		fmt.Fprintf(&text, "-- Run %s.\n-- Measure %s after %g s of warm-up, with the mix %s.\n", heading, length, s.WarmupSeconds,
			strings.Join(strings.Fields(strings.Trim(fmt.Sprintf("%.4g", s.Mix), "[]")), ","))
	}
	return text.String()
}

// planLoad works out the DDL, which also shows whether the engine has the layout.
func planLoad(p *problems, e *engine.Engine, w workload.Workload, request workload.Request) *dryRun {
	plan, err := e.Schema.Plan(w.Tables(), request.Spec.Layout)
	p.add(err)
	d := &dryRun{
		Workload: w.Name(), Engine: e.Name, Before: plan.Create,
		Rows: fmt.Sprintf("%s with seed %d", report.Count(request.Spec.Size.Warehouses, "warehouse"), request.Spec.Seed),
	}
	if request.Replace {
		d.Before = append(workload.DropSQL(e, w), d.Before...)
	}
	for _, step := range slices.Concat(slices.Concat(plan.Finish...)...) {
		d.After = append(d.After, step.SQL)
	}
	return d
}

func planRun(chosen selection, w workload.Workload, options measure.Options, size workload.Size) *result.Settings {
	settings := options.Settings(chosen.Target)
	if !chosen.named {
		settings.Database = ""
	}
	w.Describe(&settings, size)
	return &settings
}
