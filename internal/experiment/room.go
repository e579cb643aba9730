package experiment

import (
	"cmp"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

// TemporaryDisk is about the most that the temporary servers of some setups take, unless their file system shares blocks.
// It leaves observers out, whose files have sizes of their own.
func TemporaryDisk(setups []*Setup) (need bytesize.Size) {
	largest, kept := map[*server.Request]bytesize.Size{}, map[string]bool{}
	for _, s := range setups {
		if s == nil || s.Temporary == nil || s.Temporary.Program.Engine == db.OceanBase {
			continue
		}
		size, settings := s.Load.Spec.Size, s.Temporary.Settings
		data := suggest.DataSize(size.Tables, size.Warehouses, size.TableSize)
		// InnoDB has all its log from the start, and PostgreSQL's grows with the load.
		log := settings.Size("innodb_redo_log_capacity", "innodb_log_file_size")
		if _, known := largest[s.Temporary]; !known {
			need += log // in the snapshot of the empty server
		}
		if s.Temporary.Program.Engine.Protocol() == db.Postgres {
			log = min(data, cmp.Or(settings.Size("max_wal_size"), data))
		}
		if key := siteOf(s) + dataOf(s); !kept[key] {
			need, kept[key] = need+data+log, true
		}
		largest[s.Temporary] = max(largest[s.Temporary], data+log)
	}
	for _, size := range largest {
		need += 2 * size // the files in use, and the copy that a restore puts beside them
	}
	return need
}
