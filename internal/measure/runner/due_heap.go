package runner

import (
	"container/heap"
	"time"
)

// dueTerminal says when a paced terminal enters its next transaction.
type dueTerminal struct {
	due      time.Duration
	terminal int32
}

// dueHeap is a heap with the earliest terminal first.
type dueHeap []dueTerminal

func (h *dueHeap) Len() int           { return len(*h) }
func (h *dueHeap) Less(i, j int) bool { return (*h)[i].due < (*h)[j].due }
func (h *dueHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }

// Push does nothing, since a value that passed through it would be allocated. The method add appends instead.
func (h *dueHeap) Push(any) {}

// Pop only shortens the heap, for the same reason.
func (h *dueHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h *dueHeap) add(terminal dueTerminal) {
	*h = append(*h, terminal)
	heap.Push(h, nil)
}

// earliest returns when the first terminal is due, or never if there is none.
func (h *dueHeap) earliest() time.Duration {
	if len(*h) == 0 {
		return never
	}
	return (*h)[0].due
}

// take removes the earliest terminal and returns it.
func (h *dueHeap) take() dueTerminal {
	first := (*h)[0]
	heap.Pop(h)
	return first
}
