package cli

import (
	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/report/publish"
)

func (a *app) reportCommand() *cobra.Command {
	var request publish.Request
	command := &cobra.Command{
		Use:   "report RESULT...",
		Short: "Show stored results, even that of a killed run, or a sweep, a tuning or a crash test",
		Long: "Show stored results, even that of a killed run. " +
			"Without flags it prints them, and writes an HTML page:\n" +
			"report.html in a result's directory, or for several dbdyno-report.html here.\n" +
			"It exits with 3 if any of them is invalid, or was killed or left unfinished.",
		Example: "  dbdyno report dbdyno-results/20260131-120000-tpcc-postgres\n" +
			"  dbdyno report dbdyno-results/* --format csv",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			return a.invocation().ShowStored(paths, request)
		},
	}
	command.Flags().SortFlags = false
	a.reportFlags(command, &request)
	return command
}

// reportFlags declares the flags that choose a report's format and file.
func (a *app) reportFlags(command *cobra.Command, request *publish.Request) {
	const outHelp = "write to `FILE`, by default in the format that its name ends with"
	choiceFlag(command.Flags(), &request.Format, "format", "print this, or write it to --out", publish.Formats()...)
	command.Flags().StringVarP(&request.File, "out", "o", "", outHelp)
	a.overwriteFlag(command.Flags())
	a.jsonFlag(command.Flags())
}
