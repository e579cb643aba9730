package measure

import (
	"os"
	"runtime"
	"sync"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// With more terminals than these allow, one wake-up of the poller serves several, and threads of their own cost more.
const (
	maxThreadsPerCore = 8
	maxThreads        = 1024
)

// chooseWaiting returns how the terminals are to wait for answers.
func chooseWaiting(o Options, embedded bool) result.Waiting {
	// Terminals that need timers stay with the poller, which serves the timers too.
	if embedded || o.Sleeps() || o.Paced || runtime.GOOS != "linux" {
		return result.Polled
	}
	fewTerminals := o.Terminals <= min(maxThreadsPerCore*availableCores(o.CPUs), maxThreads)
	if o.Mode == db.Serial && o.HelperPID == 0 && fewTerminals && os.Getenv("GOMAXPROCS") == "" {
		return result.OwnThreads
	}
	return result.Gathered
}

// setUpWaiting prepares the process for a way of waiting, and returns the function that undoes that.
func setUpWaiting(waiting result.Waiting, terminals int) (undo func()) {
	switch waiting {
	case result.OwnThreads:
		// With a processor to spare for each terminal, Go takes none away from a thread that waits.
		addProcessors(terminals)
		return func() { addProcessors(-terminals) }
	case result.Gathered:
		return useBatchScheduling()
	default:
		return func() {}
	}
}

// processorsMutex keeps runs in one process from losing each other's changes to GOMAXPROCS.
var processorsMutex sync.Mutex

func addProcessors(n int) {
	processorsMutex.Lock()
	defer processorsMutex.Unlock()
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + n)
}
