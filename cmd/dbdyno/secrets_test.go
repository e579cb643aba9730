package main

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/testbed"
)

// Most of the checking here is done by the harness, which fails any command that prints a secret.

var reportFormats = []string{"html", "markdown", "csv", "json", "text"}

func TestHiddenValuesReachOnlyTheServer(t *testing.T) {
	slowAndParallel(t)
	u := userWithServer(t, testbed.Postgres15(),
		"--env OWN=s3cr0 --env GONE=1 --set my.own=s3cr1 --set shared_preload_libraries=auto_explain")
	u.succeeds("server status s --json", "OWN=***")

	const line = "sweep oltp_point_select --server s --repeat 1 --out w" + briefTrials +
		" --env API_KEY=s3cr2 --env TZ=UTC --env GONE= --set my.licence=s3cr3" +
		` --vary set.shared_preload_libraries="" --vary=set.my.key=s3cr4,s3cr5`
	p := u.start(line).await("Trial 1 of 2")
	p.expectListedWithoutSecret("TZ=UTC")
	p.await("Trial 2 of 2").interrupt("run the same command with --out w")
	u.isRefused("sweep --resume w", "run the first command again")
	u.isRefused(strings.Replace(line, "s3cr2", "s3cr9", 1), "another experiment")

	sweep := u.succeeds(line + " --json").sweep()
	first, second := sweep.Points[0], sweep.Points[1]
	if first.Name == second.Name {
		t.Errorf("both points are named %s", first.Name)
	}
	expectEqual(t, "the first point's value", first.Values["set.my.key"], "***")
	expectEqual(t, "the second point's value", second.Values["set.my.key"], "*** (2)")

	results := u.validResults(sweep)
	expectEqual(t, "the valid trials", len(results), 2)
	for _, r := range results {
		settings := r.Engine.Settings
		expectEqual(t, "shared_preload_libraries", settings["shared_preload_libraries"], "")
		expectLacks(t, "a harmless setting", settings["wal_sync_method"]+settings["TimeZone"], "***")
		for name, want := range map[string]string{"OWN": "***", "API_KEY": "***", "TZ": "UTC", "GONE": ""} {
			expectEqual(t, "the variable "+name, r.Engine.Placement["env "+name], want)
		}
	}

	for _, format := range reportFormats {
		u.succeeds("report w w/trials/0001 --format " + format)
	}
	u.expectNoSecretIn("w")
}

// The earliest results hid only what looked like a password.
const (
	earlyURL    = "postgres://bench@db1:5432/bench?my.token=s3cr4&search_path=bench"
	earlyResult = `{
		"format": 1, "status": "finished", "workload": "oltp_point_select",
		"verdict": {"valid": true},
		"settings": {"database": "` + earlyURL + `"},
		"engine": {
			"name": "postgres",
			"settings": {"my.key": "s3cr3", "work_mem": "4MB"},
			"placement": {"env API_KEY": "s3cr1"}
		},
		"command": [
			"dbdyno", "run", "--db", "` + earlyURL + `",
			"--env=API_KEY=s3cr1", "--vary=set.my.key=s3cr3", "--set=work_mem=4MB"
		]
	}`
)

func TestAReportHidesWhatAnEarlierResultStored(t *testing.T) {
	t.Parallel()
	u := userWithFixture(t, sweepFixture)
	replaceInFile(t, u.path("f", "experiment.json"),
		`"options":{`,
		`"options":{"env.API_KEY":"s3cr1",`,

		`"key":"terminals","values":["1","2"]`,
		`"key":"set.my.key","values":["s3cr2","s3cr3"]`,

		`"name":"terminals=1","values":{"terminals":"1"}`,
		`"name":"set.my.key=s3cr2","values":{"set.my.key":"s3cr2"}`,

		`"name":"terminals=2","values":{"terminals":"2"}`,
		`"name":"set.my.key=s3cr3","values":{"set.my.key":"s3cr3"}`,

		`"round":3,"outcome":"valid"`,
		`"round":3,"outcome":"failed","why":"the server refused s3cr1"`,
	)
	u.write("f/trials/0005/result.json", earlyResult)

	for _, format := range reportFormats {
		u.findsFault("report f --format "+format, "(2)") // the fault is the trial that failed
		u.succeeds("report f/trials/0005 f/trials/0002 --format " + format)
		u.succeeds("compare f/trials/0005 f/trials/0002 --format " + format)
	}
	u.succeeds("report f/trials/0005 --json",
		"my.token=***&search_path=bench", "--set=work_mem=4MB", "--env=API_KEY=***")
}

func TestAServerDoesNotGiveAHiddenValueAway(t *testing.T) {
	slowAndParallel(t)
	for url, product := range map[string]testbed.Product{
		"postgres://ADDRESS?options=-c%20vacuum_cost_limit%3Ds3cret": testbed.Postgres15(),
		"mysql://ADDRESS?big_tables=s3cret":                          testbed.MariaDB(),
	} {
		placeholders := placeholdersFor(testbed.SharedServer(t, product).NewTarget(t))
		newUser(t).withEnv(passwordVariable).fails(connectBy+placeholders.Replace(url), "***")
	}
}

func TestADriversURLKeepsItsSecretsOutOfAResult(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t).withJava().withEnv(passwordVariable)
	u.url = jdbcURL("postgresql", testbed.SharedServer(t, testbed.Postgres15()).NewTarget(t)) +
		"&password1=s3cret&tcpKeepAlive=true&code=s3cret"

	const bench = "bench oltp_point_select --table-size 100 --terminals 1 --duration 1s --warmup 0s --out r"
	p := u.start(bench + " --jdbc-jar " + testbed.Jar(t, "postgresql")).await("")
	p.expectListedWithoutSecret("bench")
	p.finish(exitOK)

	u.expectNoSecretIn("r")
	for _, name := range []string{"result.json", "report.html"} {
		expectContains(t, name, u.read("r", name), "tcpKeepAlive=true")
	}
}
