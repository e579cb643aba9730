package main

import (
	"path/filepath"
	"strings"
	"testing"
)

// The earliest results hide only what looks like a password. Every command here fails if it prints s3cr.
func TestAReportHidesWhatAnEarlierResultStored(t *testing.T) {
	t.Parallel()
	u := withFixture(t, "analysis/compare/testdata/format1/sweep")
	rewrite(t, filepath.Join(u.directory, "f", "experiment.json"),
		`"options":{`, `"options":{"env.API_KEY":"s3cr1",`,
		`"key":"terminals","values":["1","2"]`, `"key":"set.my.key","values":["s3cr2","s3cr3"]`,
		`"name":"terminals=1","values":{"terminals":"1"}`, `"name":"set.my.key=s3cr2","values":{"set.my.key":"s3cr2"}`,
		`"name":"terminals=2","values":{"terminals":"2"}`, `"name":"set.my.key=s3cr3","values":{"set.my.key":"s3cr3"}`,
		`"round":3,"outcome":"valid"`, `"round":3,"outcome":"failed","why":"the server refused s3cr1"`)
	const url = "postgres://bench@db1:5432/bench?my.token=s3cr4&search_path=bench"
	u.write("f/trials/0005/result.json", `{"format":1, "status":"finished", "workload":"oltp_point_select",
		"verdict":{"valid":true}, "settings":{"database":"`+url+`"},
		"engine":{"name":"postgres", "settings":{"my.key":"s3cr3", "work_mem":"4MB"}, "placement":{"env API_KEY":"s3cr1"}},
		"command":["dbdyno", "run", "--db", "`+url+`", "--env=API_KEY=s3cr1", "--vary=set.my.key=s3cr3", "--set=work_mem=4MB"]}`)

	for _, format := range strings.Fields("html markdown csv json text") {
		u.run("report f --format "+format, 3, "(2)") // since a trial failed
		u.run("report f/trials/0005 f/trials/0002 --format "+format, 0)
		u.run("compare f/trials/0005 f/trials/0002 --format "+format, 0)
	}
	u.run("report f/trials/0005 --json", 0, "my.token=***&search_path=bench", "--set=work_mem=4MB", "--env=API_KEY=***")
}
