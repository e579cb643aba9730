package cli

import (
	"cmp"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// sizingFlags say what load a server's settings are for.
type sizingFlags struct {
	size      workload.Size
	data      bytesize.Size
	terminals int
}

func (f *sizingFlags) register(flags *pflag.FlagSet) {
	size := &f.size
	flagtype.Int(flags, &size.Warehouses, "warehouses", 0, 1, workload.MaxWarehouses,
		"size the settings for this many warehouses")
	flagtype.Int(flags, &size.Tables, "tables", 0, 1, option.MaxSets, "or for sysbench's tables")
	flagtype.Int(flags, &size.TableSize, "table-size", 0, 1, workload.MaxTableSize, "of this many rows")
	flagtype.Parsed(flags, &f.data, "data-size", "or for data of this `SIZE`", bytesize.Parse)
	flagtype.Int(flags, &f.terminals, "terminals", 0, 1, option.MaxTerminals, "and for this many clients")
}

func (f sizingFlags) inputs() suggest.Inputs {
	return suggest.Inputs{Data: cmp.Or(f.data, workload.PlannedDataSize(f.size)), Terminals: f.terminals}
}

func memoryFlag(flags *pflag.FlagSet, memory *bytesize.Size, help string) {
	flagtype.Parsed(flags, memory, option.Memory.Name, help, option.ParseMemory)
}

func binDirFlag(flags *pflag.FlagSet, directory *string) {
	flags.StringVar(directory, option.BinDir.Name, "", option.BinDir.Help)
}
