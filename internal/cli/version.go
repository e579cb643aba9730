package cli

import (
	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/version"
)

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Name this build and its commit",
		Example: "  dbdyno version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			own := version.Own()
			return output(a, &own, "dbdyno "+own.String()+"\n")
		},
	}
	a.jsonFlag(command.Flags())
	return command
}

// spellVersion reads --version in the place of a verb as that verb, so that it takes --json too.
func spellVersion(args []string) []string {
	spelt := append([]string{}, args...) // never nil, for which cobra would read the process's own arguments
	if len(spelt) > 0 && spelt[0] == "--version" {
		spelt[0] = "version"
	}
	return spelt
}
