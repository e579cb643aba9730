package mysql

import (
	_ "embed" // for the list of settings

	"github.com/dbdyno/dbdyno/internal/db"
)

var _ db.HarmlessLister = Product{}

//go:embed harmless_settings.txt
var harmlessSettings string

// Harmless implements db.HarmlessLister.
func (Product) Harmless() db.Harmless {
	return db.Harmless{Settings: harmlessSettings}
}
