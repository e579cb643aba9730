package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

const maxWarehouses = record.MaxWarehouses

func workloadNames() []string {
	return append([]string{tpcc.Name}, spelling.Words(sysbench.Names())...)
}

// workloadFlags are a workload's own options, and how much data it has.
type workloadFlags struct {
	size  workload.Size // zero where no flag was given
	seed  uint64
	home  tpcc.Home
	mix   string
	oltp  sysbench.Options
	paced pacedFlags

	oltpOnly *pflag.FlagSet
}

// register lets every verb take the sizes and sysbench's options, so that one set of flags serves all steps.
func (f *workloadFlags) register(command *cobra.Command, loads, runs bool) {
	flags := command.Flags()
	usual := func(load string) string {
		switch {
		case loads && runs:
			return " (default those loaded, or else " + load + ")"
		case loads:
			return " (default " + load + ")"
		default:
			return " (default all that are loaded)"
		}
	}
	flags.IntVar(&f.size.Warehouses, "warehouses", 0, "warehouses of tpcc"+usual("10, on SQLite 2"))
	flags.IntVar(&f.size.Tables, "tables", 0, "tables, or for tpcc sets of them"+usual("1"))
	flags.IntVar(&f.size.TableSize, "table-size", 0, "rows in each of sysbench's tables"+usual("10000"))
	f.oltpOnly = f.oltp.Flags()
	f.oltpOnly.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != "rand-type" || (!loads && !runs)
		flags.AddFlag(flag)
	})
	command.Long = strings.TrimSpace(command.Short+". "+command.Long) + " `dbdyno help workloads` lists the workloads."
	if f.home = tpcc.RandomHome; runs {
		choiceFlag(command, &f.home, "home", "a warehouse for each transaction, or each terminal", tpcc.RandomHome, tpcc.FixedHome)
		flags.StringVar(&f.mix, "mix", "", "`weights` of New-Order, Payment, Order-Status, Delivery, Stock-Level (default 44.2,43.2,4.2,4.2,4.2)")
		f.paced.register(flags)
	}
	if loads || runs {
		flags.Uint64Var(&f.seed, "seed", 0, "the seed (default 1 for rows, and a fresh one for inputs)")
	} else {
		_ = errors.Join(flags.MarkHidden("warehouses"), flags.MarkHidden("table-size"))
	}
}

// resolve returns nil if there is no such workload.
func (f *workloadFlags) resolve(p *problems, flags *pflag.FlagSet, name string) workload.Workload {
	within(p, flags, "warehouses", f.size.Warehouses, 1, maxWarehouses)
	within(p, flags, "tables", f.size.Tables, 1, workload.MaxSets)
	within(p, flags, "table-size", f.size.TableSize, 1, sysbench.MaxTableSize)
	flags.Visit(func(flag *pflag.Flag) {
		forOLTP := flag.Name == "table-size" || f.oltpOnly.Lookup(flag.Name) != nil
		forTPCC := flag.Name == "warehouses" || flag.Name == "home" || flag.Name == "mix" || flag.Name == "foreign-keys"
		if (forOLTP && name == tpcc.Name) || (forTPCC && sysbench.Name(name).Known()) {
			p.addf("--%s is not an option of %s", flag.Name, name)
		}
	})
	switch {
	case name == tpcc.Name:
		mix := tpcc.DefaultMix()
		if flags.Changed("mix") {
			var err error
			if mix, err = tpcc.ParseMix(f.mix); err != nil {
				p.addf("--mix: %w", err)
			}
		}
		options := tpcc.Options{Tables: f.size.Tables, Warehouses: f.size.Warehouses, Home: f.home, Mix: mix}
		f.paced.resolve(p, flags, &options)
		return tpcc.New(options)
	case sysbench.Name(name).Known():
		f.oltp.Tables, f.oltp.TableSize = f.size.Tables, f.size.TableSize
		p.add(f.oltp.Check(sysbench.Name(name)))
		return sysbench.New(sysbench.Name(name), f.oltp)
	default:
		p.addf("unknown workload %q%s; `dbdyno help workloads` lists all",
			db.RedactAssignment(name), spelling.Hint(name, workloadNames()))
		return nil
	}
}
