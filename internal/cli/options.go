package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// tableFlags is the flags that a verb has from the table of options.
type tableFlags struct {
	app  *app
	verb option.Verb
	// typed is the flags of the command line, in its order.
	typed []typedFlag
}

type typedFlag struct {
	option *option.Option
	text   string
}

// tableFlags gives a command a flag for each option that its verb takes.
func (a *app) tableFlags(command *cobra.Command, verb option.Verb) *tableFlags {
	f := &tableFlags{app: a, verb: verb}
	options := option.For(verb)
	command.Flags().SortFlags = false
	for _, o := range options {
		command.Flags().AddFlag(newFlag(o, verb, f))
	}
	aliases(command, aliasesOf(options))
	return f
}

// values checks what was typed. Its usage error names every wrong value, and the Values then lack those.
func (f *tableFlags) values() (option.Values, error) {
	values := option.NewValues(f.verb)
	var problems usage.Problems
	for _, typed := range f.typed {
		problems.Add(values.Add(typed.option, typed.text))
	}
	f.app.takeOutputOptions(values)
	return values, problems.Err()
}

// takeOutputOptions is for a verb that has --json and --overwrite from the table.
func (a *app) takeOutputOptions(values option.Values) {
	a.json = option.JSON.Or(values, a.json)
	a.overwrite = option.Overwrite.Or(values, a.overwrite)
}

// aliasesOf gives each alias to the first option that asks for it, unless it is the name of another.
func aliasesOf(options []*option.Option) map[string]string {
	names := map[string]string{}
	for _, o := range options {
		names[o.Name] = o.Name
	}
	for _, o := range options {
		for _, alias := range o.Aliases {
			if names[alias] == "" {
				names[alias] = o.Name
			}
		}
	}
	return names
}

// newFlag returns the flag of an option. It collects its values in typed, which is nil for one that is only described.
func newFlag(o *option.Option, verb option.Verb, typed *tableFlags) *pflag.Flag {
	variant := o.On(verb)
	flag := &pflag.Flag{
		Name:        o.Name,
		Usage:       variant.Help,
		Value:       tableValue{option: o, flags: typed},
		DefValue:    variant.Default,
		NoOptDefVal: o.Implied(),
		Hidden:      o.Hidden.Has(verb),
		Annotations: map[string][]string{},
	}
	if variant.Choices != nil {
		flag.Usage += ": " + option.Alternatives(variant.Choices)
		flag.Annotations[choicesAnnotation] = variant.Choices
	}
	if o.Common.Has(verb) {
		markCommon(flag)
	}
	return flag
}

// describedFlags returns the flags of some options, for a help.
func describedFlags(options []*option.Option, verb option.Verb) *pflag.FlagSet {
	flags := newFlags()
	for _, o := range options {
		flags.AddFlag(newFlag(o, verb, nil))
	}
	return flags
}

// tableValue implements pflag.Value. It takes any text, so that all wrong values can be reported at once.
type tableValue struct {
	option *option.Option
	flags  *tableFlags
}

func (v tableValue) Type() string { return v.option.Label() }

func (v tableValue) Set(text string) error {
	v.flags.typed = append(v.flags.typed, typedFlag{option: v.option, text: text})
	return nil
}

// String returns the last text that the flag was given.
func (v tableValue) String() string {
	if v.flags == nil {
		return ""
	}
	for _, typed := range slices.Backward(v.flags.typed) {
		if typed.option == v.option {
			return typed.text
		}
	}
	return ""
}

// aliases lets a command's flags be given by other names, and with _ for -, as sysbench's are.
func aliases(command *cobra.Command, names map[string]string) {
	before := command.Flags().GetNormalizeFunc()
	command.Flags().SetNormalizeFunc(func(flags *pflag.FlagSet, name string) pflag.NormalizedName {
		if meant, isAlias := names[name]; isAlias {
			return pflag.NormalizedName(meant)
		}
		return before(flags, strings.ReplaceAll(name, "_", "-"))
	})
}
