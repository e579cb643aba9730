package cli

import (
	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/report/publish"
)

func (a *app) compareCommand() *cobra.Command {
	var request publish.Request
	var failBelow float64
	command := &cobra.Command{
		Use:   "compare A B",
		Short: "Give the ratio of two sets of runs or two sweeps, and all that differs between them",
		Long: "Give the ratio of two sets of runs or two sweeps, and all that differs between them.\n" +
			"A side is a result, a directory of results, several of those with commas between them, " +
			"a sweep, or SWEEP#POINT.",
		Example: "  dbdyno compare x86-sweep arm-sweep --out compare.html\n" +
			"  dbdyno compare before after --fail-below 0.95",
		Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, sides []string) error {
			comparison, err := compare.Paths(sides[0], sides[1], failBelow)
			if err != nil {
				return err
			}
			return a.invocation().ShowComparison(comparison, request)
		},
	}

	const failBelowHelp = "exit with 3 if B has less than this ratio of A's throughput, or if the runs cannot tell"
	command.Flags().SortFlags = false
	plainFlag(command.Flags(), &failBelow, option.Decimal(0.01, 100), "fail-below", failBelowHelp)
	a.reportFlags(command, &request)
	return command
}
