package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// startResume goes on with the sweep in "w". It passes the password, since that is not stored.
func (u user) startResume(flags string) *process {
	u.t.Helper()
	return u.withoutDatabase().withEnv(passwordVariable).start("sweep --resume w " + flags)
}

// expectResumeRefused checks that the sweep in "w" does not go on, and stays as it is.
func (u user) expectResumeRefused(texts ...string) {
	u.t.Helper()
	before := u.read("w", record.File)
	p := u.startResume("--repeat 9").finish(exitUsage, texts...)
	expectEqual(u.t, "the record of the refused sweep", u.read("w", record.File), before)
	expectEqual(u.t, "its output", p.stdout.String(), "")
}

func TestASweepGoesOnOnlyOnTheSameTables(t *testing.T) {
	slowAndParallel(t)
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		database := bed.NewConnectedDatabase(t)
		u := newUser(t).on(database.Target)

		// Inserts move the next id, which is no change to the table.
		const line = "sweep oltp_insert --table-size 100 --repeat 1 --out w" + briefTrials
		u.succeeds(line, "Saved in w")
		p := u.isRefused(line, "nothing ran", "a higher --repeat")
		expectEqual(t, "the output of the repeated sweep", p.stdout.String(), "")
		u.startResume("").finish(exitOK, "Nothing ran", "as the mean of 1 run")

		dropIndex := "DROP INDEX k_1"
		setOption, shownOption := "SET (fillfactor = 50)", "fillfactor=50"
		if bed.Scheme.Protocol() == db.MySQL {
			dropIndex += " ON sbtest1"
			setOption, shownOption = "ROW_FORMAT=COMPACT", "ROW_FORMAT=COMPACT"
		}
		database.Query(dropIndex)
		u.expectResumeRefused("the database has changed since trial 1", "index k_1 of sbtest1 is gone")
		database.Query("CREATE INDEX k_1 ON sbtest1 (k)")
		u.startResume("--repeat 2").finish(exitOK, "as the mean of 2 runs")

		if bed.Scheme != db.SQLite { // SQLite can alter neither a column nor a table's options
			database.Query("ALTER TABLE sbtest1 ALTER COLUMN k SET DEFAULT 7", "ALTER TABLE sbtest1 "+setOption)
			u.expectResumeRefused("column k of sbtest1 was", "DEFAULT", "table sbtest1 was", shownOption)
		}
	})
}

func TestAChangeDuringASweepEndsIt(t *testing.T) {
	database := testbed.SharedServer(t, testbed.Postgres15()).NewConnectedDatabase(t)
	u := newUser(t).on(database.Target)
	alterDatabase := "ALTER DATABASE " + database.Target.Database

	p := u.start("sweep oltp_point_select --table-size 100 --terminals 1 --rate 20 --warmup 0s --duration 2s" +
		" --report-interval 1s --repeat 1 --out w")
	p.awaitSecond(1).signal(syscall.SIGSTOP)
	database.Query(alterDatabase + " SET work_mem = '9MB'")
	p.signal(syscall.SIGCONT)
	p.finish(exitFailure, "during trial 1", "work_mem was 4MB, and is 9MB", "No trial has given a valid run")

	// A trial from before the definitions were stored is checked by its result.
	u.succeeds("sweep oltp_point_select --repeat 1 --out w" + briefTrials)
	must(t, os.Remove(u.path("w/trials/0001", record.DatabaseFile)))
	u.startResume("--repeat 2").finish(exitOK)
	database.Query("DELETE FROM sbtest1 WHERE id % 2 = 1")
	u.expectResumeRefused("faster for finding nothing")

	must(t, os.Remove(u.path("w/trials/0002", record.DatabaseFile)))
	database.Query(alterDatabase + " RESET work_mem")
	u.succeeds("load oltp_point_select --table-size 200 --replace")
	u.expectResumeRefused("work_mem was 9MB, and is 4MB", "loaded rows was 100, and is 200")
}

func TestASweepGoesOnOnlyOnTheSameManagedServer(t *testing.T) {
	slowAndParallel(t)
	u := userWithServer(t, testbed.Postgres15(), "--start")
	u.succeeds("sweep oltp_point_select --server s --vary set.work_mem=2MB,3MB --repeat 1 --out w" + briefTrials)

	queryServer(t, u.server(), "DROP INDEX k_1", "ALTER SYSTEM SET jit = off")
	u.succeeds("server stop s")
	u.write("s/postgresql.conf", u.serverSettings()+"work_mem = 7MB\n")
	u.expectResumeRefused(
		"index k_1 of sbtest1 is gone", "jit was on, and is off", "work_mem in the server's file is new: 7MB")
}

func TestATemporaryServerKeepsItsSizesWhenASweepGoesOn(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t)
	u.succeeds("sweep oltp_point_select --table-size 100 --memory 256MB --repeat 1 --out w" + briefTrials +
		engineFlags(t, testbed.Postgres15()))

	// The first trial is made to look as if the disk had had less room then.
	first := u.validResults(u.startResume("--json").finish(exitOK).sweep())[0]
	const path, key = "w/trials/0001/result.json", `"max_wal_size": "`
	u.write(path, strings.Replace(u.read(path), key+first.Engine.Settings["max_wal_size"], key+"777MB", 1))

	results := u.validResults(u.startResume("--repeat 2 --json").finish(exitOK).sweep())
	if len(results) != 2 {
		t.Fatalf("%d trials are valid", len(results))
	}
	expectEqual(t, "max_wal_size in the second trial", results[1].Engine.Settings["max_wal_size"], "777MB")
}
