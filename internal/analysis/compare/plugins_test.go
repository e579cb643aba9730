package compare_test

import (
	_ "github.com/dbdyno/dbdyno/internal/engine/all"           // registers the engines
	_ "github.com/dbdyno/dbdyno/internal/experiment"           // defines the options of sweeps and tunings
	_ "github.com/dbdyno/dbdyno/internal/experiment/crashtest" // defines the options of the crash test
	_ "github.com/dbdyno/dbdyno/internal/workload/all"         // registers the workloads
)
