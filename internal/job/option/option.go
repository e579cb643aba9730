// Package option is the one table of the options that describe a run, and a set of values for them.
//
// An option is one call of Define. Flags, help, props files, plans, the repeat command, what shards are sent and what
// a comparison looks at all derive from those entries. The options that every workload has are in the table_*.go
// files here. A workload or an experiment defines its own in its package.
package option

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Option is an entry of the table. It needs a name, help, a group, its verbs and an effect.
type Option struct {
	// Name is that of its flag, without the hyphens, and of its key in a plan.
	Name string
	// Aliases are further names. A verb gives each to the first of its options that asks for it.
	Aliases []string
	// Help may have the name of the value in backquotes, as in "read the password from `FILE`".
	Help string
	// Default is the value, as text, if none is given. It is empty if there is none, or if it depends on other options.
	Default string
	// Group places the option in the help.
	Group Group

	// Verbs take the option. Common lists it in their short help, and Hidden in no help.
	Verbs, Common, Hidden Verb
	// Variants change the help, the default or the choices for some verbs.
	Variants []Variant
	// Workloads take the option. If the list is empty, all do.
	Workloads []string

	// List says whether the option can have several values.
	List List
	// Path says whether its values name files.
	Path Path
	// Redact, if set, takes the secrets out of a value before that is stored or shown.
	Redact func(value string) string
	// Scope says how far a value travels.
	Scope Scope
	// InPlans says what is special about the option in the plan of an experiment.
	InPlans PlanTraits
	// Displaces names the options that this one's flag takes out of a plan's file.
	Displaces []string

	// Effect says what a comparison makes of two runs that differ in the option.
	Effect Effect
	// Stored returns the value that a stored run had, as the flag would have it, or "" if the run had none.
	// Without it, an option that is Unlike or Listed is kept under its name in the result's settings.options.
	Stored func(*result.Result) string
	// Difference says how a comparison shows the option, if not under its name and with its stored value.
	Difference Difference
	// Repeat says when the command that repeats a run has the option.
	Repeat Repeat

	syntax syntax
}

// Variant is how an option differs on some verbs. Its empty fields change nothing.
type Variant struct {
	Verbs         Verb
	Help, Default string
	Choices       []string
}

// Difference is how a comparison shows an option.
type Difference struct {
	// Kind is that of the difference, if it is not "workload", and Key its key, if that is not the option's name.
	Kind, Key string
	// Text, if set, takes the place of Option.Stored.
	Text func(*result.Result) string
}

// ErrStars refuses the stars of a command or a plan that was copied from a result.
var ErrStars = errors.New("the stars stand for a value that dbdyno did not store; put the value itself in their place")

var table []*Option

// Define adds an option to the table, and returns the handle by which its values are read.
// It is for the initialiser of a package's variable.
func Define[T any](valueType Type[T], entry Option) Of[T] {
	if Find(entry.Name) != nil {
		panic("two options have the name " + entry.Name)
	}
	handle := Private(valueType, entry)
	table = append(table, handle.Option)
	slices.SortStableFunc(table, func(a, b *Option) int { return cmp.Compare(a.Group, b.Group) })
	return handle
}

// Private is Define for an option that stays out of the table, because it describes no run of dbdyno's.
func Private[T any](valueType Type[T], entry Option) Of[T] {
	entry.syntax = valueType.syntax()
	return Of[T]{Option: &entry, valueType: valueType}
}

// All returns the table, in the order of the help.
func All() []*Option { return slices.Clone(table) }

// For returns the options that a verb takes.
func For(verb Verb) []*Option {
	return slices.DeleteFunc(All(), func(o *Option) bool { return !o.Verbs.Has(verb) })
}

// Find returns the option of a name, or nil.
func Find(name string) *Option {
	for _, o := range table {
		if o.Name == name {
			return o
		}
	}
	return nil
}

// String returns the option's flag.
func (o *Option) String() string { return o.With("").String() }

// SpeltIn implements spelling.Term.
func (o *Option) SpeltIn(vocabulary spelling.Vocabulary) string {
	return o.With("").SpeltIn(vocabulary)
}

// With returns the option and a value as a term for a message.
func (o *Option) With(value string) spelling.Flag { return spelling.Flag{Name: o.Name, Value: value} }

// On returns the help, the default and the choices that the option has on a verb.
func (o *Option) On(verb Verb) Variant {
	merged := Variant{Verbs: verb, Help: o.Help, Default: o.Default}
	if o.syntax.choices != nil {
		merged.Choices = o.syntax.choices()
	}
	for _, variant := range o.Variants {
		if !variant.Verbs.Has(verb) {
			continue
		}
		merged.Help = cmp.Or(variant.Help, merged.Help)
		merged.Default = cmp.Or(variant.Default, merged.Default)
		if variant.Choices != nil {
			merged.Choices = variant.Choices
		}
	}
	return merged
}

// Label names the type of the option's values in the help.
func (o *Option) Label() string { return o.syntax.label }

// Implied is the value of a flag that stands alone. It is empty unless the option is a switch.
func (o *Option) Implied() string { return o.syntax.implied }

// IsFor reports whether a workload takes the option.
func (o *Option) IsFor(workload string) bool {
	return len(o.Workloads) == 0 || slices.Contains(o.Workloads, workload)
}

// Public returns a value as it may be stored or shown.
func (o *Option) Public(value string) string {
	if o.Redact == nil {
		return value
	}
	return o.Redact(value)
}

// StoredIn returns the value that a stored run had, or "" if it had none. A run that was not given an option had its
// default.
func (o *Option) StoredIn(r *result.Result) string {
	if o.Stored != nil {
		return o.Stored(r)
	}
	if given, ok := r.Settings.Options[o.Name]; ok {
		return given
	}
	if !o.IsCompared() || !o.IsFor(r.Workload) { // no result records the option
		return ""
	}
	return o.On(Run).Default
}

// IsCompared reports whether a comparison reads the option from a stored run.
func (o *Option) IsCompared() bool { return o.Effect == Unlike || o.Effect == Listed }
