package workload_test

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestProductsOfSizesHaveLimits(t *testing.T) {
	largest := workload.Spec{
		Size:   workload.Size{Tables: 1000, Warehouses: 1000},
		Layout: engine.Layout{Partitions: 125},
	}
	if err := workload.CheckSize(&toy{}, largest); err != nil {
		t.Error(err)
	}

	tooLarge := map[string]workload.Spec{
		"warehouses, and the limit is 1,000,000": {Size: workload.Size{Tables: 1000, Warehouses: 1001}},
		"rows, and the limit is 100,000,000,000": {Size: workload.Size{Tables: 10_000, TableSize: 2e9}},
		"10,001 tables, and the limit is 10,000": {Size: workload.Size{Tables: 10_001}},
		"partitions, and the limit is 250,000": {
			Size:   workload.Size{Tables: 10_000},
			Layout: engine.Layout{Partitions: 1000},
		},
		"bytes of SQL": {
			Size:   workload.Size{Tables: 1000},
			Layout: engine.Layout{TableOptions: strings.Repeat("x", 100_000)},
		},
	}
	for want, spec := range tooLarge {
		if err := workload.CheckSize(&toy{}, spec); !mentions(err, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
