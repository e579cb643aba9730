// Package benchmarksql reads BenchmarkSQL's props files, of versions 4 to 6, and writes its output.
package benchmarksql

import (
	"cmp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// Action is one of BenchmarkSQL's scripts. It decides which keys a file must have.
type Action string

// The actions.
const (
	Build   Action = "build"
	Run     Action = "run"
	Destroy Action = "destroy"
	// Defaults needs no key, since flags can give them all.
	Defaults Action = "defaults"
)

// Props is what a props file asks for. A number that it does not give is 0.
type Props struct {
	// Target has no scheme if the file has no URL.
	Target      db.Target
	Warehouses  int
	LoadWorkers int
	// FileLocation, if set, begins the names of CSV files that a build writes in place of tables.
	FileLocation string
	CSVNull      string

	Terminals        int
	Warmup, Duration time.Duration
	PerTerminal      int     // transactions, in place of a duration
	RateLimit        float64 // transactions a second
	Home             tpcc.Home
	Mix              tpcc.Mix
	// Procedures is true if the transactions are to be stored procedures.
	Procedures bool
	// Pacing is set for version 6, whose terminals share Connections.
	Pacing      *result.Pacing
	Connections int
	// ResultDirectory may hold fields for a date, which NewRecorder fills in.
	ResultDirectory string

	Remarks compat.Remarks

	values values
}

// The bounds of what a file may ask for.
const (
	maxCount   = 1_000_000
	maxMinutes = float64(option.LongestRun / time.Minute)
)

// Read reads a props file, and after it overrides of the form "key value" or "key=value".
// Its error is a usage error that names all mistakes.
func Read(path string, overrides []string, action Action, bridge db.Bridge) (*Props, error) {
	lines, err := textfile.Read(path)
	if err != nil {
		return nil, usage.Mark(err)
	}
	props := parse(path, lines, overrides, action, bridge)
	return props, props.Remarks.Err()
}

func parse(path string, lines []textfile.Line, overrides []string, action Action, bridge db.Bridge) *Props {
	p := &Props{}
	p.values = values{file: path, entries: map[key]entry{}, Remarks: &p.Remarks}
	v := &p.values
	v.collect(parseProperties(path, lines, v.Remarks))
	v.collect(parseOverrides(overrides, v.Remarks))

	p.readLoad(action)
	needsDatabase := action != Defaults && (action != Build || p.FileLocation == "")
	if needsDatabase {
		v.need(keyConn, "a JDBC URL, as in jdbc:postgresql://HOST:5432/DB")
	}
	p.readTarget(bridge)
	p.readTerminals(action)
	p.readLength(action)
	p.readRateLimit()
	p.readMix()
	p.ResultDirectory = v.text(keyResultDirectory)
	if _, err := expandDates(p.ResultDirectory, time.Time{}); err != nil {
		v.Errorf(v.place(keyResultDirectory), "%s: %v", keyResultDirectory, err)
	}

	if action != Destroy {
		p.readProcedures()
		p.refuseOtherWork(action)
	}
	if action == Run || action == Defaults {
		p.remarkOnRun()
	}
	p.Remarks.SortByLine()
	return p
}

func parseOverrides(args []string, remarks *compat.Remarks) []entry {
	var entries []entry
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(textfile.Trim(args[i]), "=")
		if err := spelling.PastedDash(name); err != nil {
			remarks.Errorf(compat.CommandLine, "%v", err)
			continue
		}
		if !joined && i == len(args)-1 {
			if _, known := lookUp(name); !known { // it may be a password
				name = "the last argument"
			}
			remarks.Errorf(compat.CommandLine,
				"%s has no value; what follows the file must be pairs, as in: warehouses 100", name)
			continue
		}
		if !joined {
			i++
			value = args[i]
		}
		entries = append(entries, entry{key: name, value: value})
	}
	return entries
}

func (p *Props) readLoad(action Action) {
	v := &p.values
	p.Warehouses = v.whole(keyWarehouses, 0, 1, maxCount)
	p.LoadWorkers = v.whole(keyLoadWorkers, 0, 1, maxCount)
	p.FileLocation = v.text(keyFileLocation)
	p.CSVNull = "NULL"
	if null, given := v.entries[keyCSVNull]; given {
		p.CSVNull = null.value
	}
	if action == Build || action == Run {
		v.need(keyWarehouses, "their number")
	}
}

// readTarget goes by the URL alone. The keys db and driver often name what was patched, not what is there.
func (p *Props) readTarget(bridge db.Bridge) {
	v := &p.values
	if !v.has(keyConn) {
		return
	}
	conn := v.text(keyConn)
	at := v.place(keyConn)
	refuse := func(err error) {
		for mistake := range strings.SplitSeq(strings.TrimPrefix(err.Error(), "database URL: "), "\n") {
			v.Errorf(at, "%s: %s", keyConn, mistake)
		}
	}
	if strings.ContainsAny(conn[:1], `"'`) {
		v.Errorf(at, "%s: quotes are part of a value in a props file; leave them out", keyConn)
		return
	}

	bridge.Driver = cmp.Or(bridge.Driver, v.text(keyDriver))
	target, err := bridge.Parse(conn)
	if err != nil {
		refuse(err)
	}
	// The drivers let the URL's own user and password win.
	target.User = cmp.Or(target.User, v.text(keyUser))
	target.Password = cmp.Or(target.Password, db.Secret(v.text(keyPassword)))
	if err := target.CheckHiddenValues(); err != nil {
		refuse(err)
	}
	if note := target.DroppedNote(); note != "" {
		v.Notef(at, "%s", note)
	}
	p.Target = target
}

// remarkOnRun tells beforehand what a run's verdict would tell afterwards.
func (p *Props) remarkOnRun() {
	v := &p.values
	if p.RateLimit > 0 {
		v.Addf(v.place(keyLimit), result.TopicRateLimit, finding.Warning,
			"the run is capped at %.0f transactions a minute; set %s to 0 to measure the database",
			60*p.RateLimit, keyLimit)
	}
	if p.Home == tpcc.FixedHome && p.Terminals > 0 && p.Terminals < p.Warehouses {
		v.Addf(v.place(keyTerminals), result.TopicWarehouses, finding.Note,
			"%d fixed terminals use %[1]d of %s warehouses; set %s to false to use all",
			p.Terminals, humanize.Comma(int64(p.Warehouses)), keyFixed)
	}
}

// remarkOnUnusedKeys is for --props, which lacks what only the benchmarksql verb does. It refuses a file that asks for
// CSV files in place of the tables that the caller is about to load.
func (p *Props) remarkOnUnusedKeys(loads bool) error {
	v := &p.values
	if loads && v.has(keyFileLocation) {
		v.Errorf(v.place(keyFileLocation),
			"%s asks for CSV files in place of tables; leave it out, or use `dbdyno benchmarksql build`",
			keyFileLocation)
	}
	for _, k := range []key{keyFileLocation, keyResultDirectory} {
		if v.has(k) {
			v.Notef(v.place(k), "%s is used only by `dbdyno benchmarksql`", k)
		}
	}
	return p.Remarks.Err()
}
