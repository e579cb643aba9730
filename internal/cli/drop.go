package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/usage"
	"github.com/dbdyno/dbdyno/internal/workload"
)

type dropDocument struct {
	Workload string   `json:"workload"`
	Engine   string   `json:"engine"`
	Dropped  []string `json:"dropped"`
}

func (a *app) dropCommand() *cobra.Command {
	var target targetFlags
	command := a.workloadCommand(&cobra.Command{
		Use:     "drop WORKLOAD",
		Short:   "Remove a workload's own tables",
		Example: "  dbdyno drop tpcc --db postgres://bench@localhost/bench",
	}, &target, false)
	command.RunE = func(command *cobra.Command, _ []string) error {
		var p problems
		w, chosen := plainWorkload(), target.resolve(&p, a.Env, false)
		if err := errors.Join(p...); err != nil {
			return usage.Mark(err)
		}
		if target.dryRun {
			plan := &dryRun{Workload: w.Name(), Engine: chosen.engine.Name, Before: workload.DropSQL(chosen.engine, w)}
			return output(a, plan, plan.text())
		}
		database, err := engine.Open(command.Context(), chosen.Target)
		if err != nil {
			return err
		}
		state, err := workload.Drop(command.Context(), database, w)
		if err != nil {
			return err
		}
		text := "Dropped " + strings.Join(state.Present, ", ") + ".\n"
		if len(state.Present) == 0 {
			text = "There were no " + w.Name() + " tables to drop.\n"
		}
		return output(a, &dropDocument{w.Name(), database.Name, append([]string{}, state.Present...)}, text)
	}
	return command
}
