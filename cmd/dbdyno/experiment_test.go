package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// trials is the results of an experiment's valid trials.
func (u user) trials(s compare.Sweep) (results []*result.Result) {
	u.t.Helper()
	for _, trial := range s.Trials {
		if trial.Outcome == record.Valid {
			r, err := result.Read(filepath.Join(u.directory, s.Directory, trial.Result))
			must(u.t, err)
			results = append(results, r)
		}
	}
	return results
}

// serverState is all that an experiment has to leave as it was.
func (u user) serverState() string {
	u.t.Helper()
	s := u.server()
	target, err := s.Target()
	must(u.t, err)
	conn := testbed.Connect(u.t, testbed.Open(u.t, target), engine.Session{})
	defer conn.Close()
	return fmt.Sprint(testbed.Query(u.t, conn, "SELECT COUNT(*), SUM(k) FROM sbtest1"), u.file("s", filepath.Base(s.SettingsFile())), u.file("s", "server.json"),
		kernel.Root(s.Directory).List(".", ""), kernel.Root(s.Directory).List("snapshots", ""))
}

func TestASweepOnAManagedServer(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		product                 testbed.Product
		key, good, seen, broken string
	}{
		"postgres": {testbed.Postgres15(), "shared_buffers", "48MB", "48MB", "7000GB"},
		"mariadb":  {testbed.MariaDB(), "default_storage_engine", "Aria", "Aria", "nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withServer(t, test.product, "--start")
			before := u.serverState()
			// All rows of a trial's keys are gone unless the data is restored.
			sweep := fmt.Sprintf("sweep oltp_delete --server s --table-size 5 --rand-type uniform --terminals 1 --transactions 90 --warmup 0s --repeat 2 --vary set.%s=,%s,%s",
				test.key, test.good, test.broken)
			u.run(sweep+" --dry-run", 0, "6 trials of 3 points")
			s := decode[compare.Sweep](u.run(sweep+" --json --out w", 3, "did not start"))
			results, varied := u.trials(s), 0
			for _, r := range results {
				if r.Engine.Settings[test.key] == test.seen {
					varied++
				}
				if r.Queries.Write != 5 {
					t.Errorf("a trial found %d of 5 rows", r.Queries.Write)
				}
			}
			if len(results) != 4 || varied != 2 || s.Points[2].LeftOut != 2 || len(s.Comparisons) != 1 || !s.Comparisons[0].TooFew || s.Comparisons[0].Significant {
				t.Errorf("%d of %d results have the setting, and the sweep is %+v", varied, len(results), s)
			}
			if after := u.serverState(); after != before {
				t.Errorf("the server was\n%s\nand is\n%s", before, after)
			}
		})
	}
}

func TestAPointWithoutALayoutGetsPlainTables(t *testing.T) {
	t.Parallel()
	u := withServer(t, testbed.Postgres15(), "")
	u.run("load oltp_read_write --server s --table-size 100 --partitions 4 --replace", 0)
	s := decode[compare.Sweep](u.run("sweep oltp_point_select --server s --terminals 1 --transactions 10 --warmup 0s --repeat 1 --vary partitions=,4 --json", 0))
	layouts := map[string]string{}
	for i, r := range u.trials(s) {
		layouts[s.Trials[i].Name] = r.Data.Layout
	}
	if layouts["partitions=(unset)"] != workload.LayoutDigest(engine.Layout{}) || layouts["partitions=4"] != workload.LayoutDigest(engine.Layout{Partitions: 4}) {
		t.Errorf("the trials had %v", layouts)
	}
}

func TestASweepSurvivesCtrlCAndAKill(t *testing.T) {
	t.Parallel()
	u := withServer(t, testbed.Postgres15(), "--start")
	before := u.serverState()
	const sweep = "sweep oltp_update_index --server s --vary terminals=1,2 --repeat 2 --warmup 0s --duration 2s --report-interval 1s --out w"
	p := u.start(sweep)
	p.await("Trial 2 of 4")
	p.await("window    1s")
	for _, line := range []string{"run oltp_read_only --server s", "server stop s", "server destroy s"} {
		u.run(line, 1, "a sweep or a tuning is using")
	}
	p.signal(syscall.SIGINT).finish(130, "dbdyno sweep --resume w")
	first := u.file("w/trials/0001/result.json")
	if after := u.serverState(); after != before {
		t.Errorf("after Ctrl-C the server is\n%s\nnot\n%s", after, before)
	}
	u.run(sweep+" --mode serial", 2, "holds another experiment")

	p = u.start(sweep)
	p.await("window    1s")
	p.signal(syscall.SIGKILL).finish(-1)
	eventually(t, "the server ends too", func() bool { return u.server().State() == server.Crashed })
	u.run("report w", 3, "it has not ended")
	if u.run("server start s", 0); u.serverState() != before {
		t.Errorf("after a kill the server is\n%s\nnot\n%s", u.serverState(), before)
	}

	s := decode[compare.Sweep](u.run("sweep --resume w --json", 0))
	if len(u.trials(s)) != 4 || u.file("w/trials/0001/result.json") != first || u.serverState() != before || !strings.Contains(u.file("w/report.html"), "Throughput against latency") {
		t.Errorf("the resumed sweep is %+v", s)
	}
}

func TestPlansAndAblations(t *testing.T) {
	u := withServer(t, testbed.Postgres15(), "")
	must(t, os.Mkdir(filepath.Join(u.directory, "plans"), 0o755))
	u.script("plans/tuned.conf", "work_mem = 9MB\ncommit_delay = 50000\ncommit_siblings = 0\n")
	const options = "workload = 'oltp_update_index'\nrepeat = 1\n[options]\nserver = '../s'\nwarmup = '0s'\ntransactions = 20\nterminals = 1\n"
	u.script("plans/a.toml", options+"set.primary_conninfo = 'password=s3cret'\n[[variant]]\nname = 'plain'\n[[variant]]\nname = '<b>'\nconfig = 'tuned.conf'\ncores = 1\n")
	s := decode[compare.Sweep](u.run("sweep --plan plans/a.toml --json --out a", 0))
	if s.Points[1].Name != "<b>" || s.Points[1].Cores != 1 || s.Comparisons[0].Ratio > 0.5 || strings.Contains(u.file("a/experiment.json")+u.file("a/report.html"), "s3cr") {
		t.Errorf("the sweep is %+v", s)
	}
	u.run("sweep --resume a", 2, "primary_conninfo was not stored")
	u.script("plans/b.toml", options+"[vary]\nterminal = [1, 2]\n")
	u.run("sweep --plan plans/b.toml", 2, "the nearest is terminals")

	u.script("plans/c.toml", "ablate = true\n"+options+"config = 'tuned.conf'\n")
	s = decode[compare.Sweep](u.run("sweep --plan plans/c.toml --json --out c", 0))
	var groups []string
	for _, c := range s.Contributions {
		groups = append(groups, fmt.Sprint(c.A, " ", c.Ratio < 0.6))
	}
	if fmt.Sprint(groups) != "[untuned true without log true without memory false]" {
		t.Errorf("the contributions are %+v", s.Contributions)
	}
	u.script("plans/tuned.conf", "work_mem = 10MB\ncommit_delay = 1\n")
	if u.run("sweep --resume c --repeat 2", 2, "has changed since"); u.server().PID() != 0 {
		t.Error("the server was stopped, and runs")
	}
}

func TestASweepOnAnotherServer(t *testing.T) {
	u := newUser(t, testbed.Need(t, testbed.Postgres15()).NewDatabase(t))
	const sweep = "sweep oltp_delete --table-size 5 --rand-type uniform --terminals 1 --transactions 90 --warmup 0s --repeat 2 --json "
	for _, test := range []struct {
		flags, found, text string
		code               int
	}{{"--out drained", "[5]", "sbtest1 holds no rows", 3}, {"--out anew --replace", "[5 5]", "Dropped sbtest1.", 0}} {
		s := decode[compare.Sweep](u.run(sweep+test.flags, test.code, test.text))
		var found []int64
		for _, r := range u.trials(s) {
			found = append(found, r.Queries.Write)
		}
		if fmt.Sprint(found) != test.found || strings.Contains(u.file(s.Directory, record.File), "s3cr") {
			t.Errorf("with %s the trials found %v rows, or the password is stored", test.flags, found)
		}
	}
	u.run("load oltp_delete --table-size 5 --replace", 0)
	u.run(sweep+"--vary set.work_mem=1MB,2MB", 2, "needs a server that dbdyno starts")
	u.run(sweep+"--vary partitions=,4", 2, "differ in the layout")
	u.run(sweep+"--partitions 4", 2, "were not loaded with")
	u.run(sweep+"--vary table-size=,4", 2, "cannot be unset")
	u.run(sweep+"--vary cores=1", 2, "need a server that dbdyno starts")
	u.run(sweep+"--out .", 2, "is not empty")
}

// Rates make throughputs that noise does not blur.
func TestCompare(t *testing.T) {
	u := newUser(t, nil)
	const run = "oltp_point_select --db sqlite:a.db --table-size 10 --warmup 0s --duration 500ms "
	s := decode[compare.Sweep](u.run("sweep "+run+"--vary rate=400,100,400 --json --out w", 0))
	if slow, same := s.Comparisons[0], s.Comparisons[1]; !slow.Significant || *slow.High > 0.5 || slow.Ratio < 0.2 || same.Ratio < 0.8 || same.Ratio > 1.25 {
		t.Errorf("the comparisons are %+v and %+v", slow, same)
	}
	for i := range 3 {
		u.run(fmt.Sprint("run ", run, "--rate 200 --mode serial --out runs/", i), 0)
	}
	r := decode[compare.Report](u.run("compare w#rate=400 runs --json --fail-below 0.2", 3, "unlike work", `"passed": false`))
	if !slices.ContainsFunc(r.Differences, func(d compare.Difference) bool { return d.Key == "mode" && d.B == "serial" && d.Unlike }) || len(r.B.Points[0].Samples) != 3 {
		t.Errorf("the comparison is %+v", r)
	}
	u.run("compare w#rate=400 runs --out page.html", 0, "B is slower than A", "Wrote page.html")
	u.run("compare runs/1 runs/0,runs/0 --fail-below 0.9", 3, "too few runs", "2 more runs", "there twice")
	u.run("sweep "+run+"--rate 400 --out again", 0)
	u.run("compare w#rate=400 again --fail-below 0.2", 0, "It passes --fail-below 0.2")
	u.run("compare w#rate=400 again --fail-below 5", 3, "not by chance")
	u.run("compare w runs --fail-below 0.2 --json", 3, "no match on the other side")
	u.run("compare w runs", 2, "no point of one matches")
	u.run("compare w w --format csv", 0, "rate=100,rate=100,1,")
}

// With commits that wait, more terminals gain for sure, and the other setting does nothing.
func TestTune(t *testing.T) {
	t.Parallel()
	u := withServer(t, testbed.Postgres15(), "--start")
	before := u.serverState()
	const tune = "tune oltp_update_index --server s --rand-type uniform --set commit_delay=30000 --set commit_siblings=0 --terminals 2 --warmup 0s --duration 1s --space space.toml --out t "
	u.script("space.toml", "[[dimension]]\nkey = 'set.fsync'\nvalues = ['on', 'off']\n")
	u.run(tune, 2, "--unsafe")
	u.script("space.toml", "[[dimension]]\nkey = 'terminals'\nvalues = [2, 12]\n[[dimension]]\nkey = 'set.shared_buffers'\nvalues = ['64MB', '7000GB']\n")
	u.run(tune+"--budget 5s", 2, "at least 13 trials")
	p := u.start(tune + "--budget 10m --repeat 3")
	p.await("Trial 4 ")
	p.signal(syscall.SIGKILL).finish(-1)
	first := u.file("t/trials/0001/result.json")

	s := decode[compare.Sweep](u.run("tune --resume t --json", 0, "did not start", "t/postgresql.conf"))
	confirming := slices.DeleteFunc(slices.Clone(s.Trials), func(trial compare.Trial) bool { return trial.Stage != record.Confirm })
	if tuning := s.Tuning; !tuning.Confirmed || tuning.OverStart.Ratio < 2 || tuning.Recommended.Values["terminals"] != "12" || len(tuning.Recommended.Samples) != 3 || len(confirming) != 9 {
		t.Errorf("the tuning is %+v, after %+v", tuning, s.Trials)
	}
	if u.file("t/trials/0001/result.json") != first || u.serverState() != before {
		t.Errorf("a trial was repeated, or the server is\n%s\nnot\n%s", u.serverState(), before)
	}
	u.run("config lint t/postgresql.conf", 0)
	if s := decode[compare.Sweep](u.run("tune --resume t --repeat 4 --json", 0)); len(s.Tuning.Recommended.Samples) != 4 {
		t.Errorf("after another round there are %+v", s.Trials)
	}
	u.run("report t", 0, "Confirmed: tuned is faster than suggested", "with 12 terminals", "What the recommendation changes", "as you asked")
}
