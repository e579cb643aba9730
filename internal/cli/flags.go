package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

// choiceFlag adds a flag whose default is what value holds.
func choiceFlag[T ~string](command *cobra.Command, value *T, name, help string, allowed ...T) {
	flagtype.Choose(command.Flags(), value, name, help, allowed...)
	_ = command.Flags().SetAnnotation(name, choicesAnnotation, spelling.Words(allowed))
}

// choicesAnnotation holds the words that a shell offers for a flag.
const choicesAnnotation = "choices"

// completeChoices hands those words to cobra. It keeps the flags for good, so it must not get those that are made for each trial.
func completeChoices(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := flag.Annotations[choicesAnnotation]; words != nil {
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	for _, sub := range command.Commands() {
		completeChoices(sub)
	}
}

// aliases lets a command's flags be given by other names, and with _ for -, as sysbench's are.
func aliases(command *cobra.Command, names map[string]string) {
	command.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(names[name], strings.ReplaceAll(name, "_", "-")))
	})
}

// problems collects what is wrong with a command line, so that all of it is reported at once.
type problems []error

func (p *problems) add(err error) { *p = append(*p, err) }

func (p *problems) addf(format string, args ...any) { p.add(fmt.Errorf(format, args...)) }

// within checks a number that the user gave.
func within[T int | int64](p *problems, flags *pflag.FlagSet, name string, value, least, most T) {
	if flags.Changed(name) && (value < least || value > most) {
		p.addf("--%s %d: give a number from %d to %d", name, value, least, most)
	}
}

// explainValue puts a number or a time that pflag could not read into a user's words.
func explainValue(_ *cobra.Command, err error) error {
	bad, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	var advice string
	switch bad.GetFlag().Value.Type() {
	case "duration":
		advice = "give a time of up to a year with its unit, as in 90s, 10m or 1h30m"
	case "float64", "int", "int64", "uint64":
		advice = adviceForNumber(bad.GetFlag(), err)
	default:
		return err
	}
	return fmt.Errorf("--%s %q: %s", bad.GetFlag().Name, bad.GetValue(), advice)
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

// readDecimals makes the numbers of all commands decimal.
func readDecimals(command *cobra.Command) {
	flagtype.Decimal(command.Flags())
	for _, sub := range command.Commands() {
		readDecimals(sub)
	}
}

// refuseStars keeps a command that was copied from a result from running with the stars in place of a hidden value.
func refuseStars(flags *pflag.FlagSet) error {
	given := givenFlags(flags)
	for _, name := range []string{"set", "env"} {
		for _, assignment := range given[name] {
			if _, value, _ := strings.Cut(assignment, "="); db.IsHidden(value) {
				return usage.Mark(fmt.Errorf("--%s %s: %w", name, assignment, errStars))
			}
		}
	}
	return nil
}

// unknownVerb matches cobra's error for a first word that is no command.
var unknownVerb = regexp.MustCompile(`^unknown command "(.*)" for "dbdyno"$`)

// hintFor continues the error for an unknown command or flag with the name that is close to it, if one is.
func hintFor(command *cobra.Command, err error) string {
	var names []string
	if match := unknownVerb.FindStringSubmatch(err.Error()); match != nil {
		for _, verb := range command.Root().Commands() {
			if !verb.Hidden {
				names = append(names, verb.Name())
			}
		}
		return spelling.Hint(match[1], names)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return ""
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	return spelling.FlagHint(unknown.GetSpecifiedName(), names)
}

func defaultWorkers() int { return min(max(runtime.GOMAXPROCS(0), 4), 32) }

const maxWorkers = 1024

// newFlags is a group of flags, which keeps its order in the help.
func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// firstChanged names a flag of a group that the user gave, if there is one.
func firstChanged(flags *pflag.FlagSet) (name string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = cmp.Or(name, flag.Name)
		}
	})
	return name
}

func (a *app) jsonFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.json, "json", false, "print one JSON document")
}

func (a *app) overwriteFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&a.overwrite, "overwrite", false, "replace an output file even if dbdyno did not write it")
}

// group is a command that only has others below it.
func group(command *cobra.Command, below ...*cobra.Command) *cobra.Command {
	command.Args = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, sub := range below {
			names = append(names, sub.Name())
		}
		if len(args) > 0 {
			return fmt.Errorf("unknown command %q%s", args[0], spelling.Hint(args[0], names))
		}
		return fmt.Errorf("name a command: %s", strings.Join(names, ", "))
	}
	command.Run = func(*cobra.Command, []string) {} // or cobra would print the help and succeed
	command.AddCommand(below...)
	for _, sub := range below {
		sub.Flags().SortFlags = false
	}
	return command
}
