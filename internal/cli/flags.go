package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// The helpers of this file are for plain flags: those that describe no run, and so are not in the table of options.

// newFlags returns a group of flags, which keeps its order in the help.
func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// firstChanged names a flag of a group that the user gave, or returns "".
func firstChanged(flags *pflag.FlagSet) string {
	first := ""
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && first == "" {
			first = flag.Name
		}
	})
	return first
}

func (a *app) jsonFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.json, option.JSON.Name, false, option.JSON.Help)
}

func (a *app) overwriteFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.overwrite, option.Overwrite.Name, false, option.Overwrite.Help)
}

// choicesAnnotation holds the words that a shell offers for a flag.
const choicesAnnotation = "choices"

// plainValue implements pflag.Value. It reads its text as an option of the table would.
type plainValue[T any] struct {
	option option.Of[T]
	values option.Values
	at     *T
}

func (v plainValue[T]) Type() string   { return v.option.Label() }
func (v plainValue[T]) String() string { return strings.Join(v.values.Texts(v.option.Option), "") }

func (v plainValue[T]) Set(text string) error {
	if err := v.values.Add(v.option.Option, text); err != nil {
		return err
	}
	*v.at = v.option.Get(v.values)
	return nil
}

// plainFlag adds a flag that checks its value, and stores it. The default is what at holds, unless that is zero.
func plainFlag[T any](flags *pflag.FlagSet, at *T, valueType option.Type[T], name, help string) {
	const anyVerb option.Verb = 0
	entry := option.Option{Name: name, Help: help}
	if valueType.Format != nil {
		entry.Default = valueType.Format(*at)
	}
	handle := option.Private(valueType, entry)
	flag := newFlag(handle.Option, anyVerb, nil)
	flag.Value = plainValue[T]{option: handle, values: option.NewValues(anyVerb), at: at}
	flags.AddFlag(flag)
}

// parsedFlag is plainFlag for a value without a default.
func parsedFlag[T any](flags *pflag.FlagSet, at *T, name, help string, parse func(string) (T, error)) {
	plainFlag(flags, at, option.Parsed(parse), name, help)
}

// choiceFlag is plainFlag for one of a few words.
func choiceFlag[T ~string](flags *pflag.FlagSet, at *T, name, help string, allowed ...T) {
	plainFlag(flags, at, option.Choice(allowed...), name, help)
}

// completeChoices hands the words of a command's flags to cobra's completion.
func completeChoices(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := flag.Annotations[choicesAnnotation]; words != nil {
			offer := cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
			_ = command.RegisterFlagCompletionFunc(flag.Name, offer) // which fails only for a second one
		}
	})
}

// explainValue words a plain flag's wrong value as that of an option in the table.
func explainValue(_ *cobra.Command, err error) error {
	wrong, isWrong := errors.AsType[*pflag.InvalidValueError](err)
	if _, isOurs := errors.AsType[*option.ValueError](err); isWrong && isOurs {
		return wrong.Unwrap()
	}
	return err
}

// group completes a command that only has others below it.
func group(command *cobra.Command, below ...*cobra.Command) *cobra.Command {
	command.AddCommand(below...)
	for _, sub := range below {
		sub.Flags().SortFlags = false
	}
	command.Args = func(_ *cobra.Command, args []string) error {
		names := listedCommands(command)
		if len(args) > 0 {
			return fmt.Errorf("unknown command %q%s", args[0], spelling.Hint(args[0], names))
		}
		return fmt.Errorf("name a command: %s", strings.Join(names, ", "))
	}
	command.Run = func(*cobra.Command, []string) {} // or cobra would print the help and succeed
	return command
}
