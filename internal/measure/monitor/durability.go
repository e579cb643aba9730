package monitor

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// readDurability is called after each interval, since a setting can be changed in mid-run and changed back.
func (m *Monitor) readDurability(ctx context.Context, database *engine.Database, host *server) error {
	return host.use(ctx, func(ctx context.Context) error {
		durability, err := database.Server.Durability(ctx, host.conn, nil)
		if db.IsLost(err) {
			return err
		}
		if err == nil { // a refusal was met before the run too, and the result says so
			m.change(func() { m.durability = append(m.durability, durability) })
		}
		return nil
	})
}

// watchDurability is for a host whose waits and counters are not read.
func (m *Monitor) watchDurability(database *engine.Database, host *server) {
	m.hosts = append(m.hosts, host)
	m.sources = append(m.sources, &source{name: durabilitySettings, sample: func(ctx context.Context) (*result.Sample, error) {
		return nil, m.readDurability(ctx, database, host)
	}})
}

// durabilitySettings names such a source in a gap.
const durabilitySettings result.Source = "database_settings"

// TakeDurability returns the readings that have come since the last call.
func (m *Monitor) TakeDurability() (readings []result.Durability) {
	m.change(func() { readings, m.durability = m.durability, nil })
	return readings
}

// InMemory is the package's InMemory for the watched server's directories, as engine.Database.Storage lists them.
// It finds nothing if the server's process was not found.
func (m *Monitor) InMemory(ctx context.Context, directories []string) []string {
	if m.found.Processes == nil || len(directories) == 0 {
		return nil
	}
	reasons, err := call[[]string](ctx, m.there, "Storage", directories)
	if err != nil {
		return nil
	}
	return *reasons
}
