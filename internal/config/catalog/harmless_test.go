package catalog

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
)

func TestEveryNumberAndEveryChoiceOfAnEnumerationIsShown(t *testing.T) {
	choices := 0
	for _, engine := range Engines() {
		for _, c := range Builtin(engine) {
			for name, setting := range c.Settings {
				if setting.Kind == Integer && !db.LooksSecret(name, "1") && db.RedactSetting(name, "1") != "1" {
					t.Errorf("%s: the number of %s is hidden", c, name)
				}
				for _, choice := range setting.Choices {
					choices++
					if db.RedactSetting(name, choice) != choice {
						t.Errorf("%s: %s = %s is hidden; add it to the engine's harmless_settings.txt",
							c, name, choice)
					}
				}
			}
		}
	}
	if choices == 0 {
		t.Error("the lists have no enumerations")
	}
}
