// Package catalog knows the names, types and ranges of a server's settings: from lists that are built in, from an
// installed program, or from a running server. Each product brings its list and its rules, as a Provider.
package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Catalog holds the settings of one version of a product.
type Catalog struct {
	Engine  db.Scheme
	Version installed.Version
	// Source says where the catalog is from, for the end of a sentence.
	Source string
	// Partial is true if the catalog has only some of the names.
	Partial bool
	// Borrowed is true if the catalog has the types and ranges of another series.
	Borrowed bool
	Settings map[string]Setting
}

func (c *Catalog) String() string {
	if c.Version.IsZero() {
		return c.Engine.Title()
	}
	return c.Engine.Title() + " " + c.Series()
}

// Series returns the series of the catalog's version.
func (c *Catalog) Series() string { return c.Version.Series(c.Engine) }

// Names lists the settings in sorted order.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.Settings)) }

// Has reports whether there is a setting with a canonical name.
func (c *Catalog) Has(name string) bool { return c.Settings[name].Name != "" }

func (c *Catalog) clone() *Catalog {
	clone := *c
	clone.Settings = maps.Clone(c.Settings)
	return &clone
}

// Complete fills in what the catalog's source does not tell from another catalog. It adds the settings that such
// a source never names. For the same series it adds all, since a server hides some settings from some users.
func (c *Catalog) Complete(from *Catalog) {
	var fromProgram, fromServer bool
	for _, setting := range c.Settings {
		fromProgram = fromProgram || setting.Listed
		fromServer = fromServer || setting.Shown
	}
	isSameSeries := c.Series() == from.Series()

	for name, other := range from.Settings {
		if own, found := c.Settings[name]; found {
			c.Settings[name] = c.merge(own, other)
			continue
		}
		extra, isExtra := from.Extra(name)
		thisBuildLacksIt := isExtra && (fromProgram || !extra.OptionOnly)
		sourceNeverNamesIt := (fromProgram && !other.Listed) || (fromServer && !other.Shown)
		if !thisBuildLacksIt && (isSameSeries || sourceNeverNamesIt) {
			c.Settings[name] = other
		}
	}
}

// merge returns a setting with the gaps filled from another catalog's description of it.
func (c *Catalog) merge(own, other Setting) Setting {
	if c.knowsKindBetter(other, own) {
		own.Kind = other.Kind
	}
	if own.Kind == other.Kind {
		if !own.HasRange() {
			own.Min = other.Min
			own.Max = other.Max
		}
		if own.Choices == nil {
			own.Choices = other.Choices
		}
		own.Unit = cmp.Or(own.Unit, other.Unit)
		own.Default = cmp.Or(own.Default, other.Default)
	}

	own.Fixed = !own.Listed && (own.Fixed || other.Fixed)
	own.Ignored = !own.Listed && other.Ignored
	own.Listed = own.Listed || other.Listed
	own.Shown = own.Shown || other.Shown
	return own
}

// knowsKindBetter reports whether the other description of a setting has the kind that counts in a file.
func (c *Catalog) knowsKindBetter(other, own Setting) bool {
	switch {
	case own.Kind == Text:
		return true
	case other.Kind == Real && !own.HasRange():
		return true
	case own.Kind != Bool:
		return false
	case !own.Listed && other.Listed: // a variable such as log_bin is a switch, where its option takes a name
		return true
	default:
		return other.Kind == Enum && slices.Contains(c.dialect().ListedAsSwitch, own.Name)
	}
}
