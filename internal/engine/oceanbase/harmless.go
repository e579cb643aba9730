package oceanbase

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
			ob_query_timeout ob_trx_timeout ob_trx_idle_timeout ob_trx_lock_timeout ob_read_consistency
			useObChecksum useOceanBaseProtocolV20 useOraclePrepareExecute usePieceData`,
	}
}
