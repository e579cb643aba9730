package runner

import (
	"fmt"
	"sync"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// hopelessFailures is how many transactions of a type have to fail, with no success between, before a run is stopped.
const hopelessFailures = 5

// failureWatch finds a type of transaction that cannot succeed, so that a run does not spend its window on failures.
// A type is hopeless if it has failed since the run began, or fails with an error that no waiting can mend.
// Other failures in mid-run may be a failover, which the run is there to measure.
type failureWatch struct {
	mutex sync.Mutex
	types []failures
}

// failures is those of one type, since the last interval in which it succeeded.
type failures struct {
	refused, lost int
	// permanent is true if the last error was one that no waiting can mend.
	permanent bool
	last      error
	// everSucceeded is true if there was such an interval.
	everSucceeded bool
}

// succeeded is told of each type that committed in an interval.
func (w *failureWatch) succeeded(kind int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.types[kind] = failures{everSucceeded: true}
}

// failed is told of a transaction that did not complete.
func (w *failureWatch) failed(kind int, err error, class engine.Class) {
	if class.IsTransient() {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	f := &w.types[kind]
	switch {
	case !db.IsLost(err):
		f.refused++
	case db.RefusedWith(err): // the server hung up, and said why
		f.lost++
	default:
		return
	}
	f.last, f.permanent = err, class == engine.Mismatched || class == engine.Forbidden
}

// hopeless returns the error of a hopeless type, if there is one.
func (w *failureWatch) hopeless(names []string, terminals int) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for kind, f := range w.types {
		if f.everSucceeded && !f.permanent {
			continue
		}
		// A server that restarts hangs up on every terminal once.
		if f.refused >= hopelessFailures || f.lost >= hopelessFailures+2*terminals {
			return fmt.Errorf("every %s fails: %w", names[kind], f.last)
		}
	}
	return nil
}
