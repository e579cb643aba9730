// Package recipes is the sweep plans that are built into dbdyno. Each is a file here, whose first line
// says what it is for.
package recipes

import (
	"embed"
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

//go:embed *.toml
var files embed.FS

// Recipe is a built-in plan.
type Recipe struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Plan    string `json:"plan"`
}

// All returns the recipes, in the order of their names.
func All() []Recipe {
	var all []Recipe
	entries, _ := files.ReadDir(".") // reading embedded files never fails
	for _, entry := range entries {
		content, _ := files.ReadFile(entry.Name())
		firstLine, _, _ := strings.Cut(string(content), "\n")
		all = append(all, Recipe{
			Name:    strings.TrimSuffix(entry.Name(), ".toml"),
			Summary: strings.TrimPrefix(firstLine, "# "),
			Plan:    string(content),
		})
	}
	return all
}

// Names returns the names of all recipes.
func Names() []string {
	var names []string
	for _, recipe := range All() {
		names = append(names, recipe.Name)
	}
	return names
}

// Find returns the recipe with a name.
func Find(name string) (Recipe, error) {
	for _, recipe := range All() {
		if recipe.Name == name {
			return recipe, nil
		}
	}
	hint := spelling.Hint(name, Names())
	return Recipe{}, fmt.Errorf("there is no recipe %q%s; `dbdyno recipe list` names all", name, hint)
}
