// Package recipes is the sweep plans that are built into dbdyno. Each is a file here, whose first line says what it is for.
package recipes

import (
	"embed"
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

//go:embed *.toml
var files embed.FS

// Recipe is one of them.
type Recipe struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Plan    string `json:"plan"`
}

// All is in the order of their names.
func All() (all []Recipe) {
	entries, _ := files.ReadDir(".") // what is embedded can be read
	for _, entry := range entries {
		text, _ := files.ReadFile(entry.Name())
		first, _, _ := strings.Cut(string(text), "\n")
		all = append(all, Recipe{strings.TrimSuffix(entry.Name(), ".toml"), strings.TrimPrefix(first, "# "), string(text)})
	}
	return all
}

// Names is those of All.
func Names() (names []string) {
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
	return Recipe{}, fmt.Errorf("there is no recipe %q%s; `dbdyno recipe list` names all", name, spelling.Hint(name, Names()))
}
