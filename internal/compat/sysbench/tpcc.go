package sysbench

import (
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// tpccOptions is the options of sysbench-tpcc.
type tpccOptions struct {
	scale                   int
	level                   string
	foreignKeys, purge, csv flagtype.Switch
}

func (o *tpccOptions) flags(schema *string, splittable *flagtype.Switch) *pflag.FlagSet {
	f := pflag.NewFlagSet("tpcc", pflag.ContinueOnError)
	f.SortFlags = false
	flagtype.Int(f, &o.scale, "scale", 100, 1, 1_000_000, "warehouses in each set")
	o.level = "rr"
	flagtype.Choose(f, &o.level, "trx-level", "isolation", "rc", "rr", "ser")
	flagtype.Toggle(f, &o.foreignKeys, "use-fk", true, "load with foreign keys")
	flagtype.Toggle(f, new(flagtype.Switch), "force-pk", false, "no effect: the history always has a primary key")
	flagtype.Toggle(f, &o.purge, "enable-purge", false, "must be off")
	flagtype.Toggle(f, splittable, "splittable", false, "must be off on MySQL")
	flagtype.Toggle(f, &o.csv, "report-csv", false, "print interval lines as CSV")
	f.StringVar(schema, "pgsql-schema", "", "the tables' `schema` on PostgreSQL")
	return f
}

// resolveTPCC keeps sysbench-tpcc's mix, and its statements as text: prepared for ten sets, those of
// thirty threads would be all that a MySQL server allows by default.
func (p *parser) resolveTPCC() {
	o := &p.tpcc
	if o.purge {
		p.Remarks.Errorf(compat.Place{}, "--enable-purge: TPC-C has no such transaction, and dbdyno does not run it")
	}
	p.Load.Spec.Size.Warehouses, p.Load.Spec.Layout.ForeignKeys = o.scale, bool(o.foreignKeys)
	p.Run.Isolation = map[string]db.Isolation{"rc": db.ReadCommitted, "rr": db.RepeatableRead, "ser": db.Serializable}[o.level]
	p.Run.Statements, p.Report.CSV = db.AsText, bool(o.csv)
	if p.Action == Run && o.foreignKeys && p.Target.Scheme.Protocol() == db.MySQL {
		p.Remarks.Notef(compat.Place{}, "foreign keys are enforced, which sysbench-tpcc turns off on MySQL; load with --use_fk=0 to do without them")
	}
	p.Workload = tpcc.New(tpcc.Options{Tables: p.tables, Warehouses: o.scale, Home: tpcc.RandomHome, Mix: tpcc.Mix{10, 10, 1, 1, 1}})
}
