package cli

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   *T
	allowed []T
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "word" }

func (c choice[T]) Set(text string) error {
	word := T(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(text)))
	if !slices.Contains(c.allowed, word) {
		return errors.New("use " + c.list())
	}
	*c.value = word
	return nil
}

func (c choice[T]) words() []string {
	words := make([]string, len(c.allowed))
	for i, word := range c.allowed {
		words[i] = string(word)
	}
	return words
}

func (c choice[T]) list() string {
	words := c.words()
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// choiceFlag adds a flag whose default is what value holds.
func choiceFlag[T ~string](command *cobra.Command, value *T, name, help string, allowed ...T) {
	c := choice[T]{value, allowed}
	command.Flags().Var(c, name, help+": "+c.list())
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp))
}

// aliases lets a command's flags be given by other names.
func aliases(command *cobra.Command, names map[string]string) {
	command.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if own, ok := names[name]; ok {
			name = own
		}
		return pflag.NormalizedName(name)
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

func defaultWorkers() int { return min(max(runtime.GOMAXPROCS(0), 4), 32) }

func workersFlag(command *cobra.Command, workers *int, help string) {
	command.Flags().IntVar(workers, "workers", defaultWorkers(), help)
}

const maxWorkers = 1024

// workloadCommand sets up what every verb on a workload has.
func (a *app) workloadCommand(command *cobra.Command, target *targetFlags, optional bool) *cobra.Command {
	command.ValidArgs = []string{tpcc.Name}
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 && !optional:
			return fmt.Errorf("name a workload: %s", tpcc.Name)
		case len(args) > 0 && args[0] != tpcc.Name:
			return fmt.Errorf("unknown workload %q; the workloads are: %s", args[0], tpcc.Name)
		case len(args) > 1:
			return fmt.Errorf("unexpected argument %q after the workload", args[1])
		default:
			return nil
		}
	}
	command.Flags().SortFlags = false
	target.register(command)
	command.Flags().BoolVar(&a.json, "json", false, "print one JSON document")
	return command
}

// plainWorkload is the workload for a verb that takes no options of it.
func plainWorkload() workload.Workload { return tpcc.New(tpcc.Options{}) }
