package cli

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// withStoredOutcomes changes to a directory with a run, a sweep, a tuning and a crash test that failed.
func withStoredOutcomes(t *testing.T) {
	t.Helper()
	directory := t.TempDir()
	for name, fixture := range map[string]string{
		"run": "../result/testdata/format1", "crash": "../result/testdata/format1/crashtest",
		"sweep": "../analysis/compare/testdata/format1/sweep", "tuning": "../analysis/compare/testdata/format1/tuning",
	} {
		if err := os.CopyFS(directory+"/"+name, os.DirFS(fixture)); err != nil {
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

var allFormats = []string{"html", "markdown", "csv", "json", "text"}

func TestAReportReplacesOnlyAReport(t *testing.T) {
	withStoredOutcomes(t)
	// Each of these is written over the one before.
	for command, code := range map[string]int{
		"report run": 0, "report run run": 0, "report sweep": 0, "report tuning": 0, "report crash": 3,
		"report run sweep crash": 3, "report sweep tuning": 0, "compare sweep sweep": 0,
	} {
		for _, format := range append(allFormats, "csv") {
			expectExit(t, command+" --out earlier --format "+format, code)
		}
	}
	markdown, text := expectExit(t, "report run --format markdown", 0), expectExit(t, "report run --format text", 0)
	if err := os.Symlink("mine", "link"); err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{
		"SQLite format 3\x00", "<!doctype html>\n<title>Mine</title>", "a,b\n1,2\n", `{"format": 1}`, "[]", "null",
		"# My notes\n\n" + markdown, "My notes\n" + text,
	} {
		writeText(t, "mine", content)
		writeText(t, "run/report.html", content)
		for _, line := range []string{"report run --out mine", "report run --out link",
			"compare sweep sweep --out mine", "report run"} {
			expectExit(t, line, 2)
		}
		if readText(t, "mine") != content || readText(t, "run/report.html") != content {
			t.Errorf("%.30q was replaced", content)
		}
	}
	expectExit(t, "report run --out mine --format markdown --overwrite", 0)
	if readText(t, "mine") != markdown {
		t.Error("--overwrite did not replace the file")
	}
	if err := os.Symlink("run/result.json", "data.json"); err != nil {
		t.Fatal(err)
	}
	expectExit(t, "report sweep --out data.json --overwrite", 2)
}

func TestAResultTakesNoNameOfTheUsers(t *testing.T) {
	const bench = "bench oltp_point_select --table-size 10 --transactions 10 --warmup 0s --out ."
	for _, name := range []string{"samples.jsonl", "intervals.jsonl", "stacks.folded", "result.json.new",
		"experiment.json", "report.html"} {
		t.Chdir(t.TempDir())
		writeText(t, name, "mine")
		expectExit(t, bench, 2)
		expectExit(t, "merge a b --out .", 2)
		if left, _ := os.ReadDir("."); len(left) != 1 || readText(t, name) != "mine" {
			t.Errorf("beside %s it left %v", name, left)
		}
	}
	expectExit(t, bench+" --overwrite", 0)
	if page := readText(t, "report.html"); !strings.Contains(page, "oltp_point_select") || strings.Contains(page, "overwrite") {
		t.Errorf("with --overwrite the page is %.100s", page)
	}
}

func TestAHostPlanReplacesOnlyItsOwnFiles(t *testing.T) {
	if needLinux("", "") != nil {
		t.Skip("only Linux has a host plan")
	}
	t.Chdir(t.TempDir())
	const plan = "host plan --out plan.json --export ."
	expectExit(t, plan, 0)
	expectExit(t, plan+" --role client", 0)
	for _, name := range []string{"plan.json", "90-dbdyno.conf", "dbdyno-host.service", "host-plan.json"} {
		const mine = "# mine\nvm.swappiness = 1\n"
		writeText(t, name, mine)
		if expectExit(t, plan, 2); readText(t, name) != mine {
			t.Errorf("%s was replaced", name)
		}
		expectExit(t, plan+" --overwrite", 0)
	}
}

func TestAReportOfSeveralKinds(t *testing.T) {
	withStoredOutcomes(t)
	const all = "report run sweep tuning crash --format "
	rows, err := csv.NewReader(strings.NewReader(expectExit(t, all+"csv", 3))).ReadAll()
	kinds := map[string]int{}
	for _, row := range rows {
		kinds[row[0]+" "+row[1]+" "+row[3]]++
	}
	if err != nil || kinds["run run true"] != 6 || kinds["sweep sweep true"] != 2 || kinds["tuning tuning true"] != 2 ||
		kinds["crash crashtest false"] != 1 {
		t.Errorf("the table has %v, %v", kinds, err)
	}
	var documents []map[string]json.RawMessage
	err = json.Unmarshal([]byte(expectExit(t, all+"json", 3)), &documents)
	if err != nil || len(documents) != 4 || documents[3]["crashes"] == nil {
		t.Errorf("the JSON has %d documents, %v", len(documents), err)
	}
	for _, format := range []string{"html", "markdown", "text"} {
		shown := expectExit(t, all+format, 3)
		for _, want := range []string{"8,580", "Sweep of", "Tuning of", "lost 112 acknowledged"} {
			if !strings.Contains(shown, want) {
				t.Errorf("the %s has no %q", format, want)
			}
		}
	}
}

func TestAReportOfAnythingUnfinishedExitsWith3(t *testing.T) {
	withStoredOutcomes(t)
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
