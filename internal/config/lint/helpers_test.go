package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/db"
	_ "github.com/dbdyno/dbdyno/internal/engine/all" // registers the engines
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// armMachine returns a machine with a NUMA node for every 32 CPUs.
func armMachine(memory bytesize.Size, cpus int) lint.Machine {
	list, _ := idset.Parse(fmt.Sprint("0-", cpus-1))
	machine := lint.Machine{
		Memory:       topology.Memory{Total: memory, HugePageSize: 2 * bytesize.MB},
		CPUs:         list,
		Architecture: "arm64",
	}
	for part := range slices.Chunk(list, 32) {
		machine.Nodes = append(machine.Nodes, topology.Node{ID: len(machine.Nodes), CPUs: part})
	}
	return machine
}

func optionsFor(engine db.Scheme, major, minor int) lint.Options {
	return lint.Options{Engine: engine, Version: installed.Version{Major: major, Minor: minor}}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) *conffile.File {
	t.Helper()
	file, err := conffile.Read(path, "")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func parse(engine db.Scheme, text string) *conffile.File {
	lines, _ := textfile.Split([]byte(text))
	return conffile.Parse("file", lines, catalog.SyntaxOf(engine))
}

func check(t *testing.T, options lint.Options, files ...*conffile.File) *lint.Report {
	t.Helper()
	report, err := lint.Check(t.Context(), files, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// ownErrors returns the errors that lint finds without asking any program.
func ownErrors(file *conffile.File, known *catalog.Catalog) finding.List {
	findings := lint.CheckAgainst(file, known, lint.Machine{})
	return findings.Errors()
}

// expectation ends a line of a test's file with the findings that it must get, as in " <- error duplicate, note risk".
var expectation = regexp.MustCompile(`(?m) +<- (.*)$`)

// expectedFindings returns a file's expectations, each as "FILE:LINE SEVERITY ID".
func expectedFindings(name, text string) []string {
	var expected []string
	for i, line := range strings.Split(text, "\n") {
		match := expectation.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		for found := range strings.SplitSeq(match[1], ", ") {
			expected = append(expected, fmt.Sprintf("%s:%d %s", name, i+1, found))
		}
	}
	return expected
}

// expect lints files, given as names and texts in turn, and compares every finding with the expectations.
func expect(t *testing.T, options lint.Options, namesAndTexts ...string) *lint.Report {
	t.Helper()
	t.Chdir(t.TempDir())
	var files []*conffile.File
	var want []string
	for pair := range slices.Chunk(namesAndTexts, 2) {
		name, text := pair[0], pair[1]
		want = append(want, expectedFindings(name, text)...)
		writeFile(t, name, expectation.ReplaceAllString(text, ""))
		files = append(files, readFile(t, name))
	}

	report := check(t, options, files...)
	var got []string
	for _, found := range report.Findings {
		summary := fmt.Sprintf("%s %s %s", found.Place, found.Severity, found.ID)
		got = append(got, summary)
		if !slices.Contains(want, summary) {
			t.Errorf("unexpected: %s", found)
		}
	}
	for _, summary := range want {
		if !slices.Contains(got, summary) {
			t.Errorf("missing: %s", summary)
		}
	}
	return report
}

// expectTexts checks that a report holds some texts, and not the tests' secret.
func expectTexts(t *testing.T, report *lint.Report, texts ...string) {
	t.Helper()
	all := fmt.Sprint(report.Findings, report.Unchecked, report.Files)
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("no %q in %s", text, all)
		}
	}
	if strings.Contains(all, "hunter2") {
		t.Errorf("a secret is in %s", all)
	}
}
