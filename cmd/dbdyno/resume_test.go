package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

const briefTrials = " --terminals 1 --transactions 10 --warmup 0s "

// resume goes on with the sweep in w. It passes the password, since that is not stored.
func (u user) resume(flags string, code int, texts ...string) *process {
	u.t.Helper()
	u.url, u.env = "", append(u.env, "DBDYNO_PASSWORD="+testbed.Password)
	return u.run("sweep --resume w "+flags, code, texts...)
}

// expectRefusal checks that the sweep in w does not go on, and stays as it is.
func (u user) expectRefusal(texts ...string) {
	u.t.Helper()
	before := u.file("w", record.File)
	p := u.resume("--repeat 9", 2, texts...)
	if u.file("w", record.File) != before || p.stdout.Len() > 0 {
		u.t.Errorf("the refused sweep changed its record, or printed\n%s", &p.stdout)
	}
}

func TestASweepGoesOnOnlyOnTheSameTables(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		database := bed.NewDatabase(t)
		u, conn := newUser(t, database), testbed.Connect(t, database, engine.Session{})
		// Inserts move the next id, which is no change to the table.
		const sweep = "sweep oltp_insert --table-size 100 --repeat 1 --out w" + briefTrials
		u.run(sweep, 0, "Saved in w")
		if p := u.run(sweep, 2, "nothing ran", "a higher --repeat"); p.stdout.Len() > 0 {
			t.Errorf("the repeated sweep printed\n%s", &p.stdout)
		}
		u.resume("", 0, "Nothing ran", "as the mean of 1 run")

		onTable, option, wantOption := "", "SET (fillfactor = 50)", "fillfactor=50"
		if bed.Scheme.Protocol() == db.MySQL {
			onTable, option, wantOption = " ON sbtest1", "ROW_FORMAT=COMPACT", "ROW_FORMAT=COMPACT"
		}
		testbed.Query(t, conn, "DROP INDEX k_1"+onTable)
		u.expectRefusal("the database has changed since trial 1", "index k_1 of sbtest1 is gone")
		testbed.Query(t, conn, "CREATE INDEX k_1 ON sbtest1 (k)")
		u.resume("--repeat 2", 0, "as the mean of 2 runs")

		if bed.Scheme != db.SQLite { // which can alter neither
			testbed.Query(t, conn, "ALTER TABLE sbtest1 ALTER COLUMN k SET DEFAULT 7")
			testbed.Query(t, conn, "ALTER TABLE sbtest1 "+option)
			u.expectRefusal("column k of sbtest1 was", "DEFAULT", "table sbtest1 was", wantOption)
		}
	})
}

func TestAChangeDuringASweepEndsIt(t *testing.T) {
	database := testbed.Need(t, testbed.Postgres15()).NewDatabase(t)
	u, conn := newUser(t, database), testbed.Connect(t, database, engine.Session{})
	p := u.start("sweep oltp_point_select --table-size 100 --terminals 1 --rate 20 --warmup 0s --duration 2s" +
		" --report-interval 1s --repeat 1 --out w")
	p.await("window    1s")
	p.signal(syscall.SIGSTOP)
	alter := "ALTER DATABASE " + database.Target.Database
	testbed.Query(t, conn, alter+" SET work_mem = '9MB'")
	p.signal(syscall.SIGCONT).finish(1, "during trial 1", "work_mem was 4MB, and is 9MB", "No trial has given a valid run")

	// A trial from before the definitions were stored is checked by its result.
	const sweep = "sweep oltp_point_select --repeat 1 --out w" + briefTrials
	u.run(sweep, 0)
	must(t, os.Remove(filepath.Join(u.directory, "w", "trials", "0001", record.DatabaseFile)))
	u.resume("--repeat 2", 0)
	testbed.Query(t, conn, "DELETE FROM sbtest1 WHERE id % 2 = 1")
	u.expectRefusal("faster for finding nothing")
	must(t, os.Remove(filepath.Join(u.directory, "w", "trials", "0002", record.DatabaseFile)))
	testbed.Query(t, conn, alter+" RESET work_mem")
	u.run("load oltp_point_select --table-size 200 --replace", 0)
	u.expectRefusal("work_mem was 9MB, and is 4MB", "loaded rows was 100, and is 200")
}

func TestASweepGoesOnOnlyOnTheSameManagedServer(t *testing.T) {
	t.Parallel()
	u := withServer(t, testbed.Postgres15(), "--start")
	u.run("sweep oltp_point_select --server s --vary set.work_mem=2MB,3MB --repeat 1 --out w"+briefTrials, 0)
	target, err := u.server().Target()
	must(t, err)
	conn := testbed.Connect(t, testbed.Open(t, target), engine.Session{})
	testbed.Query(t, conn, "DROP INDEX k_1")
	testbed.Query(t, conn, "ALTER SYSTEM SET jit = off")
	conn.Close()
	u.run("server stop s", 0)
	u.script("s/postgresql.conf", u.file("s", "postgresql.conf")+"work_mem = 7MB\n")
	u.expectRefusal("index k_1 of sbtest1 is gone", "jit was on, and is off", "work_mem in the server's file is new: 7MB")
}

func TestATemporaryServerKeepsItsSizesWhenASweepGoesOn(t *testing.T) {
	t.Parallel()
	u := user{t: t, directory: testbed.OpenDirectory(t)}
	const sweep = "sweep oltp_point_select --table-size 100 --memory 256MB --repeat 1 --out w" + briefTrials
	u.run(sweep+engineFlags(t, testbed.Postgres15()), 0)
	// As if the disk had had less room then.
	const stored = "w/trials/0001/result.json"
	size := decode[compare.Sweep](u.resume("--json", 0))
	shown := `"max_wal_size": "` + u.trials(size)[0].Engine.Settings["max_wal_size"]
	u.script(stored, strings.Replace(u.file(stored), shown, `"max_wal_size": "777MB`, 1))
	results := u.trials(decode[compare.Sweep](u.resume("--repeat 2 --json", 0)))
	if len(results) != 2 || results[1].Engine.Settings["max_wal_size"] != "777MB" {
		t.Errorf("%d trials ran, the last with %v", len(results), results[len(results)-1].Engine.Settings["max_wal_size"])
	}
}
