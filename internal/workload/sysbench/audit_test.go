package sysbench

import (
	"fmt"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestAudit(t *testing.T) {
	cases := []struct {
		misses     int64
		loadedRows int
		want       string
	}{
		{misses: 0, loadedRows: 10, want: "note keys;"},
		{misses: 10, loadedRows: 10, want: "note keys;note missed_rows;"},
		{misses: 11, loadedRows: 11, want: "note keys;warning tables;warning missed_rows;"},
	}
	for _, c := range cases {
		r := &result.Result{
			Workload: string(Delete),
			Settings: result.Settings{TableSize: 10, Keys: new(DefaultOptions().Keys)},
			Data:     result.Data{TableSize: c.loadedRows},
			Counters: map[string]int64{"lookups": 100, "lookups_that_missed": c.misses},
		}
		got := ""
		for _, finding := range (auditor{}).Audit(r) {
			got += fmt.Sprint(finding.Severity, " ", finding.ID, ";")
		}
		if got != c.want {
			t.Errorf("%d misses give %s", c.misses, got)
		}
	}
}

func TestARunThatFindsFarLessThanItShouldIsInvalid(t *testing.T) {
	cases := []struct {
		name        Name
		counter     int
		all, missed int64
		valid       bool
	}{
		{name: PointSelect, counter: countLookups, all: 1000, missed: 100, valid: true},
		{name: PointSelect, counter: countLookups, all: 1000, missed: 101},
		{name: UpdateIndex, counter: countLookups, all: 10, missed: 5},
		{name: WriteOnly, counter: countLookups, all: 1000, missed: 400, valid: true},
		{name: WriteOnly, counter: countLookups, all: 1000, missed: 501},
		{name: Delete, counter: countLookups, all: 1000, missed: 500, valid: true},
		{name: Delete, counter: countLookups, all: 1000, missed: 501},
		{name: Delete, counter: countLookups, all: 20, missed: 15, valid: true},
		{name: ReadWrite, counter: countRanges, all: 1000, missed: 101},
		{name: RandomPoints, counter: countReadsByK, all: 1000, missed: 999, valid: true},
		{name: RandomPoints, counter: countReadsByK, all: 1000, missed: 1000},
	}
	for _, c := range cases {
		r := &result.Result{
			Workload: string(c.name),
			Settings: result.Settings{WarmupSeconds: 15},
			Counters: map[string]int64{counterNames[c.counter]: c.all, counterNames[c.counter+1]: c.missed},
		}
		withDefaults(c.name).Describe(&r.Settings, workload.Size{Tables: 1, TableSize: 100})
		if findings := (auditor{}).Audit(r); result.VerdictOf(findings).Valid != c.valid {
			t.Errorf("%+v has the findings %v", c, findings)
		}

		// Without a warm-up, oltp_delete began on all its rows, and gives sysbench's own figure.
		r.Settings.WarmupSeconds = 0
		if findings := (auditor{}).Audit(r); result.VerdictOf(findings).Valid != (c.valid || c.name == Delete) {
			t.Errorf("without a warm-up, %+v has the findings %v", c, findings)
		}
	}
}
