package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/usage"
	"github.com/dbdyno/dbdyno/internal/verdict"
	"github.com/dbdyno/dbdyno/internal/workload"
)

type checkDocument struct {
	Workload   string             `json:"workload"`
	Engine     string             `json:"engine"`
	Data       result.Data        `json:"data"`
	Conditions []result.Condition `json:"conditions"`
	Verdict    result.Verdict     `json:"verdict"`
}

func (a *app) checkCommand() *cobra.Command {
	var target targetFlags
	var workers int
	depth := workload.Full
	command := a.workloadCommand(&cobra.Command{
		Use:     "check WORKLOAD",
		Short:   "Test the consistency conditions, and name the rows that break them",
		Example: "  dbdyno check tpcc --db postgres://bench@localhost/bench",
	}, &target, false)
	choiceFlag(command, &depth, "check", "the first four conditions, or all twelve", workload.Quick, workload.Full)
	workersFlag(command, &workers, "connections that check at once")
	aliases(command, map[string]string{"threads": "workers", "terminals": "workers"})
	command.RunE = func(command *cobra.Command, _ []string) error {
		var p problems
		w, chosen := plainWorkload(), target.resolve(&p, a.Env, false)
		within(&p, command.Flags(), "workers", workers, 1, maxWorkers)
		if err := errors.Join(p...); err != nil {
			return usage.Mark(err)
		}
		if target.dryRun {
			return output(a, &dryRun{Workload: w.Name(), Engine: chosen.engine.Name},
				"-- Make a "+string(depth)+" check of "+w.Name()+", which only reads.\n")
		}
		return a.check(command.Context(), chosen, w, depth, workers)
	}
	return command
}

func (a *app) check(ctx context.Context, chosen selection, w workload.Workload, depth workload.Depth, workers int) error {
	database, err := engine.Open(ctx, chosen.Target)
	if err != nil {
		return err
	}
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		return err
	}
	data, err := workload.Open(ctx, database, conn, w)
	if conn.Close(); err != nil {
		return err
	}
	a.console.Printf("Checking %s", report.Count(data.Size().Warehouses, "warehouse"))
	conditions, err := workload.Check(ctx, database, data.Conditions(depth), workers)
	if err != nil {
		return err
	}
	findings := verdict.Consistency(&result.Consistency{Conditions: conditions})
	document := &checkDocument{w.Name(), database.Name, data.Describe(), conditions, findings.Verdict()}
	if err := output(a, document, report.Conditions(conditions)); err != nil || document.Verdict.Valid {
		return err
	}
	return errFault
}
