package runner

import (
	"fmt"
	"sync"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// failureLimit is how many transactions of a type have to fail, with no success between, before a run is stopped.
const failureLimit = 5

// failureTracker finds a type of transaction that cannot succeed, so that a run does not spend its window on failures.
// Such a type has failed since the run began, or fails with an error that no waiting can mend.
// Other failures in mid-run may be a failover, which the run is there to measure.
type failureTracker struct {
	mutex  sync.Mutex
	byType []typeFailures
}

// typeFailures counts the failures of one type since the last interval in which it succeeded.
type typeFailures struct {
	refused int
	hungUp  int // the server closed the connection, and said why
	last    error
	// permanent is true if the last error was one that no waiting can mend.
	permanent     bool
	everSucceeded bool
}

// recordSuccess is called for each type that committed in an interval.
func (t *failureTracker) recordSuccess(kind int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.byType[kind] = typeFailures{everSucceeded: true}
}

// recordFailure is called for each transaction that did not complete.
func (t *failureTracker) recordFailure(kind int, err error, class engine.Class) {
	if class.IsTransient() {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()

	failures := &t.byType[kind]
	switch {
	case !db.IsLost(err):
		failures.refused++
	case db.RefusedWith(err):
		failures.hungUp++
	default:
		return
	}
	failures.last = err
	failures.permanent = class == engine.Mismatched || class == engine.Forbidden
}

// persistentError returns the error of a type that cannot succeed, or nil if there is no such type.
func (t *failureTracker) persistentError(typeNames []string, terminals int) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()

	hangUpLimit := failureLimit + 2*terminals // a server that restarts hangs up on every terminal once
	for kind, failures := range t.byType {
		if failures.everSucceeded && !failures.permanent {
			continue
		}
		if failures.refused >= failureLimit || failures.hungUp >= hangUpLimit {
			return fmt.Errorf("every %s fails: %w", typeNames[kind], failures.last)
		}
	}
	return nil
}
