package result

import (
	"bytes"
	"strings"
	"testing"
)

// summedUp returns a run of one second, in which 10 New-Orders and 30 transfers completed.
func summedUp(settings Settings, types ...string) *Result {
	interval := measuredSecond(0, 10)
	interval.Transactions["transfer"] = measuredSecond(0, 30).Transactions[NewOrder]
	summary := NewSummary()
	summary.Add(interval)

	r := &Result{Settings: settings, TransactionTypes: types, Ledger: &Ledger{}}
	summary.Fill(r)
	return r
}

func TestTheHeadlineOfFormat1(t *testing.T) {
	tpcc := summedUp(Settings{}, NewOrder, "transfer")
	if metric := tpcc.HeadlineMetric(); metric != NOPM || metric.Of(tpcc) != 600 || tpcc.Notice() == "" {
		t.Errorf("with New-Orders it is %+v, at %v", metric, metric.Of(tpcc))
	}
	other := summedUp(Settings{}, "transfer")
	if metric := other.HeadlineMetric(); metric != TPS || metric.Of(other) != 30 || other.Notice() != "" {
		t.Errorf("without New-Orders it is %+v, at %v", metric, metric.Of(other))
	}
	noOrders := summedUp(Settings{Mix: []float64{0, 100}}, NewOrder, "transfer")
	if metric := noOrders.ComparedMetric(); metric != TPS {
		t.Errorf("a mix without New-Orders is compared by %+v", metric)
	}
}

func TestAWorkloadNamesItsOwnHeadlineAndSize(t *testing.T) {
	own := Metric{Unit: "transfers an hour", Key: "tph", Counted: "transfer", PerSeconds: 3600}
	scale := Scale{Count: 1200, Unit: "branch", Plural: "branches"}
	r := summedUp(Settings{Headline: &own, Scale: scale}, NewOrder, "transfer")

	if metric := r.ComparedMetric(); metric != own || metric.Of(r) != 108_000 {
		t.Errorf("it is compared by %+v, at %v", metric, metric.Of(r))
	}
	if r.Throughput.NOPM != nil || r.Notice() != "" || r.Ledger.Committed != 30 {
		t.Errorf("a type called new_order was taken for TPC-C's: %+v, %+v", r.Throughput, r.Ledger)
	}
	if size := r.UsedSize(); size != "1,200 branches" {
		t.Errorf("the size is %q", size)
	}
}

func TestTheKeysOfOtherWorkloadsAreLeftOut(t *testing.T) {
	var stored bytes.Buffer
	if err := Encode(&stored, summedUp(Settings{Warehouses: 2}, NewOrder)); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{`"scale"`, `"headline"`} {
		if strings.Contains(stored.String(), key) {
			t.Errorf("a run of TPC-C has the key %s", key)
		}
	}
}
