package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/installed"
)

// Versions is the range of versions from Since up to, but without, Before. A zero Version is no limit.
type Versions struct {
	Since, Before installed.Version
}

// Since returns the versions from a series on.
func Since(major, minor int) Versions {
	return Versions{Since: installed.Version{Major: major, Minor: minor}}
}

// Before returns the versions before a series.
func Before(major, minor int) Versions {
	return Versions{Before: installed.Version{Major: major, Minor: minor}}
}

// Contains reports whether a version is in the range.
func (v Versions) Contains(version installed.Version) bool {
	return version.Compare(v.Since) >= 0 && (v.Before.IsZero() || version.Compare(v.Before) < 0)
}

// Vocabulary gives the words of a value that the server lists as free text. The rows of one setting add up.
type Vocabulary struct {
	In    Versions
	Name  string
	Kind  Kind
	Words string // between blanks
}

// Extra describes a setting or a value that only some builds or releases of a product have. The lists come from one
// build of one release each, so they cannot tell.
type Extra struct {
	// Needs names what has it, as in "a build with NUMA support".
	Needs string
	// Usual is true if the vendor's current packages for Linux have it. Then the built-in catalogs do too.
	Usual bool
	// OptionOnly is true for an option that a running server does not show.
	OptionOnly bool
	// OtherSeries is set if only other series than the catalog's have it.
	OtherSeries Versions
}

// UsualExtra returns an Extra that the vendor's current packages for Linux have.
func UsualExtra(needs string) Extra { return Extra{Needs: needs, Usual: true} }

// OfOtherSeries reports whether the series decides if a server has it, and not the build.
func (e Extra) OfOtherSeries() bool { return e.OtherSeries != Versions{} }

// ExtraSettings names the settings that are extra in some catalogs.
type ExtraSettings struct {
	In    Versions
	Extra Extra
	// Kind matters only for the usual ones, and is Text if it is left out.
	Kind  Kind
	Names string // between blanks
}

// ExtraValues names the values of a setting that are extra in some catalogs.
type ExtraValues struct {
	In    Versions
	Extra Extra
	Name  string
	Words string // in lower case, between blanks
}

// Extra tells what has a setting, if only some builds or series do.
func (c *Catalog) Extra(name string) (Extra, bool) {
	for _, row := range builtinOf(c.Engine).extrasByName[name] {
		if row.In.Contains(c.Version) {
			return row.Extra, true
		}
	}
	return Extra{}, false
}

// ExtraValue tells what has a value of a setting, or a word of that value, if only some builds or series do.
func (c *Catalog) ExtraValue(name, word string) (Extra, bool) {
	for _, row := range c.dialect().ExtraValues {
		applies := row.Name == name && row.In.Contains(c.Version)
		if applies && slices.Contains(strings.Fields(row.Words), strings.ToLower(word)) {
			return row.Extra, true
		}
	}
	return Extra{}, false
}

func indexByName(rows []ExtraSettings) map[string][]ExtraSettings {
	index := map[string][]ExtraSettings{}
	for _, row := range rows {
		for name := range strings.FieldsSeq(row.Names) {
			index[name] = append(index[name], row)
		}
	}
	return index
}

func (c *Catalog) addVocabularies(rows []Vocabulary) {
	for _, row := range rows {
		if setting, known := c.Settings[row.Name]; known && row.In.Contains(c.Version) {
			setting.Kind = row.Kind
			setting.addChoices(row.Words)
			c.Settings[row.Name] = setting
		}
	}
}

func (c *Catalog) addUsualSettings(rows []ExtraSettings) {
	for _, row := range rows {
		if !row.Extra.Usual || !row.In.Contains(c.Version) {
			continue
		}
		for name := range strings.FieldsSeq(row.Names) {
			if !c.Has(name) {
				c.Settings[name] = Setting{Name: name, Kind: cmp.Or(row.Kind, Text), Listed: true}
			}
		}
	}
}

func (c *Catalog) addUsualValues(rows []ExtraValues) {
	for _, row := range rows {
		setting := c.Settings[row.Name]
		if row.Extra.Usual && row.In.Contains(c.Version) && setting.Kind == Enum {
			setting.addChoices(row.Words)
			c.Settings[row.Name] = setting
		}
	}
}
