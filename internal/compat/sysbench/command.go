// Package sysbench reads sysbench's command line, and writes its output.
package sysbench

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/workload"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// Version is the line that sysbench begins with, for scripts that go by it.
const Version = "sysbench 1.0.20 (as played by dbdyno)"

// Action is one of sysbench's commands.
type Action string

// The actions.
const (
	Prepare Action = "prepare"
	Prewarm Action = "prewarm"
	Run     Action = "run"
	Check   Action = "check"
	Cleanup Action = "cleanup"
	Help    Action = "help"
	// ShowVersion is asked for with --version.
	ShowVersion Action = "version"
)

var actions = map[string]Action{"prepare": Prepare, "prewarm": Prewarm, "warmup": Prewarm, "run": Run, "check": Check, "cleanup": Cleanup, "help": Help}

// Command is a command line in dbdyno's terms.
type Command struct {
	Action   Action
	Target   db.Target
	Workload workload.Workload
	// Load lacks the time and the workers, and like Target what Fit adds.
	Load    workload.Request
	Run     measure.Options
	Report  Report
	Remarks compat.Remarks
	// Options is there for Help.
	Options *pflag.FlagSet

	placing placing
	// retried and splittable are for MySQL alone.
	retried    []string
	splittable flagtype.Switch
}

// parser holds the options while they are read.
type parser struct {
	*Command
	flags  *pflag.FlagSet
	script string
	places map[string]compat.Place // where each option was last set

	general    general
	connection connection
	oltp       oltp.Options
	tpcc       tpccOptions
	// tables and tableSize are those of a load, and of a run too.
	tables, tableSize int
}

// Parse reads a command line. The caller's own flags may be among its options, and take their values as usual.
// The error is a usage error that names all mistakes.
func Parse(args []string, own *pflag.FlagSet, bridge *db.Bridge, getenv func(string) string) (*Command, error) {
	p := &parser{Command: &Command{}, places: map[string]compat.Place{}, flags: pflag.NewFlagSet("sysbench", pflag.ContinueOnError)}
	p.flags.SortFlags, p.connection.bridge = false, bridge
	p.registerGeneral()
	p.connection.register(p.flags)
	p.flags.AddFlagSet(own)
	ofScripts := p.scriptFlags()
	words, settings := p.split(unglue(args), ofScripts)
	path := p.readWords(words, settings)
	old := isLegacy(path, settings)
	p.checkScript(path, old)
	if old {
		settings = p.translateLegacy(path, settings)
	}
	p.apply(settings, ofScripts)
	if sign := signOf11(words, settings); sign != "" && !old {
		p.takeDefaultsOf11(sign)
	}
	switch {
	case bool(p.general.version):
		return &Command{Action: ShowVersion}, nil
	case bool(p.general.help) || p.Action == Help || len(args) == 0:
		return &Command{Action: Help, Options: p.flags}, nil
	}
	p.Target = p.target(getenv)
	p.resolveRun()
	p.resolveWorkload()
	p.followURL(getenv)
	return p.Command, p.Remarks.Err()
}

// readWords takes the script and the command, and returns the script as it was written.
func (p *parser) readWords(words []string, settings []setting) (path string) {
	for _, s := range settings {
		if s.name == "test" {
			words = append([]string{s.value}, words...)
		}
	}
	words = append(words, "", "", "")
	p.script, p.Action = scriptOf(words[0]), actions[words[1]]
	refuse := func(message string) { p.Remarks.Errorf(compat.Place{}, "%s", message) }
	if words[0] == "" || actions[words[0]] != "" {
		refuse("name a script and then a command, as in: oltp_read_only.lua run")
		return ""
	}
	if p.Action == "" || (p.Action == Prewarm && (p.script == tpcc.Name || p.script == string(oltp.BulkInsert))) {
		refuse("give a command after the script: prepare, run, check or cleanup, and for the oltp scripts prewarm")
	}
	if words[2] != "" {
		refuse("there is a third word after the script and the command; an option has the form --name=value")
	}
	return words[0]
}

// checkScript refuses a script whose work dbdyno cannot know, since it runs no Lua.
func (p *parser) checkScript(path string, isLegacy bool) {
	refuse := func(format string, args ...any) { p.Remarks.Errorf(compat.Place{}, format, args...) }
	switch {
	case path == "":
	case slices.Contains([]string{"fileio", "cpu", "memory", "threads", "mutex"}, path):
		refuse("%s is no database test; use sysbench itself for it", path)
	case !isLegacy && !slices.Contains(scripts(), p.script):
		refuse("%q is a custom Lua script or a misspelt name, and dbdyno runs no Lua%s. `dbdyno help workloads` lists"+
			" its own scripts",
			db.RedactURL(path), spelling.Hint(p.script, scripts()))
	default:
		if edited := editedFile(path, isLegacy); edited != "" {
			name := p.script
			if isLegacy {
				name = "oltp_legacy/" + name
			}
			refuse("the code in %s is that of no published version, and dbdyno runs no Lua;"+
				" to do without the changes, write just %s",
				edited, name)
		}
	}
}

func scripts() []string { return append(spelling.Words(oltp.Names()), tpcc.Name) }

func scriptOf(word string) string { return strings.TrimSuffix(filepath.Base(word), ".lua") }

// isWord is true of a command and of a script.
func isWord(text string) bool {
	return actions[text] != "" || strings.HasSuffix(text, ".lua") || slices.Contains(scripts(), text)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// scriptFlags returns the options of each kind of script.
func (p *parser) scriptFlags() scriptFlags {
	common := pflag.NewFlagSet("common", pflag.ContinueOnError)
	flagtype.Int(common, &p.tables, "tables", 1, 1, workload.MaxSets, "tables, or for tpcc sets of them")
	common.StringVar(&p.placing.storageEngine, "mysql-storage-engine", "", "the tables' storage `engine`")
	common.StringVar(&p.placing.mysqlOptions, "mysql-table-options", "", "`SQL` to end each CREATE TABLE with on MySQL")
	common.StringVar(&p.placing.options, "create-table-options", "", "`SQL` to end it with on any engine")
	forOLTP, forTPCC := pflag.NewFlagSet("oltp", pflag.ContinueOnError), p.tpcc.flags(&p.placing.schema, &p.splittable)
	forOLTP.SortFlags = false
	flagtype.Int(forOLTP, &p.tableSize, "table-size", oltp.DefaultTableSize, 0, oltp.MaxTableSize, "rows in each table")
	p.oltp.Flags().VisitAll(func(flag *pflag.Flag) {
		if strings.HasPrefix(flag.Name, "rand-") { // which sysbench takes with any script
			p.flags.AddFlag(flag)
		} else {
			forOLTP.AddFlag(flag)
		}
	})
	forOLTP.AddFlagSet(common)
	forTPCC.AddFlagSet(common)
	return scriptFlags{forOLTP, forTPCC}
}

type scriptFlags struct{ oltp, tpcc *pflag.FlagSet }

var identifier = regexp.MustCompile(`^\w*$`)

func (p *parser) resolveWorkload() {
	spec := &p.Load.Spec
	spec.Seed, spec.Size.Tables = cmp.Or(uint64(p.general.seed), 1), p.tables
	if !identifier.MatchString(p.placing.storageEngine) {
		p.Remarks.Errorf(compat.Place{}, "--mysql-storage-engine=%q: give the name of an engine", p.placing.storageEngine)
	}
	switch name := oltp.Name(p.script); {
	case p.script == tpcc.Name:
		p.resolveTPCC()
	case name.Known():
		p.resolveOLTP(name)
	}
	p.Load.Given = workload.Given{Size: spec.Size, Seed: p.general.seed != 0, Layout: true}
}

func (p *parser) resolveOLTP(name oltp.Name) {
	if name == oltp.BulkInsert {
		p.Load.Spec.Size.Tables = p.general.threads
		if p.general.rate > 0 {
			p.Remarks.Errorf(compat.Place{}, "--rate: %v", oltp.ErrBulkRate)
		}
	}
	p.Load.Spec.Size.TableSize = p.tableSize
	p.oltp.Tables, p.oltp.TableSize = p.Load.Spec.Size.Tables, p.tableSize
	if err := p.oltp.Check(name); err != nil && p.Action == Run {
		p.Remarks.Errorf(compat.Place{}, "%v", err)
	}
	w := oltp.New(name, p.oltp)
	w.Shape(&p.Load)
	p.Workload = w
}

// general is the options that sysbench takes with any script.
type general struct {
	threads, events, seconds, warmup, rate, seed int
	checkpoints                                  string
	psMode                                       string
	help, version                                flagtype.Switch
}

func (p *parser) registerGeneral() {
	const year = int(measure.LongestRun / time.Second)
	f, g, r := p.flags, &p.general, &p.Report
	flagtype.Int(f, &g.threads, "threads", 1, 1, 1_000_000, "concurrent clients")
	flagtype.Int(f, &g.seconds, "time", 10, 0, year, "seconds to run for; 0 for no limit")
	flagtype.Int(f, &g.events, "events", 0, 0, math.MaxInt, "transactions to stop after; 0 for no limit")
	flagtype.Int(f, &g.warmup, "warmup-time", 0, 0, year, "seconds before those that count")
	flagtype.Int(f, &g.rate, "rate", 0, 0, 1e9, "an open loop of so many transactions a second")
	flagtype.Int(f, &r.Interval, "report-interval", 0, 0, year, "seconds between interval lines; 0 for none")
	f.StringVar(&g.checkpoints, "report-checkpoints", "", "`seconds`, with commas, at which to print the summary and start it afresh")
	flagtype.Int(f, &r.Percentile, "percentile", 95, 0, 100, "of latency; 0 for none")
	flagtype.Toggle(f, &r.Histogram, "histogram", false, "print a histogram of latency")
	flagtype.Int(f, &r.Verbosity, "verbosity", 3, 0, 5, "below 3, print no statistics")
	flagtype.Int(f, &g.seed, "rand-seed", 0, 0, math.MaxInt, "the seed; 0 for a fresh one in a run, and 1 in a load")
	g.psMode = "auto"
	flagtype.Choose(f, &g.psMode, "db-ps-mode", "prepared statements", "auto", "disable")
	f.String("config-file", "", "a `FILE` of options, each line NAME=VALUE")
	flagtype.Toggle(f, &g.help, "help", false, "print this")
	flagtype.Toggle(f, &g.version, "version", false, "print the version that is played")
}

func (p *parser) resolveRun() {
	g, run := p.general, &p.Run
	run.Terminals, run.Transactions, run.Rate = g.threads, int64(g.events), float64(g.rate)
	run.Warmup, run.Duration = time.Duration(g.warmup)*time.Second, time.Duration(g.seconds)*time.Second
	if g.seconds == 0 && g.events == 0 {
		run.Duration = measure.LongestRun
	}
	run.Mode, run.Isolation, run.Statements, run.Check = db.Serial, db.ServerDefault, db.Prepared, workload.NoCheck
	if g.psMode == "disable" {
		run.Statements = db.AsText
	}
	run.Seed, p.Report.Seed = cmp.Or(uint64(g.seed), uint64(rand.Uint32())), g.seed
	p.retried = p.ignoredErrors()
	for _, text := range list(g.checkpoints) {
		second, err := strconv.Atoi(text)
		if err != nil || second < 1 {
			p.Remarks.Errorf(compat.Place{}, "--report-checkpoints: %q is not a whole number of seconds", text)
		}
		p.Report.Checkpoints = append(p.Report.Checkpoints, second)
	}
	slices.Sort(p.Report.Checkpoints)
}

// followURL gives the run the form of statements and the isolation that --db asks for, unless an option chooses them.
func (p *parser) followURL(getenv func(string) string) {
	if p.Target.Statements == db.AsText && !p.flags.Changed("db-ps-mode") {
		p.Run.Statements = db.AsText
	}
	if p.connection.url != "" && p.Target.SetsIsolation(getenv) && !p.flags.Changed("trx-level") {
		p.Run.Isolation = db.ServerDefault
	}
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
