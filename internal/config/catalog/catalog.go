// Package catalog knows the names, types and ranges of a server's settings: from lists that are built in, from an
// installed program, or from a running server.
package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Linux stands for the kernel where an engine is asked for.
const Linux db.Scheme = "Linux"

// Kind is the type of a setting's values.
type Kind string

// The kinds.
const (
	Bool    Kind = "bool"
	Integer Kind = "integer"
	Real    Kind = "real"
	Enum    Kind = "enum"
	Set     Kind = "set"   // any of the choices, between commas
	Flags   Kind = "flags" // as in mrr=on,semijoin=off
	Text    Kind = "text"  // or of a type that is not known
)

// Setting describes one setting.
type Setting struct {
	Name string
	Kind Kind
	// Unit is what a bare number counts, in PostgreSQL's words, such as 8kB or ms.
	Unit string
	// Min and Max are equal if the range is not known.
	Min, Max float64
	Default  string
	Choices  []string
	// Listed is true if the program lists it, and Shown if a running server does.
	Listed, Shown bool
	// Fixed is true if no file can set it, and Ignored if the server takes it only so that old files still work.
	Fixed, Ignored bool
}

// Catalog is the settings of one version of a product.
type Catalog struct {
	Engine  db.Scheme
	Version installed.Version
	// Source says where it is from, for the end of a sentence.
	Source string
	// Partial is true if it has only some of the names. Borrowed is true if it has the types and ranges of another series.
	Partial, Borrowed bool
	Settings          map[string]Setting
}

func (c *Catalog) String() string {
	if c.Version == (installed.Version{}) {
		return c.Engine.Title()
	}
	return c.Engine.Title() + " " + c.Series()
}

// Series is the version's series.
func (c *Catalog) Series() string { return c.Version.Series(c.Engine) }

// Names lists the settings.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.Settings)) }

// Has reports whether there is a setting with a canonical name.
func (c *Catalog) Has(name string) bool { return c.Settings[name].Name != "" }

// IsMySQL reports whether an engine reads a my.cnf.
func IsMySQL(engine db.Scheme) bool { return engine == db.MySQL || engine == db.MariaDB }

// Complete fills in what the catalog's source does not tell from another catalog. That includes the settings
// which such a source never names, and for the same series all, since a server hides some from some users.
func (c *Catalog) Complete(from *Catalog) {
	var listed, shown bool
	for _, s := range c.Settings {
		listed, shown = listed || s.Listed, shown || s.Shown
	}
	for name, known := range from.Settings {
		s, found := c.Settings[name]
		if !found {
			if extra, ofSomeBuilds := from.Extra(name); ofSomeBuilds && (listed || !extra.optionOnly) { // so this build has none
				continue
			}
			if c.Series() == from.Series() || (listed && !known.Listed) || (shown && !known.Shown) {
				c.Settings[name] = known
			}
			continue
		}
		// A variable such as log_bin is a switch, where its option takes a name.
		if s.Kind == Text || (known.Kind == Real && s.Min == s.Max) || (s.Kind == Bool && !s.Listed && known.Listed) ||
			(s.Kind == Bool && known.Kind == Enum && name == gtidConsistency) {
			s.Kind = known.Kind
		}
		if s.Kind == known.Kind {
			if s.Min == s.Max {
				s.Min, s.Max = known.Min, known.Max
			}
			if s.Choices == nil {
				s.Choices = known.Choices
			}
			s.Unit, s.Default = cmp.Or(s.Unit, known.Unit), cmp.Or(s.Default, known.Default)
		}
		s.Fixed, s.Ignored = !s.Listed && (s.Fixed || known.Fixed), !s.Listed && known.Ignored
		s.Listed, s.Shown = s.Listed || known.Listed, s.Shown || known.Shown
		c.Settings[name] = s
	}
}
