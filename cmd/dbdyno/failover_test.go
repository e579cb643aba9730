package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// Two shards run on a primary whose standby falls behind. The primary is killed, and the standby promoted.
func TestAFailoverToAStandbyThatIsBehind(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t)
	primary := u.createServer("a", testbed.Postgres15(), "--stock --set fsync=off")
	standby := u.createServer("b", testbed.Postgres15(), "--stock --set fsync=off")
	u.succeeds("load tpcc --server a --warehouses 2")
	onStandby := startReplication(t, primary, standby)

	u = u.withEnv("DBDYNO_PASSWORD=" + string(targetOf(t, primary).Password))
	url := fmt.Sprintf("postgres://bench@127.0.0.1:%d,127.0.0.1:%d/bench?sslmode=disable", primary.Port, standby.Port)
	run := "run tpcc --terminals 8 --warmup 0s --duration 8s --json --seed 7 --db " + url
	first := u.start(run + " --shard 1/2 --out r1")
	second := u.start(run + " --shard 2/2 --out r2")
	first.awaitSecond(1)
	second.awaitSecond(1)
	follow(t, onStandby, "")
	first.awaitSecond(3)

	_, processes, err := primary.Crash(t.Context())
	killed := time.Now()
	if err != nil || processes == 0 {
		t.Fatalf("%d processes of the primary were killed: %v", processes, err)
	}
	time.Sleep(300 * time.Millisecond)
	away := time.Since(killed)
	testbed.Query(t, onStandby, "SELECT pg_promote()")

	var lost int64
	for _, shard := range []*process{first, second} {
		r := shard.finish(exitFault).result()
		lost += r.LostOrders()
		if r.Outages.Longest().Seconds < away.Seconds()/2 {
			t.Errorf("the server was away for over %v, and the outages are %+v", away, r.Outages)
		}
	}
	u.findsFault("merge r1 r2 --out all", "warning outage: ", "LOST: ", "error   lost_orders: ")
	merged := u.storedResult("all")
	expectEqual(t, "the lost orders of the merged result", merged.LostOrders(), lost)
	expectContains(t, "the page", u.read("all", result.ReportFile), " orders lost")

	// The old primary still has every order that it acknowledged, and perhaps some whose commit it did not answer.
	must(t, primary.Start(t.Context(), server.Change{}))
	missing := countMissingOrders(t, connectTo(t, targetOf(t, primary)), onStandby)
	if lost == 0 || missing < lost || missing > lost+merged.Ledger.Unknown {
		t.Errorf("the new primary lacks %d orders, and the shards lost %d, with %+v", missing, lost, merged.Ledger)
	}
}

// startReplication makes a copy of one stopped server the other's data, and starts both. It returns a connection to
// the standby, once that streams.
func startReplication(t *testing.T, primary, standby *server.Server) db.Conn {
	t.Helper()
	must(t, os.RemoveAll(standby.DataDirectory()))
	copyFiles := exec.CommandContext(t.Context(),
		"cp", "-a", primary.DataDirectory(), primary.File(server.PasswordFile), standby.Directory)
	must(t, copyFiles.Run())
	must(t, os.WriteFile(filepath.Join(standby.DataDirectory(), "standby.signal"), nil, 0o644))
	must(t, primary.Start(t.Context(), server.Change{}))
	must(t, standby.Start(t.Context(), server.Change{}))

	conn := connectTo(t, targetOf(t, standby))
	password := string(targetOf(t, primary).Password)
	follow(t, conn, fmt.Sprintf("host=127.0.0.1 port=%d user=bench password=%s", primary.Port, password))
	eventually(t, "the standby streams", func() bool {
		return testbed.Query(t, conn, "SELECT status FROM pg_stat_wal_receiver") == "streaming"
	})
	return conn
}

// follow points a standby at a primary, or with an empty conninfo at none.
func follow(t *testing.T, standby db.Conn, conninfo string) {
	t.Helper()
	testbed.Query(t, standby, "ALTER SYSTEM SET primary_conninfo = '"+conninfo+"'", "SELECT pg_reload_conf()")
}

// countMissingOrders tells orders by their lines too, since the new primary has used the lost orders' ids again.
func countMissingOrders(t *testing.T, oldPrimary, newPrimary db.Conn) (missing int64) {
	t.Helper()
	const newOrders = `SELECT ol_w_id, ol_d_id, ol_o_id, sum(ol_i_id * ol_number)
		FROM bmsql_order_line WHERE ol_o_id > 3000 GROUP BY 1, 2, 3`
	kept := map[string]bool{}
	for order := range strings.FieldsSeq(testbed.Query(t, newPrimary, newOrders)) {
		kept[order] = true
	}
	for order := range strings.FieldsSeq(testbed.Query(t, oldPrimary, newOrders)) {
		if !kept[order] {
			missing++
		}
	}
	return missing
}
