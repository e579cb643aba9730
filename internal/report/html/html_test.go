package html

import (
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

type options = resulttest.Options

var (
	anyTag      = regexp.MustCompile(`<[^>]*>`)
	runOfBars   = regexp.MustCompile(`\|[|\n]*`)
	idAttribute = regexp.MustCompile(` id="([^"]*)"`)
	localLink   = regexp.MustCompile(` href="#([^"]*)"`)

	outsideReference = regexp.MustCompile(
		`(?i)(src|srcset|href|action|data)="[^#]|url\(|@import|<(script|link|img|image|iframe|object|embed|use|base)\b`)
	formattingAccident = regexp.MustCompile(`NaN|[-+]Inf|%!|<nil>|ZgotmplZ`)
)

func write(t *testing.T, d *report.Document) string {
	t.Helper()
	var page strings.Builder
	if err := Write(&page, d); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// render returns the page of some runs. It also checks what must hold for every such page.
func render(t *testing.T, paths ...string) string {
	t.Helper()
	var runs []report.Stored
	for _, path := range paths {
		r, err := verdict.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, report.Stored{Directory: result.DirectoryOf(path), Run: r})
	}
	page := write(t, report.OfSeveral(runs, report.Detailed))

	expectNoMatch(t, page, outsideReference)
	expectNoMatch(t, page, formattingAccident)
	expectWorkingLinks(t, page)
	for _, run := range runs {
		if strings.Contains(page, filepath.Dir(run.Directory)) {
			t.Errorf("the page tells where %s is", run.Directory)
		}
	}
	return page
}

func expectNoMatch(t *testing.T, page string, pattern *regexp.Regexp) {
	t.Helper()
	if at := pattern.FindStringIndex(page); at != nil {
		context := page[max(at[0]-150, 0):min(at[1]+50, len(page))]
		t.Errorf("the page has %q in %q", page[at[0]:at[1]], context)
	}
}

func expectWorkingLinks(t *testing.T, page string) {
	t.Helper()
	ids := map[string]int{}
	for _, match := range idAttribute.FindAllStringSubmatch(page, -1) {
		ids[match[1]]++
	}
	for _, match := range localLink.FindAllStringSubmatch(page, -1) {
		if ids[match[1]] != 1 {
			t.Errorf("%d elements are named %s", ids[match[1]], match[1])
		}
	}
}

// visibleText returns the text of a page's body, with a bar in place of each run of tags.
func visibleText(page string) string {
	_, body, _ := strings.Cut(page, "<body>")
	withBars := anyTag.ReplaceAllString(body, "|")
	return html.UnescapeString(runOfBars.ReplaceAllString(withBars, "|"))
}

func expectShown(t *testing.T, page string, parts ...string) {
	t.Helper()
	text := visibleText(page)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

func expectAbsent(t *testing.T, page string, parts ...string) {
	t.Helper()
	text := visibleText(page)
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("the page shows %q", part)
		}
	}
}

var kindsOfRun = map[string]struct {
	options       options
	shown, absent []string
}{
	"monitored": {
		options: options{Seconds: 20, Warmup: 4, Nodes: 2, Stacks: 20, StallAt: 3},
		shown: []string{
			"|Limited by log flushes|",
			"|warm-up|checkpoint|stall|",
			"|Node 1: CPUs 4-7|",
			"|user|system|interrupt|iowait|",
			"|nvme1n1: latency|ms|a read|a write|",
			"|eth0: data|",
			"|LWLock:WALWrite|log|",
			"|UPDATE bmsql_warehouse SET w_ytd = w_ytd + $1 WHERE w_id = $2|82,500|40.1|0.486|20.6|",
			"|Flame graph|",
			"|shared_buffers|16GB|",
			"|Kunpeng 920|",
			"|dbdyno run tpcc 'postgres://bench@db1/tpcc?sslmode=disable' --terminals 16 --duration 20s|",
			result.NOPM.Notice,
		},
		absent: []string{"INVALID", "Not collected"},
	},
	"remote": {
		options: options{Seconds: 5, Remote: true},
		shown:   []string{"|Server CPU|", "|Client CPU|", "|Server disks|"},
		absent:  []string{"Client disks", "warm-up|", "Flame graph"},
	},
	"killed": {
		options: options{Seconds: 5, Killed: true},
		shown: []string{
			"|INVALID RUN.",
			"|INVALID: ",
			"the run was killed or is still going; these are its first 5 s",
			"|Throughput|",
			"|Each CPU|",
		},
	},
	"killed in its warm-up": {
		options: options{Warmup: 5, Killed: true, WarmupOnly: true},
		shown:   []string{"|Nothing was measured|", "|Throughput|"},
		absent:  []string{"NOPM"},
	},
	"killed at once": {
		options: options{Killed: true, WarmupOnly: true},
		shown:   []string{"|Nothing was measured|"},
		absent:  []string{"Throughput"},
	},
	"idle": {
		options: options{Seconds: 5, Idle: true},
		shown:   []string{"|INVALID: 0 NOPM|", "|No transaction completed.|", "|new_order|0|0|0|0|-|-|", "|stall|"},
		absent:  []string{"response time in ms"},
	},
	"SQLite": {
		options: options{Seconds: 5, SQLite: true},
		shown:   []string{"|tpcc on sqlite 3.50.4|", "|dbdyno with the database|"},
		absent:  []string{"terminals' time"},
	},
	"sysbench": {
		options: options{Seconds: 5, Sysbench: true},
		shown: []string{
			" transactions/s|", " queries a second", "|Read-only|", "|Keys|pareto, h 0.2|", "|point_selects|10|",
		},
		absent: []string{"NOPM", "TPC-C"},
	},
}

func TestKindsOfRun(t *testing.T) {
	for name, test := range kindsOfRun {
		t.Run(name, func(t *testing.T) {
			page := render(t, resulttest.Write(t, test.options))
			expectShown(t, page, test.shown...)
			expectAbsent(t, page, test.absent...)
		})
	}
}

func TestFormat1(t *testing.T) {
	page := render(t, filepath.Join(resulttest.Format1(), result.ResultFile))
	expectShown(t, page,
		"|format1 · 2026-12-25 11:12 UTC|",
		"|8,580 NOPM|",
		"|Valid, with 2 warnings|",
		"|Not durable|synchronous_commit = off|",
		"|Not diagnosed|The run was not monitored.|",
		"|new_order|238|0|0|0|2.08|2.02|2.64|2.85|3.92|4.98|4.98|",
		"|all|500|0|0|0|1.88|",
		"|response time in ms")
	expectAbsent(t, page, "Each CPU")
}

func TestSeveralRuns(t *testing.T) {
	invalid := resulttest.Write(t, options{Seconds: 5, Invalid: true})
	sysbench := resulttest.Write(t, options{Seconds: 5, Sysbench: true})
	page := render(t, resulttest.Format1(), invalid, sysbench)

	expectShown(t, page,
		"|3 results|",
		"|format1|tpcc on postgres 15.18|Valid, with 2 warnings|Not durable|-|10|1.66 s|8,580|300|2.02|3.92|",
		"/run|tpcc on postgres 18.1|INVALID, with 2 errors")
	for part, want := range map[string]int{"How fast?": 3, "INVALID RUN": 1, ` struck"`: 4} {
		if got := strings.Count(page, part); got != want {
			t.Errorf("%q is there %d times, want %d", part, got, want)
		}
	}
}

func TestDamagedFilesAreNamed(t *testing.T) {
	for _, test := range []struct {
		file, content string
		shown, absent []string
	}{
		{
			file:    result.IntervalsFile,
			content: "{\n",
			shown:   []string{"intervals.jsonl:1: "},
			absent:  []string{"response time in ms", "|all|14"},
		},
		{
			file:   result.IntervalsFile,
			shown:  []string{"intervals.jsonl does not add up to the result"},
			absent: []string{"response time in ms"},
		},
		{
			file:    result.SamplesFile,
			content: "{\n",
			shown:   []string{"samples.jsonl:1: ", "|The busiest CPUs, in %|"},
		},
		{
			file:   result.SamplesFile,
			shown:  []string{"samples.jsonl is missing or empty"},
			absent: []string{"Each CPU"},
		},
		{
			file:    result.StacksFile,
			content: "main\n",
			shown:   []string{"stacks.folded:1: ", "|User symbols|"},
			absent:  []string{"Flame graph"},
		},
	} {
		directory := resulttest.Write(t, options{Seconds: 5, Stacks: 5})
		if err := os.WriteFile(filepath.Join(directory, test.file), []byte(test.content), 0o644); err != nil {
			t.Fatal(err)
		}
		page := render(t, directory)
		expectShown(t, page, " NOPM|")
		expectShown(t, page, test.shown...)
		expectAbsent(t, page, test.absent...)
	}
}

func TestHostileTextAddsNoMarkup(t *testing.T) {
	page := render(t, resulttest.Write(t, options{Seconds: 5, Stacks: 20, Remote: true, Invalid: true, Hostile: true}))
	if strings.Contains(page, "<x-evil") || strings.Contains(page, "</title></svg></pre>") {
		t.Error("the text became markup")
	}
	for _, text := range []string{
		"UPDATE bmsql_warehouse", "heap_update", "/srv/data", "setting_7", "86211 New-Orders", "Put the log",
		"LWLock:WALWrite", "nvme0n1: busy", "stock_level", "Kunpeng",
	} {
		expectShown(t, page, resulttest.Hostile+text)
	}
}

// Each column of the heat maps is drawn from one noisy sample, so that few of their cells can be joined.
func TestADayOn256CPUsIsSmall(t *testing.T) {
	need.Slow(t)
	day := options{
		Seconds: 86400, Warmup: 600, Step: 600, CPUs: 256, Nodes: 8, Remote: true, StallAt: 40000, Stacks: 3000,
	}
	page := render(t, resulttest.Write(t, day))
	expectShown(t, page, "over 24 h", "|Node 7: CPUs 224-255|", "|stall|", "each point of a line covers 5 min")
	if len(page) > 5e6 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

// hostileSweepPage returns the page of a sweep with one curve, in which every name is hostile text.
func hostileSweepPage(t *testing.T) string {
	t.Helper()
	const hostile = resulttest.Hostile
	sweep := &compare.Sweep{
		Metric:   compare.Metric(result.NOPM.Unit),
		Plan:     record.Plan{Options: record.Values{"set.a": hostile}},
		Findings: finding.List{{Severity: finding.Warning, Message: hostile}},
		Comparisons: []compare.Comparison{
			{A: hostile, B: hostile, Ratio: 2, Waits: []compare.Shift{{Name: hostile, B: 1}}},
		},
	}
	curve := compare.Curve{Name: hostile, Key: "terminals", Knee: new(2.0)}
	for i, throughput := range []float64{100, 200, 205} {
		point := &compare.Point{
			Name:       hostile,
			Samples:    []float64{throughput},
			Throughput: throughput,
			P99:        float64(i + 1),
			Bounds:     compare.Bounds{Low: new(throughput - 9), High: new(throughput + 9)},
		}
		sweep.Points = append(sweep.Points, point)
		curve.Steps = append(curve.Steps, compare.Step{At: float64(int(1) << i), Point: point})
	}
	sweep.Curves = []compare.Curve{curve}
	return write(t, report.Of(report.Stored{Sweep: sweep}, report.Detailed))
}

func TestASweepHasItsCurvesAndKeepsTextAsText(t *testing.T) {
	page := hostileSweepPage(t)
	if strings.Contains(page, "<x-evil") {
		t.Error("the text became markup")
	}
	expectShown(t, page, "|knee|", "Throughput against latency", "196 to 214", resulttest.Hostile)
}
