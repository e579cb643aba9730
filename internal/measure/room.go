package measure

import (
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	managed "github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// CheckDiskSpace refuses to load what could not fit on this machine's disks, were they empty and were the data to shrink
// by half. The server is nil unless it is a managed one. Of other servers' disks, nothing is known.
func CheckDiskSpace(database *engine.Database, s *managed.Server, size workload.Size) error {
	var places []string
	switch {
	case database.Embedded:
		places = database.Addresses()
	case s != nil:
		places = []string{s.Directory}
		for _, home := range s.Layout.Tablespaces {
			places = append(places, string(home))
		}
	}
	var totals []bytesize.Size
	var room bytesize.Size
	for _, place := range places {
		_, total, _ := kernel.Space(place)
		totals, room = append(totals, total), room+total
	}
	need := suggest.DataSize(size.Tables, size.Warehouses, size.TableSize)
	if len(places) == 0 || slices.Contains(totals, 0) || need/2 <= room {
		return nil
	}
	return usage.Mark(fmt.Errorf("%s would take about %s, and there is %s of disk in all for %s; load less, or use a larger disk", size, need, room, places[0]))
}
