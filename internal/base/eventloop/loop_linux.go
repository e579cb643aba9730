package eventloop

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// loop is a Loop on epoll. All but the mailbox and the busy clock belongs to the goroutine in Run.
type loop struct {
	poller *poller
	origin time.Time // the loop's times count from this one

	tasks      []*task
	unfinished int
	running    bool

	// files has each watched file at the index that epoll reports for it, and freeSlots the indexes not in use.
	files     []*file
	freeSlots []int32
	timers    timerHeap

	busy    busyClock
	yielded time.Duration // when the loop last let the Go scheduler take a turn

	mailbox struct {
		sync.Mutex
		woken  []*task
		closed bool
	}
	// spareMail is the slice that takes turns with mailbox.woken.
	spareMail []*task

	_ cpu.CacheLinePad // keeps the next loop off this one's cache lines
}

// New returns a loop that needs a processor of its own, even while it waits.
func New() (Loop, error) {
	poller, err := newPoller()
	if err != nil {
		return nil, err
	}
	return &loop{poller: poller, origin: time.Now()}, nil
}

// NewPolled returns a loop that waits through Go's poller, and so needs no processor meanwhile.
// It is for when there are more loops than processors.
func NewPolled() (Loop, error) {
	poller, err := newPoller()
	if err != nil {
		return nil, err
	}
	if err := poller.joinRuntime(); err != nil {
		poller.close()
		return nil, err
	}
	return &loop{poller: poller, origin: time.Now()}, nil
}

func (l *loop) now() time.Duration { return time.Since(l.origin) }

func (l *loop) Add(body func()) Task {
	t := &task{loop: l, body: body, timerIndex: noTimer}
	l.tasks = append(l.tasks, t)
	return t
}

func (l *loop) Run() {
	l.running = true
	l.busy.start(l.now())
	l.unfinished = len(l.tasks)
	for _, t := range l.tasks {
		t.start()
	}

	for l.unfinished > 0 {
		l.turn()
	}
	l.busy.stop(l.now())
	l.running = false
}

// turn waits until something has happened, and runs each task that it concerns.
func (l *loop) turn() {
	before := l.now()
	if before-l.yielded >= yieldEvery {
		yieldInPlace()
		l.yielded = before
	}
	l.busy.stop(before)
	expectsAnswers := len(l.files) > len(l.freeSlots)
	events := l.poller.wait(before, l.timers.earliest(), expectsAnswers)
	after := l.now()
	l.busy.start(after)

	for l.timers.earliest() <= after {
		l.timers.take().resume()
	}
	for i := range events {
		l.handle(&events[i])
	}
}

func (l *loop) handle(event *unix.EpollEvent) {
	slot := event.Fd
	switch slot {
	case alarmSlot:
	case doorbellSlot:
		l.resumeWoken()
	default:
		// A task that ran earlier in this turn may have released the file.
		if f := l.files[slot]; f != nil {
			f.notice(event.Events)
		}
	}
}

// post has the loop resume a task. Any goroutine may call it.
func (l *loop) post(t *task) {
	mailbox := &l.mailbox
	mailbox.Lock()
	defer mailbox.Unlock()
	if mailbox.closed || t.posted {
		return
	}
	t.posted = true
	mailbox.woken = append(mailbox.woken, t)
	if len(mailbox.woken) == 1 {
		l.poller.ring()
	}
}

func (l *loop) resumeWoken() {
	mailbox := &l.mailbox
	mailbox.Lock()
	woken := mailbox.woken
	mailbox.woken = l.spareMail[:0]
	for _, t := range woken {
		t.posted = false
	}
	mailbox.Unlock()

	for _, t := range woken {
		t.resume()
	}
	l.spareMail = woken
}

func (l *loop) Busy() time.Duration { return l.busy.read(l.now) }

func (l *loop) Close() {
	mailbox := &l.mailbox
	mailbox.Lock()
	defer mailbox.Unlock()
	if !mailbox.closed {
		mailbox.closed = true
		l.poller.close()
	}
}

// busyClock is a stopwatch that one goroutine works and any other reads.
type busyClock struct {
	// state is the total while the clock stands. While it runs, state is that total less the time of the start, less 1,
	// and so negative.
	state atomic.Int64
}

func (c *busyClock) start(now time.Duration) { c.state.Add(-int64(now) - 1) }

func (c *busyClock) stop(now time.Duration) { c.state.Add(int64(now) + 1) }

func (c *busyClock) read(now func() time.Duration) time.Duration {
	state := time.Duration(c.state.Load())
	if state >= 0 {
		return state
	}
	return state + now() + 1
}
