package csv

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

// row holds the cells of a row by the name of their column.
type row map[string]string

// readRun reads the run in a directory, and calls it by another name.
func readRun(t *testing.T, name, directory string) report.Stored {
	t.Helper()
	r, err := verdict.Read(directory)
	if err != nil {
		t.Fatal(err)
	}
	return report.Stored{Directory: name, Run: r}
}

func makeRun(t *testing.T, name string, options resulttest.Options) report.Stored {
	t.Helper()
	return readRun(t, name, resulttest.Write(t, options))
}

func rowsOf(t *testing.T, runs ...report.Stored) []row {
	t.Helper()
	var text bytes.Buffer
	if err := Write(&text, report.OfSeveral(runs, report.Brief)); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(&text).ReadAll()
	if err != nil {
		t.Fatal(err)
	}

	var rows []row
	for _, record := range records[1:] {
		cells := row{}
		for i, cell := range record {
			cells[records[0][i]] = cell
		}
		rows = append(rows, cells)
	}
	return rows
}

func expectCells(t *testing.T, got, want row) {
	t.Helper()
	for column, wanted := range want {
		if cell, ok := got[column]; !ok || cell != wanted {
			t.Errorf("%s of %s is %q, want %q", column, got["transaction"], cell, wanted)
		}
	}
}

func TestTextCannotBeAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=cmd|' /C calc'!A0": "'=cmd|' /C calc'!A0",
		"+1":                 "'+1",
		"-1":                 "'-1",
		"@SUM(A1)":           "'@SUM(A1)",
		"\t=1":               "' =1",
		"\r=1":               "' =1",
		"\n=1":               "' =1",
		"\ufeff=1":           "'\ufeff=1",
		"＝1":                 "'＝1",
		`"=1`:                `'"=1`,
		"a;=1;+2":            "a;'=1;'+2",
		"a\n=1":              "a =1",
		"a\t=1":              "a =1",
		"read-committed":     "read-committed",
		"":                   "",
	} {
		if got := escape(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}

func TestOnlyLiteralCellsAreWrittenAsTheyAre(t *testing.T) {
	records := &report.Table{
		Columns: []report.Column{{Title: "=a"}, {Title: "b"}},
		Rows:    []*report.Row{{Cells: []report.Cell{{Text: "-1"}, {Text: "-1", Literal: true}}}},
	}
	var text strings.Builder
	if err := Write(&text, &report.Document{Records: records}); err != nil {
		t.Fatal(err)
	}
	if want := "'=a,b\n'-1,-1\n"; text.String() != want {
		t.Errorf("got %q, want %q", text.String(), want)
	}
}

func TestNoCellOfAHostileResultIsAFormula(t *testing.T) {
	rows := rowsOf(t, makeRun(t, "@run", resulttest.Options{Seconds: 5, Hostile: true}))
	for _, cells := range rows {
		for column, cell := range cells {
			if strings.IndexAny(cell, "=+-@") == 0 || strings.ContainsAny(cell, "\t\r\n") {
				t.Errorf("%s is %q", column, cell)
			}
		}
	}
	version := "'" + strings.ReplaceAll(resulttest.Hostile, "\n", " ") + "18.1"
	expectCells(t, rows[0], row{"result": "'@run", "version": version})
}

func TestFormat1(t *testing.T) {
	rows := rowsOf(t, readRun(t, "first", resulttest.Format1()))
	if len(rows) != 6 {
		t.Fatal(rows)
	}
	expectCells(t, rows[0], row{
		"transaction": "new_order",
		"completed":   "238",
		"rolled_back": "1",
		"p99_ms":      "3.915775",
		"nopm":        "8580.211148865956",
	})
	expectCells(t, rows[1], row{"transaction": "payment", "nopm": ""})
	expectCells(t, rows[5], row{
		"transaction": "all",
		"completed":   "500",
		"tps":         "300.4275612348024",
		"min_ms":      "0.651151",
		"max_ms":      "8.47997",
		"p99_ms":      "",
		"valid":       "true",
		"durable":     "false",
		"warnings":    "window durability",
		"limit":       "",
		"rate":        "300",
		"start":       "2026-12-25T11:12:40Z",
	})

	mean, err := strconv.ParseFloat(rows[5]["mean_ms"], 64)
	if err != nil || math.Abs(mean-1.8815) > 1e-4 {
		t.Errorf("the mean of all is %g, %v", mean, err)
	}
}

func TestWhatWasNotMeasuredIsEmpty(t *testing.T) {
	rows := rowsOf(t,
		makeRun(t, "idle", resulttest.Options{Seconds: 5, Idle: true}),
		makeRun(t, "early", resulttest.Options{Warmup: 5, Killed: true, WarmupOnly: true}))
	expectCells(t, rows[5], row{"result": "idle", "valid": "false", "tps": "0", "nopm": "0"})
	expectCells(t, rows[5], row{"min_ms": "", "mean_ms": "", "max_ms": ""})
	expectCells(t, rows[11], row{"result": "early", "valid": "false", "status": "running", "tps": "", "nopm": ""})
}

func TestARunOfOneTypeHasPercentilesForAll(t *testing.T) {
	rows := rowsOf(t, makeRun(t, "reads", resulttest.Options{Seconds: 5, Sysbench: true}))
	p99 := rows[0]["p99_ms"]
	if p99 == "" {
		t.Error(rows)
	}
	expectCells(t, rows[1], row{"transaction": "all", "p99_ms": p99, "nopm": "", "rand_type": "pareto", "tables": "4"})
}
