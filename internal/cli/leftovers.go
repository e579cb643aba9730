package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/server"
)

// removeLeftovers removes the temporary directories of this user's killed commands, and says so.
// A dry run removes nothing, and a directory that the command line names stays.
func (a *app) removeLeftovers(command *cobra.Command) {
	dryRun := command.Flags().Changed(option.DryRun.Name)
	if dryRun || command.Hidden {
		return
	}
	remove := func(directory string) {
		namesIt := func(arg string) bool { return strings.Contains(arg, filepath.Base(directory)) }
		if slices.ContainsFunc(a.Args, namesIt) {
			return
		}
		if err := server.RemoveAbandoned(command.Context(), directory); err != nil {
			a.console.Printf("warning: a killed dbdyno command left %s, which could not be removed: %v", directory, err)
			return
		}
		a.console.Printf("Removed %s, which a killed dbdyno command left", directory)
	}
	scratch.Abandoned(os.TempDir(), remove)
	scratch.Abandoned(server.SpareTemporaryDirectory, remove)
}
