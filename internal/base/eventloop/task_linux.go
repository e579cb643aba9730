package eventloop

import (
	"fmt"
	"iter"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// task is a coroutine. Switching to it and back does not involve the Go scheduler.
type task struct {
	loop *loop
	body func()

	// next runs the coroutine until it calls yield. It is nil before the start and after the end.
	next  func() (struct{}, bool)
	yield func(struct{}) bool

	deadline   time.Duration
	timerIndex int  // in the loop's timers, or noTimer
	posted     bool // it is in the loop's mailbox, whose lock guards this
}

func (t *task) start() {
	t.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		defer panicWithOwnStack()
		t.yield = yield
		t.body()
	})
	t.resume()
}

// panicWithOwnStack keeps the place of a task's panic, which iter.Pull passes on with the stack of the loop.
func panicWithOwnStack() {
	if cause := recover(); cause != nil {
		panic(fmt.Sprintf("%v\n\n%s", cause, debug.Stack()))
	}
}

// resume runs the task until it waits again. Since every wait checks its own condition, it is never wrong to call.
func (t *task) resume() {
	if t.next == nil {
		return
	}
	if _, waits := t.next(); !waits {
		t.next = nil
		t.loop.unfinished--
	}
}

// suspend gives the loop back until it resumes the task.
func (t *task) suspend() { t.yield(struct{}{}) }

func (t *task) Park(limit time.Duration) {
	l := t.loop
	if limit != Forever {
		// Even without a limit to speak of, the task waits for the loop's next turn.
		t.deadline = l.now() + min(max(limit, 1), Forever/2)
		l.timers.add(t)
	}
	t.suspend()
	if t.timerIndex != noTimer {
		l.timers.remove(t)
	}
}

func (t *task) Wake() { t.loop.post(t) }

func (t *task) Offload(work func()) {
	if !t.loop.running {
		work()
		return
	}

	var done atomic.Bool
	go func() {
		work()
		done.Store(true)
		t.Wake()
	}()
	for !done.Load() {
		t.suspend()
	}
}
