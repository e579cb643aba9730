package cli

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// enterStoredFixtures changes to a directory with a run, a sweep, a tuning and a crash test that failed.
func enterStoredFixtures(t *testing.T) {
	t.Helper()
	directory := t.TempDir()
	for name, fixture := range map[string]string{
		"run":    "../result/testdata/format1",
		"crash":  "../result/testdata/format1/crashtest",
		"sweep":  "../analysis/compare/testdata/format1/sweep",
		"tuning": "../analysis/compare/testdata/format1/tuning",
	} {
		if err := os.CopyFS(filepath.Join(directory, name), os.DirFS(fixture)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(directory)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expectExit(t *testing.T, line string, want int) (stdout string) {
	t.Helper()
	code, stdout, stderr := run(t, strings.Fields(line)...)
	if code != want {
		t.Errorf("%s: exit %d, not %d: %s", line, code, want, stderr)
	}
	return stdout
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
}

var allFormats = []string{"html", "markdown", "csv", "json", "text"}

func TestAReportReplacesAnyEarlierReport(t *testing.T) {
	enterStoredFixtures(t)
	// Each report is written over the one before. CSV comes again at the end, so that text is replaced too.
	formats := slices.Concat(allFormats, []string{"csv"})
	for command, code := range map[string]int{
		"report run":             0,
		"report run run":         0,
		"report sweep":           0,
		"report tuning":          0,
		"report crash":           3,
		"report run sweep crash": 3,
		"report sweep tuning":    0,
		"compare sweep sweep":    0,
	} {
		for _, format := range formats {
			expectExit(t, command+" --out earlier --format "+format, code)
		}
	}
}

func TestAReportReplacesAFileOfTheUsersOnlyWithOverwrite(t *testing.T) {
	enterStoredFixtures(t)
	markdown := expectExit(t, "report run --format markdown", 0)
	text := expectExit(t, "report run --format text", 0)
	symlink(t, "mine", "link")

	for _, content := range []string{
		"SQLite format 3\x00",
		"<!doctype html>\n<title>Mine</title>",
		"a,b\n1,2\n",
		`{"format": 1}`,
		"[]",
		"null",
		"# My notes\n\n" + markdown,
		"My notes\n" + text,
	} {
		writeText(t, "mine", content)
		writeText(t, "run/report.html", content)
		expectExit(t, "report run --out mine", 2)
		expectExit(t, "report run --out link", 2)
		expectExit(t, "compare sweep sweep --out mine", 2)
		expectExit(t, "report run", 2)
		if readText(t, "mine") != content || readText(t, "run/report.html") != content {
			t.Errorf("%.30q was replaced", content)
		}
	}

	expectExit(t, "report run --out mine --format markdown --overwrite", 0)
	if readText(t, "mine") != markdown {
		t.Error("--overwrite did not replace the file")
	}
}

func TestAReportNeverReplacesStoredData(t *testing.T) {
	enterStoredFixtures(t)
	symlink(t, "run/result.json", "data.json")
	expectExit(t, "report sweep --out data.json --overwrite", 2)
}

func TestAResultReplacesNoFileOfTheUsers(t *testing.T) {
	const bench = "bench oltp_point_select --table-size 10 --transactions 10 --warmup 0s --out ."
	for _, name := range []string{
		"samples.jsonl", "intervals.jsonl", "stacks.folded", "result.json.new", "experiment.json", "report.html",
	} {
		t.Chdir(t.TempDir())
		writeText(t, name, "mine")
		expectExit(t, bench, 2)
		expectExit(t, "merge a b --out .", 2)
		left, err := os.ReadDir(".")
		if err != nil || len(left) != 1 || readText(t, name) != "mine" {
			t.Errorf("beside %s it left %v, %v", name, left, err)
		}
	}

	// The last directory holds the user's report.html.
	expectExit(t, bench+" --overwrite", 0)
	page := readText(t, "report.html")
	if !strings.Contains(page, "oltp_point_select") || strings.Contains(page, "overwrite") {
		t.Errorf("with --overwrite the page is %.100s", page)
	}
}

const reportOfAllKinds = "report run sweep tuning crash --format "

func TestTheCSVOfSeveralKindsIsOneTable(t *testing.T) {
	enterStoredFixtures(t)
	table := expectExit(t, reportOfAllKinds+"csv", 3)
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}

	const resultColumn, kindColumn, validColumn = 0, 1, 3
	got := map[string]int{}
	for _, row := range rows[1:] {
		got[row[resultColumn]+" "+row[kindColumn]+" "+row[validColumn]]++
	}
	want := map[string]int{
		"run run true":          6,
		"sweep sweep true":      2,
		"tuning tuning true":    2,
		"crash crashtest false": 1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("the table has %v, want %v", got, want)
	}
}

func TestTheJSONOfSeveralKindsIsOneArray(t *testing.T) {
	enterStoredFixtures(t)
	var documents []map[string]json.RawMessage
	err := json.Unmarshal([]byte(expectExit(t, reportOfAllKinds+"json", 3)), &documents)
	if err != nil || len(documents) != 4 || documents[3]["crashes"] == nil {
		t.Errorf("the JSON has %d documents, %v", len(documents), err)
	}
}

func TestAReportOfSeveralKindsShowsEach(t *testing.T) {
	enterStoredFixtures(t)
	for _, format := range []string{"html", "markdown", "text"} {
		shown := expectExit(t, reportOfAllKinds+format, 3)
		for _, want := range []string{"8,580", "Sweep of", "Tuning of", "lost 112 acknowledged"} {
			if !strings.Contains(shown, want) {
				t.Errorf("the %s has no %q", format, want)
			}
		}
	}
}

func TestAReportOfAnythingUnfinishedExitsWith3(t *testing.T) {
	enterStoredFixtures(t)
	if err := os.Mkdir("loading", 0o700); err != nil {
		t.Fatal(err)
	}
	writeText(t, "loading/intervals.jsonl", "")
	for _, path := range []string{"sweep/experiment.json", "tuning/experiment.json"} {
		writeText(t, path, strings.Replace(readText(t, path), `"finished"`, `"running"`, 1))
	}
	writeText(t, "crash/crashtest.json",
		`{"format": 1, "status": "running", "conclusion": "inconclusive", "verdict": {"valid": true}}`)

	for _, path := range []string{"sweep", "tuning", "crash", "loading"} {
		for _, format := range allFormats {
			expectExit(t, "report "+path+" --format "+format, 3)
			expectExit(t, "report run "+path+" --format "+format, 3)
		}
	}
}
