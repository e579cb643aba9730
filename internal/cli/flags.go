package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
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

// choiceFlag adds a flag for one of a few words. Its default is what value holds.
func choiceFlag[T ~string](command *cobra.Command, value *T, name, help string, allowed ...T) {
	flagtype.Choose(command.Flags(), value, name, help, allowed...)
	_ = command.Flags().SetAnnotation(name, choicesAnnotation, spelling.Words(allowed)) // the flag has just been added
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

// readDecimals makes a command's plain numbers decimal, as those of the table are.
func readDecimals(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, inTable := flag.Value.(tableValue); !inTable {
			flagtype.DecimalFlag(flag)
		}
	})
}

// explainValue puts a number or a time that pflag could not read into a user's words.
func explainValue(_ *cobra.Command, err error) error {
	wrong, isWrong := errors.AsType[*pflag.InvalidValueError](err)
	if !isWrong {
		return err
	}
	var advice string
	switch wrong.GetFlag().Value.Type() {
	case "duration":
		advice = option.TimeAdvice
	case "float64", "int", "int64", "uint64":
		advice = adviceForNumber(wrong.GetFlag(), err)
	default:
		return err
	}
	return fmt.Errorf("--%s %q: %s", wrong.GetFlag().Name, wrong.GetValue(), advice)
}

func adviceForNumber(flag *pflag.Flag, err error) string {
	switch {
	case errors.Is(err, strconv.ErrRange):
		return "that number is far out of range"
	case flag.Value.Type() == "float64":
		return "give a number in plain digits"
	default:
		return "give a whole number in plain digits"
	}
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
