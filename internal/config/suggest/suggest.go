// Package suggest derives a server's settings from the machine and the load, each with its reason.
package suggest

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/plan"
)

// MinMemory is the least that there is a suggestion for.
const MinMemory = 256 * bytesize.MB

// Inputs is what the settings are derived from. Data, Terminals and Disk are 0 if they are not known.
type Inputs struct {
	Engine    db.Scheme         `json:"engine"`
	Version   installed.Version `json:"version"`
	Memory    bytesize.Size     `json:"memory_bytes"`
	CPUs      int               `json:"cpus"`
	Data      bytesize.Size     `json:"data_bytes"`
	Terminals int               `json:"terminals"`
	// Disk is the free space for the log.
	Disk bytesize.Size `json:"log_disk_bytes"`
	// HugePages is the pool that the page cache has to fit in, if it does.
	HugePages bytesize.Size `json:"huge_page_pool_bytes,omitempty"`
	// Threads is where openGauss's threads go, if the server has a place on a known machine.
	Threads *plan.Threads `json:"threads,omitempty"`
	// Connections is the max_connections of a server that keeps its own, or 0 if that is to be suggested.
	Connections int `json:"-"`
	// Unsafe gives up durability.
	Unsafe bool `json:"unsafe"`
}

// DataSize is about that of some tables or sets of them, each with a number of warehouses or else of rows.
func DataSize(tables, warehouses, rows int) bytesize.Size {
	return bytesize.Size(max(tables, 1)) * cmp.Or(bytesize.Size(warehouses)*WarehouseSize, bytesize.Size(rows)*RowSize)
}

// Setting is one suggestion.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"` // empty for an option that has none
	Why   string `json:"why"`
}

type builder struct {
	Inputs
	settings []Setting
}

// For derives the settings for PostgreSQL, openGauss, MySQL or MariaDB.
func For(inputs Inputs) []Setting {
	b := &builder{Inputs: inputs}
	switch b.Engine {
	case db.Postgres:
		b.postgres()
	case db.OpenGauss:
		b.openGauss()
	default:
		b.mysql()
	}
	return b.settings
}

func (b *builder) set(key, value, why string, args ...any) {
	b.settings = append(b.settings, Setting{key, value, fmt.Sprintf(why, args...)})
}

func (b *builder) count(key string, n int, why string, args ...any) {
	b.set(key, strconv.Itoa(n), why, args...)
}

// size writes whole megabytes, or gigabytes where those are whole.
func (b *builder) size(key string, size bytesize.Size, why string, args ...any) {
	number, unit := max(size/bytesize.MB, 1), "M"
	if number%1024 == 0 {
		number, unit = number/1024, "G"
	}
	if b.Engine.Protocol() == db.Postgres {
		unit += "B"
	}
	b.set(key, fmt.Sprint(int64(number), unit), why, args...)
}

// Describe is the inputs in a sentence.
func (i Inputs) Describe() string {
	text := fmt.Sprintf("%s %s with %s of memory and %d CPUs", i.Engine.Title(), i.Version.Series(i.Engine), i.Memory, i.CPUs)
	if i.Data > 0 {
		text += fmt.Sprintf(", %s of data", i.Data)
	}
	if i.Terminals > 0 {
		text += fmt.Sprintf(", %d terminals", i.Terminals)
	}
	return text
}

func clamp[T int | bytesize.Size](value, least, most T) T { return max(min(value, most), least) }

// connections leaves room for a loader, a check and a person beside the terminals.
func (b *builder) connections() (count int, why string) {
	if b.Connections > 0 {
		return b.Connections, "the server's own"
	}
	if b.Terminals > 0 {
		return clamp(b.Terminals+max(b.Terminals/10, 50), 100, 100_000), fmt.Sprintf("%d terminals, and room for loaders and checks", b.Terminals)
	}
	return clamp(min(max(16*b.CPUs, 500), int(b.Memory/(8*bytesize.MB))), 100, 5000), "room for most runs on this machine; --terminals sizes it"
}

// cache is the size of the page cache: the data with room to grow, but no more than a share of what the connections leave.
func (b *builder) cache(percent bytesize.Size, step func(bytesize.Size) bytesize.Size) (size bytesize.Size, why string) {
	const perTerminal = 4 * bytesize.MB
	most := max(b.Memory-bytesize.Size(b.Terminals)*perTerminal, b.Memory/4) / 100 * percent
	size, why = most, fmt.Sprintf("%d%% of the memory", percent)
	switch wanted := b.Data + b.Data/4 + 512*bytesize.MB; {
	case b.Data == 0:
	case wanted < most:
		size, why = wanted, fmt.Sprintf("holds the %s of data, and the newest rows of a run", b.Data)
	case b.Data > most:
		why += fmt.Sprintf("; the %s of data do not fit, so reads will go to the disk", b.Data)
	}
	if fits := b.HugePages / 100 * 85; fits > 0 && size > fits {
		size, why = fits, fmt.Sprintf("what fits in the %s of huge pages, beside the server's other buffers", b.HugePages)
	}
	if size < bytesize.GB {
		return max(size/(128*bytesize.MB), 1) * 128 * bytesize.MB, why
	}
	return size / step(size) * step(size), why
}

// log is the room for the log, which decides how often a checkpoint is forced.
func (b *builder) log(perCPU, most bytesize.Size) (size bytesize.Size, why string) {
	size, why = clamp(bytesize.Size(b.CPUs)*perCPU, 2*perCPU, most), fmt.Sprintf("%s for each CPU, so that the log seldom forces a checkpoint", perCPU)
	if size == most {
		why = "so that the log seldom forces a checkpoint"
	}
	if b.Disk > 0 && size > b.Disk/8 {
		return max(b.Disk/8/(128*bytesize.MB), 1) * 128 * bytesize.MB, fmt.Sprintf("an eighth of the %s that the disk has free", b.Disk)
	}
	return size, why
}

// WarehouseSize is about what a warehouse of TPC-C takes on any of the servers, and RowSize a row of sysbench's.
const (
	WarehouseSize = 110 * bytesize.MB
	RowSize       = bytesize.Size(250)
)

// Entry is the setting as a line of a file.
func (s Setting) Entry() conffile.Entry {
	return conffile.Entry{Group: "mysqld", Key: s.Key, Value: s.Value, Bare: s.Value == ""}
}
