package yashan

import (
	_ "embed"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

var _ catalog.Provider = Product{}

// SettingsDialect implements catalog.Provider.
func (Product) SettingsDialect() *catalog.Dialect { return &settingsDialect }

//go:embed catalog.tsv
var settingsList string

// The dialect has no SettingsQuery, since a server shows neither types nor ranges, and hides some names.
var settingsDialect = catalog.Dialect{
	Syntax:  conffile.Yashan,
	List:    settingsList,
	Resolve: func(_ *catalog.Catalog, key string) catalog.Key { return catalog.Key{Name: strings.ToUpper(key)} },
}
