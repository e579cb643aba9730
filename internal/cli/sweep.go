package cli

import (
	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/recipes"
)

func (a *app) sweepCommand() *cobra.Command {
	command := a.experimentCommand(option.Sweep, experiment.Sweep, &cobra.Command{
		Use:   "sweep [WORKLOAD]",
		Short: "Run several configurations in turn, again and again, and compare them",
		Long:  "A key to vary is any flag, or workload, set.NAME, env.NAME, host.KNOB, cores or nodes.",
		Example: "  dbdyno sweep --server pg --vary terminals=1,4,16 --vary set.work_mem=4MB,64MB\n" +
			"  dbdyno sweep --server pg --ablate --config tuned.conf --host-plan plan.json\n" +
			"  dbdyno sweep --server pg --paced --search-warehouses 100-2000 --duration 5m\n" +
			"  dbdyno sweep --recipe mariadb --dry-run",
	})
	command.Flag(experiment.RecipeOption.Name).Annotations[choicesAnnotation] = recipes.Names()
	return command
}
