package measure

import (
	"os"
	"runtime"
	"sync"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Beyond this many terminals for each core, one wake-up of the poller serves several, and threads lose.
const (
	threadsPerCore = 8
	mostThreads    = 1024
)

// waitingFor chooses how terminals wait for answers. Those with timers stay with the poller, which serves these too.
func waitingFor(o Options, embedded bool) result.Waiting {
	switch {
	case embedded || o.Sleeps() || o.Paced || runtime.GOOS != "linux":
		return result.Polled
	case o.Mode == db.Serial && o.Helper == 0 && o.Terminals <= min(threadsPerCore*o.cores(), mostThreads) && os.Getenv("GOMAXPROCS") == "":
		return result.OwnThreads
	default:
		return result.Gathered
	}
}

// arrange sets the process up for a way of waiting, and returns the function that undoes that.
func arrange(waiting result.Waiting, terminals int) (undo func()) {
	switch waiting {
	case result.OwnThreads:
		// With a processor to spare for each terminal, Go takes none away from a thread that waits.
		addProcessors(terminals)
		return func() { addProcessors(-terminals) }
	case result.Gathered:
		return stopPreempting()
	default:
		return func() {}
	}
}

var processors sync.Mutex

func addProcessors(n int) {
	processors.Lock()
	defer processors.Unlock()
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + n)
}
