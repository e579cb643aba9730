package runner

import (
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/workload"
)

// job is a transaction that a paced terminal has entered.
type job struct {
	workload.Entry
	due, entered time.Duration
	// poolWasBusy is true if no connection was free when the job was entered.
	poolWasBusy bool
}

// jobQueue is a first-in, first-out queue of jobs, which reuses its memory.
type jobQueue struct {
	jobs []job
	head int // the index of the first job that has not been popped
}

func (q *jobQueue) len() int { return len(q.jobs) - q.head }

func (q *jobQueue) push(j job) {
	// Waiting until over half of the slice is unused moves each job once at most.
	if q.head > q.len() {
		kept := copy(q.jobs, q.jobs[q.head:])
		q.jobs = q.jobs[:kept]
		q.head = 0
	}
	q.jobs = append(q.jobs, j)
}

func (q *jobQueue) pushFront(j job) {
	if q.head == 0 {
		q.jobs = slices.Insert(q.jobs, 0, j)
		return
	}
	q.head--
	q.jobs[q.head] = j
}

func (q *jobQueue) pop() job {
	q.head++
	return q.jobs[q.head-1]
}

// all returns the jobs in their order.
func (q *jobQueue) all() []job { return q.jobs[q.head:] }

// firstDue returns when the first job was due, or never if there is none.
func (q *jobQueue) firstDue() time.Duration {
	if q.len() == 0 {
		return never
	}
	return q.jobs[q.head].due
}
