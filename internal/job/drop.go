package job

import (
	"context"
	"errors"
	"strings"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// dropDocument is the JSON of a drop.
type dropDocument struct {
	Workload string   `json:"workload"`
	Engine   string   `json:"engine"`
	Dropped  []string `json:"dropped"`
	// LeftAlone describes what has one of the workload's names, and is not the workload's.
	LeftAlone []string `json:"left_alone,omitempty"`
}

// Drop removes the workload's own tables.
func (inv *Invocation) Drop(ctx context.Context, j *Job) error {
	if j.DryRun {
		return inv.PrintDryRun(j.PlanDrop())
	}
	return inv.WithServer(ctx, j, func(ctx context.Context) error { return inv.DropTables(ctx, j) })
}

// DropTables is Drop on a database that is running.
func (inv *Invocation) DropTables(ctx context.Context, j *Job) error {
	database, err := engine.Open(ctx, j.Target)
	if err != nil {
		return err
	}
	state, err := workload.Drop(ctx, database, j.Workload)
	missing, lacksSchema := errors.AsType[*engine.MissingSchemaError](err)
	switch {
	case lacksSchema && !missing.MayBeHidden && len(j.Target.Hosts) == 1: // another host may only have failed to answer
		inv.Console.Printf("note: %v", missing)
	case err != nil:
		return err
	}

	for _, stranger := range state.Strangers {
		inv.Console.Printf("note: %s is not the workload's, and was left alone", stranger)
	}
	if state.Lookalikes != "" {
		inv.Console.Printf("note: the database also holds %s; they were left alone", state.Lookalikes)
	}
	if state.RoutinesMayRemain {
		inv.Console.Printf("note: this user cannot see stored procedures; if a run has made any," +
			" a drop by a user with ALTER ROUTINE removes them")
	}
	text := "Dropped " + strings.Join(state.Present, ", ") + ".\n"
	if len(state.Present) == 0 {
		text = "There were no " + j.Workload.Name() + " tables to drop.\n"
	}
	document := &dropDocument{
		Workload:  j.Workload.Name(),
		Engine:    database.Name,
		Dropped:   append([]string{}, state.Present...), // a list in JSON, even if it is empty
		LeftAlone: state.Strangers,
	}
	return Print(inv, document, text)
}
