package catalog

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// A list has a line for each setting, with these columns between tabs: name, the series that have it so, kind,
// unit, minimum, maximum, default, choices, and flags. One for a product without series has only some settings.
//
//go:embed lists/*.tsv
var lists embed.FS

const (
	columns   = 9
	anySeries = "*"
)

// BuiltinSource is the Source of a built-in catalog.
const BuiltinSource = "the built-in list"

// Builtin returns the built-in catalogs of a product, the oldest first.
func Builtin(engine db.Scheme) []*Catalog {
	var all []*Catalog
	for _, c := range parsedList(engine) {
		all = append(all, c.clone())
	}
	return all
}

func (c *Catalog) clone() *Catalog {
	clone := *c
	clone.Settings = maps.Clone(c.Settings)
	return &clone
}

var parsedLists sync.Map

// parsedList parses a product's list once. Its catalogs are shared, so only their clones leave the package.
func parsedList(engine db.Scheme) []*Catalog {
	parse, _ := parsedLists.LoadOrStore(engine, sync.OnceValue(func() []*Catalog { return parseList(engine) }))
	return parse.(func() []*Catalog)()
}

func parseList(engine db.Scheme) []*Catalog {
	text, _ := lists.ReadFile("lists/" + strings.ToLower(string(engine)) + ".tsv")
	bySeries := map[string]*Catalog{}
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' {
			continue
		}
		cells := append(strings.Split(strings.TrimSuffix(line, "\n"), "\t"), make([]string, columns)...)
		s := Setting{Name: cells[0], Kind: Kind(cells[2]), Unit: cells[3], Default: cells[6], Choices: choices(cells[7]),
			Listed: strings.Contains(cells[8], "l"), Shown: strings.Contains(cells[8], "s"), Fixed: strings.Contains(cells[8], "f"),
			Ignored: strings.Contains(cells[8], "i")}
		s.setRange(cells[4], cells[5])
		for series := range strings.FieldsSeq(cells[1]) {
			if bySeries[series] == nil {
				version, _ := installed.ParseVersion(series)
				bySeries[series] = &Catalog{Engine: engine, Version: version, Source: BuiltinSource, Partial: series == anySeries, Settings: map[string]Setting{}}
			}
			bySeries[series].Settings[s.Name] = s
		}
	}
	for _, c := range bySeries {
		c.addVocabularies()
		c.addUsualExtras()
	}
	return slices.SortedFunc(maps.Values(bySeries), func(a, b *Catalog) int { return a.Version.Compare(b.Version) })
}

// Nearest is the built-in catalog of a version's series, or else of the last before it, or else the oldest.
// For the zero Version it is the newest.
func Nearest(engine db.Scheme, version installed.Version) *Catalog {
	all := parsedList(engine)
	if version == (installed.Version{}) {
		return all[len(all)-1].clone()
	}
	nearest := all[0]
	for _, c := range all {
		if c.Version.Compare(version) <= 0 {
			nearest = c
		}
	}
	return nearest.clone()
}

func choices(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, ",")
}

func (s *Setting) setRange(least, most string) {
	s.Min, _ = strconv.ParseFloat(least, 64) // what is no number leaves the range unknown
	s.Max, _ = strconv.ParseFloat(most, 64)
	if s.Min >= s.Max {
		s.Min, s.Max = 0, 0
	}
}

// List is the catalogs of one product in the form that is built in.
func List(catalogs []*Catalog) string {
	series := map[[2]string][]string{}
	for _, c := range catalogs {
		for name, s := range c.Settings {
			var least, most, flags string
			if s.Min != s.Max {
				least, most = FormatNumber(s.Min), FormatNumber(s.Max)
			}
			for i, set := range []bool{s.Listed, s.Shown, s.Fixed, s.Ignored} {
				if set {
					flags += "lsfi"[i : i+1]
				}
			}
			row := [2]string{name, strings.Join([]string{string(s.Kind), s.Unit, least, most, s.Default, strings.Join(s.Choices, ","), flags}, "\t")}
			if series[row] = append(series[row], c.Series()); c.Partial {
				series[row] = []string{anySeries}
			}
		}
	}
	var lines []string
	for row, in := range series {
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%s\t%s\t%s", row[0], strings.Join(in, " "), row[1]), "\t")+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
