package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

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

func defaultWorkers() int { return min(max(runtime.GOMAXPROCS(0), 4), 32) }

const maxWorkers = 1024
