// Package validate lets a server's own program judge settings, without starting a server.
//
// The program never reads the user's file. It reads one that is written for it in a scratch directory, without the
// lines that could make it open a file, load code or reach another machine.
package validate

import (
	"context"
	"time"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// The limits on one Ask. Settings that the program takes need one run, and most refusals one more each.
const (
	MaxRuns = 200
	maxTime = 2 * time.Minute
)

// Provider is a db.Product whose program can list and check settings without starting.
type Provider interface {
	Validator() *Validator
}

// Validator describes how a product's program checks settings.
type Validator struct {
	// Arguments make the program read its settings from a scratch directory and exit.
	Arguments func(version installed.Version, directory string) []string
	// Header begins the file, and FormatLine writes a line of it.
	Header     string
	FormatLine func(Line) string
	// IsSafe reports whether the program would do no more than check a line. It is asked only about lines that pass
	// the checks for all products.
	IsSafe func(Line) bool
	// Errors returns the errors in what the program has logged.
	Errors func(messages string, failed bool) []string

	// DependsOn maps a setting to another, without which it cannot be judged.
	DependsOn map[string]string
	// ChecksOnlyLast is true if the program checks only the last line of each setting.
	ChecksOnlyLast bool
}

// ValidatorOf returns nil if a product's program cannot check settings.
func ValidatorOf(engine db.Scheme) *Validator {
	if provider, ok := db.ProductAs[Provider](engine); ok {
		return provider.Validator()
	}
	return nil
}

// Line is a setting to judge.
type Line struct {
	Key catalog.Key
	// Kind is the kind of the setting, which the program must have.
	Kind  catalog.Kind
	Value string
	Bare  bool
}

// Verdict holds what a program has made of some lines. Both maps are by the index of a line, and a line in neither
// was not judged.
type Verdict struct {
	// Refusals has the program's own words, which may quote the line's value.
	Refusals map[int]string
	Taken    map[int]bool
	Runs     int
}

// Ask finds all the lines that a Provider's program refuses. With an error, the verdict still has the refusals that
// were found until then.
func Ask(ctx context.Context, program installed.Program, lines []Line) (Verdict, error) {
	verdict := Verdict{Refusals: map[int]string{}, Taken: map[int]bool{}}
	validator := ValidatorOf(program.Engine)
	pending := validator.linesToShow(lines)
	if len(pending) == 0 {
		return verdict, nil
	}

	scratch, err := program.NewScratch()
	if err != nil {
		return verdict, err
	}
	defer scratch.Remove()
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()

	j := &judge{validator: validator, program: program, scratch: scratch, lines: lines}
	taken, err := j.removeRefused(ctx, pending, verdict.Refusals)
	for _, i := range taken {
		verdict.Taken[i] = true
	}
	verdict.Runs = j.runs
	return verdict, err
}

// linesToShow returns the indexes of the safe lines. Of two lines that conflict the later is blamed, so the lines
// that depend on others come last.
func (v *Validator) linesToShow(lines []Line) []int {
	var independent, dependent []int
	for i, line := range lines {
		switch {
		case !v.mayShow(line):
		case v.DependsOn[line.Key.Name] != "":
			dependent = append(dependent, i)
		default:
			independent = append(independent, i)
		}
	}
	return append(independent, dependent...)
}
