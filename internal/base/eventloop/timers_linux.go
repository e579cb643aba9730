package eventloop

import (
	"container/heap"
	"time"
)

const noTimer = -1

// timerHeap has the tasks that are parked with a limit, the earliest first.
type timerHeap []*task

func (h *timerHeap) Len() int           { return len(*h) }
func (h *timerHeap) Less(i, j int) bool { return (*h)[i].deadline < (*h)[j].deadline }

func (h *timerHeap) Swap(i, j int) {
	tasks := *h
	tasks[i], tasks[j] = tasks[j], tasks[i]
	tasks[i].timerIndex = i
	tasks[j].timerIndex = j
}

// Push does nothing, since add has appended the task.
func (h *timerHeap) Push(any) {}

// Pop only shortens the heap, since its callers have the task.
func (h *timerHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h *timerHeap) add(t *task) {
	t.timerIndex = len(*h)
	*h = append(*h, t)
	heap.Push(h, nil)
}

func (h *timerHeap) remove(t *task) {
	heap.Remove(h, t.timerIndex)
	t.timerIndex = noTimer
}

// take removes the earliest task and returns it.
func (h *timerHeap) take() *task {
	first := (*h)[0]
	h.remove(first)
	return first
}

// earliest returns the first deadline, or Forever if there is none.
func (h *timerHeap) earliest() time.Duration {
	if len(*h) == 0 {
		return Forever
	}
	return (*h)[0].deadline
}
