package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// runAsTwoShards runs a command line as two shards, which must succeed. In the line, # stands for the shard's number.
func (u user) runAsTwoShards(line string) (first, second *process) {
	u.t.Helper()
	line += " --json --shard #/2"
	second = u.start(strings.ReplaceAll(line, "#", "2")) // the order must not matter
	first = u.start(strings.ReplaceAll(line, "#", "1"))
	first.finish(exitOK)
	second.finish(exitOK)
	return first, second
}

// startSoon returns the flags for a start that shards on a busy machine can make.
func startSoon() string {
	return " --report-interval 0s --start-at " + time.Now().Add(10*time.Second).Format(time.RFC3339Nano)
}

func TestShardsOfALoadAndARun(t *testing.T) {
	slowAndParallel(t)
	database := testbed.SharedServer(t, testbed.Postgres15()).NewConnectedDatabase(t)
	u := newUser(t).on(database.Target)
	offline := u.withoutDatabase()

	firstLoad, secondLoad := u.runAsTwoShards("load tpcc --warehouses 2")
	for _, load := range []*process{firstLoad, secondLoad} {
		if rows := decode[struct{ Rows int64 }](load).Rows; rows < 400_000 {
			t.Errorf("a shard stored only %d rows", rows)
		}
	}

	const run = "run tpcc --terminals 5 --rate 100 --warmup 4s --duration 3s --check full --out shard#"
	firstRun, secondRun := u.runAsTwoShards(run + startSoon())
	first := firstRun.result()
	second := secondRun.result()
	expectEqual(t, "the terminals", fmt.Sprint(first.Settings.Terminals, second.Settings.Terminals), "2 3")
	expectEqual(t, "the rates", fmt.Sprint(first.Settings.Rate, second.Settings.Rate), "40 60")
	expectEqual(t, "the second shard's seed", second.Settings.Seed, first.Settings.Seed)

	ordersByWarehouse := database.Query(
		"SELECT COUNT(*) FROM bmsql_oorder WHERE o_id > 3000 GROUP BY o_w_id ORDER BY o_w_id")
	ordersByShard := fmt.Sprint(first.Ledger.Committed, "\n", second.Ledger.Committed)
	expectEqual(t, "the new orders", ordersByWarehouse, ordersByShard)
	if database.Query("SELECT COUNT(*) FROM bmsql_history WHERE h_c_w_id <> h_w_id") == "0" {
		t.Error("no Payment went to the other shard's warehouse")
	}

	p := offline.succeeds("merge shard2 shard1 --out whole --json", "conditions 1 to 12 hold", "merged from 2 shards")
	merged := p.expectPromisedKeys().result()
	expectEqual(t, "the merged orders", merged.Ledger.Committed, first.Ledger.Committed+second.Ledger.Committed)
	expectEqual(t, "the merged terminals", merged.Settings.Terminals, 5)
	nopm := *first.Throughput.NOPM + *second.Throughput.NOPM
	if math.Abs(*merged.Throughput.NOPM-nopm) > 1e-6 || merged.Monitoring.Database == nil {
		t.Errorf("the shards have %g NOPM, and the merged result is %s", nopm, &p.stdout)
	}
	expectContains(t, "the page", u.read("whole", result.ReportFile), "merged from 2 shards")

	offline.isRefused("merge shard1", "missing from the run's 2 shards: 2")
	offline.isRefused("merge shard1 shard1 shard2", "twice")
	offline.isRefused("merge shard1 shard2 --out shard1", "already holds a result")
	u.succeeds("run tpcc --shard 2/2 --transactions 10 --warmup 0s --out other", "shard 2/2")
	offline.isRefused("merge shard1 other", "different runs")
	u.isRefused("run tpcc --shard 1/3", "3 shards need a home warehouse each")
	u.isRefused("run tpcc --shard 3/2", "give I/N")
	u.isRefused("run tpcc --shard 1/2 --start-at 2020-01-01T00:00:00Z", "too late")
}

func TestShardsOfSysbenchsWorkloads(t *testing.T) {
	slowAndParallel(t)
	database := testbed.SharedServer(t, testbed.MariaDB()).NewConnectedDatabase(t)
	u := newUser(t).on(database.Target)
	u.runAsTwoShards("load oltp_insert --tables 2 --table-size 1000")
	u.runAsTwoShards("run oltp_insert --terminals 3 --transactions 301 --warmup 0s --out shard#" + startSoon())

	merged := u.withoutDatabase().succeeds("merge shard1 shard2 --json").result()
	expectEqual(t, "completed", merged.Total().Completed, 301)
	expectEqual(t, "the rows", database.Query(rowsOfBothTables), "2301")
}
