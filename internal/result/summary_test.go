package result

import (
	"math"
	"reflect"
	"strconv"
	"testing"
)

// testdata/format1 is a real run. Every later version has to read it to the same figures.
func TestFormat1(t *testing.T) {
	stored, err := Read("testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	summary := NewSummary()
	if err := ReadIntervals("testdata/format1", summary.Add); err != nil {
		t.Fatal(err)
	}
	again := Result{TransactionTypes: stored.TransactionTypes, Ledger: &Ledger{}}
	summary.Fill(&again)

	isSame := reflect.DeepEqual(again.Transactions, stored.Transactions) &&
		reflect.DeepEqual(again.Throughput, stored.Throughput) &&
		again.Ledger.Committed == *stored.Ledger.After-stored.Ledger.Before
	if stored.Total().Completed != 500 || !isSame {
		t.Errorf("the intervals add up to\n%+v\nand the result says\n%+v", again, stored)
	}
}

func TestErrorKindsAreBounded(t *testing.T) {
	var list []ErrorCount
	for i := range 1000 {
		list = AddError(list, ErrorCount{Kind: strconv.Itoa(i % 100), Count: 1})
	}
	if last := list[len(list)-1]; len(list) != maxErrorKinds+1 || list[0].Count != 10 || last.Count != 800 {
		t.Errorf("%d kinds, the last %+v", len(list), last)
	}
}

func TestDriftComparesTheOuterThirds(t *testing.T) {
	summary := NewSummary()
	for i, completed := range []int{99, 100, 101, 5, 5, 5, 49, 50, 51} {
		summary.Add(measuredSecond(i, completed))
	}
	var r Result
	summary.Fill(&r)
	want := Drift{FirstTPS: 100, LastTPS: 50, NoiseTPS: math.Sqrt(2.0 / 3)}
	if *r.Pace.Drift != want {
		t.Errorf("%+v", r.Pace.Drift)
	}
}
