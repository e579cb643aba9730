package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// DryRun is what a command would do. As text it is an SQL script, with comments for the rest.
type DryRun struct {
	Workload string `json:"workload"`
	Engine   string `json:"engine"`
	Schema   string `json:"schema,omitempty"`
	// Before is the statements before the rows of a load, or all those of another verb.
	Before   []string         `json:"statements,omitempty"`
	Rows     string           `json:"rows,omitempty"`
	After    []string         `json:"statements_after_rows,omitempty"`
	Settings *result.Settings `json:"settings,omitempty"`
	// Clients is the machines that would do the work, one for each shard.
	Clients []string `json:"clients,omitempty"`

	dropsFurtherSets bool
	dropsRoutines    bool
	restartsServer   bool
	// createSchema and useSchema are the statements that come first if there is a schema.
	createSchema, useSchema string
}

// PrintDryRun prints a dry run as JSON or as text.
func (inv *Invocation) PrintDryRun(plan *DryRun) error { return Print(inv, plan, plan.Text()) }

// NewDryRun returns a dry run of the job with no steps yet.
func (j *Job) NewDryRun() *DryRun {
	plan := &DryRun{Workload: j.Workload.Name(), restartsServer: j.Waits && j.Server != nil}
	if j.Engine != nil {
		plan.Engine = j.Engine.Name
	}
	if named, ok := j.namedSchemas(); ok {
		plan.Schema = j.Target.Schema
		plan.useSchema = named.UseSchemaSQL(plan.Schema)
	}
	return plan
}

// namedSchemas reports false unless the job has a schema.
func (j *Job) namedSchemas() (engine.NamedSchemas, bool) {
	if j.Target.Schema == "" {
		return nil, false
	}
	named, ok := j.Engine.Schema.(engine.NamedSchemas)
	return named, ok
}

// PlanLoad returns the dry run of a load whose layout has been checked.
func (j *Job) PlanLoad() *DryRun {
	plan := j.NewDryRun()
	if !workload.HasTables(j.Workload) {
		return plan
	}
	if named, ok := j.namedSchemas(); ok {
		plan.createSchema = named.CreateSchemaSQL(plan.Schema)
	}
	spec := j.Load.Spec
	if j.Load.Replace {
		plan.Before = workload.DropSQL(j.Engine, j.Workload, spec.Size.Sets())
		plan.dropsFurtherSets = true
		plan.dropsRoutines = j.mayHaveRoutines()
	}
	schema, _ := j.Engine.Schema.Plan(workload.AllTables(j.Workload, spec), spec.Layout)
	for _, step := range schema.Before {
		plan.Before = append(plan.Before, step.SQL)
	}
	plan.Before = append(plan.Before, schema.Create...)
	plan.Rows = fmt.Sprintf("%s with seed %d", spec.Size, spec.Seed)
	for _, stage := range schema.Finish {
		for _, step := range slices.Concat(stage...) {
			plan.After = append(plan.After, j.Engine.StepSQL(step, j.Target.Schema))
		}
	}
	return plan
}

// PlanDrop returns the dry run of a drop.
func (j *Job) PlanDrop() *DryRun {
	sets := workload.Sets(j.Workload)
	plan := j.NewDryRun()
	plan.Before = workload.DropSQL(j.Engine, j.Workload, sets)
	plan.dropsFurtherSets = sets == 0 && workload.HasTables(j.Workload)
	plan.dropsRoutines = j.mayHaveRoutines()
	return plan
}

// mayHaveRoutines reports whether a run of the workload may have made stored routines in the database.
func (j *Job) mayHaveRoutines() bool {
	_, isProcedural := j.Workload.(workload.Procedural)
	return isProcedural && j.Engine.Routines != nil
}

// PlanRun returns the dry run of a run on whatever is loaded.
func (j *Job) PlanRun() *DryRun {
	plan := j.NewDryRun()
	plan.Settings = j.Settings(workload.Size{})
	return plan
}

// PlanBench returns the dry run of a load, and of a run on its data.
func (j *Job) PlanBench() *DryRun {
	plan := j.PlanLoad()
	plan.Settings = j.Settings(j.Load.Spec.Size)
	plan.Settings.ForeignKeys = j.Load.Spec.Layout.ForeignKeys
	return plan
}

// Settings returns those that a run would have on data of a size, which is zero if it is not known.
func (j *Job) Settings(loaded workload.Size) *result.Settings {
	settings := j.Run.WithFittedPool(j.Workload, loaded).Settings(j.Target)
	if !j.Named {
		settings.Database = ""
	}
	j.Workload.Describe(&settings, loaded)
	if j.Run.FitPool && settings.Terminals == 0 {
		settings.Connections = 0 // the pool goes by the data that turns out to be loaded
	}
	return &settings
}

// Text returns the dry run as an SQL script.
func (d *DryRun) Text() string {
	var text strings.Builder
	statements := func(list []string) {
		for _, sql := range list {
			text.WriteString(strings.TrimSuffix(sql, ";") + ";\n")
		}
	}
	comment := func(format string, args ...any) { fmt.Fprintf(&text, "-- "+format+"\n", args...) }

	if d.createSchema != "" {
		comment("The schema is created only if it is missing.")
		statements([]string{d.createSchema})
	}
	if d.useSchema != "" {
		statements([]string{d.useSchema})
	}
	statements(d.Before)
	if d.Rows != "" {
		comment("Load %s.", d.Rows)
	}
	statements(d.After)
	if d.dropsFurtherSets {
		comment("Where further tables or sets of the workload follow these, they are dropped too.")
	}
	if slices.ContainsFunc(d.Before, func(sql string) bool { return strings.HasPrefix(sql, "DROP ") }) {
		comment("A table is dropped only if it has the workload's columns.")
	}
	if d.dropsRoutines {
		comment("The stored procedures that dbdyno has made for these tables are dropped too.")
	}
	if d.restartsServer {
		comment("Restart the server with its instruments on, and again afterwards.")
	}
	if d.Settings != nil && d.Settings.Mode == string(db.Procedures) {
		comment("Make the workload's stored procedures, if they are missing or of another version.")
	}
	if d.Settings != nil {
		run := &result.Result{Workload: d.Workload, Engine: result.Engine{Name: d.Engine}, Settings: *d.Settings}
		comment("Run %s.", describe.Run(run))
		comment("Measure %s after %g s of warm-up%s.",
			windowText(d.Settings), d.Settings.WarmupSeconds, mixText(d.Settings))
	}
	for i, client := range d.Clients {
		comment("Do shard %d/%d on %s.", i+1, len(d.Clients), client)
	}
	return text.String()
}

func windowText(settings *result.Settings) string {
	var limits []string
	if settings.DurationSeconds > 0 {
		limits = append(limits, option.FormatDecimal(settings.DurationSeconds)+" s")
	}
	if settings.Transactions > 0 {
		limits = append(limits, wording.Count(settings.Transactions, "transaction"))
	}
	return strings.Join(limits, " or ")
}

func mixText(settings *result.Settings) string {
	if settings.Mix == nil {
		return ""
	}
	var shares []string
	for _, share := range settings.Mix {
		shares = append(shares, fmt.Sprintf("%.4g", share))
	}
	return ", with the mix " + strings.Join(shares, ",")
}
