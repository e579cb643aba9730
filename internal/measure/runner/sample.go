package runner

import (
	"errors"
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

// crossesStart reports whether a transaction began in the warm-up and ended in the window.
func (r *Runner) crossesStart(sample *Sample) bool {
	return sample.Begun < r.Warmup && sample.Ended >= r.Warmup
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
