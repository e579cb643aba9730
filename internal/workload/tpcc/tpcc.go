// Package tpcc is the workload derived from TPC-C. Clause numbers are those of revision 5.11.
package tpcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Name is the workload's name.
const Name = "tpcc"

// Home says how a transaction's home warehouse is chosen.
type Home string

// The ways to choose a home warehouse.
const (
	RandomHome Home = "random" // for each transaction
	FixedHome  Home = "fixed"  // for each terminal
)

// Options is the user's choices for a run.
type Options struct {
	// Tables and Warehouses are how many of the loaded sets to use, and how much of each; 0 means all.
	Tables, Warehouses int
	Home               Home
	Mix                Mix
	// Pacing is set for terminals that key and think. Their homes are fixed.
	Pacing *result.Pacing
	// Connections is the pool that paced terminals share, or 0 to fit it to their load.
	Connections int
}

// Workload implements workload.Workload and workload.Lookalike.
type Workload struct{ options Options }

var _ interface {
	workload.Loadable
	workload.Varied
	workload.Lookalike
	workload.Divisible
	workload.Pacer
} = (*Workload)(nil)

// New returns the workload.
func New(options Options) *Workload { return &Workload{options} }

// Name implements workload.Workload.
func (w *Workload) Name() string { return Name }

// Family implements workload.Workload.
func (w *Workload) Family() string { return Name }

// Sets implements workload.Workload.
func (w *Workload) Sets() int { return w.options.Tables }

// Tables implements workload.Workload.
func (w *Workload) Tables(set int, spec workload.Spec) []*db.Table {
	s := newSchema(set)
	s.history.LastID = int64(spec.Size.Warehouses) * districtsPerWarehouse * customersPerDistrict
	return s.tables()
}

// PlanLoad implements workload.Loadable.
func (w *Workload) PlanLoad(request *workload.Request, defaults workload.LoadDefaults) {
	usual := workload.Size{Tables: 1, Warehouses: 10}
	if defaults.Embedded {
		usual.Warehouses = 2
	}
	request.Given.Size = workload.Size{Tables: w.options.Tables, Warehouses: w.options.Warehouses}
	request.Spec.Size = request.Given.Size.Or(usual)
}

// CheckShards implements workload.Divisible.
func (w *Workload) CheckShards(size workload.Size, shards int) error {
	if size.Warehouses == 0 || size.Warehouses >= shards {
		return nil
	}
	return usage.Mark(spelling.Errorf("%d shards need a home warehouse each, and %d would be loaded; give more with %v",
		shards, size.Warehouses, WarehousesOption))
}

// Variants implements workload.Varied. Some versions and forks of BenchmarkSQL have no hist_id.
func (w *Workload) Variants(set int) []*db.Table {
	history := newSchema(set).history
	history.Columns = history.Columns[1:]
	return []*db.Table{history}
}

// Recognise implements workload.Lookalike.
func (w *Workload) Recognise(names map[string]bool) string {
	if names["warehouse1"] && names["new_orders1"] {
		return "the tables of sysbench-tpcc (warehouse1 and so on), whose columns and rows are not those of the specification"
	}
	return ""
}

// Catalog implements workload.Workload.
func (w *Workload) Catalog(dialect engine.Dialect, isolation db.Isolation, loaded workload.Size) *db.Catalog {
	catalog, _ := newStatements(dialect, isolation, cmp.Or(w.options.Tables, loaded.Sets()))
	return catalog
}

// Describe implements workload.Workload.
func (w *Workload) Describe(settings *result.Settings, loaded workload.Size) {
	settings.Tables, settings.Warehouses = cmp.Or(w.options.Tables, loaded.Tables), cmp.Or(w.options.Warehouses, loaded.Warehouses)
	settings.Home, settings.Mix = string(w.options.Home), w.options.Mix.Percentages()
	w.options.describePacing(settings)
}

// dataFormat is the version of the loaded tables.
const dataFormat = 1

// The rows of bmsql_config. The first four are BenchmarkSQL's, which ignores the others.
const (
	configWarehouses = "warehouses"
	configName       = "nURandCLast"
	configCustomer   = "nURandCC_ID"
	configItem       = "nURandCI_ID"
	configFormat     = "dbdyno.format"
	configSeed       = "dbdyno.seed"
	configTime       = "dbdyno.loaded_at"
	configLayout     = "dbdyno.layout"
)

// CompletionRows implements workload.Workload.
func (w *Workload) CompletionRows(spec workload.Spec) (seals []workload.Chunk) {
	layout := workload.LayoutDigest(spec.Layout)
	for set := range spec.Size.Sets() {
		seals = append(seals, newSchema(set+1).seal(spec, layout))
	}
	return seals
}

func (s *schema) seal(spec workload.Spec, layout string) workload.Chunk {
	constants := loadConstants(spec.Seed)
	return workload.Chunk{Table: s.config, Rows: func(yield func([]db.Value) bool) {
		for _, row := range [][2]string{
			{configWarehouses, strconv.Itoa(spec.Size.Warehouses)},
			{configName, strconv.Itoa(constants.name)},
			{configCustomer, strconv.Itoa(constants.customer)},
			{configItem, strconv.Itoa(constants.item)},
			{configFormat, strconv.Itoa(dataFormat)},
			{configSeed, strconv.FormatUint(spec.Seed, 10)},
			{configTime, spec.Time.UTC().Format(time.RFC3339)},
			{configLayout, layout},
		} {
			if !yield([]db.Value{db.Text([]byte(row[0])), db.Text([]byte(row[1]))}) {
				return
			}
		}
	}}
}

// data implements workload.Data.
type data struct {
	options     Options // with the numbers of sets and warehouses filled in
	dialect     engine.Dialect
	description result.Data
	loadName    int // the load's constant for last names
	// lacking is a row that the tables should have and do not, if a sample found one.
	lacking *missingRowError
}

func (d *data) Describe() result.Data { return d.description }
func (d *data) Size() workload.Size {
	return workload.Size{Tables: d.options.Tables, Warehouses: d.description.Warehouses}
}
func (d *data) isOwn() bool { return d.description.LoadedBy == result.LoadedByDbdyno }

// Open implements workload.Workload.
func (w *Workload) Open(ctx context.Context, database *engine.Database, conn db.Conn, sets int) (workload.Data, error) {
	d := &data{options: w.options, dialect: database.Dialect}
	d.options.Tables = sets
	var first map[string]string
	for set := 1; set <= sets; set++ {
		table := inSet(set, "bmsql_config")
		config, err := db.QueryPairs(ctx, conn, "SELECT cfg_name, cfg_value FROM "+table)
		switch {
		case err != nil:
			err = fmt.Errorf("read %s: %w", table, err)
		case set == 1:
			first, err = config, d.readConfig(config)
		case !maps.Equal(config, first):
			err = fmt.Errorf("%s and bmsql_config are not from the same load; pass --tables %d, or load again with --replace", table, set-1)
		}
		if err == nil {
			err = d.survey(ctx, conn, set)
		}
		if err != nil {
			return nil, err
		}
	}
	loaded := d.description.Warehouses
	if d.options.Warehouses == 0 {
		d.options.Warehouses = loaded
	}
	if d.options.Warehouses > loaded {
		return nil, usage.Mark(fmt.Errorf("the database holds %s but %d were asked for; load more with --replace, or pass --warehouses %d",
			english.Plural(loaded, "warehouse", ""), d.options.Warehouses, loaded))
	}
	var err error
	if d.lacking, err = d.sampleRows(ctx, database, conn); err != nil {
		return nil, err
	}
	if d.lacking != nil {
		d.description.Findings.Addf(result.TopicMissedRows, finding.Error, "%v"+reload, d.lacking)
	}
	return d, nil
}

const reload = "; load again with `dbdyno load tpcc --replace`"

func (d *data) readConfig(config map[string]string) error {
	warehouses, err := strconv.Atoi(config[configWarehouses])
	if err != nil || warehouses < 1 {
		return errors.New("bmsql_config gives no number of warehouses, so its load was not finished" + reload)
	}
	if d.loadName, err = strconv.Atoi(config[configName]); err != nil || d.loadName < 0 || d.loadName > spreadOfName {
		return fmt.Errorf("bmsql_config gives no %s from 0 to %d"+reload, configName, spreadOfName)
	}
	d.description = result.Data{LoadedBy: result.LoadedByOther, Warehouses: warehouses}
	format, own := config[configFormat]
	if !own {
		return nil
	}
	if format != strconv.Itoa(dataFormat) {
		return fmt.Errorf("the tables have format %q, and this dbdyno reads up to %d; use a newer one", format, dataFormat)
	}
	d.description.LoadedBy, d.description.Layout = result.LoadedByDbdyno, config[configLayout]
	if seed, err := strconv.ParseUint(config[configSeed], 10, 64); err == nil {
		d.description.Seed = &seed
	}
	if at, err := time.Parse(time.RFC3339, config[configTime]); err == nil {
		d.description.LoadedAt = &at
	}
	return nil
}

// survey looks at the two small tables, for a load that is not whole and for columns about to overflow.
// BenchmarkSQL writes its configuration first, and then each warehouse in a transaction of its own.
func (d *data) survey(ctx context.Context, conn db.Conn, set int) error {
	var warehouses, districts, nearlyFull, lastOrder int64
	// BenchmarkSQL's w_ytd ends below 10^10.
	err := db.QueryInts(ctx, conn, inSet(set, "SELECT (SELECT COUNT(*) FROM bmsql_warehouse), (SELECT COUNT(*) FROM bmsql_district),"+
		" (SELECT COUNT(*) FROM bmsql_warehouse WHERE w_ytd > 5000000000), (SELECT COALESCE(MAX(d_next_o_id), 0) FROM bmsql_district)"+d.dialect.FromNothing),
		&warehouses, &districts, &nearlyFull, &lastOrder)
	if err != nil {
		return fmt.Errorf("count the warehouses: %w", err)
	}
	if want := int64(d.description.Warehouses); warehouses < want || districts < want*districtsPerWarehouse {
		return fmt.Errorf("%s promises %d warehouses, but the tables hold %d, with %d districts"+reload, inSet(set, "bmsql_config"), want, warehouses, districts)
	}
	if lastOrder > 2_000_000_000 {
		d.description.Findings.Addf(result.TopicSchema, finding.Warning, "order ids have reached %d and end at 2147483647; load again", lastOrder)
	}
	switch {
	case d.isOwn():
	case nearlyFull > 0:
		d.description.Findings.Addf(result.TopicSchema, finding.Warning, "w_ytd of %d warehouses is over half of what BenchmarkSQL's decimal(12,2) holds;"+
			" Payments fail once it is full, so widen it or load again", nearlyFull)
	default:
		d.description.Findings.Addf(result.TopicSchema, finding.Note, "the tables were not loaded by dbdyno; BenchmarkSQL's have other indexes,"+
			" and a w_ytd that is full after about four million Payments a warehouse")
	}
	return nil
}
