package measure

import (
	"os"
	"runtime"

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

// gatherAnswers has the loops of a closed loop wait their turn on a busy CPU, and returns the function that undoes that.
// A terminal that is due at a time must not wait so.
func gatherAnswers(config runner.Config) (undo func()) {
	if config.Embedded || config.Sleeps() || config.Paced || os.Getenv("X_NOBATCH") != "" {
		return func() {}
	}
	return useBatchScheduling()
}
