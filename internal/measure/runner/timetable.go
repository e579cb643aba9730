package runner

import (
	"container/heap"
	"time"
)

// appointment is when a paced terminal enters its next transaction.
type appointment struct {
	due      time.Duration
	terminal int32
}

// timetable is a heap, with the earliest appointment first.
type timetable []appointment

func (t *timetable) Len() int           { return len(*t) }
func (t *timetable) Less(i, j int) bool { return (*t)[i].due < (*t)[j].due }
func (t *timetable) Swap(i, j int)      { (*t)[i], (*t)[j] = (*t)[j], (*t)[i] }

// Push and Pop only change the length, since a value that passed through them would be allocated.
func (t *timetable) Push(any) {}

func (t *timetable) Pop() any {
	*t = (*t)[:len(*t)-1]
	return nil
}

func (t *timetable) add(a appointment) {
	*t = append(*t, a)
	heap.Push(t, nil)
}

// earliest is never if there is no appointment.
func (t *timetable) earliest() time.Duration {
	if len(*t) == 0 {
		return never
	}
	return (*t)[0].due
}

func (t *timetable) take() appointment {
	first := (*t)[0]
	heap.Pop(t)
	return first
}
