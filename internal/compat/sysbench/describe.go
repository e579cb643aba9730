package sysbench

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// describe turns sysbench's options into dbdyno's. Any of dbdyno's own that the user gave stay as they are.
func (p *parser) describe() {
	p.Description = job.Description{Workload: p.script, Options: p.own, Target: p.target()}
	p.describeRun()
	p.retriedErrors = p.ignoredErrors()
	if name := storageEngine.Get(p.given); !identifier.MatchString(name) {
		p.refuse("%v=%q: give the name of an engine", storageEngine, name)
	}

	switch {
	case p.script == tpcc.Name:
		p.describeTPCC()
	case isScript(p.script):
		p.describeOLTP()
	default:
		return
	}
	if _, err := workload.New(p.script, p.own); err != nil {
		p.refuse("%v", err)
	}
	p.Description.Notes = p.Remarks.ForResult()
}

var identifier = regexp.MustCompile(`^\w*$`)

// offer gives one of dbdyno's options a value, unless it has one.
func (p *parser) offer(o *option.Option, text string) {
	if err := p.own.Offer(o, text); err != nil {
		p.refuse("%v", err)
	}
}

// offerCount is offer for a number of sysbench's, where 0 means none.
func (p *parser) offerCount(o *option.Option, count int) {
	if count > 0 {
		p.offer(o, strconv.Itoa(count))
	}
}

func (p *parser) describeRun() {
	terminals := threads.Get(p.given)
	p.offerCount(option.Terminals.Option, terminals)
	p.offerCount(option.Workers.Option, min(max(terminals, option.DefaultWorkers()), option.MaxWorkers))
	p.offerCount(option.Rate.Option, rate.Get(p.given))
	p.offerCount(option.Seed.Option, randSeed.Get(p.given))
	p.offer(option.Warmup.Option, fmt.Sprint(warmupTime.Get(p.given), "s"))

	count := min(events.Get(p.given), option.MaxTransactions)
	p.offerCount(option.Transactions.Option, count)
	duration := time.Duration(runTime.Get(p.given)) * time.Second
	if duration == 0 && count == 0 {
		duration = option.LongestRun
	}
	if duration > 0 {
		p.offer(option.Duration.Option, duration.String())
	}

	if p.Action == Check {
		p.offer(option.CheckDepth.Option, string(workload.Full))
	}
}

func (p *parser) describeOLTP() {
	for _, o := range oltp.ScriptOptions() {
		if p.Action != Run && !shapesTables(o) { // or a load would be refused for transactions that it never makes
			continue
		}
		for _, text := range p.given.Texts(o) {
			p.offer(o, text)
		}
	}
	sets := tables.Get(p.given)
	if p.script == string(oltp.BulkInsert) {
		sets = threads.Get(p.given)
	}
	p.offerCount(option.Tables.Option, sets)
	p.offerCount(oltp.TableSizeOption.Option, tableSize.Get(p.given))
	p.offer(option.Isolation.Option, string(db.ServerDefault))

	// A URL may ask for text, unless the option says otherwise.
	urlAsksForText := p.Description.Target.Statements == db.AsText && !psMode.Given(p.given)
	if psMode.Get(p.given) == "disable" || urlAsksForText {
		p.offer(option.Statements.Option, string(db.AsText))
	} else {
		p.offer(option.Statements.Option, string(db.Prepared))
	}
}

// shapesTables reports whether an option of the oltp scripts changes what a load stores.
func shapesTables(o *option.Option) bool {
	switch o {
	case oltp.AutoIncOption.Option, oltp.SecondaryOption.Option, oltp.CreateSecondaryOption.Option:
		return true
	default:
		return isForAnyScript(o)
	}
}

// describeTPCC keeps sysbench-tpcc's mix, and its statements as text: prepared for ten sets, those of thirty threads
// would be all that a MySQL server allows by default.
func (p *parser) describeTPCC() {
	if enablePurge.Get(p.given) {
		p.refuse("%v: TPC-C has no such transaction, and dbdyno does not run it", enablePurge)
	}
	foreignKeys := useFK.Get(p.given)
	if p.Action == Run && foreignKeys && p.Description.Target.Scheme.Protocol() == db.MySQL {
		p.Remarks.Notef(compat.CommandLine, "foreign keys are enforced, which sysbench-tpcc turns off on MySQL;"+
			" load with --use_fk=0 to do without them")
	}
	p.offerCount(option.Tables.Option, tables.Get(p.given))
	p.offerCount(tpcc.WarehousesOption.Option, scale.Get(p.given))
	p.offer(option.ForeignKeys.Option, strconv.FormatBool(foreignKeys))
	p.offer(tpcc.MixOption.Option, "10,10,1,1,1")
	p.offer(option.Statements.Option, string(db.AsText))
	p.offer(option.Isolation.Option, string(p.tpccIsolation()))
}

// tpccIsolation follows a URL that sets a level, unless the option chooses one.
func (p *parser) tpccIsolation() db.Isolation {
	hasURL := databaseURL.Get(p.given) != ""
	if hasURL && p.Description.Target.SetsIsolation(p.getenv) && !trxLevel.Given(p.given) {
		return db.ServerDefault
	}
	switch trxLevel.Get(p.given) {
	case "rc":
		return db.ReadCommitted
	case "ser":
		return db.Serializable
	default:
		return db.RepeatableRead
	}
}

func (p *parser) readReport() {
	p.Report = Report{
		Interval:   reportInterval.Get(p.given),
		Percentile: percentile.Get(p.given),
		Histogram:  showHistogram.Get(p.given),
		CSV:        reportCSV.Get(p.given),
		Verbosity:  verbosity.Get(p.given),
		Seed:       randSeed.Get(p.given),
	}
	for _, text := range splitList(checkpoints.Get(p.given)) {
		second, err := strconv.Atoi(text)
		if err != nil || second < 1 {
			p.refuse("%v: %q is not a whole number of seconds", checkpoints, text)
		}
		p.Report.Checkpoints = append(p.Report.Checkpoints, second)
	}
	slices.Sort(p.Report.Checkpoints)
}
