package page

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/report/digest"
	"github.com/dbdyno/dbdyno/internal/result"
)

var classes = map[result.WaitClass]struct {
	name  string
	color chart.Color
}{
	result.OnCPU: {"on CPU", chart.Green}, result.ForLog: {"log", chart.Orange}, result.ForRead: {"reads", chart.Blue}, result.ForWrite: {"writes", chart.Teal},
	result.ForLock: {"locks", chart.Red}, result.ForLatch: {"latches", chart.Purple}, result.ForOther: {"other", chart.Yellow}, result.ForClient: {"between statements", chart.Grey},
}

func (v *run) database() section {
	s := section{ID: "database", Title: "Database"}
	if v.Monitoring == nil {
		return s
	}
	if share := v.WatchedShare(); share < 1 && v.Monitoring.Database != nil {
		s.Notes = []string{fmt.Sprintf("This is of one host, which had %.0f%% of the terminals.", 100*share)}
	}
	var lines []line
	for _, class := range result.WaitClasses() {
		lines = append(lines, line{classes[class].name, classes[class].color, v.time.of(class)})
	}
	s.add(v.draw(plot{title: "Where the terminals' time went", y: percentOf("their time"), height: 150, stacked: true, optional: true, keyed: true}, lines...))
	if f := v.Monitoring.Database; f != nil {
		s.add(v.ranked(f.Waits), shares(f), block{Title: "Not contention, and so not ranked", Width: half,
			Table: newTable(digest.Waits(v.Result, first(f.Unranked, mostRows)), code, word), Note: leftOut(len(f.Unranked), "waits")},
			block{Title: "Buffers, log and checkpoints", Width: full, Pairs: counted(f)})
	}
	small := func(title, per string) plot {
		return plot{title: title, y: unit(per), height: 90, ranges: true, optional: true}
	}
	counter := func(name string, color chart.Color, c result.Counter) line {
		return line{name, color, v.counters.of(c)}
	}
	s.add(abreast(v.draw(small("Log written", "MB/s"), counter("", chart.Blue, result.LogBytes)),
		v.draw(small("Log flushes", "per second"), counter("", chart.Blue, result.LogFlushes)),
		v.draw(small("Pages written by checkpoints", "per second"), counter("", chart.Blue, result.PagesWritten)),
		v.draw(small("Buffer misses", "per second"), counter("", chart.Blue, result.BufferMisses)),
		v.draw(small("Locks", "per second"), counter("waits", chart.Blue, result.LockWaits), counter("deadlocks", chart.Red, result.Deadlocks)))...)
	s.add(statements(v.Monitoring.Statements))
	return s
}

func (v *run) ranked(waits []result.WaitFigures) block {
	rows := digest.Waits(v.Result, first(waits, mostRows))
	for i := range rows {
		rows[i] = append(rows[i], "")
	}
	t := newTable(rows, code, word, number, number, number, bar)
	for i, row := range t.Rows {
		row[5].Bar = chart.Bar(chart.Part{Percent: 100 * waits[i].Seconds / waits[0].Seconds, Color: classes[waits[i].Class].color})
	}
	return block{Title: "Waits that held transactions up, the longest first", Table: t,
		Note: "Times are added up over all sessions. A sampled one is an estimate, from looking at the sessions several times a second. " + leftOut(len(waits), "waits")}
}

func shares(f *result.DatabaseFigures) block {
	t := newTable([][]string{{"", "", "%"}}, word, bar)
	for _, class := range result.WaitClasses() {
		if share := f.Time[class]; share > 0 {
			t.Rows = append(t.Rows, []cell{{Text: classes[class].name, Column: word},
				{Bar: chart.Bar(chart.Part{Percent: share, Color: classes[class].color}), Column: longBar}, {Text: tenths(share), Column: number}})
		}
	}
	return block{Title: "The terminals' time in the window", Width: half, Table: t,
		Note: "On CPU includes waits that the server does not show. Between statements a session waits for the client or the network, or for a CPU on which to read the next one: on a busy machine that is most of it."}
}

func counted(f *result.DatabaseFigures) (list []pair) {
	if f.BufferHitPercent != nil {
		hits := *f.BufferHitPercent
		if f.Counters[result.BufferMisses] > 0 {
			hits = min(hits, 99.99) // 100% means no miss
		}
		list = append(list, pair{"Buffer hits", fmt.Sprintf("%.2f%%", hits)})
	}
	if f.LogBytes != nil {
		list = append(list, pair{"Log written", bytesize.Size(f.Counters[result.LogBytes]).String()}, pair{"Log for each transaction", when(*f.LogBytes > 0, bytesize.Size(*f.LogBytes).String())})
	}
	for _, c := range []struct {
		name    string
		counter result.Counter
	}{{"Log flushes", result.LogFlushes}, {"Buffer misses", result.BufferMisses}, {"Lock waits", result.LockWaits}, {"Deadlocks", result.Deadlocks},
		{"Checkpoints", result.Checkpoints}, {"Forced checkpoints", result.ForcedCheckpoints}, {"Pages written by checkpoints", result.PagesWritten}} {
		if n, kept := f.Counters[c.counter]; kept {
			list = append(list, pair{c.name, humanize.Comma(n)})
		}
	}
	if c := f.Checkpointing; c.Seconds > 0 {
		list = append(list, pair{"Time in checkpoints", digest.Duration(float64(c.Seconds))}, pair{"Transactions/s in checkpoints", report.Figure(c.DuringTPS)},
			pair{"Transactions/s between them", when(c.OtherTPS > 0, report.Figure(c.OtherTPS))})
	}
	return pairs(list...)
}

const longestStatement = 200

func statements(all []result.Statement) block {
	rows := [][]string{{"statement", "calls", "total s", "ms a call", "% of time", ""}}
	for _, s := range first(all, mostRows) {
		text := s.Text
		if runes := []rune(text); len(runes) > longestStatement {
			text = string(runes[:longestStatement]) + "…"
		}
		rows = append(rows, []string{text, humanize.Comma(s.Calls), report.Figure(s.Seconds), report.Milliseconds(s.Calls, 1000*s.Seconds/float64(max(s.Calls, 1)))[0], tenths(s.Percent), ""})
	}
	t := newTable(rows, code, number, number, number, number, shortBar)
	for i, row := range t.Rows {
		row[5].Bar = chart.Bar(chart.Part{Percent: all[i].Percent})
	}
	return block{Title: "The costliest statements, by the server's clock", Table: t, Note: leftOut(len(all), "statements")}
}
