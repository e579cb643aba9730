package server

import (
	"cmp"
	"context"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Traits are the plain facts about a product's servers.
type Traits struct {
	SizesItself, AlwaysDurable, TablespacesAreDirectories bool
	MemoryLimitSetting                                    string
}

// TraitsOf returns the traits of a product. They are zero if dbdyno cannot manage its servers.
func TraitsOf(engine db.Scheme) Traits {
	traits := Traits{
		SizesItself:               engine == db.OceanBase,
		AlwaysDurable:             engine == db.OceanBase,
		TablespacesAreDirectories: engine == db.MariaDB,
	}
	if engine == db.OpenGauss {
		traits.MemoryLimitSetting = "max_process_memory"
	}
	return traits
}

// CatalogOf returns the settings that a program knows.
func CatalogOf(program installed.Program) *catalog.Catalog { return catalogOf(program) }

// LogSpace estimates the size of a server's log when the server is empty, and after a load of some data.
func LogSpace(engine db.Scheme, settings Settings, data bytesize.Size) (empty, loaded bytesize.Size) {
	if engine.Protocol() == db.Postgres {
		return 0, min(data, cmp.Or(settings.Size("max_wal_size"), data))
	}
	size := settings.Size("innodb_redo_log_capacity", "innodb_log_file_size")
	return size, size
}

// TableFilter reports whether a crash may do as it likes to a table in the default schema of the benchmark's database.
// A table is fragile if recovery empties it or does not repair it.
type TableFilter func(table string, fragile bool) bool

// CrashRisks asks the server. The caller should have no other connection to it.
func (s *Server) CrashRisks(ctx context.Context) (CrashRisks, error) {
	return s.FindCrashRisks(ctx, isWorkloadTable)
}
