package opengauss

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
		Settings: harmlessSettings,
		Parameters: `
			session_timeout enable_opfusion query_dop
			ApplicationType autoBalance batchMode fetchsize priorityServers socketTimeoutInConnecting tlcp usingEip`,
		Variables: "GAUSSHOME LSTACK_CONF_PATH GAZELLE_BIND_PROCNAME GAZELLE_THREAD_NAME",
	}
}
