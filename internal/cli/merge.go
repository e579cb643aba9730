package cli

import (
	"context"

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
		RunE: func(command *cobra.Command, shards []string) error {
			return a.merge(command.Context(), shards, out)
		},
	}
	command.Flags().StringVar(&out, "out", "", "the result's `DIR` (default a new one in ./dbdyno-results)")
	a.overwriteFlag(command.Flags())
	a.jsonFlag(command.Flags())
	return command
}

func (a *app) merge(ctx context.Context, shards []string, out string) error {
	invocation := a.invocation()
	directory, err := invocation.ClaimDirectory(out, "merged")
	if err != nil {
		return err
	}
	defer directory.Close()

	merged, err := merge.Shards(ctx, shards, directory, nil)
	if err != nil {
		return err
	}
	defer invocation.SaveRunPage(merged, directory.Path)
	return invocation.PrintRun(merged)
}
