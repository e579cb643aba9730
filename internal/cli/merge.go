package cli

import (
	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/analysis/merge"
)

func (a *app) mergeCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:     "merge RESULT...",
		Short:   "Make one result from the shards of a run",
		Example: "  dbdyno merge client1/result client2/result --out whole",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			directory, err := a.claimDirectory(out, "merged")
			if err != nil {
				return err
			}
			defer directory.Close()
			r, err := merge.Shards(command.Context(), paths, directory, nil)
			if err != nil {
				return err
			}
			defer a.leavePage(r, directory)
			return a.show(r)
		},
	}
	command.Flags().StringVar(&out, "out", "", "the result's `DIR` (default a new one in ./dbdyno-results)")
	a.overwriteFlag(command.Flags())
	a.jsonFlag(command.Flags())
	return command
}
