package catalog

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// A list has a line for each setting, with these columns between tabs. Empty columns at the end are left out.
const (
	nameColumn   = iota
	seriesColumn // the series that have the setting as the line describes it, between blanks
	kindColumn
	unitColumn
	minColumn
	maxColumn
	defaultColumn
	choicesColumn
	flagsColumn
	columnCount
)

// The letters in the column of flags.
const (
	listedFlag  = "l"
	shownFlag   = "s"
	fixedFlag   = "f"
	ignoredFlag = "i"
)

// anySeries is the series of a product whose list has only some of its settings.
const anySeries = "*"

type listRow [columnCount]string

// parseList returns the catalogs in a product's list, by their series.
func parseList(engine db.Scheme, list string) map[string]*Catalog {
	catalogs := map[string]*Catalog{}
	for line := range strings.Lines(list) {
		if line[0] == '#' {
			continue
		}
		var row listRow
		copy(row[:], strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		setting := row.setting()

		for series := range strings.FieldsSeq(row[seriesColumn]) {
			if catalogs[series] == nil {
				catalogs[series] = newBuiltinCatalog(engine, series)
			}
			catalogs[series].Settings[setting.Name] = setting
		}
	}
	return catalogs
}

func newBuiltinCatalog(engine db.Scheme, series string) *Catalog {
	version, _ := installed.ParseVersion(series) // anySeries gives the zero Version
	return &Catalog{
		Engine:   engine,
		Version:  version,
		Source:   BuiltinSource,
		Partial:  series == anySeries,
		Settings: map[string]Setting{},
	}
}

func (row listRow) setting() Setting {
	flags := row[flagsColumn]
	setting := Setting{
		Name:    row[nameColumn],
		Kind:    Kind(row[kindColumn]),
		Unit:    row[unitColumn],
		Default: row[defaultColumn],
		Choices: splitChoices(row[choicesColumn]),
		Listed:  strings.Contains(flags, listedFlag),
		Shown:   strings.Contains(flags, shownFlag),
		Fixed:   strings.Contains(flags, fixedFlag),
		Ignored: strings.Contains(flags, ignoredFlag),
	}
	setting.SetRange(row[minColumn], row[maxColumn])
	return setting
}

// rowOf returns a setting's row, without its series.
func rowOf(setting Setting) listRow {
	row := listRow{
		nameColumn:    setting.Name,
		kindColumn:    string(setting.Kind),
		unitColumn:    setting.Unit,
		defaultColumn: setting.Default,
		choicesColumn: strings.Join(setting.Choices, ","),
	}
	if setting.HasRange() {
		row[minColumn] = FormatNumber(setting.Min)
		row[maxColumn] = FormatNumber(setting.Max)
	}

	addFlag := func(flag string, isSet bool) {
		if isSet {
			row[flagsColumn] += flag
		}
	}
	addFlag(listedFlag, setting.Listed)
	addFlag(shownFlag, setting.Shown)
	addFlag(fixedFlag, setting.Fixed)
	addFlag(ignoredFlag, setting.Ignored)
	return row
}

// FormatList writes the catalogs of one product in the form that is built in.
func FormatList(catalogs []*Catalog) string {
	seriesOf := map[listRow][]string{}
	for _, c := range catalogs {
		for _, setting := range c.Settings {
			row := rowOf(setting)
			if c.Partial {
				seriesOf[row] = []string{anySeries}
			} else {
				seriesOf[row] = append(seriesOf[row], c.Series())
			}
		}
	}

	var lines []string
	for row, series := range seriesOf {
		row[seriesColumn] = strings.Join(series, " ")
		lines = append(lines, strings.TrimRight(strings.Join(row[:], "\t"), "\t")+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
