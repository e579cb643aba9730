package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

const (
	loadRows = "load oltp_update_non_index --tables 1 --table-size 1000"
	// steadyWrites leaves the CPUs idle, so that only what a test does to a replica makes it lag.
	steadyWrites = "run oltp_update_non_index --terminals 4 --rand-type uniform --rate 100 --warmup 0s --json"
	// writesToOneRow has one terminal commit, and the others stand in line behind it.
	// InnoDB counts a wait when it ends, so the line has to stand already when the window begins.
	writesToOneRow = "run oltp_update_non_index --terminals 16 --table-size 1 --warmup 1s --duration 3s --json"

	applyDelay = 2 * time.Second
)

// farReplica makes each commit wait for much longer than it works.
var farReplica = testbed.ReplicaOptions{Synchronous: true, NetworkDelay: 50 * time.Millisecond}

// loadedPrimary returns a primary with a small table, and a user who names only the primary.
func loadedPrimary(t *testing.T, product testbed.Product) (*testbed.Primary, db.Target, user) {
	t.Helper()
	primary := testbed.NewPrimary(t, product)
	target := primary.NewTarget(t)
	u := newUser(t).on(target)
	u.succeeds(loadRows)
	return primary, target, u
}

// onlyReplica returns the figures of a run's one replica.
func onlyReplica(t *testing.T, r *result.Result) result.ReplicaFigures {
	t.Helper()
	if r.Replication == nil || len(r.Replication.Replicas) != 1 {
		t.Fatalf("want one replica, and got %+v with %+v", r.Replication, r.Verdict.Findings)
	}
	return r.Replication.Replicas[0]
}

// expectMaxLag checks that a run's lag is known in seconds and in bytes.
func expectMaxLag(t *testing.T, r *result.Result, least, most float64) {
	t.Helper()
	onlyReplica(t, r)
	lag := r.Replication.MaxLag
	if lag.MaxSeconds == nil || lag.MaxBytes == nil {
		t.Fatalf("the lag is not known: %+v", r.Verdict.Findings)
	}
	if *lag.MaxSeconds < least || *lag.MaxSeconds > most || *lag.MaxBytes <= 0 {
		t.Errorf("the lag was %g s and %d bytes, and should be %g to %g s", *lag.MaxSeconds, *lag.MaxBytes, least, most)
	}
}

// expectKnownDelay makes a run whose one replica has applyDelay, with the ramp in its window.
func (u user) expectKnownDelay() {
	u.t.Helper()
	r := u.succeeds(steadyWrites + " --duration 8s").result()
	const rounding = 3 // MySQL delays by whole seconds, and moves its position late
	expectMaxLag(u.t, r, 0.9*applyDelay.Seconds(), applyDelay.Seconds()+rounding)
	expectEqual(u.t, "the trend of a fixed delay", onlyReplica(u.t, r).Trend, result.Steady)
	expectNoWarningOfReplicas(u.t, r)
}

func expectNoWarningOfReplicas(t *testing.T, r *result.Result) {
	t.Helper()
	for _, found := range r.Verdict.Findings {
		isOfReplicas := strings.Contains(found.Message, "replica") || found.ID == result.TopicHosts
		if isOfReplicas && found.Severity != finding.Note {
			t.Errorf("the run has the finding %+v", found)
		}
	}
}

func expectLimit(t *testing.T, r *result.Result, limit result.Limit, evidence ...string) {
	t.Helper()
	diagnosis := r.Verdict.Diagnosis
	if diagnosis == nil || diagnosis.Limit != limit {
		t.Fatalf("want the limit %s, and got %+v from %+v", limit, diagnosis, r.Monitoring.Database)
	}
	expectContains(t, "the evidence", fmt.Sprint(diagnosis.Evidence), evidence...)
}

func TestLagOfAStandby(t *testing.T) {
	slowAndParallel(t)
	product := testbed.Postgres15()
	if testbed.Exhaustive() {
		product = testbed.Postgres18()
	}
	primary, target, u := loadedPrimary(t, product)
	expectLacks(t, "a run without replicas", u.succeeds(steadyWrites+" --duration 1s").printed(), `"replication"`)

	standby := primary.AddReplica(t, testbed.ReplicaOptions{ApplyDelay: applyDelay})
	u.expectKnownDelay()

	// The server's own replay_lag does not follow a paused standby. The run is killed, so its samples have to tell.
	standby.Pause(t)
	p := u.start(steadyWrites + " --duration 1h --metrics-addr 0 --out paused").awaitSecond(7)
	metrics := httpGet(t, regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`).FindString(p.stderr.String()))
	p.kill()
	expectContains(t, "the metrics", metrics, `dbdyno_replication_lag_bytes{replica="standby2 (127.0.0.1)"}`)
	u.findsFault("report paused", "standby2 (127.0.0.1)", "replication_lag", "cannot be kept up")
	expectMaxLag(t, u.storedResult("paused"), 5, 60)

	const reads = "run oltp_point_select --rate 100 --warmup 0s --duration 1s --json"
	r := u.on(standby.CopyOf(target)).succeeds(reads).result()
	expectMaxLag(t, r, 0.5, 60)
	expectFinding(t, r, finding.Warning, result.TopicReplicas, "was paused")

	// A user without the privilege learns it from the standby, or not at all.
	testbed.Query(t, connectTo(t, target),
		"CREATE USER plain PASSWORD '"+testbed.Password+"'", "GRANT ALL ON ALL TABLES IN SCHEMA public TO plain")
	target.User = "plain"
	p = u.on(target).succeeds(steadyWrites + " --duration 1s")
	expectLacks(t, "a result without the privilege", p.stdout.String(), "lag_seconds", "lag_bytes", "growing")
	expectFinding(t, p.result(), finding.Note, result.TopicMonitoring, "standby2", "GRANT pg_read_all_stats")

	standby.Resume(t)
	standby.CatchUp(t)
	both := testbed.Across(target, primary.Server, standby.Server)
	expectMaxLag(t, u.on(both).succeeds(steadyWrites+" --duration 2s").result(), 0.9, 5)
}

// Standbys have one name unless someone gives each its own.
func TestStandbysOfOneName(t *testing.T) {
	slowAndParallel(t)
	primary, target, u := loadedPrimary(t, testbed.Postgres15())
	prompt := primary.AddReplica(t, testbed.ReplicaOptions{Name: "same"})
	delayed := primary.AddReplica(t, testbed.ReplicaOptions{Name: "same", ApplyDelay: time.Hour})
	time.Sleep(time.Second) // only the age of its connection shows that the next follows another source
	cascading := primary.AddReplica(t, testbed.ReplicaOptions{Name: "same", ApplyDelay: time.Minute, Source: prompt})

	named := testbed.Across(target, primary.Server, cascading.Server, delayed.Server)
	r := u.on(named).succeeds(steadyWrites + " --duration 5s").result()
	trends := map[string]string{}
	for _, replica := range r.Replication.Replicas {
		trends[replica.Address] += fmt.Sprint(replica.Trend, " ", replica.DelaySeconds)
	}
	want := map[string]string{
		"":                        "steady 0",
		delayed.Host().String():   "delayed 3600",
		cascading.Host().String(): "delayed 60",
	}
	expectEqual(t, "the trends and delays", fmt.Sprint(trends), fmt.Sprint(want))
	expectNoWarningOfReplicas(t, r)
}

func TestASynchronousStandbyIsTheLimit(t *testing.T) {
	slowAndParallel(t)
	primary, target, u := loadedPrimary(t, testbed.Postgres15())
	standby := primary.AddReplica(t, farReplica)
	conn := connectTo(t, target)
	testbed.Query(t, conn, "ALTER DATABASE "+target.Database+" SET synchronous_commit = remote_apply")

	r := u.succeeds(writesToOneRow).result()
	expectLimit(t, r, result.LimitReplica, "IPC:SyncRep", "standby2", "keeps locked")
	expectContains(t, "the advice", r.Verdict.Diagnosis.Next, "synchronous_commit = on")

	// Commits that do not wait for it are not limited by it, and its end is seen.
	testbed.Query(t, conn, "ALTER DATABASE "+target.Database+" SET synchronous_commit = local")
	began := time.Now()
	p := u.start(steadyWrites + " --duration 1h").awaitSecond(1)
	must(t, standby.Kill(t.Context()))
	r = p.awaitSecond(int(time.Since(began).Seconds()) + 3).interrupt().result()
	expectFinding(t, r, finding.Warning, result.TopicReplicas, "standby2", "disconnected", "not back")
	expectMaxLag(t, r, 1.5, 60)
	expectEqual(t, "the time for the replica", r.Monitoring.Database.Time[result.ForReplica], 0)
}

// slowDownUpdates makes a replica or a node of MariaDB, and it alone, take 30 ms to apply an update.
func slowDownUpdates(t *testing.T, target db.Target, first ...string) {
	t.Helper()
	testbed.Query(t, connectTo(t, target), append(first,
		"SET GLOBAL slave_run_triggers_for_rbr = YES",
		"CREATE TRIGGER slow BEFORE UPDATE ON sbtest1 FOR EACH ROW SET @slept = SLEEP(0.03)",
	)...)
}

func TestAReplicaThatAppliesTooSlowly(t *testing.T) {
	slowAndParallel(t)
	primary, target, u := loadedPrimary(t, testbed.MariaDB())
	replica := primary.AddReplica(t, testbed.ReplicaOptions{})
	replica.CatchUp(t)
	slowDownUpdates(t, replica.CopyOf(target))

	// Anything may listen at a port that only a server has named, so the replica gets no login unless the URL names it.
	watcher := connectTo(t, replica.CopyOf(target))
	testbed.Query(t, watcher, "SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON")
	const countLogins = "SELECT COUNT(*) FROM mysql.general_log WHERE command_type = 'Connect'"
	p := u.succeeds(steadyWrites + " --duration 1s --rate 10")
	expectEqual(t, "the logins to the replica", queryInt(t, watcher, countLogins), 0)
	expectLacks(t, "a result without the replica", p.stdout.String(), "lag_seconds", "lag_bytes")
	expectFinding(t, p.result(), finding.Note, result.TopicMonitoring, "server_id 2", "name the replica in the URL")
	replica.CatchUp(t)

	// The replica applies a third of what is written, and the log goes on in a new file meanwhile.
	u = u.on(testbed.Across(target, primary.Server, replica.Server))
	p = u.start(steadyWrites + " --duration 6s --out slow").awaitSecond(2)
	must(t, primary.Server.Exec(t.Context(), "FLUSH BINARY LOGS"))
	r := p.finish(exitOK).result()
	expectMaxLag(t, r, 3, 7)
	expectEqual(t, "the trend", onlyReplica(t, r).Trend, result.Growing)
	expectFinding(t, r, finding.Warning, result.TopicReplicaLag, "server_id 2", "cannot be kept up", "--rate")
	expectContains(t, "the page", u.read("slow", result.ReportFile), "Replication lag", "Log that was not yet applied")
	u.succeeds("report slow --format csv", "max_lag_seconds,max_lag_bytes,lag_growing", ",true\n")
	if queryInt(t, watcher, countLogins) == 0 {
		t.Error("the replica's log shows no login even when the URL names it")
	}
}

func TestASemiSynchronousReplicaWithADelay(t *testing.T) {
	slowAndParallel(t)
	primary, target, u := loadedPrimary(t, testbed.MySQL())
	options := farReplica
	options.ApplyDelay = applyDelay
	replica := primary.AddReplica(t, options)

	expectLimit(t, u.succeeds(writesToOneRow).result(), result.LimitReplica, "semi-sync", "server_id 2", "keeps locked")

	must(t, primary.Server.Exec(t.Context(), "SET GLOBAL rpl_semi_sync_source_enabled = OFF"))
	replica.CatchUp(t)
	u.on(testbed.Across(target, primary.Server, replica.Server)).expectKnownDelay()
}

func TestFlowControlIsTheLimit(t *testing.T) {
	slowAndParallel(t)
	cluster := testbed.StartGalera(t)
	target := cluster.Majority.Bed().NewTarget(t)
	u := newUser(t).on(target)
	u.succeeds(loadRows)
	slowDownUpdates(t, testbed.Across(target, cluster.Minority.Server),
		"SET wsrep_sync_wait = 1", "SELECT COUNT(*) FROM sbtest1", "SET wsrep_on = OFF")

	const writes = "run oltp_update_non_index --terminals 4 --rand-type uniform --warmup 1s --duration 3s --json"
	expectLimit(t, u.succeeds(writes).result(), result.LimitReplica, "Flow control")
}
