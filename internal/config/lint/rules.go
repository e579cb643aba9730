package lint

import (
	"context"
	"regexp"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/validate"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Provider is a db.Product with rules of its own for lint. It must be a catalog.Provider too.
// A product that is only a catalog.Provider has its names, types and ranges checked.
type Provider interface {
	LintRules() *Rules
}

// Rules holds what a product knows about the mistakes in its file. Every field may be left out.
type Rules struct {
	// Check finds what is wrong with the settings together, once each line has been checked by itself.
	Check func(*Checker)
	// CheckUnread looks at the entries that the server does not read.
	CheckUnread func(*Checker)

	Detection Detection
	Keys      KeyRules
	Values    ValueRules
	Doubts    Doubts

	// OutOfRange says what the server does with a number outside its range.
	OutOfRange RangeOutcome
}

// Detection tells which product and version a file is for. Its functions are called before the Checker has a Catalog.
type Detection struct {
	// Rank lists the products that a file may be for, the likeliest first. Of the products that share a syntax, one
	// has it. asked is the version that the user gave, if any.
	Rank func(ctx context.Context, c *Checker, asked installed.Version) []db.Scheme
	// VersionFromPath returns the version that the file's location shows for certain, or the zero Version.
	VersionFromPath func(context.Context, *Checker) installed.Version
	// VersionFromContent returns the version that the file's content suggests, or the zero Version.
	VersionFromContent func(*Checker) installed.Version
	// Question is what stays open when Rank leaves several products, as in "whether it is for A or for B".
	Question string
	// DataMarker names a file that every data directory of the product has.
	DataMarker string
}

// KeyRules explains the keys that a catalog lacks.
type KeyRules struct {
	// Removed maps settings that guides still have, and that went before the oldest built-in list, to the version
	// that removed them.
	Removed map[string]string
	// Successors maps a setting to the one to use in its place.
	Successors map[string]string
	// Ancestor is the product that this one is derived from, whose keys users bring along.
	Ancestor db.Scheme
	// VendorsAdd is true if the built-in lists are from source code that vendors add settings to.
	VendorsAdd bool
	// LowerCaseOnly is true if the server refuses a key with capitals.
	LowerCaseOnly bool
	// TakesUnlisted reports whether the server may take a setting although it never lists it.
	TakesUnlisted func(c *Checker, name string) bool
	// PluginMatcher returns a function that reports whether a name may be that of a plugin's setting.
	PluginMatcher func(*Checker) func(name string) bool
}

// ValueRules holds what is particular to the values of some settings.
type ValueRules struct {
	// OptionalNumbers names the integers that may be given without a value.
	OptionalNumbers []string
	// ExplainWord says why a setting lacks a word, or returns "".
	ExplainWord func(name, word string) string
	// Fork describes a fork of the product whose additions are among the catalog's extras.
	Fork Fork
	// ShownAsSwitch names the settings whose value is a name, where a running server shows only ON or OFF.
	ShownAsSwitch []string
	// Synonyms holds pairs of a word that a running server may show, and the word that a file may have for it.
	Synonyms []string
}

// Fork is a product that goes by its original's name and versions.
type Fork struct {
	// Needs is the catalog.Extra's Needs of what only the fork has.
	Needs string
	// Telltale names a setting which shows that a catalog is the fork's.
	Telltale string
}

// Doubts matches the settings that the file's real server may take, although the installed program refuses them.
type Doubts struct {
	// ByMachine matches those that are checked against the locales and limits of the machine.
	ByMachine *regexp.Regexp
	// ByBuild matches those that depend on how the server was built.
	ByBuild *regexp.Regexp
	// ByVersion matches the free text whose words differ between products or versions.
	ByVersion *regexp.Regexp
}

// RangeOutcome is what a server does with a number outside its range.
type RangeOutcome int

// The outcomes.
const (
	RefusesNumber RangeOutcome = iota
	ClampsNumber
	// UnknownOutcome is for a product whose ranges are known only from its manual.
	UnknownOutcome
)

// phrase follows the product's name in a message.
func (o RangeOutcome) phrase() string {
	switch o {
	case ClampsNumber:
		return "will use that instead"
	case UnknownOutcome:
		return "documents that limit"
	default:
		return "will refuse it"
	}
}

// rulesOf returns empty Rules for a product that is no Provider.
func rulesOf(engine db.Scheme) *Rules {
	if engine == catalog.Linux {
		return &Rules{Check: checkSysctls}
	}
	if provider, ok := db.ProductAs[Provider](engine); ok {
		return provider.LintRules()
	}
	return &Rules{}
}

func (c *Checker) rules() *Rules { return rulesOf(c.Engine) }

// programCanJudge reports whether a product's program can list and check settings without starting.
func programCanJudge(engine db.Scheme) bool { return validate.ValidatorOf(engine) != nil }
