package cli

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/job"
)

// These tests need no database. Those that do are in cmd/dbdyno.

func run(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	noVariables := func(string) string { return "" }
	code = Run(t.Context(), Env{Args: args, Stdout: &out, Stderr: &errs, Getenv: noVariables})
	return code, out.String(), errs.String()
}

// expectUsageError wants exit code 2, nothing on standard output, and a text on standard error.
func expectUsageError(t *testing.T, line, text string) {
	t.Helper()
	code, stdout, stderr := run(t, strings.Fields(line)...)
	if code != exitUsage || stdout != "" || !strings.Contains(stderr, text) {
		t.Errorf("%s: exit %d, with %q and %q; want exit 2 and %q", line, code, stdout, stderr, text)
	}
}

// expectOutput wants exit code 0, and all the texts on standard output.
func expectOutput(t *testing.T, args []string, texts ...string) (stdout string) {
	t.Helper()
	code, stdout, stderr := run(t, args...)
	for _, text := range texts {
		if code != exitDone || !strings.Contains(stdout, text) {
			t.Errorf("%q: exit %d, and no %q in\n%s%s", args, code, text, stdout, stderr)
		}
	}
	return stdout
}

func TestBadUsageNamesTheCauseAndChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"help bnech":                              "bench",
		"help server starz":                       "the nearest is start",
		"bnech":                                   "bench",
		"run":                                     "name a workload",
		"compare a":                               "the form `dbdyno compare A B`",
		"run tpch":                                `unknown workload "tpch"`,
		"run tpcc":                                "--db",
		"bench --mode fast":                       "pipelined, serial or procedures",
		"bench --duration 10":                     "with its unit",
		"bench --duration 0s":                     "--duration 0s",
		"bench --warmup -1s":                      "--warmup",
		"bench --rate NaN":                        "--rate",
		"bench --seed -1":                         "--seed",
		"bench --mix 1,2,3":                       "five weights",
		"bench --warehouses 0":                    "--warehouses 0",
		"bench --threads 0":                       "--terminals 0",
		"drop tpcc --terminals 4":                 "--terminals is not an option of drop",
		"bench --terminls 4":                      "the nearest is --terminals",
		"bench --partitions 4":                    "SQLite has none",
		"run tpcc --engine postgres":              "--dry-run",
		"bench --load-time yesterday":             "--load-time",
		"bench --password-file missing":           "no such file",
		"bench --db sqlite:x.db?a;b=1":            "pragmas",
		"bench --db mysql://h":                    "name a database",
		"bench --db mysql://h/d?tls=x":            "verify-ca",
		"report nowhere":                          "no such file",
		"bench --duration 1s --transactions 5":    "not both",
		"bench –tables=2":                         "en dash",
		"bench --rand-type uniform":               "not an option of tpcc",
		"bench oltp_insert --warehouses 2":        "not an option of oltp_insert",
		"bench oltp_read_only --range-size=-1":    "from 0 to",
		"bench bulk_insert --rate 5":              "cannot keep a rate",
		"bench --rate 5 --rate-limit 5":           "no --rate",
		"bench --props missing":                   "no such file",
		"bench --db jdbc:yasdb://h/d":             "name it with --jdbc-jar",
		"bench --db jdbc:mysql://h/d --jdbc-jar=": "--jdbc-jar is empty",
		"bench --engine postgres --jdbc-jar a":    "reached natively",
		"config lint f --db oceanbase://h/d":      "OceanBase has no such file",
		"benchmarksql start p":                    "build, run or destroy",
		"sysbench oltp_read_only --mode fast run": "serial or pipelined",
		"bench --db postgres://h/d?sslmode=x":     "sslmode",
		"load tpcc --dry-run --engine postgres --fill-factor 5":     "from 10 to 100",
		"load tpcc --dry-run --engine postgres --tablespace sock=a": "bmsql_stock",
	} {
		expectUsageError(t, line, want)
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestALoadTakesARemoteBinaryOnlyForClientMachines(t *testing.T) {
	const line = "load tpcc --engine postgres --dry-run --remote-binary b"
	expectUsageError(t, line, "--remote-binary needs --client-ssh")
	expectOutput(t, strings.Fields(line+" --client-ssh c1"), "Do shard 1/1 on c1")
}

func TestAnEmptyNameIsNotTheDefaultTenant(t *testing.T) {
	code, stdout, stderr := run(t, "tenant", "revert", "", "--drop", "--dry-run", "--journal", t.TempDir())
	if code != exitUsage || !strings.Contains(stderr, `"" cannot name a tenant`) {
		t.Errorf("exit code %d after\n%s%s", code, stdout, stderr)
	}
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	_, _, stderr := run(t, "bench", "--db", "nonsense", "--terminals", "0", "--mix", "1", "--workers", "0")
	if strings.Count(stderr, "\n") != 4 {
		t.Error(stderr)
	}
}

func TestMisplacedPasswordsAreNotEchoed(t *testing.T) {
	const url = `postgres://me:hu"nter2@127.0.0.1:1/d`
	t.Cleanup(func() { slog.SetDefault(slog.New(slog.DiscardHandler)) })
	for _, args := range [][]string{
		{url},
		{"run", url},
		{"run", "tpcc", url},
		{"report", url},
		{"bench", "--mode", url},
		{"bench", "--mode=" + url},
		{"bench", "-phunter2"},
		{"bench", "--password=hunter2"},
		{"bench", "--password:hunter2"},
		{"bench", "host=x password=hunter2"},
		{"bench", "--db", "me:hunter2@tcp(h)/d"},
		{"bench", "--db", "postgres://me:hunter2/d"},
		{"bench", "--dry-run", "--json", "--db", url + "?sslpassword=hunter2"},
		{"bench", "--verbose", "--dry-run", "--db", url},
		{"bench", "--verbose", "--dry-run", "--set", "ssl_passphrase_command=echo hunter2", "--env=KEY=hunter2"},
		{"sysbench", "--verbose", "--dry-run", "oltp_insert", "--mysql-password", "hunter2", "run"},
	} {
		_, stdout, stderr := run(t, args...)
		if printed := stdout + stderr; printed == "" || strings.Contains(printed, "nter2") {
			t.Errorf("%q printed %s", args, printed)
		}
	}
}

func TestAMissingFileIsNotCreatedByLooking(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent.db")
	for _, verb := range []string{"check", "drop"} {
		code, _, stderr := run(t, verb, "tpcc", "--db", "sqlite:"+path)
		_, err := os.Stat(path)
		if code != exitFailed || err == nil || !strings.Contains(stderr, "no such file") {
			t.Errorf("%s: exit %d, %s", verb, code, stderr)
		}
	}
}

func TestDryRunPrintsTheDDL(t *testing.T) {
	args := strings.Fields("load tpcc --db postgres://127.0.0.1:1/d --dry-run --replace --foreign-keys" +
		" --partitions 2 --fill-factor 80 --tablespace slow,stock=fast --table-options")
	expectOutput(t, append(args, "WITH (toast_tuple_target = 200)"),
		"DROP TABLE IF EXISTS bmsql_config, ",
		"w_ytd decimal(18,2)",
		") PARTITION BY HASH (s_w_id);",
		"-- Load 10 warehouses with seed 1.",
		"bmsql_stock_p1 PARTITION OF bmsql_stock FOR VALUES WITH (MODULUS 2, REMAINDER 1)"+
			` WITH (fillfactor = 80, toast_tuple_target = 200) TABLESPACE "fast";`,
		`PRIMARY KEY (hist_id, h_w_id) USING INDEX TABLESPACE "slow";`,
		"ON bmsql_oorder (o_w_id, o_d_id, o_c_id, o_id)",
		"ol_stock_fkey")

	stdout := expectOutput(t, strings.Fields("load tpcc --engine mysql --dry-run"), "AUTO_INCREMENT")
	if strings.Contains(stdout, "FOREIGN") {
		t.Error(stdout)
	}
}

func TestDefaults(t *testing.T) {
	seeds := map[uint64]bool{}
	// Warehouses, terminals, the window, the warm-up and the isolation level.
	for engine, want := range map[string]string{
		"sqlite":   "2 1 10 2 serializable",
		"postgres": "10 10 60 15 read-committed",
		"mariadb":  "10 10 60 15 read-committed",
	} {
		_, stdout, stderr := run(t, "bench", "--dry-run", "--json", "--engine", engine)
		var plan job.DryRun
		if err := json.Unmarshal([]byte(stdout), &plan); err != nil {
			t.Fatal(err, stderr)
		}
		s := plan.Settings
		seeds[s.Seed] = true
		got := fmt.Sprintln(s.Warehouses, s.Terminals, s.DurationSeconds, s.WarmupSeconds, s.Isolation,
			s.Mode, s.Home, s.Check)
		if got != want+" pipelined random quick\n" || !strings.HasSuffix(plan.Rows, "seed 1") {
			t.Errorf("%s: %s%s", engine, got, plan.Rows)
		}
	}
	if len(seeds) == 1 {
		t.Error("the inputs' seed is not fresh")
	}
}

func TestAPropsFileInADryRun(t *testing.T) {
	t.Chdir(t.TempDir())
	const props = "db=oracle\nconn=jdbc:oceanbase://127.1/d\nuser=u@t#c\npassword=hunter2\n" +
		"warehouses=3\nsutThreads=4\nrunMins=2\n"
	if err := os.WriteFile("p", []byte(props), 0o600); err != nil {
		t.Fatal(err)
	}
	code, stdout, stderr := run(t, "benchmarksql", "run", "p", "--dry-run", "--json")
	got := strings.Join(strings.Fields(stdout), "")
	for _, want := range []string{
		`"engine":"oceanbase","hosts":[{"host":"127.0.0.1","port":2881}],"database":"d","user":"u@t#c"`,
		`"mode":"serial"`,
		`"terminals":30`,
		`"duration_seconds":120`,
		`"warehouses":3`,
		`"paced":true,"connections":4`,
		`"findings":[]`,
	} {
		if code != exitDone || !strings.Contains(got, want) || strings.Contains(got+stderr, "hunter2") {
			t.Errorf("exit %d, and no %s in %s%s", code, want, stdout, stderr)
		}
	}
}

func TestAbsurdSizesAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, name := range map[string]string{
		"bench --warehouses N":                        "--warehouses",
		"bench --terminals N":                         "--terminals",
		"bench --tables N":                            "--tables",
		"bench oltp_insert --table-size N":            "--table-size",
		"bench --transactions N":                      "--transactions",
		"bench --workers N":                           "--workers",
		"bench --rate N":                              "--rate",
		"bench --rate-limit N":                        "--rate-limit",
		"bench --duration Nh":                         "--duration",
		"bench --warmup Nh":                           "--warmup",
		"bench --paced --connections N":               "--connections",
		"run tpcc --db sqlite:a --shard 1/N":          "--shard",
		"sweep --vary terminals=1,2 --repeat N":       "--repeat",
		"sweep --vary warehouses=1,N":                 "warehouses",
		"sysbench oltp_insert run --threads N":        "--threads",
		"config suggest --engine mysql --terminals N": "--terminals",
	} {
		for _, number := range []string{"-1", "9223372036854775807", "99999999999999999999", "1e400"} {
			args := strings.Fields(strings.Replace(line, "N", number, 1))
			code, stdout, stderr := run(t, args...)
			isPlain := strings.Contains(stderr, name) && !strings.Contains(stderr, "strconv")
			if code != exitUsage || stdout != "" || !isPlain {
				t.Errorf("%q: exit %d, %s", args, code, stderr)
			}
		}
	}
	for _, verb := range []string{"bench", "sweep --vary terminals=1,2"} {
		code, _, stderr := run(t, strings.Fields(verb+" --warehouses 1000000")...)
		if code == exitDone || !strings.Contains(stderr, "of disk in all") {
			t.Errorf("%s: exit %d, %s", verb, code, stderr)
		}
	}
}
