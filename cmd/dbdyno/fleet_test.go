package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// This file has what the tests of client machines and of pods share. Both run in a network of their own.

// idleRun costs little, and would go on for an hour. Its warm-up lets a shard on a busy machine begin late.
const idleRun = "run oltp_point_select --terminals 3 --rate 30 --warmup 4s --duration 1h --out out --json"

// ordersAfterLoad counts the orders that runs have added to two warehouses.
const ordersAfterLoad = "SELECT COUNT(*) - 60000 FROM bmsql_oorder"

// hubServer is a managed PostgreSQL that the test's neighbours can reach, with one of sysbench's tables.
type hubServer struct {
	directory string
	admin     db.Target
	// client is the account for the runs. It has no password.
	client db.Target
}

func newHubServer(t *testing.T) hubServer {
	t.Helper()
	u := newUser(t).withEnv(passwordVariable)
	s := u.createServer("s", testbed.Postgres15(),
		"--listen "+testbed.HubAddress+" --set fsync=off --set shared_buffers=256MB --set max_connections=200")
	u.succeeds("server start s")
	u.succeeds("load oltp_point_select --table-size 100 --server s")
	queryServer(t, s, "CREATE USER client SUPERUSER PASSWORD '"+testbed.Password+"'")

	admin := targetOf(t, s)
	client := db.Target{Hosts: admin.Hosts, Database: admin.Database, User: "client"}
	return hubServer{directory: s.Directory, admin: admin, client: client}
}

func (h hubServer) url() string {
	return fmt.Sprintf("postgres://%s@%s/%s", h.client.User, h.client.Hosts[0], h.client.Database)
}

// onHub returns the user with the hub's database and its password in the environment.
func (u user) onHub(h hubServer) user { return u.withEnv(passwordVariable, "DBDYNO_DB="+h.url()) }

// expectMerged checks that the result which a process printed is the sum of the shards that are kept beside it.
func (u user) expectMerged(p *process, directory string, shards int) *result.Result {
	t := u.t
	t.Helper()
	var completed int64
	for number := 1; number <= shards; number++ {
		shard := u.storedResult(directory, "shards", fmt.Sprint(number))
		completed += shard.Total().Completed
		if skew := *shard.Shard.Skew; shard.Total().Completed == 0 || math.Abs(skew) > 1 {
			t.Errorf("shard %d completed %d, on a clock that was %g s off", number, shard.Total().Completed, skew)
		}
	}

	r := p.result()
	expectEqual(t, "the merged shards", r.Merged.Shards, shards)
	expectEqual(t, "completed in the merged result", r.Total().Completed, completed)
	expectEqual(t, "the stored result", u.read(directory, result.ResultFile), p.stdout.String())
	if u.read(directory, result.ReportFile) == "" {
		t.Error("the page is empty")
	}
	u.expectNoSecretIn(directory)
	return r
}

func expectNoSecretInProcessList(t *testing.T) {
	t.Helper()
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		expectLacks(t, "the process list", kernel.Live.Text(path), secret)
	}
}

func thisProgram(t *testing.T) []byte {
	t.Helper()
	content, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	return content
}

// anotherBuild returns this program with another build id.
func anotherBuild(t *testing.T) []byte {
	t.Helper()
	content := thisProgram(t)
	file, err := elf.NewFile(bytes.NewReader(content))
	must(t, err)
	content[file.Section(".note.go.buildid").Offset+20] ^= 1
	return content
}

// installAsDbdyno returns a directory that holds a program under the name dbdyno, for any user.
func installAsDbdyno(t *testing.T, content []byte) string {
	t.Helper()
	directory := testbed.PublicTempDir(t)
	must(t, writeExecutable(filepath.Join(directory, "dbdyno"), content))
	return directory
}

func TestClientsAreRefused(t *testing.T) {
	t.Parallel()
	const (
		ssh  = "run tpcc --db postgres://u@db1/d --client-ssh a --client-ssh b "
		pods = "run tpcc --db postgres://u@db1/d --kubernetes 2 "
	)
	u := newUser(t)
	for _, test := range []struct{ line, message string }{
		{"run tpcc --db sqlite:x --client-ssh a", "SQLite runs inside one dbdyno"},
		{"load tpcc --db sqlite:x --start-within 1m", "needs --client-ssh HOST or --kubernetes N"},
		{"run tpcc --db mysql://db1/d --kubernetes=0", "from 1"},

		{ssh + "--client-ssh=-oProxyCommand=true", "give HOST"},
		{ssh + "--terminals 1", "--client-ssh: 1 terminals are too few for 2 shards"},
		{ssh + "--shard 1/2", "numbers and starts the shards itself"},
		{ssh + "--kubernetes 2", "choose one"},
		{ssh + "--image x", "--image needs --kubernetes"},
		{ssh + "--client-timeout 1s", "from 3s"},
		{ssh + "--db postgres://db1/d?service=s", "pg_service.conf"},
		{ssh + "--db mysql://u@db1/d?ssl-ca=absent.pem", "absent.pem"},

		{pods, "needs --image"},
		{pods + "--image x --pod-memory 512", "as in 512Mi"},
		{pods + "--image x --pod-cpu two", "as in 2 or 500m"},
		{pods + "--image x --namespace A_b", "small letters"},
		{pods + "--image x --node-selector a", "KEY=VALUE"},
		{pods + "--image x --tolerate=", "give a name"},
		{pods + "--image x --job-deadline 1m", "above 1m15s"},
	} {
		u.isRefused(test.line+" --dry-run", test.message)
	}
	u.succeeds(ssh+"--client-ssh ::1 --client-ssh ssh://u@[::1]:22 --dry-run",
		"-- Do shard 2/4 on b.", "-- Do shard 4/4 on ssh://u@[::1]:22.")
}
