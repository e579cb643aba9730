package sysbench

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/job/option"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

// legacyScripts gives the workload that each script of sysbench 0.5 means. 1.0 has them in oltp_legacy.
var legacyScripts = map[string]oltp.Name{
	"oltp":                 oltp.ReadWrite,
	"parallel_prepare":     oltp.ReadWrite,
	"oltp_simple":          oltp.PointSelect,
	"select":               oltp.PointSelect,
	"insert":               oltp.Insert,
	"delete":               oltp.Delete,
	"update_index":         oltp.UpdateIndex,
	"update_non_index":     oltp.UpdateNonIndex,
	"select_random_points": oltp.RandomPoints,
	"select_random_ranges": oltp.RandomRanges,
	"bulk_insert":          oltp.BulkInsert,
}

// legacyNames gives today's name for the options of those scripts, and of 0.4's own test.
var legacyNames = map[string]string{
	"oltp-tables-count":     "tables",
	"oltp-num-tables":       "tables",
	"oltp-table-size":       "table-size",
	"oltp-auto-inc":         "auto-inc",
	"oltp-secondary":        "secondary",
	"oltp-create-secondary": "create-secondary",
	"mysql-table-engine":    "mysql-storage-engine",
	"random-ranges-delta":   "delta",

	"oltp-skip-trx":          "skip-trx",
	"oltp-point-selects":     "point-selects",
	"oltp-range-selects":     "range-selects",
	"oltp-range-size":        "range-size",
	"oltp-simple-ranges":     "simple-ranges",
	"oltp-sum-ranges":        "sum-ranges",
	"oltp-order-ranges":      "order-ranges",
	"oltp-distinct-ranges":   "distinct-ranges",
	"oltp-index-updates":     "index-updates",
	"oltp-non-index-updates": "non-index-updates",
	"oltp-delete-inserts":    "delete-inserts",

	"oltp-dist-type": "rand-type",
	"oltp-dist-iter": "rand-spec-iter",
	"oltp-dist-pct":  "rand-spec-pct",
	"oltp-dist-res":  "rand-spec-res",
}

// onlyIn04 has the options that the Lua scripts pass over, each with the value that says what the scripts do anyway.
var onlyIn04 = map[string]string{
	"oltp-test-mode":                  "complex",
	"oltp-nontrx-mode":                "select",
	"oltp-reconnect-mode":             "session",
	"oltp-reconnect":                  "off",
	"oltp-sp-name":                    "",
	"oltp-table-name":                 "sbtest",
	"oltp-user-delay-min":             "0",
	"oltp-user-delay-max":             "0",
	"oltp-point-select-mysql-handler": "off",
	"oltp-point-select-all-cols":      "off",
	"oltp-dist-type":                  "special",
	"oltp-dist-iter":                  "12",
	"oltp-dist-pct":                   "1",
	"oltp-dist-res":                   "75",
}

// ignoredInLegacy lists the options that change no transaction.
var ignoredInLegacy = []string{"rand-init", "init-rng", "mysql-engine-trx", "myisam-max-rows", "oltp-connect-delay"}

// singleStatements gives the workload for each --oltp-nontrx-mode of 0.4.
var singleStatements = map[string]oltp.Name{
	"select": oltp.PointSelect, "update_key": oltp.UpdateIndex, "update_nokey": oltp.UpdateNonIndex,
	"insert": oltp.Insert, "delete": oltp.Delete,
}

var legacyDirectory = regexp.MustCompile(`(^|/)(oltp_legacy|db)$`)

// isLegacy tells by the name of the script, or where 1.0 has one of that name by its directory or its options.
func isLegacy(path string, settings []setting) bool {
	name := scriptOf(path)
	if _, known := legacyScripts[name]; !known {
		return false
	}
	hasLegacyOption := slices.ContainsFunc(settings, func(s setting) bool {
		return s.isOnCommandLine() && legacyNames[s.name] != ""
	})
	return !oltp.Name(name).Known() || hasLegacyOption || legacyDirectory.MatchString(filepath.Dir(path))
}

// legacy is a command line for an old script, in today's terms.
type legacy struct {
	path     string
	workload oltp.Name
	action   Action
	// translated is the options that stand for the script and its own options, and kept is the others.
	translated, kept []setting
	// obstacles is why the workload is not exactly what the script does.
	obstacles []string

	given map[string]setting
}

// is05 is true of a line for 0.4 or 0.5, whose runs end after 10,000 requests.
// Those of 1.0 end after ten seconds.
func (l *legacy) is05() bool {
	isGiven := func(name string) bool {
		_, given := l.given[name]
		return given
	}
	switch {
	case !isGiven("test"): // before 1.0 there was no other way to name a script
		return false
	case slices.ContainsFunc([]string{"threads", "time", "events", "rate"}, isGiven):
		return false
	default:
		return !strings.Contains(absolute(l.path), "oltp_legacy/")
	}
}

// isOwnTest is true of 0.4's test, which is no script.
func (l *legacy) isOwnTest() bool { return l.path == "oltp" && !isFile(l.path) }

func (l *legacy) add(name, value string) {
	l.translated = append(l.translated, setting{name: name, value: value})
}

// translateLegacy returns the options of today's script, which it puts in the place of the old one.
func (p *parser) translateLegacy(path string, settings []setting) []setting {
	l := &legacy{path: path, workload: legacyScripts[scriptOf(path)], action: p.Action, given: map[string]setting{}}
	for _, s := range settings {
		l.given[s.name] = s
	}
	l.chooseWorkload(&p.Remarks)
	l.findObstacles(&p.Remarks)
	for _, s := range settings {
		l.translate(s)
	}
	l.addOldDefaults()
	p.script = string(l.workload)
	p.Action = l.action

	line := []string{p.script}
	for _, s := range l.translated {
		line = append(line, "--"+s.name+"="+shownValue(s.value))
	}
	today := strings.Join(line, " ")
	switch {
	case len(l.obstacles) > 0:
		p.refuse("%s. The nearest workload is `%s`, with your other options", strings.Join(l.obstacles, "; "), today)
	case p.Action == Run || p.Action == Prepare:
		p.Remarks.Notef(compat.CommandLine, "%s is one of sysbench's old scripts, and runs as `%s`",
			filepath.Base(path), today)
	}
	return slices.Concat(l.translated, l.kept)
}

var plainValue = regexp.MustCompile(`^[\w.]{1,30}$`)

func shownValue(value string) string {
	if plainValue.MatchString(value) {
		return value
	}
	return "..."
}

func (l *legacy) isOn(name string, remarks *compat.Remarks) bool {
	s, given := l.given[name]
	if !given || s.bare {
		return given
	}
	on, err := option.ParseOnOff(s.value)
	if err != nil {
		remarks.Errorf(s.Place, "--%s: %v", name, err)
	}
	return on
}

func (l *legacy) chooseWorkload(remarks *compat.Remarks) {
	reads := l.isOn("oltp-read-only", remarks)
	writes := l.isOn("oltp-write-only", remarks)
	mode := l.given["oltp-test-mode"].value
	switch {
	case scriptOf(l.path) == "parallel_prepare" && l.action == Run: // whose one event is the load
		l.action = Prepare
	case scriptOf(l.path) != "oltp":
	case mode == "simple":
		l.workload = oltp.PointSelect
	case mode == "nontrx":
		l.workload = oltp.PointSelect
		if name, known := singleStatements[l.given["oltp-nontrx-mode"].value]; known {
			l.workload = name
		}
	case reads && writes:
		remarks.Errorf(compat.CommandLine, "--oltp-read-only and --oltp-write-only contradict each other")
	case reads:
		l.workload = oltp.ReadOnly
	case writes:
		l.workload = oltp.WriteOnly
	}
}

// findObstacles notes where the old script does other work than any workload of dbdyno's.
func (l *legacy) findObstacles(remarks *compat.Remarks) {
	engine := l.given["mysql-table-engine"].value
	switch {
	case l.isOwnTest():
		l.obstacles = append(l.obstacles,
			"--test=oltp is sysbench 0.4's own test, which has a table named sbtest with other rows")
	case l.action != Run:
	case scriptOf(l.path) == "select":
		l.obstacles = append(l.obstacles, "select.lua reads the column pad, and no workload of dbdyno does")
	case scriptOf(l.path) == "oltp" && strings.EqualFold(engine, "myisam") && !l.isOn("oltp-skip-trx", remarks):
		l.obstacles = append(l.obstacles,
			"on MyISAM, oltp.lua locks all tables for each transaction, which dbdyno does not")
	}
}

func (l *legacy) translate(s setting) {
	if s.bare && strings.HasPrefix(s.name, "oltp-") {
		s.value, s.bare = "on", false
	}
	usual, isOf04 := onlyIn04[s.name]
	if isOf04 && strings.EqualFold(s.value, usual) {
		return
	}
	if isOf04 && l.action == Run && !l.isOwnTest() {
		l.obstacles = append(l.obstacles,
			fmt.Sprintf("--%s is an option of sysbench 0.4, which %s would pass over", s.name, filepath.Base(l.path)))
	}
	name, renamed := legacyNames[s.name]
	switch {
	case renamed && strings.HasSuffix(name, "-updates") && scriptOf(l.path) != "oltp": // the others update once
	case renamed:
		s.name = name
		l.translated = append(l.translated, s)
	case isOf04, slices.Contains(ignoredInLegacy, s.name), s.name == "oltp-read-only", s.name == "oltp-write-only":
	case s.name == "num-threads" && l.is05():
		s.name = "threads"
		l.translated = append(l.translated, s)
	case l.is05() && (s.name == "max-requests" || s.name == "max-time"): // addOldDefaults has them
	default:
		l.kept = append(l.kept, s)
	}
}

// addOldDefaults spells out where the old script's defaults are not today's.
func (l *legacy) addOldDefaults() {
	if l.action != Run {
		return
	}
	if l.workload != oltp.RandomPoints && l.workload != oltp.RandomRanges && !l.isOwnTest() {
		l.add("db-ps-mode", "disable")
		// The script builds its statements as text, whatever that option says.
		l.kept = slices.DeleteFunc(l.kept, func(s setting) bool { return s.name == "db-ps-mode" })
	}
	hasSeveralTables := slices.ContainsFunc(slices.Concat(l.translated, l.kept), func(s setting) bool {
		return s.name == "tables" && s.value != "1"
	})
	if hasSeveralTables && slices.Contains([]oltp.Name{oltp.ReadWrite, oltp.ReadOnly, oltp.WriteOnly}, l.workload) {
		l.add("same-table", "on")
	}
	if !l.is05() {
		return
	}
	l.addLimit("max-requests", "events", "10000")
	l.addLimit("max-time", "time", "0")
}

func (l *legacy) addLimit(oldName, name, usual string) {
	s, given := l.given[oldName]
	if !given {
		s.value = usual
	}
	s.name = name
	l.translated = append(l.translated, s)
}
