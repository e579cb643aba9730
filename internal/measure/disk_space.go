package measure

import (
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// CheckDiskSpace refuses a load that could not fit on this machine's disks, even if they were empty and the data took
// half the usual space. The server is nil unless it is a managed one. Nothing is known of other servers' disks.
func CheckDiskSpace(database *engine.Database, managed *server.Server, size workload.Size) error {
	paths := dataPaths(database, managed)
	if len(paths) == 0 {
		return nil
	}
	var capacity bytesize.Size
	for _, path := range paths {
		_, total, _ := kernel.Space(path)
		if total == 0 {
			return nil // the size of this disk is not known
		}
		capacity += total
	}

	needed := workload.DataSize(size)
	if needed/2 <= capacity {
		return nil
	}
	return usage.Errorf("%s would take about %s, and there is %s of disk in all for %s; "+
		"load less, or use a larger disk", size, needed, capacity, paths[0])
}

// dataPaths returns where on this machine the database keeps its tables, as far as that is known.
func dataPaths(database *engine.Database, managed *server.Server) []string {
	if database.Embedded {
		return database.Addresses()
	}
	if managed == nil {
		return nil
	}
	paths := []string{managed.Directory}
	for _, home := range managed.Layout.Tablespaces {
		paths = append(paths, string(home))
	}
	return paths
}
