package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (a *app) compareCommand() *cobra.Command {
	var f formatFlags
	var least float64
	command := &cobra.Command{
		Use:   "compare A B",
		Short: "Give the ratio of two sets of runs or two sweeps, and all that differs between them",
		Long: "Give the ratio of two sets of runs or two sweeps, and all that differs between them.\n" +
			"A side is a result, a directory of results, several of those with commas between them, a sweep, or SWEEP#POINT.",
		Example: "  dbdyno compare x86-sweep arm-sweep --out compare.html\n" +
			"  dbdyno compare before after --fail-below 0.95",
		Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			before, errA := compare.ReadSide(args[0])
			after, errB := compare.ReadSide(args[1])
			if err := errors.Join(errA, errB); err != nil {
				return usage.Mark(err)
			}
			r, err := compare.Sides(before, after)
			if least > 0 {
				r.Gate(least)
			} else if err != nil {
				return usage.Mark(err)
			}
			if err := a.emit(f, sheetViews(r, report.Comparison(r), page.Comparison, export.ComparisonCSV)); err != nil || result.VerdictOf(r.Findings).Valid {
				return err
			}
			return errFault
		},
	}
	command.Flags().SortFlags = false
	flagtype.Float(command.Flags(), &least, "fail-below", 0, 0.01, 100, "exit with 3 if B has less than this ratio of A's throughput, or if the runs cannot tell")
	f.register(a, command)
	return command
}
