// Package all is the one list of workloads. A program that imports it has them all.
package all

import (
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func init() {
	workload.Register(
		tpcc.Definition(), // The first is the default.
		sysbench.Definition(),
	)
}
