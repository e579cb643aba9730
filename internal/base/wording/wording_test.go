package wording

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

func TestFigureKeepsThreeDigits(t *testing.T) {
	for x, want := range map[float64]string{
		0:       "0",
		0.0123:  "0.012",
		0.9996:  "1.00",
		9.999:   "10.0",
		99.96:   "100",
		12345.6: "12,346",
	} {
		if got := Figure(x); got != want {
			t.Errorf("%g is %q, want %q", x, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for seconds, want := range map[float64]string{
		0:      "0 s",
		1.664:  "1.66 s",
		119:    "119 s",
		120:    "2 min",
		3599.7: "1 h",
		5405:   "1 h 30 min 5 s",
		172800: "48 h",
	} {
		if got := Duration(seconds); got != want {
			t.Errorf("%g s is %q, want %q", seconds, got, want)
		}
	}
}

func TestFindingCannotMoveTheCursor(t *testing.T) {
	found := finding.Finding{ID: "range", Severity: finding.Warning, Message: "a\x1b[2J\nb"}
	if got := Finding(found); got != "warning: a [2J\nb" {
		t.Errorf("without a file it is %q", got)
	}

	found.Place = finding.Place{File: "my.cnf", Line: 3}
	if got := Finding(found); got != "my.cnf:3: warning: a [2J b [range]" {
		t.Errorf("with a file it is %q", got)
	}
}

func TestAShellReadsACommandBack(t *testing.T) {
	words := []string{
		"--rate=5", "", "two words", "it's", "$HOME", "~", "*", "a?b&c", "=ls", `back\slash`, "tab\t1",
		"größe", "größe\n'", "=1+1\"'></title><script>x()</script>|[a](b)`\n# c",
	}
	line := ShellCommand(append([]string{"printf", `%s\0`}, words...))
	if strings.Contains(line, "\n") {
		t.Errorf("%q is not one line", line)
	}

	shell := exec.CommandContext(t.Context(), need.Program(t, "bash"), "-c", line)
	shell.Dir = t.TempDir()
	out, err := shell.Output()
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	if !slices.Equal(got, words) {
		t.Errorf("%s gives %q", line, got)
	}
}
