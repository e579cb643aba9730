package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/report/console"
	"github.com/dbdyno/dbdyno/recipes"
)

func (a *app) recipeCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "recipe",
		Short: "List and print the built-in plans for sweeps",
		Long: "A recipe is a plan for a sweep that sizes itself from the machine." +
			" It changes the host only with --change-host.",
		Example: "  dbdyno recipe list\n" +
			"  dbdyno sweep --recipe mariadb --dry-run\n" +
			"  dbdyno sweep --recipe mysql --warehouses 100 --duration 2m",
	}, a.recipeListCommand(), a.recipeShowCommand())
}

// recipeList is the JSON of `dbdyno recipe list`.
type recipeList struct {
	Recipes []recipes.Recipe `json:"recipes"`
}

func (a *app) recipeListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "Name the recipes",
		Example: "  dbdyno recipe list",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			const nameWidth = 11
			list := &recipeList{Recipes: recipes.All()}
			var text strings.Builder
			for _, recipe := range list.Recipes {
				name := textlayout.PadRight(recipe.Name, nameWidth)
				text.WriteString(textlayout.Paragraph(name, recipe.Summary, console.Width(a.Stdout)))
			}
			a.invocation().Advice = "`dbdyno sweep --recipe NAME --dry-run` shows what one would do on this machine."
			return output(a, list, text.String())
		},
	}
	a.jsonFlag(command.Flags())
	return command
}

func (a *app) recipeShowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:       "show NAME",
		Short:     "Print a recipe's plan, to save and edit",
		Example:   "  dbdyno recipe show mysql > mine.toml\n  dbdyno sweep --plan mine.toml",
		Args:      cobra.ExactArgs(1),
		ValidArgs: recipes.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			recipe, err := recipes.Find(args[0])
			if err != nil {
				return usage.Mark(err)
			}
			return output(a, &recipe, recipe.Plan)
		},
	}
	a.jsonFlag(command.Flags())
	return command
}
