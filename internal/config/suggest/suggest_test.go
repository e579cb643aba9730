package suggest

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/db"
)

// A tuning stores its starting point, and could not go on from one with stars.
func TestNoSuggestionIsHidden(t *testing.T) {
	for _, engine := range Engines() {
		for _, known := range catalog.Builtin(engine) {
			for _, unsafe := range []bool{false, true} {
				inputs := Inputs{
					Engine:    engine,
					Version:   known.Version,
					Memory:    512 * bytesize.GB,
					CPUs:      128,
					Terminals: 2000,
					Unsafe:    unsafe,
				}
				for _, setting := range For(inputs) {
					if db.RedactSetting(setting.Key, setting.Value) != setting.Value {
						t.Errorf("%s: %s = %s is hidden", known, setting.Key, setting.Value)
					}
				}
			}
		}
	}
}
