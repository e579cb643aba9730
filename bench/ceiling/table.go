//go:build linux

package main

import (
	"fmt"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/base/wording"
)

// table has the figures of one workload.
type table struct {
	figures     rig.Figures
	rows        []string
	comparisons []rig.Comparison
}

func rowName(build rig.Build, connections, cores int) string {
	return fmt.Sprintf("%s, %s, %s", build.Name, wording.Count(connections, "connection"), wording.Count(cores, "core"))
}

func (t table) String() string {
	columns := []rig.Quantity{rig.RatePerCore, rig.Rate, rig.ClientCPU, rig.ServerCPU, rig.ClientMemory}
	compared := []rig.Quantity{rig.Rate, rig.ClientCPU, rig.ClientMemory}
	return t.figures.Table(columns, t.rows) + "\n" + t.figures.RatioTable(compared, t.comparisons)
}
