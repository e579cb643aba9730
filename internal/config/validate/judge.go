package validate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/installed"
)

// judge is one Ask under way. Its methods take and return lines by their indexes.
type judge struct {
	validator *Validator
	program   installed.Program
	scratch   *installed.Scratch
	lines     []Line
	runs      int
	// noise holds the errors that the program logs even for an empty file. It is nil until that was tried.
	noise map[string]bool
}

// removeRefused takes out one line after another until the program takes the rest, which it returns. Only the first
// error of a run counts: a program stops there, or else goes on to blame lines that are right.
func (j *judge) removeRefused(ctx context.Context, pending []int, refusals map[int]string) ([]int, error) {
	for {
		reason, err := j.firstError(ctx, pending)
		if err != nil {
			return nil, err
		}
		if reason == "" {
			return pending, nil
		}

		culprit, err := j.blame(ctx, pending, reason)
		if err != nil {
			return nil, err
		}
		refusals[culprit] = reason
		pending = slices.DeleteFunc(pending, func(i int) bool {
			dependsOnCulprit := j.validator.DependsOn[j.lines[i].Key.Name] == j.lines[culprit].Key.Name
			return i == culprit || dependsOnCulprit
		})
	}
}

var quotedName = regexp.MustCompile(`['"](?:--)?([\w-]+)['"=]`)

// blame finds the line that an error is about: the only one whose name it quotes, or else the line with which the
// error first appears.
func (j *judge) blame(ctx context.Context, pending []int, reason string) (int, error) {
	names := map[string]bool{}
	for _, match := range quotedName.FindAllStringSubmatch(reason, -1) {
		names[strings.ReplaceAll(strings.ToLower(match[1]), "-", "_")] = true
	}
	named := slices.DeleteFunc(slices.Clone(pending), func(i int) bool { return !names[j.lines[i].Key.Name] })
	if len(named) == 1 {
		return named[0], nil
	}
	return j.bisect(ctx, pending, reason)
}

// bisect finds the line with which an error first appears.
func (j *judge) bisect(ctx context.Context, pending []int, reason string) (int, error) {
	// The first passing lines do not give the error, and the first failing lines do.
	passing := 0
	failing := len(pending)
	for failing-passing > 1 {
		middle := (passing + failing) / 2
		found, err := j.firstError(ctx, pending[:middle])
		if err != nil {
			return 0, err
		}
		if found == reason {
			failing = middle
		} else {
			passing = middle
		}
	}

	if failing == 0 {
		return 0, fmt.Errorf("%s refuses an empty file: %s", j.program.Path, reason)
	}
	return pending[failing-1], nil
}

// firstError returns "" if the program takes the lines.
func (j *judge) firstError(ctx context.Context, shown []int) (string, error) {
	reasons, failed, err := j.run(ctx, shown)
	if err != nil {
		return "", err
	}
	if len(reasons) == 0 && !failed {
		return "", nil
	}

	if j.noise == nil {
		if err := j.learnNoise(ctx); err != nil {
			return "", err
		}
	}
	for _, reason := range reasons {
		if !j.noise[reason] {
			return reason, nil
		}
	}
	if failed {
		return "it fails and gives no reason", nil
	}
	return "", nil
}

func (j *judge) learnNoise(ctx context.Context) error {
	reasons, failed, err := j.run(ctx, nil)
	if err != nil {
		return err
	}
	if failed {
		parts := slices.Insert(reasons, 0, j.program.Path+" fails even with an empty file")
		return errors.New(strings.Join(parts, ": "))
	}

	j.noise = map[string]bool{}
	for _, reason := range reasons {
		j.noise[reason] = true
	}
	return nil
}

// run shows the program some of the lines. Its exit code can be 0 after an error that would stop a start.
func (j *judge) run(ctx context.Context, shown []int) (reasons []string, failed bool, err error) {
	if j.runs == MaxRuns {
		return nil, false, fmt.Errorf(
			"dbdyno runs it at most %d times for a file; mend these errors and lint again", MaxRuns)
	}
	j.runs++

	var file strings.Builder
	file.WriteString(j.validator.Header)
	for _, i := range shown {
		file.WriteString(j.validator.FormatLine(j.lines[i]) + "\n")
	}
	arguments := j.validator.Arguments(j.program.Version, j.scratch.Directory())
	answer, err := j.scratch.Run(ctx, file.String(), arguments...)
	if err != nil {
		return nil, false, err
	}

	withoutPaths := strings.NewReplacer(j.program.Path+": ", "", j.scratch.Directory(), ".")
	return j.validator.Errors(withoutPaths.Replace(answer.Messages), answer.Failed), answer.Failed, nil
}
