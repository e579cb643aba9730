package yashan

import (
	_ "embed" // for the list of settings

	"github.com/dbdyno/dbdyno/internal/db"
)

var _ db.HarmlessLister = Product{}

//go:embed harmless_settings.txt
var harmlessSettings string

// Harmless implements db.HarmlessLister.
// The parameters in capitals are those of H2, on which the dialect can be tried.
func (Product) Harmless() db.Harmless {
	return db.Harmless{
		Settings: harmlessSettings,
		Parameters: `
			failover failoverType failoverMethod failoverRetries failoverDelay poolTimeout serverMode serverType
			productName
			MODE DB_CLOSE_DELAY DB_CLOSE_ON_EXIT DATABASE_TO_LOWER DATABASE_TO_UPPER DEFAULT_NULL_ORDERING AUTO_SERVER
			IFEXISTS`,
	}
}
