package runner

import (
	"container/heap"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/workload"
)

// job is a transaction that a paced terminal has entered.
type job struct {
	workload.Entry
	due, entered time.Duration
	// crowded is true if no connection was free for it.
	crowded bool
}

// line is jobs in their order.
type line struct {
	jobs []job
	head int
}

func (l *line) len() int { return len(l.jobs) - l.head }

func (l *line) push(j job) {
	if l.head > l.len() { // which moves each job once at most
		l.jobs, l.head = l.jobs[:copy(l.jobs, l.jobs[l.head:])], 0
	}
	l.jobs = append(l.jobs, j)
}

func (l *line) pushFront(j job) {
	if l.head == 0 {
		l.jobs = slices.Insert(l.jobs, 0, j)
		return
	}
	l.head--
	l.jobs[l.head] = j
}

func (l *line) pop() job {
	l.head++
	return l.jobs[l.head-1]
}

// all is the jobs, in their order.
func (l *line) all() []job { return l.jobs[l.head:] }

// oldest is when the first job was due, or never.
func (l *line) oldest() time.Duration {
	if l.len() == 0 {
		return never
	}
	return l.jobs[l.head].due
}

// pool hands the transactions of paced terminals to the connections, the one that was due first before the others.
// A terminal is an appointment while it keys or thinks, and a job while it waits. One goroutine wakes them all.
type pool struct {
	runner *Runner
	bell   bell

	mutex     sync.Mutex
	crowd     workload.PacedTerminals
	timetable timetable
	// awaited is the jobs that terminals wait for, and deferred the queued ones that are next in their queues.
	awaited, deferred line
	// behind has the further jobs of each queue that has one in deferred or under way.
	behind map[int32]*line
	// dismissed is the jobs whose terminals were sent home at the end of the window.
	dismissed []job
	// serving is when the job of each connection was due, or never.
	serving []time.Duration
	idle    int
	work    sync.Cond
	// queued counts the queued jobs so far, and outstanding those that have not ended.
	queued, outstanding int64
	// closed ends with the window, and drained once no queued job is outstanding after that.
	closed, drained context.Context
	close, drain    context.CancelFunc
}

func newPool(r *Runner, crowd workload.PacedTerminals) (*pool, error) {
	p := &pool{runner: r, crowd: crowd, timetable: make(timetable, crowd.Terminals()), behind: map[int32]*line{}, serving: make([]time.Duration, r.Terminals)}
	p.work.L = &p.mutex
	p.closed, p.close = context.WithCancel(r.stopping)
	p.drained, p.drain = context.WithCancel(r.stopping)
	var err error
	if p.bell, err = r.newBell(p.closed); err != nil {
		return nil, fmt.Errorf("make a timer: %w", err)
	}
	for i := range p.timetable {
		p.timetable[i] = appointment{crowd.First(i), int32(i)}
	}
	heap.Init(&p.timetable)
	for i := range p.serving {
		p.serving[i] = never
	}
	context.AfterFunc(r.stopping, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.work.Broadcast()
	})
	return p, nil
}

// wake enters each terminal's transaction when it is due, until the window has ended.
func (p *pool) wake() {
	const batch = 64 // after which the connections get the lock
	for more := true; more || p.bell.wait(); {
		p.mutex.Lock()
		now, end := p.runner.now(), time.Duration(p.runner.end.Load())
		if p.closed.Err() != nil {
			p.mutex.Unlock()
			return
		}
		isDue := func() bool { return p.timetable.earliest() <= min(now, end-1) }
		for i := 0; i < batch && isDue(); i++ {
			p.enter(p.timetable.take(), now)
		}
		if more = isDue(); !more && p.timetable.earliest() < end {
			p.bell.set(p.timetable.earliest() - now)
		}
		p.mutex.Unlock()
	}
}

func (p *pool) enter(a appointment, now time.Duration) {
	j := job{Entry: p.crowd.Enter(int(a.terminal)), due: a.due, entered: now, crowded: p.awaited.len()+p.deferred.len() >= p.idle}
	if j.Queue == 0 {
		p.awaited.push(j)
		p.work.Signal()
		return
	}
	p.queued++
	p.outstanding++
	// A terminal with no keying and think time would otherwise fill the queue without any time passing.
	p.timetable.add(appointment{now + max(p.crowd.Next(int(a.terminal)), time.Millisecond), a.terminal})
	if behind := p.behind[j.Queue]; behind != nil {
		behind.push(j)
		return
	}
	p.behind[j.Queue] = &line{}
	p.deferred.push(j)
	p.work.Signal()
}

// take waits for a connection's next job. It returns false once there will be none.
func (p *pool) take(connection int) (j job, ok bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for p.runner.stopping.Err() == nil {
		switch {
		case p.deferred.oldest() < p.awaited.oldest():
			j = p.deferred.pop()
		case p.awaited.len() > 0:
			j = p.awaited.pop()
		default:
			p.idle++
			p.work.Wait()
			p.idle--
			continue
		}
		p.serving[connection] = j.due
		return j, true
	}
	return j, false
}

// finish lets a job's terminal think from the given time, or the next of its queue run.
func (p *pool) finish(connection int, j job, ended time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.serving[connection] = never; j.Queue == 0 {
		due := ended + p.crowd.Next(int(j.Terminal))
		if due < p.timetable.earliest() {
			p.bell.set(due - p.runner.now())
		}
		p.timetable.add(appointment{due, j.Terminal})
		return
	}
	if behind := p.behind[j.Queue]; behind.len() > 0 {
		p.deferred.pushFront(behind.pop()) // it has waited already
		p.work.Signal()
	} else {
		delete(p.behind, j.Queue)
	}
	if p.outstanding--; p.outstanding == 0 && p.closed.Err() != nil {
		p.drain()
	}
}

// load is the state of a pool.
type load struct {
	// waiting is the terminals for which no connection is free.
	waiting             int64
	queued, outstanding int64
	// oldest is when the longest-wanted transaction was due, or never.
	oldest time.Duration
}

func (p *pool) load() load {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	l := load{int64(max(p.awaited.len()-p.idle, 0)), p.queued, p.outstanding, min(p.awaited.oldest(), p.deferred.oldest())}
	for _, due := range p.serving {
		l.oldest = min(l.oldest, due)
	}
	return l
}

// drainLimit is the time that the specification gives a Delivery.
const drainLimit = 80 * time.Second

// end sends home the terminals that have no connection yet. What they queued is still run, while some of it ends in every
// graceStep. An interruption leaves it one such step.
func (p *pool) end(ctx context.Context) {
	p.mutex.Lock()
	p.close()
	p.dismissed = append(p.dismissed, p.awaited.all()...)
	p.awaited = line{}
	left := p.outstanding
	p.mutex.Unlock()
	for deadline := p.runner.now() + drainLimit; left > 0; {
		select {
		case <-p.drained.Done():
			return
		case <-time.After(graceStep):
		}
		before := left
		if left = p.load().outstanding; left == before || ctx.Err() != nil || p.runner.now() >= deadline {
			return
		}
	}
}

// dismiss sends home the terminal of a job that got its connection too late.
func (p *pool) dismiss(j job) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.dismissed = append(p.dismissed, j)
}

// unserved is the jobs that never ran. All connections have stopped.
func (p *pool) unserved() []job {
	lines := [][]job{p.dismissed, p.deferred.all()}
	for _, behind := range p.behind {
		lines = append(lines, behind.all())
	}
	return slices.Concat(lines...)
}

// serve runs the jobs of the pool on a terminal's connection.
func (t *terminal) serve(p *pool, clerk workload.Worker) {
	r := t.runner
	for free := time.Duration(0); ; {
		if t.conn == nil {
			if !t.reconnect() {
				return
			}
			free = r.now()
		}
		j, ok := p.take(t.number)
		if !ok {
			return
		}
		clerk.Accept(j.Entry)
		s := Sample{Type: uint8(clerk.Draw()), Terminal: j.Terminal, Due: j.due, Queued: j.Queue > 0, Begun: r.now()}
		counted := r.Transactions > 0 && s.Begun >= r.Warmup
		if s.Begun >= time.Duration(r.end.Load()) || !t.claim(&s, counted) {
			// The window's last interval is to show the backlog as it stands, and no more than its count.
			if <-p.closed.Done(); !s.Queued {
				p.dismiss(j)
				continue
			}
			s.Count, s.Begun, counted = 1, r.now(), false
		}
		switch {
		case s.Queued:
			s.Waited = s.Begun - j.entered
		case j.crowded:
			s.Waited = max(free-j.entered, 0)
		}
		t.setBusy(s.Begun)
		t.execute(&s)
		t.shard.add(r, &s)
		t.waiting.Store(0)
		free = s.Ended
		if p.finish(t.number, j, s.Ended); counted && r.filled.Add(1) == r.Transactions {
			close(r.full)
		}
	}
}
