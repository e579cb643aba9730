package cli

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/job/option"
)

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z]+)  `)
	listedFlag    = regexp.MustCompile(`(?m)^  (-[a-z], )?--[a-z]`)
	moreFlags     = regexp.MustCompile(`has (\d+) more flag`)
)

const screenColumns, screenRows = 80, 30

// shortHelps returns the --help of a command and of all that it lists, by their names.
func shortHelps(t *testing.T, path ...string) map[string]string {
	t.Helper()
	getenv := func(name string) string {
		if name == "COLUMNS" {
			return strconv.Itoa(screenColumns)
		}
		return ""
	}
	var out strings.Builder
	args := append(slices.Clone(path), "--help")
	code := Run(t.Context(), Env{Args: args, Stdout: &out, Stderr: &out, Getenv: getenv})
	if code != 0 {
		t.Fatalf("%q --help ended with %d: %s", path, code, &out)
	}

	helps := map[string]string{strings.Join(path, " "): out.String()}
	_, commands, _ := strings.Cut(out.String(), "\nCommands:\n")
	for _, match := range listedCommand.FindAllStringSubmatch(commands, -1) {
		maps.Copy(helps, shortHelps(t, append(slices.Clone(path), match[1])...))
	}
	return helps
}

func TestEachHelpHasAnExampleAndFitsAScreen(t *testing.T) {
	for name, help := range shortHelps(t) {
		_, examples, _ := strings.Cut(help, "\nExamples:\n")
		if first, _, _ := strings.Cut(examples, "\n"); !strings.Contains(first, "dbdyno ") {
			t.Errorf("%q has no example", name)
		}
		rows := 0
		for line := range strings.Lines(help) {
			rows += 1 + (len(line)-2)/screenColumns
		}
		if rows > screenRows && name != "" && !strings.HasPrefix(name, "completion") {
			t.Errorf("%q takes %d rows", name, rows)
		}
	}
}

func TestAShortHelpCountsTheFlagsThatItLeavesOut(t *testing.T) {
	for name, help := range shortHelps(t) {
		promised := 0
		if match := moreFlags.FindStringSubmatch(help); match != nil {
			promised, _ = strconv.Atoi(match[1])
		} else if name != "" {
			promised = 1 // by the first help, which has --verbose for all commands
		}
		_, full, _ := run(t, strings.Fields("help "+name)...)
		described := len(listedFlag.FindAllString(help, -1))
		all := len(listedFlag.FindAllString(full, -1))
		if described+promised != all {
			t.Errorf("%q describes %d flags and promises %d more, but its full help has %d",
				name, described, promised, all)
		}
		if !strings.Contains(full, option.Verbose.String()) {
			t.Errorf("%q has no %v", name, option.Verbose)
		}
	}
}

func TestAShortHelpHasTheCommonFlags(t *testing.T) {
	helps := shortHelps(t)
	for _, o := range option.All() {
		for verb := option.Bench; verb <= option.ConfigLint; verb <<= 1 {
			if o.Common.Has(verb) && !strings.Contains(helps[verb.String()], " "+o.String()+" ") {
				t.Errorf("%q has no %v", verb, o)
			}
		}
	}
}
