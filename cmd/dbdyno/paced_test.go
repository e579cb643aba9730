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

// quicklyPaced makes a terminal's round take about 200 ms. With this seed, two of the first twenty transactions are
// Deliveries.
const quicklyPaced = " --paced --keying-time-multiplier 0.01 --think-time-multiplier 0.01 --warmup 0s --seed 4"

// pacedUser has two warehouses, and keeps count of the Deliveries that its runs have queued.
type pacedUser struct {
	user
	database testbed.ConnectedDatabase
	queued   int64
}

func TestPacedTerminals(t *testing.T) {
	database := testbed.SharedServer(t, testbed.Postgres15()).NewConnectedDatabase(t)
	u := &pacedUser{user: newUser(t).on(database.Target), database: database}
	u.succeeds("load tpcc --warehouses 2")

	u.runAlone()
	u.runAsShards()
	u.runFromProps()
	u.searchInVain()
}

// expectAccounted checks a run's efficiency, and that the database has seen every Delivery that was queued so far.
func (u *pacedUser) expectAccounted(r *result.Result) {
	u.t.Helper()
	u.queued += r.Pacing.Deliveries.Queued
	delivered := queryInt(u.t, u.database.Conn, "SELECT SUM(c_delivery_cnt) FROM bmsql_customer")
	if u.queued == 0 || delivered != 10*u.queued {
		u.t.Errorf("%d Deliveries were queued, and %d orders delivered", u.queued, delivered)
	}

	efficiency := r.Verdict.Pacing.Efficiency
	ceiling := 128.6 * float64(r.Settings.Terminals)
	percent := *r.Throughput.NOPM / efficiency.Ceiling * 100
	if math.Abs(efficiency.Ceiling-ceiling) > 1e-6 || math.Abs(efficiency.Percent-percent) > 1e-6 || percent > 150 {
		u.t.Errorf("%g NOPM of %d terminals make %+v", *r.Throughput.NOPM, r.Settings.Terminals, efficiency)
	}
}

func (u *pacedUser) runAlone() {
	r := u.succeeds("run tpcc --connections 3 --transactions 200 --check quick --out alone --json"+quicklyPaced,
		"20 paced terminals over 3 connections").result()
	u.expectAccounted(r)
	expectEqual(u.t, "completed", r.Total().Completed, 200)
	expectEqual(u.t, "the homes", r.Settings.Home, "fixed")
	if completion := r.Transactions["delivery"].Completion; completion.Min <= 0 {
		u.t.Errorf("the Deliveries completed in %+v", completion)
	}

	dryRun := u.withoutDatabase().succeeds(repeatLine(r) + " --dry-run --json")
	again := decode[struct{ Settings result.Settings }](dryRun).Settings
	if again.Terminals != 20 || again.Connections != 3 || *again.Pacing != *r.Settings.Pacing {
		u.t.Errorf("%q is a run of %+v", r.Command, again)
	}

	u.succeeds("report alone --format markdown", "% efficiency", "| delivery_completion p90 |", "wait for a connection")
	u.succeeds("report alone --format csv", "efficiency_percent", ",true,3,0.01,0.01,")
	expectContains(u.t, "the page", u.read("alone", "report.html"), "delivery_completion p90")
}

func (u *pacedUser) runAsShards() {
	startAt := time.Now().Add(4 * time.Second).Format(time.RFC3339Nano)
	run := "run tpcc --connections 5 --duration 2s --start-at " + startAt + quicklyPaced
	first := u.start(run + " --shard 1/2 --out s1")
	second := u.start(run + " --shard 2/2 --out s2")
	first.finish(exitOK, "10 paced terminals over 2 connections")
	second.finish(exitOK, "10 paced terminals over 3 connections")

	r := u.withoutDatabase().succeeds("merge s1 s2 --out merged --json").result()
	u.expectAccounted(r)
	expectEqual(u.t, "the merged terminals", r.Settings.Terminals, 20)
	expectEqual(u.t, "the merged connections", r.Settings.Connections, 5)
	if r.Pacing.Late.Max <= 0 || r.Transactions["delivery"].Completion == nil {
		u.t.Errorf("the merged result has %+v and %+v", r.Pacing, r.Transactions["delivery"])
	}
}

// version6Props is a format for the URL.
const version6Props = `conn=%s
warehouses=2
sutThreads=2
runMins=0.03
keyingTimeMultiplier=0.01
thinkTimeMultiplier=0.01
terminalMultiplier=2
useWarehouseFrom=2
useWarehouseTo=2
resultDirectory=six
`

func (u *pacedUser) runFromProps() {
	const ordersOfWarehouse1 = "SELECT SUM(d_next_o_id) FROM bmsql_district WHERE d_w_id = 1"
	before := u.database.Query(ordersOfWarehouse1)

	u.write("props", fmt.Sprintf(version6Props, u.url))
	u.withoutDatabase().succeeds("benchmarksql run props",
		"Overall NOPM:", "% of the theoretical maximum", "20 paced terminals at warehouses 2 to 2 over 2 connections")
	u.expectAccounted(u.succeeds("report six --json").result())
	expectEqual(u.t, "the orders of warehouse 1", u.database.Query(ordersOfWarehouse1), before)
	if info := u.read("six", "data", "runInfo.csv"); !strings.HasSuffix(info, ",2,0,0.01,0.01\n") {
		u.t.Errorf("runInfo.csv is %s", info)
	}

	u.succeeds("run tpcc --terminals 20 --home fixed --warmup 0s --transactions 100 --out flat")
	u.succeeds("compare alone flat", "are unlike", "paced (true, false)")
}

// searchInVain has terminals that want 50,000 transactions a second for each warehouse, so no size passes.
func (u *pacedUser) searchInVain() {
	const search = "sweep --search-warehouses 2 --keying-time-multiplier 0.00001 --think-time-multiplier 0.00001" +
		" --connections 1 --warmup 0s --transactions 200 --out search --json"
	for _, line := range []string{search, "report search --json"} {
		sweep := u.findsFault(line, "no number of warehouses from 1 on passed").sweep()
		expectEqual(u.t, "the trials", len(sweep.Trials), 2)
		expectEqual(u.t, "the least size that failed", sweep.Capacity.Failed, 1)
		expectEqual(u.t, "the first point's grade", sweep.Points[0].Grade, result.Fail)
		expectEqual(u.t, "the limit that it missed", sweep.Trials[0].Missed[0], "efficiency")
	}
	u.isRefused(search, "nothing ran")
}
