package monitor

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestTimedWaitsAreTakenOutOfTheRunningTime(t *testing.T) {
	totals := func(latch, sleep float64) engine.Totals {
		return engine.Totals{Waits: map[string]result.Wait{
			"latch": {Name: "latch", Class: result.ForLatch, Seconds: latch},
			"sleep": {Name: "sleep", Class: result.IdleOrTimer, Seconds: sleep},
		}}
	}
	// In each of five polls, all four sessions seemed to run.
	host := &databaseHost{
		terminals: 4,
		polls:     5,
		polled:    map[string]result.Wait{runningName: {Name: runningName, Class: result.OnCPU, Count: 20}},
	}

	var total result.DatabaseTotal
	total.Add(&result.Sample{Seconds: 1, Database: host.sampleBetween(totals(10, 100), totals(13, 900), 1)})
	figures := total.Figures(1000)
	if len(figures.Waits) != 1 || figures.Waits[0].PerTransaction != 3 {
		t.Errorf("the waits are %+v", figures.Waits)
	}
	expectText(t, figures.Time, "map[cpu:25 latch:75]")

	// A wait of a minute ends, of which the polls have seen five seconds.
	waits := host.sampleBetween(totals(13, 900), totals(73, 900), 1).Waits
	if len(waits) != 1 || waits[0].Seconds != 5 {
		t.Errorf("the waits are %+v", waits)
	}
}

func TestOnlyWhatStatementsGainedIsRanked(t *testing.T) {
	before := map[string]result.Statement{
		"old":  {Calls: 9, Seconds: 99},
		"both": {Calls: 1, Seconds: 50},
	}
	after := map[string]result.Statement{
		"old":  {Text: "a", Calls: 9, Seconds: 99},
		"both": {Text: "b\n  c", Calls: 3, Seconds: 51},
		"new":  {Text: "d", Calls: 4, Seconds: 3},
	}
	expectText(t, rankStatements(before, after), "[{d 4 3 75} {b c 2 1 25}]")
}

// fakeProbe shows a server with one session that runs and one that waits for a latch.
type fakeProbe struct {
	engine.Probe
	down bool
}

func (p *fakeProbe) Sessions(context.Context, db.Conn) ([]result.Wait, error) {
	return []result.Wait{{Class: result.OnCPU, Count: 1}, {Name: "latch", Class: result.ForLatch, Count: 1}}, nil
}

func (p *fakeProbe) Totals(context.Context, db.Conn) (engine.Totals, error) {
	if p.down {
		return engine.Totals{}, errors.New("the server is down")
	}
	return engine.Totals{}, nil
}

type fakeConn struct{ db.Conn }

func (fakeConn) Close() {}

func TestAHostConnectsAgainAndStartsAfreshAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		probe := &fakeProbe{}
		connections := 0
		host := &databaseHost{MonitorSupport: &engine.MonitorSupport{Probe: probe}, terminals: 5}
		host.connect = func(context.Context) (db.Conn, error) {
			connections++
			return fakeConn{}, nil
		}

		var got []string
		for _, down := range []bool{false, false, true, false, false} {
			host.pollSessions(t.Context())
			time.Sleep(2 * time.Second)
			probe.down = down
			got = append(got, describeSample(host.sample(t.Context())))
		}

		const waits = "[between statements 6 s latch 2 s running 2 s]"
		expectText(t, got, fmt.Sprintf("[nothing %s the server is down nothing %[1]s]", waits))
		expectText(t, connections, "2")
	})
}

func describeSample(sample *result.Sample, err error) string {
	if err != nil {
		return err.Error()
	}
	if sample == nil {
		return "nothing"
	}
	var waits []string
	for _, wait := range sample.Database.Waits {
		waits = append(waits, fmt.Sprintf("%s %g s", wait.Name, wait.Seconds))
	}
	return fmt.Sprint(waits)
}
