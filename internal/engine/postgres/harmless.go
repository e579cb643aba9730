package postgres

import (
	_ "embed" // for the list of settings

	"github.com/dbdyno/dbdyno/internal/db"
)

var _ db.HarmlessLister = Product{}

//go:embed harmless_settings.txt
var harmlessSettings string

// Harmless implements db.HarmlessLister.
func (Product) Harmless() db.Harmless {
	return db.Harmless{
		Settings:  harmlessSettings,
		Variables: "PG_OOM_ADJUST_FILE PG_OOM_ADJUST_VALUE",
	}
}
