package standin_test

import (
	_ "github.com/dbdyno/dbdyno/internal/engine/all"   // registers the engines
	_ "github.com/dbdyno/dbdyno/internal/workload/all" // registers the workloads
)
