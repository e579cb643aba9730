package measure

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
)

// wayOfWaiting returns how terminals wait for answers on this system.
func wayOfWaiting() result.Waiting {
	if runtime.GOOS == "linux" {
		return result.EventLoops
	}
	return result.Polled
}

// gatherAnswers has the event loops wait their turn on a busy CPU, and returns the function that undoes that.
// It does nothing where terminals are due at certain times.
func gatherAnswers(config runner.Config) (undo func()) {
	if config.Embedded || config.Sleeps() || config.Paced {
		return func() {}
	}
	return useBatchScheduling()
}

// garbagePercent is how much garbage may gather, for each hundred bytes in use. Transactions make none, so Go's own
// 100 would double the memory for the sake of the monitor's little garbage.
const garbagePercent = 50

// limitGarbage returns the function that undoes it. It leaves alone a GOGC that the user chose.
func limitGarbage(config runner.Config) (undo func()) {
	if config.Embedded || os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(garbagePercent)
	return func() { debug.SetGCPercent(before) }
}
