// Package validate lets a server's own program judge settings, without starting a server.
//
// The program never reads the user's file. It reads one that is written for it in a scratch directory, without the
// lines that could make it open a file, load code or reach another machine.
package validate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// The limits on one Ask. Settings that the program takes need one run, and most refusals one more each.
const (
	MaxRuns = 200
	maxTime = 2 * time.Minute
)

// Line is a setting to judge.
type Line struct {
	Key catalog.Key
	// Kind is that of the setting, which must be one that the program has.
	Kind  catalog.Kind
	Value string
	Bare  bool
}

// Verdict is what a program has made of some lines. Both maps are by the index of a line, and a line in neither was
// not judged.
type Verdict struct {
	// Refusals has the program's own words, which may quote the line's value.
	Refusals map[int]string
	Taken    map[int]bool
	Runs     int
}

// judge is one Ask under way.
type judge struct {
	program installed.Program
	scratch *installed.Scratch
	lines   []Line
	runs    int
	// noise is the errors that the program logs even for an empty file. It is nil until that was tried.
	noise map[string]bool
}

// Ask finds all the lines that a program of PostgreSQL, MySQL or MariaDB refuses. With an error, the verdict still has
// those that were found until then.
func Ask(ctx context.Context, program installed.Program, lines []Line) (Verdict, error) {
	verdict := Verdict{Refusals: map[int]string{}, Taken: map[int]bool{}}
	j := &judge{program: program, lines: lines}
	var open, dependent []int
	for i, line := range lines {
		switch {
		case !isSafe(program.Engine, line):
		case DependsOn(line.Key.Name) != "":
			dependent = append(dependent, i)
		default:
			open = append(open, i)
		}
	}
	open = append(open, dependent...) // of two lines that conflict, the later is blamed
	if len(open) == 0 {
		return verdict, nil
	}
	var err error
	j.scratch, err = program.NewScratch()
	if err != nil {
		return verdict, err
	}
	defer j.scratch.Remove()
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()

	taken, err := j.removeRefused(ctx, open, verdict.Refusals)
	for _, i := range taken {
		verdict.Taken[i] = true
	}
	verdict.Runs = j.runs
	return verdict, err
}

// removeRefused takes out one line after another until the program takes the rest, which it returns. Only the first
// error of a run counts: MySQL stops there, or else goes on to blame lines that are right.
func (j *judge) removeRefused(ctx context.Context, open []int, refusals map[int]string) ([]int, error) {
	for {
		reason, err := j.firstError(ctx, open)
		if err != nil {
			return nil, err
		}
		if reason == "" {
			return open, nil
		}
		culprit, err := j.blame(ctx, open, reason)
		if err != nil {
			return nil, err
		}
		refusals[culprit] = reason
		open = slices.DeleteFunc(open, func(i int) bool {
			return i == culprit || DependsOn(j.lines[i].Key.Name) == j.lines[culprit].Key.Name
		})
	}
}

// DependsOn is the setting without which another cannot be judged, or empty.
func DependsOn(name string) string {
	if name == "collation_server" {
		return "character_set_server"
	}
	return ""
}

var quoted = regexp.MustCompile(`['"](?:--)?([\w-]+)['"=]`)

// blame finds the line that an error is about: the only one whose name it quotes, or else the line with which the
// error first appears.
func (j *judge) blame(ctx context.Context, open []int, reason string) (int, error) {
	names := map[string]bool{}
	for _, match := range quoted.FindAllStringSubmatch(reason, -1) {
		names[strings.ReplaceAll(strings.ToLower(match[1]), "-", "_")] = true
	}
	named := slices.DeleteFunc(slices.Clone(open), func(i int) bool { return !names[j.lines[i].Key.Name] })
	if len(named) == 1 {
		return named[0], nil
	}
	without, with := 0, len(open) // numbers of leading lines that do not give the error, and that do
	for with-without > 1 {
		middle := (without + with) / 2
		found, err := j.firstError(ctx, open[:middle])
		if err != nil {
			return 0, err
		}
		if found == reason {
			with = middle
		} else {
			without = middle
		}
	}
	if with == 0 {
		return 0, fmt.Errorf("%s refuses an empty file: %s", j.program.Path, reason)
	}
	return open[with-1], nil
}

// firstError is empty if the program takes the lines.
func (j *judge) firstError(ctx context.Context, open []int) (string, error) {
	reasons, failed, err := j.run(ctx, open)
	if err != nil || (len(reasons) == 0 && !failed) {
		return "", err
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
		return errors.New(strings.Join(append([]string{j.program.Path + " fails even with an empty file"}, reasons...), ": "))
	}
	j.noise = map[string]bool{}
	for _, reason := range reasons {
		j.noise[reason] = true
	}
	return nil
}

// run shows the program some of the lines. MariaDB's exit code can be 0 after an error that would stop a start.
func (j *judge) run(ctx context.Context, open []int) (reasons []string, failed bool, err error) {
	if j.runs == MaxRuns {
		return nil, false, fmt.Errorf("dbdyno runs it at most %d times for a file; mend these errors and lint again", MaxRuns)
	}
	j.runs++
	var file strings.Builder
	if j.program.Engine != db.Postgres {
		file.WriteString("[mysqld]\n")
	}
	for _, i := range open {
		file.WriteString(j.lines[i].text(j.program.Engine) + "\n")
	}
	answer, err := j.scratch.Run(ctx, file.String(), j.arguments()...)
	if err != nil {
		return nil, false, err
	}
	messages := strings.NewReplacer(j.program.Path+": ", "", j.scratch.Directory(), ".").Replace(answer.Messages)
	if j.program.Engine == db.Postgres {
		return postgresErrors(messages, answer.Failed), answer.Failed, nil
	}
	return mysqlErrors(messages), answer.Failed, nil
}

// arguments make the program read its settings and exit.
func (j *judge) arguments() []string {
	switch {
	case j.program.Engine == db.Postgres:
		// With -C first, root may run it too. The setting is one that needs no data and no preloaded library.
		return []string{"-C", "fsync", "-D", j.scratch.Directory()}
	case j.program.Engine == db.MySQL && j.program.Version.AtLeast(8, 0, 16):
		return []string{"--validate-config"}
	default:
		return []string{"--verbose", "--help"}
	}
}

// text has the setting's full name, so that the program cannot take the key for the start of another.
func (l Line) text(engine db.Scheme) string {
	key := l.Key.Name
	switch l.Key.Implied {
	case "OFF":
		key = "skip_" + key
	case "ON":
		key = "enable_" + key
	}
	if l.Key.Loose {
		key = "loose_" + key
	}
	return catalog.SyntaxOf(engine).Line(conffile.Entry{Key: key, Value: l.Value, Bare: l.Bare}, "")
}
