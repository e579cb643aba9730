package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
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
	var workers int
	depth := workload.Full
	command := a.workloadCommand(&cobra.Command{
		Use:     "check WORKLOAD",
		Short:   "Test the consistency conditions, and name the rows that break them",
		Example: "  dbdyno check tpcc --db postgres://bench@localhost/bench",
	}, &verb{}, func(command *cobra.Command, j *job) error { return a.check(command.Context(), j, depth, workers) })
	choiceFlag(command, &depth, "check", "the first conditions, or all", workload.Quick, workload.Full)
	flagtype.Int(command.Flags(), &workers, "workers", defaultWorkers(), 1, maxWorkers, "connections that check at once")
	aliases(command, map[string]string{"threads": "workers", "terminals": "workers"})
	return command
}

// connect returns a connection for the caller to close.
func (j *job) connect(ctx context.Context) (*engine.Database, db.Conn, error) {
	database, err := engine.Open(ctx, j.Target)
	if err != nil {
		return nil, nil, err
	}
	conn, err := database.Connect(ctx, engine.Session{})
	return database, conn, err
}

func openData(ctx context.Context, j *job) (*engine.Database, workload.Data, error) {
	database, conn, err := j.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	data, err := workload.Open(ctx, database, conn, j.workload)
	return database, data, err
}

func (a *app) check(ctx context.Context, j *job, depth workload.Depth, workers int) error {
	w := j.workload
	if j.dryRun {
		return output(a, &dryRun{Workload: w.Name(), Engine: j.engine.Name}, "-- Make a "+string(depth)+" check of "+w.Name()+", which only reads.\n")
	}
	database, data, err := openData(ctx, j)
	if err != nil {
		return err
	}
	a.console.Printf("Checking %s", data.Size())
	conditions, err := workload.Check(ctx, database, data.Conditions(depth), workers)
	if err != nil {
		return err
	}
	findings := verdict.Consistency(&result.Consistency{Conditions: conditions})
	text := report.Conditions(conditions)
	for _, found := range data.Describe().Findings { // no condition covers the items or their stock
		if found.Severity == finding.Error {
			findings = append(findings, found)
			text += "The tables lack rows: " + found.Message + "\n"
		}
	}
	document := &checkDocument{w.Name(), database.Name, data.Describe(), conditions, result.VerdictOf(findings)}
	if err := output(a, document, text); err != nil || document.Verdict.Valid {
		return err
	}
	return errFault
}
