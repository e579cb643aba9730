package runner

import (
	"errors"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Status says how a transaction ended.
type Status uint8

// The ways in which a transaction can end.
const (
	Completed Status = iota
	Failed
	Unknown   // it may or may not have committed
	Abandoned // it met a conflict after the window, and was not tried again
)

// Sample is one transaction. Its times count from the start of the run, and its work lasts from Begun to Ended.
type Sample struct {
	Due, Begun, Ended time.Duration
	// Waited is how long a paced transaction had no connection.
	Waited   time.Duration
	Terminal int32
	// Count is 1, or the number of transactions that a workload.Bulk stored at once.
	Count          int32
	roundTrips     uint32
	statements     uint32 // how many were sent, in all attempts
	queries        db.Queries
	Outcome        workload.Outcome
	retries        uint8
	Type           uint8
	Status         Status
	lostConnection bool
	// Queued is true if the terminal went on without waiting for the transaction.
	Queued bool
}

// Late returns how long after it was due the client began or queued a paced transaction, less any wait for a
// connection.
func (s *Sample) Late() time.Duration { return s.Begun - s.Due - s.Waited }

// Response returns the time until the terminal had its answer.
func (s *Sample) Response() time.Duration {
	if s.Queued {
		return s.Late()
	}
	return s.Ended - s.Due
}

// sampleBuffer holds the samples of some terminals until the collector takes them, so that there is one set of
// histograms however many terminals there are.
type sampleBuffer struct {
	mutex   sync.Mutex
	samples []Sample
	errors  []result.ErrorCount
	_       [72]byte // keeps each buffer on cache lines of its own
}

// add sets the sample's end and keeps a copy. It reads the clock under the lock, so a collector that takes the
// samples after some moment has all that ended before that moment.
func (b *sampleBuffer) add(r *Runner, sample *Sample) {
	b.mutex.Lock()
	sample.Ended = r.now()
	b.samples = append(b.samples, *sample)
	b.mutex.Unlock()
}

// addError counts an error that was met in an activity: a type of transaction, or reconnecting.
func (b *sampleBuffer) addError(activity string, err error) {
	count := result.ErrorCount{
		Kind:    activity + ": " + errorKind(activity, err),
		Example: activity + ": " + err.Error(),
		Count:   1,
	}
	b.mutex.Lock()
	b.errors = result.AddError(b.errors, count)
	b.mutex.Unlock()
}

// kindedError is an error whose message names a row, and whose kind does not.
type kindedError interface {
	error
	Kind() string
}

// errorKind describes an error without the parts that vary, such as keys and ports.
func errorKind(activity string, err error) string {
	if refusal, ok := errors.AsType[*db.ServerError](err); ok {
		return refusal.Code
	}
	if kinded, ok := errors.AsType[kindedError](err); ok {
		return kinded.Kind()
	}
	if db.IsLost(err) || activity == result.Reconnecting {
		return "connection"
	}
	return err.Error()
}
