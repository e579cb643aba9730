package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

func writeText(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// expectRefusal wants exit code 2 for a command line, and a text on standard error.
func expectRefusal(t *testing.T, line, want string) {
	t.Helper()
	code, _, stderr := run(t, strings.Fields(line)...)
	if code != exitUsage || !strings.Contains(stderr, want) {
		t.Errorf("%s ended with %d and %.300q, not with 2 and %q", line, code, stderr, want)
	}
}

// plannedSweep is the dry run of a sweep.
type plannedSweep struct {
	experiment.Schedule
	t      *testing.T
	stderr string
}

func planSweep(t *testing.T, flags string) plannedSweep {
	t.Helper()
	code, stdout, stderr := run(t, strings.Fields("sweep --dry-run --json "+flags)...)
	planned := plannedSweep{t: t, stderr: stderr}
	err := json.Unmarshal([]byte(stdout), &planned.Schedule)
	if code != exitDone || err != nil {
		t.Fatalf("%s ended with %d, %v: %s", flags, code, err, stderr)
	}
	return planned
}

func TestNumbersAreDecimal(t *testing.T) {
	const line = "bench --dry-run --json --terminals 016 --warehouses 09 --seed 010"
	code, stdout, stderr := run(t, strings.Fields(line)...)
	var planned struct{ Settings result.Settings }
	err := json.Unmarshal([]byte(stdout), &planned)
	if code != exitDone || err != nil {
		t.Fatal(code, err, stderr)
	}
	if settings := planned.Settings; settings.Terminals != 16 || settings.Warehouses != 9 || settings.Seed != 10 {
		t.Errorf("the flags gave %+v", settings)
	}

	for line, want := range map[string]string{
		"bench --terminals 0x10":                      "give a whole number",
		"bench --transactions 1_000":                  "give a whole number",
		"bench --rate 0x1p4":                          "plain digits",
		"benchmarksql run p --seed 0b1":               "plain digits",
		"sweep --vary terminals=1,0x10":               "terminals=0x10: give a whole number",
		"sweep --vary host.vm.swappiness=010":         "octal",
		"run tpcc --db sqlite:a --shard 1/0x2":        "give I/N",
		"server create s --engine mysql --cpus 0-0x3": "write a list",
	} {
		expectRefusal(t, line+" --dry-run", want)
	}
}

func TestAnEmptyValueWinsOverTheLayerBelow(t *testing.T) {
	t.Chdir(t.TempDir())
	writeText(t, "tuned.conf", "work_mem = 9MB\n")
	writeText(t, "plan.toml", `
		repeat = 1
		[options]
		engine = "postgres"
		config = "tuned.conf"
		duration = "7s"
		warmup = "0s"
		set.shared_preload_libraries = "auto_explain"
		set.search_path = "public"
		[[variant]]
		name = "full"
		[[variant]]
		name = "empty"
		duration = ""
		set.shared_preload_libraries = ""
		set.search_path = ""
		set.work_mem = ""`)

	planned := planSweep(t, "--plan plan.toml")
	for i, want := range []record.Values{
		{"search_path": "public", "shared_preload_libraries": "auto_explain", "work_mem": "9MB"},
		{"search_path": ""},
	} {
		if point := planned.Points[i]; !maps.Equal(point.Settings, want) {
			t.Errorf("%s has %v", point.Name, point.Settings)
		}
	}
	if planned.Seconds != 7+60 {
		t.Errorf("the trials take %v s", planned.Seconds)
	}

	full := planSweep(t, "--plan plan.toml --config=").Points[0]
	if full.Settings["work_mem"] != "" {
		t.Errorf("an empty flag leaves %v", full.Settings)
	}

	const withAxes = "--engine postgres --set work_mem=9MB --vary set.work_mem=,8MB --rate 5 --vary rate=0"
	points := planSweep(t, withAxes).Points
	if points[0].Settings["work_mem"] != "" || points[1].Settings["work_mem"] != "8MB" {
		t.Errorf("an axis gives %v and %v", points[0].Settings, points[1].Settings)
	}
}

func TestAZeroOnTheCommandLineTakesAPlansValueAway(t *testing.T) {
	t.Chdir(t.TempDir())
	writeText(t, "plan.toml", "[options]\nrate = 5\ntransactions = 10\nwarmup = '0s'")
	planned := planSweep(t, "--plan plan.toml --repeat 1 --rate 0 --transactions 0")
	if planned.Options["rate"] != "0" || planned.Seconds != 10 {
		t.Errorf("the options are %v, and the trial takes %g s", planned.Options, planned.Seconds)
	}
}

func TestErrorsAndDryRunsShowNoHiddenValue(t *testing.T) {
	t.Chdir(t.TempDir())
	writeText(t, "space.toml", "[[dimension]]\nkey = 'set.my.a'\nvalues = ['hunter2', 'b']")
	lines := []string{
		"bench --password:hunter2",
		"bench ---env=K=hunter2",
		"bench --env A=b K=hunter2",
		"bench --env K hunter2",
		"version K=hunter2",
		"sweep --engine postgres --env K:hunter2",
		"sweep --vary password=hunter2",
		"sweep --vary=env=K=hunter2",
		"sweep --engine postgres --json --env K=hunter2 --set my.a=hunter2" +
			" --vary=set.my.b=hunter2,b --vary env.L=hunter2,b",
		"sweep --engine postgres --vary=set.my.b=hunter2,b",
		"sweep --engine mariadb --set wsrep_sst_auht=hunter2",
		"server create s --engine postgres --json --env K=hunter2 --set my.a=hunter2",
		"tune --engine postgres --space space.toml",
	}
	for i, text := range []string{
		"password = 'hunter2'", "pw = hunter2", "env = ['K=hunter2']", "host.x = 'hunter2'", "url = 'hunter2'",
	} {
		path := fmt.Sprint(i, ".toml")
		writeText(t, path, "[options]\n"+text)
		lines = append(lines, "sweep --plan "+path)
	}

	for _, line := range lines {
		_, stdout, stderr := run(t, strings.Fields(line+" --dry-run")...)
		if printed := stdout + stderr; printed == "" || strings.Contains(printed, "unter2") {
			t.Errorf("%s printed %s", line, printed)
		}
	}
	expectRefusal(t, "bench --engine postgres --env=K=***", "the stars stand for")
	expectRefusal(t, "sweep --engine postgres --dry-run --vary env.K=***", "the stars stand for")
}

func TestAHintIsOnlyForWhatIsClose(t *testing.T) {
	for line, want := range map[string]string{
		"run app.sql":                "",
		"top":                        "",
		"sweep --vary colour=1,2":    "",
		"bench --colour":             "",
		"recipe show colour":         "",
		"rnu":                        "run",
		"bench --termnals 4":         "--terminals",
		"sweep --vary version=15,18": "engine-version",
		"run read_write":             "oltp_read_write",
	} {
		code, _, stderr := run(t, strings.Fields(line)...)
		_, hint, _ := strings.Cut(stderr, "the nearest is ")
		if code != exitUsage || !strings.HasPrefix(hint, want) || (want == "" && hint != "") {
			t.Errorf("%s: exit %d, %s", line, code, stderr)
		}
	}
}

func TestAPlanBeyondItsLimitsIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	var manyKeys strings.Builder
	for i := range 501 {
		fmt.Fprintf(&manyKeys, "env.k%d = [1, 2]\n", i)
	}
	longFormula := strings.Repeat("min(", 1000) + "1" + strings.Repeat(")", 1000)

	for want, text := range map[string]string{
		"at most 1000 variants":  strings.Repeat("[[variant]]\n", 1001),
		"at most 500 keys":       "[options]\n" + manyKeys.String(),
		"at most 100 keys":       "[vary]\n" + manyKeys.String(),
		"more than 1000 points":  "[vary]\nterminals = [" + strings.Repeat("1,", 1001) + "]",
		"at most 500 characters": "[options]\ntables = '" + longFormula + "'",
	} {
		writeText(t, "plan.toml", text)
		expectRefusal(t, "sweep --plan plan.toml --dry-run", want)
	}
}

func TestAShellIsOfferedAFlagsWords(t *testing.T) {
	for line, want := range map[string]string{
		"bench --mode s":           "serial",
		"sweep --engine m":         "mariadb",
		"sweep --recipe o":         "oceanbase",
		"server create --engine p": "postgres",
	} {
		_, stdout, _ := run(t, strings.Fields("__complete "+line)...)
		if !strings.Contains(stdout, want+"\n") {
			t.Errorf("%s: %s", line, stdout)
		}
	}
}

func TestATuningOfAServerThatRunsAlreadyIsRefused(t *testing.T) {
	expectRefusal(t, "tune --engine postgres --db postgres://127.0.0.1/d --dry-run", "cannot use one that --db names")
}
