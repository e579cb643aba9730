package benchmarksql

import (
	"cmp"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// ApplyProps gives the options that a description leaves out their values from the file that --props names.
// It does nothing without that option. The remarks are for the caller to print.
func ApplyProps(d *job.Description) (compat.Remarks, error) {
	if !option.Props.Given(d.Options) {
		return compat.Remarks{}, nil
	}
	if name := cmp.Or(d.Workload, workload.DefaultName()); name != tpcc.Name {
		return compat.Remarks{}, usage.Errorf("%v is for %s, not for %s", option.Props, tpcc.Name, name)
	}
	props, err := Read(option.Props.Get(d.Options), nil, Defaults, job.BridgeOf(d.Options))
	if err != nil {
		return compat.Remarks{}, err
	}
	if err := props.remarkOnUnusedKeys(d.Loads()); err != nil {
		return compat.Remarks{}, err
	}
	return props.Remarks, props.fillIn(d)
}

// defaultLoadWorkers is BenchmarkSQL's.
const defaultLoadWorkers = 4

// Describe returns the job of the benchmarksql verb. It has BenchmarkSQL's ways for all that neither the verb's own
// options nor the file say.
func (p *Props) Describe(own option.Values) (job.Description, error) {
	d := job.Description{Workload: tpcc.Name, Options: own}
	if err := p.fillIn(&d); err != nil {
		return d, err
	}
	defaults := layer{values: d.Options}
	defaults.offer(option.Tables.Option, "1")
	defaults.offer(option.ForeignKeys.Option, "true")
	defaults.offer(option.Workers.Option, fmt.Sprint(defaultLoadWorkers))
	defaults.offer(option.Isolation.Option, string(db.ServerDefault))
	statements := cmp.Or(p.Target.Statements, p.Target.DriverStatements, db.Prepared)
	defaults.offer(option.Statements.Option, string(statements))
	return d, defaults.problems.Err()
}

// layer gives values to the options that have none yet.
type layer struct {
	values   option.Values
	problems usage.Problems
}

func (l *layer) offer(o *option.Option, text string) { l.problems.Add(l.values.Offer(o, text)) }

// offerCount offers a number of the file's, where 0 means that the file has none.
func (l *layer) offerCount(o *option.Option, count int) {
	if count > 0 {
		l.offer(o, fmt.Sprint(count))
	}
}

// fillIn gives a description all that the file says, and that the description does not.
func (p *Props) fillIn(d *job.Description) error {
	d.Options = d.Options.Clone()
	d.Target = p.Target
	d.Notes = p.Remarks.ForResult()

	file := &layer{values: d.Options}
	file.offerCount(tpcc.WarehousesOption.Option, p.Warehouses)
	file.offerCount(option.Workers.Option, min(p.LoadWorkers, option.MaxWorkers))
	if !d.Runs() {
		return file.problems.Err()
	}

	if !option.Duration.Given(d.Options) && !option.Transactions.Given(d.Options) {
		d.TransactionsEach = p.PerTerminal
		if p.Duration > 0 {
			file.offer(option.Duration.Option, p.Duration.String())
		}
	}
	file.offer(option.Warmup.Option, p.Warmup.String())
	file.offer(tpcc.MixOption.Option, p.Mix.String())
	if p.Procedures {
		file.offer(option.Mode.Option, string(db.Procedures))
	}
	p.offerTerminals(file)
	return file.problems.Err()
}

// offerTerminals offers the file's pacing, unless --paced is off. A run that is paced takes no other word on terminals.
func (p *Props) offerTerminals(file *layer) {
	if p.Pacing != nil && tpcc.PacedOption.Or(file.values, true) {
		p.offerPacing(file)
	}
	if tpcc.PacedOption.Get(file.values) {
		return
	}
	file.offerCount(option.Terminals.Option, p.Terminals)
	file.offer(tpcc.HomeOption.Option, string(p.Home))
	if p.RateLimit > 0 && !option.Rate.Given(file.values) {
		file.offer(option.RateLimit.Option, fmt.Sprint(p.RateLimit))
	}
}

// offerPacing leaves out what is as the specification has it.
func (p *Props) offerPacing(file *layer) {
	pacing := p.Pacing
	specified := tpcc.SpecifiedPacing()
	file.offer(tpcc.PacedOption.Option, "true")
	file.offerCount(tpcc.ConnectionsOption.Option, p.Connections)
	if pacing.KeyingMultiplier != specified.KeyingMultiplier {
		file.offer(tpcc.KeyingMultiplierOption.Option, option.FormatDecimal(pacing.KeyingMultiplier))
	}
	if pacing.ThinkMultiplier != specified.ThinkMultiplier {
		file.offer(tpcc.ThinkMultiplierOption.Option, option.FormatDecimal(pacing.ThinkMultiplier))
	}
	if pacing.PerWarehouse != specified.PerWarehouse {
		file.offerCount(tpcc.TerminalsPerWarehouseOption.Option, pacing.PerWarehouse)
	}
	if pacing.LastHome > 0 {
		homes := tpcc.Range{First: pacing.FirstHome, Last: pacing.LastHome}
		file.offer(tpcc.WarehouseRangeOption.Option, homes.String())
	}
}
