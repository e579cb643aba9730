package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/recipes"
)

func (a *app) recipeCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "Name the recipes", Example: "  dbdyno recipe list", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			all, width := recipes.All(), report.NewConsole(a.Stdout, false).Width()
			var text string
			for _, recipe := range all {
				text += report.Paragraph(fmt.Sprintf("%-11s", recipe.Name), recipe.Summary, width)
			}
			a.advice = "`dbdyno sweep --recipe NAME --dry-run` shows what one would do on this machine."
			return output(a, &struct {
				Recipes []recipes.Recipe `json:"recipes"`
			}{all}, text)
		},
	}
	a.jsonFlag(list.Flags())
	show := &cobra.Command{
		Use: "show NAME", Short: "Print a recipe's plan, to save and edit", Args: cobra.ExactArgs(1), ValidArgs: recipes.Names(),
		Example: "  dbdyno recipe show mysql > mine.toml\n  dbdyno sweep --plan mine.toml",
		RunE: func(_ *cobra.Command, args []string) error {
			recipe, err := recipes.Find(args[0])
			if err != nil {
				return usage.Mark(err)
			}
			return output(a, &recipe, recipe.Plan)
		},
	}
	a.jsonFlag(show.Flags())
	return group(&cobra.Command{
		Use: "recipe", Short: "List and print the built-in plans for sweeps",
		Long:    "A recipe is a plan for a sweep that sizes itself from the machine. It changes the host only with --change-host.",
		Example: "  dbdyno recipe list\n  dbdyno sweep --recipe mariadb --dry-run\n  dbdyno sweep --recipe mysql --warehouses 100 --duration 2m",
	}, list, show)
}
