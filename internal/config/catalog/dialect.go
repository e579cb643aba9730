package catalog

import (
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Provider is a db.Product whose settings dbdyno knows.
type Provider interface {
	SettingsDialect() *Dialect
}

// Dialect describes a product's settings, and how its server reads their keys and values.
// Only Syntax and List are required.
type Dialect struct {
	Syntax conffile.Syntax

	// List is the built-in list, in the form that FormatList writes.
	List string
	// Vocabularies, ExtraSettings and ExtraValues hold what List lacks, since no server behind it has told.
	Vocabularies  []Vocabulary
	ExtraSettings []ExtraSettings
	ExtraValues   []ExtraValues

	// Resolve finds what a key stands for. Without it, a key is a name in any letter case.
	Resolve func(known *Catalog, key string) Key
	// Abbreviates is true if the server takes the start of a name for the whole, when only one name begins so.
	Abbreviates bool
	// Accumulates reports whether each line of a setting adds to a list.
	Accumulates func(name string) bool
	// Displaces maps a setting to another that a line with it overrides as well.
	Displaces map[string]string
	// Groups returns the groups of a file that a series reads. Without it, the server reads every entry.
	Groups func(series string) []string

	// ParseNumber reads an Integer or a Real. Without it, a number may end in K, M, G, T, P or E.
	ParseNumber func(setting Setting, text string) (float64, error)
	// ParseSwitch reads a Bool in lower case as On or Off, or else returns "". Without it, the words are on, off,
	// true, false, 1 and 0.
	ParseSwitch func(word string) string
	// MatchChoice finds the choice of an Enum that a word stands for without being it, or else returns "". All are in
	// lower case. Without it, the choices on and off also go by true, yes, 1, false, no and 0.
	MatchChoice func(choices []string, word string) string
	// HiddenChoices maps a setting, and a word that the server takes but does not list, to what the word stands for.
	HiddenChoices map[string]map[string]string
	// CheckList checks the value of a Set or Flags, which is in lower case and not empty.
	CheckList func(setting Setting, text string) error
	// ListedAsSwitch names the Enum settings that the program lists as a Bool.
	ListedAsSwitch []string

	// ListArguments make the program list its settings, and ReadListing reads what it prints.
	ListArguments []string
	ReadListing   func(output string) map[string]Setting
	// SettingsQuery asks a running server for its settings. The columns are name, type, unit, minimum, maximum,
	// default, choices between commas, and 1 if no file can set it.
	SettingsQuery string
}

// noDialect is that of a product whose settings dbdyno does not know.
var noDialect Dialect

func dialectOf(engine db.Scheme) *Dialect {
	if engine == Linux {
		return &linuxDialect
	}
	if provider, ok := db.ProductAs[Provider](engine); ok {
		return provider.SettingsDialect()
	}
	return &noDialect
}

func (c *Catalog) dialect() *Dialect { return dialectOf(c.Engine) }

// Engines lists the products that have built-in catalogs.
func Engines() []db.Scheme { return db.SchemesWith[Provider]() }

// SyntaxOf returns the syntax of an engine's file, or "" if dbdyno knows no settings of the engine.
func SyntaxOf(engine db.Scheme) conffile.Syntax { return dialectOf(engine).Syntax }
