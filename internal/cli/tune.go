package cli

import (
	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

func (a *app) tuneCommand() *cobra.Command {
	return a.experimentCommand(option.Tune, experiment.Tune, &cobra.Command{
		Use:   "tune [WORKLOAD]",
		Short: "Search for better settings within a time, and confirm the winner on fresh runs",
		Long: "It starts from the suggested settings, and leaves the server as it was." +
			" --set and --config hold for all trials.\n" +
			"Your own settings stand unless a gain over them is confirmed," +
			" and those for replicas, limits and security always do.",
		Example: "  dbdyno tune tpcc --server pg --budget 1h\n" +
			"  dbdyno tune tpcc --server pg --budget 4h --max-latency 50ms --keep terminals\n" +
			"  dbdyno tune tpcc --server pg --dry-run > space.toml",
	})
}
