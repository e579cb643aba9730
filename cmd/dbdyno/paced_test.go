package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// quickly makes a terminal's round take about 200 ms. With this seed, two of the first twenty transactions are Deliveries.
const quickly = " --paced --keying-time-multiplier 0.01 --think-time-multiplier 0.01 --warmup 0s --seed 4"

func TestPacedTerminals(t *testing.T) {
	database := testbed.Need(t, testbed.Postgres15()).NewDatabase(t)
	u, conn := newUser(t, database), testbed.Connect(t, database, engine.Session{})
	u.run("load tpcc --warehouses 2", 0)
	var queued int64
	// accounted compares the Deliveries that terminals have queued so far with those that the database has seen.
	accounted := func(r *result.Result) {
		t.Helper()
		queued += r.Pacing.Deliveries.Queued
		if delivered := testbed.Query(t, conn, "SELECT SUM(c_delivery_cnt) FROM bmsql_customer"); delivered != fmt.Sprint(10*queued) || queued == 0 {
			t.Errorf("%d Deliveries were queued, and %s orders delivered", queued, delivered)
		}
		e := r.Verdict.Pacing.Efficiency
		if s := r.Settings; math.Abs(e.Ceiling-128.6*float64(s.Terminals)) > 1e-6 || math.Abs(e.Percent-*r.Throughput.NOPM/e.Ceiling*100) > 1e-6 || e.Percent > 150 {
			t.Errorf("%g NOPM of %d terminals make %+v", *r.Throughput.NOPM, s.Terminals, e)
		}
	}

	r := u.run("run tpcc --connections 3 --transactions 200 --check quick --out alone --json"+quickly, 0, "20 paced terminals over 3 connections").result()
	if accounted(r); r.Total().Completed != 200 || r.Settings.Home != "fixed" || r.Transactions["delivery"].Completion.Min <= 0 {
		t.Errorf("%+v, %+v", r.Settings, r.Transactions)
	}
	nobody := newUser(t, nil)
	again := decode[struct{ Settings result.Settings }](nobody.run(strings.Join(r.Command[1:], " ")+" --dry-run --json", 0)).Settings
	if again.Terminals != 20 || again.Connections != 3 || *again.Pacing != *r.Settings.Pacing {
		t.Errorf("%q is a run of %+v", r.Command, again)
	}
	u.run("report alone --format markdown", 0, "% efficiency", "| delivery_completion p90 |", "wait for a connection")
	u.run("report alone --format csv", 0, "efficiency_percent", ",true,3,0.01,0.01,")
	if page := u.file("alone", "report.html"); !strings.Contains(page, "delivery_completion p90") {
		t.Error("the page has no limits")
	}
	local := u
	local.url = ""

	// Shards.
	shared := " --connections 5 --duration 2s --start-at " + time.Now().Add(4*time.Second).Format(time.RFC3339Nano) + quickly
	first, second := u.start("run tpcc --shard 1/2 --out s1"+shared), u.start("run tpcc --shard 2/2 --out s2"+shared)
	first.finish(0, "10 paced terminals over 2 connections")
	second.finish(0, "10 paced terminals over 3 connections")
	r = local.run("merge s1 s2 --out merged --json", 0).result()
	if accounted(r); r.Settings.Terminals != 20 || r.Settings.Connections != 5 || r.Pacing.Late.Max <= 0 || r.Transactions["delivery"].Completion == nil {
		t.Errorf("%+v, %+v", r.Settings, r.Pacing)
	}

	// Props of version 6.
	props := "warehouses=2\nsutThreads=2\nrunMins=0.03\nkeyingTimeMultiplier=0.01\nthinkTimeMultiplier=0.01\nterminalMultiplier=2\n" +
		"useWarehouseFrom=2\nuseWarehouseTo=2\nresultDirectory=six\nconn=" + u.url + "\n"
	if err := os.WriteFile(filepath.Join(u.directory, "props"), []byte(props), 0o600); err != nil {
		t.Fatal(err)
	}
	const orders = "SELECT SUM(d_next_o_id) FROM bmsql_district WHERE d_w_id = 1"
	before := testbed.Query(t, conn, orders)
	local.run("benchmarksql run props", 0, "Overall NOPM:", "% of the theoretical maximum", "20 paced terminals at warehouses 2 to 2 over 2 connections")
	r = u.run("report six --json", 0).result()
	if accounted(r); testbed.Query(t, conn, orders) != before || !strings.HasSuffix(u.file("six", "data", "runInfo.csv"), ",2,0,0.01,0.01\n") {
		t.Errorf("warehouse 1 took orders, or runInfo.csv is %s", u.file("six", "data", "runInfo.csv"))
	}

	u.run("run tpcc --terminals 20 --home fixed --warmup 0s --transactions 100 --out flat", 0)
	u.run("compare alone flat", 0, "are unlike", "paced (true, false)")

	// Nothing passes a search whose terminals want 50,000 transactions a second for each warehouse.
	search := "sweep --search-warehouses 2 --keying-time-multiplier 0.00001 --think-time-multiplier 0.00001 --connections 1 --warmup 0s --transactions 200 --out search --json"
	for _, line := range []string{search, "report search --json"} {
		found := decode[compare.Sweep](u.run(line, 3, "no number of warehouses from 1 on passed"))
		if len(found.Trials) != 2 || found.Capacity.Failed != 1 || found.Points[0].Grade != result.Fail || found.Trials[0].Missed[0] != "efficiency" {
			t.Errorf("%+v, after %+v", found.Capacity, found.Trials)
		}
	}
	u.run(search, 2, "nothing ran")
}
