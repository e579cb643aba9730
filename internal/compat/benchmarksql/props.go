// Package benchmarksql reads BenchmarkSQL's props files, of versions 4 to 6, and writes its output.
package benchmarksql

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure"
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
	FileLocation, CSVNull string

	Terminals        int
	Warmup, Duration time.Duration
	PerTerminal      int     // transactions, in place of a duration
	RateLimit        float64 // transactions a second
	Home             tpcc.Home
	Mix              tpcc.Mix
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
	maxMinutes = float64(measure.LongestRun / time.Minute)
)

// Read reads a props file, and after it overrides of the form "key value" or "key=value".
// Its error is a usage error that names all mistakes.
func Read(path string, overrides []string, action Action, bridge db.Bridge) (*Props, error) {
	lines, err := textfile.Read(path)
	if err != nil {
		return nil, usage.Mark(err)
	}
	p := parse(path, lines, overrides, action, bridge)
	return p, p.Remarks.Err()
}

func parse(path string, lines []textfile.Line, overrides []string, action Action, bridge db.Bridge) *Props {
	p := &Props{}
	p.values = values{path, map[key]entry{}, &p.Remarks}
	v := &p.values
	v.collect(parseProperties(path, lines, v.Remarks))
	v.collect(parseOverrides(overrides, v.Remarks))

	p.Warehouses, p.LoadWorkers = v.whole(keyWarehouses, 0, 1, maxCount), v.whole(keyLoadWorkers, 0, 1, maxCount)
	p.FileLocation, p.CSVNull = v.text(keyFileLocation), "NULL"
	if null, given := v.entries[keyCSVNull]; given {
		p.CSVNull = null.value
	}
	if action == Build || action == Run {
		v.need(keyWarehouses, "their number")
	}
	if action != Defaults && (action != Build || p.FileLocation == "") {
		v.need(keyConn, "a JDBC URL, as in jdbc:postgresql://HOST:5432/DB")
	}
	p.readTarget(bridge)
	p.readTerminals(action)
	p.readLength(action)
	p.readMix()
	p.ResultDirectory = v.text(keyResultDirectory)
	if _, err := expandDates(p.ResultDirectory, time.Time{}); err != nil {
		v.Errorf(v.place(keyResultDirectory), "%s: %v", keyResultDirectory, err)
	}
	if action != Destroy {
		p.refuseOtherWork(action)
	}
	if action == Run || action == Defaults {
		p.remarkOnRun()
	}
	p.Remarks.Sort()
	return p
}

func parseOverrides(args []string, remarks *compat.Remarks) (entries []entry) {
	for ; len(args) > 0; args = args[1:] {
		name, value, joined := strings.Cut(textfile.Trim(args[0]), "=")
		_, known := lookUp(name)
		switch dash := spelling.PastedDash(name); {
		case dash != nil:
			remarks.Errorf(compat.Place{}, "%v", dash)
		case !joined && len(args) == 1:
			if !known {
				name = "the last argument"
			}
			remarks.Errorf(compat.Place{}, "%s has no value; what follows the file must be pairs, as in: warehouses 100", name)
		case !joined:
			args, value = args[1:], args[1]
			fallthrough
		default:
			entries = append(entries, entry{key: name, value: value})
		}
	}
	return entries
}

// readTarget goes by the URL alone. The keys db and driver often name what was patched, not what is there.
func (p *Props) readTarget(bridge db.Bridge) {
	v := &p.values
	if !v.has(keyConn) {
		return
	}
	conn, at := v.text(keyConn), v.place(keyConn)
	bridge.Driver = cmp.Or(bridge.Driver, v.text(keyDriver))
	var err error
	if strings.ContainsAny(conn[:1], `"'`) {
		v.Errorf(at, "%s: quotes are part of a value in a props file; leave them out", keyConn)
	} else if p.Target, err = bridge.Parse(conn); err != nil {
		for mistake := range strings.SplitSeq(strings.TrimPrefix(err.Error(), "database URL: "), "\n") {
			v.Errorf(at, "%s: %s", keyConn, mistake)
		}
	}
	// The drivers let the URL's own user and password win.
	p.Target.User, p.Target.Password = cmp.Or(p.Target.User, v.text(keyUser)), cmp.Or(p.Target.Password, db.Secret(v.text(keyPassword)))
	if err := p.Target.CheckHiddenValues(); err != nil {
		v.Errorf(at, "%s: %s", keyConn, strings.TrimPrefix(err.Error(), "database URL: "))
	}
	if note := p.Target.DroppedNote(); note != "" {
		v.Notef(at, "%s", note)
	}
}

func (p *Props) readTerminals(action Action) {
	v := &p.values
	p.Terminals, p.Home = v.whole(keyTerminals, 0, 1, maxCount), tpcc.RandomHome
	// Version 4 has no key db, and no other homes than fixed ones.
	if v.flag(keyFixed, !v.has(keyDB) && v.has(keyDriver)) {
		p.Home = tpcc.FixedHome
	}
	paced := v.has(keySUTThreads) || (!v.has(keyTerminals) && (v.has(keyKeyingMultiplier) || v.has(keyThinkMultiplier)))
	unused := []key{keyKeyingMultiplier, keyThinkMultiplier, keyTerminalFactor, keyWarehouseFrom, keyWarehouseTo}
	if paced {
		unused = []key{keyTerminals, keyFixed, keyLimit}
		p.readPacing()
	}
	for _, k := range unused {
		if v.has(k) {
			v.Notef(v.place(k), "%s is unused, since %s makes a file one of version 6 and this is %s", k, keySUTThreads, map[bool]string{true: "one", false: "none"}[paced])
		}
	}
	switch {
	case action != Run:
	case paced:
		v.need(keySUTThreads, "the number of connections")
	default:
		v.need(keyTerminals, "their number")
	}
}

func (p *Props) readPacing() {
	v := &p.values
	pacing := tpcc.SpecifiedPacing()
	pacing.KeyingMultiplier, pacing.ThinkMultiplier = v.number(keyKeyingMultiplier, 1, 1000), v.number(keyThinkMultiplier, 1, 1000)
	pacing.PerWarehouse *= v.whole(keyTerminalFactor, 1, 1, 1000)
	p.Pacing, p.Connections = &pacing, v.whole(keySUTThreads, 0, 1, maxCount)
	used := p.Warehouses
	if from, to := v.whole(keyWarehouseFrom, -1, -1, maxCount), v.whole(keyWarehouseTo, -1, -1, maxCount); from > 0 && to > 0 {
		if used = to - from + 1; used < 1 || to > p.Warehouses {
			v.Errorf(v.place(keyWarehouseTo), "%s and %s: %d to %d is not a range of the %d warehouses", keyWarehouseFrom, keyWarehouseTo, from, to, p.Warehouses)
		} else if used < p.Warehouses {
			pacing.FirstHome, pacing.LastHome = from, to
		}
	}
	p.Terminals, p.Home = used*pacing.PerWarehouse, tpcc.FixedHome
}

func (p *Props) readLength(action Action) {
	v, before := &p.values, len(p.Remarks)
	minutes := func(k key) time.Duration { return time.Duration(v.number(k, 0, maxMinutes) * float64(time.Minute)) }
	p.Duration, p.PerTerminal = minutes(keyRunMins), v.whole(keyPerTerminal, 0, 0, math.MaxInt32)
	switch {
	case p.Duration > 0 && p.PerTerminal > 0:
		v.Errorf(v.place(keyPerTerminal), "%s and %s%s are both set; one of them must be 0", keyPerTerminal, keyRunMins, v.place(keyRunMins).OnLine())
	case p.Duration == 0 && p.PerTerminal == 0 && action == Run && len(p.Remarks) == before:
		v.Errorf(v.place(keyRunMins), "neither %s nor %s is above 0; one of them must be", keyRunMins, keyPerTerminal)
	}
	p.Warmup = minutes(keyRampupMins)
	// BenchmarkSQL gives each terminal a whole share, and waits for whole milliseconds. Either can come to nothing.
	limit := v.whole(keyLimit, 0, 0, math.MaxInt)
	if share := limit / max(p.Terminals, 1); share > 0 && share <= 60_000 && p.Pacing == nil {
		p.RateLimit = float64(limit) / 60
		if theirs := share * p.Terminals; p.Terminals > 0 && 20*theirs < 19*limit {
			v.Notef(v.place(keyLimit), "%s is kept to as it stands; BenchmarkSQL would round it down to %d", keyLimit, theirs)
		}
	} else if share == 0 && limit > 0 && p.Pacing == nil {
		v.Notef(v.place(keyLimit), "%s is less than one for each terminal, which BenchmarkSQL takes for no limit, and so does dbdyno", keyLimit)
	}
}

// readMix gives New-Order what the others leave of 100, whatever its own key says.
func (p *Props) readMix() {
	v, keys := &p.values, []key{keyNewOrder, keyPayment, keyOrderStatus, keyDelivery, keyStockLevel}
	if p.Mix = tpcc.DefaultMix(); !slices.ContainsFunc(keys, v.has) {
		return
	}
	const unit = 1000
	weights, left := tpcc.Mix{45, 43, 4, 4, 4}, 100*unit
	for i, k := range keys {
		if weights[i] = int(math.Round(unit * v.number(k, float64(weights[i]), 100))); i > 0 {
			left -= weights[i]
		}
	}
	asked := weights[0]
	switch weights[0] = left; {
	case left < 0 || (v.has(keyNewOrder) && asked > left && p.Pacing == nil):
		v.Errorf(v.place(keys[slices.IndexFunc(keys, v.has)]), "the weights add up to more than 100")
		return
	case v.has(keyNewOrder) && asked != left:
		v.Notef(v.place(keyNewOrder), "New-Order gets the %g%% that the other weights leave, as in BenchmarkSQL", float64(left)/unit)
	}
	p.Mix = weights.Reduced()
}

// remarkOnRun tells beforehand what a run's verdict would tell afterwards.
func (p *Props) remarkOnRun() {
	v := &p.values
	if p.RateLimit > 0 {
		v.Addf(v.place(keyLimit), result.TopicRateLimit, finding.Warning, "the run is capped at %.0f transactions a minute; set %s to 0 to measure the database",
			60*p.RateLimit, keyLimit)
	}
	if p.Home == tpcc.FixedHome && p.Terminals > 0 && p.Terminals < p.Warehouses {
		v.Addf(v.place(keyTerminals), result.TopicWarehouses, finding.Note, "%d fixed terminals use %[1]d of %s warehouses; set %s to false to use all",
			p.Terminals, humanize.Comma(int64(p.Warehouses)), keyFixed)
	}
}

// Unused remarks on the keys that only the benchmarksql verb acts on. It refuses a file that asks for CSV files in place of
// the tables that the caller is about to load.
func (p *Props) Unused(loads bool) error {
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
