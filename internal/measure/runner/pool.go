package runner

import (
	"container/heap"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
	"github.com/dbdyno/dbdyno/internal/workload"
)

const (
	// dispatchBatch is how many transactions are entered before the connections get a chance at the lock.
	dispatchBatch = 64
	// drainLimit is the time that the TPC-C specification gives a queued transaction, its Delivery.
	drainLimit = 80 * time.Second
)

// pool hands the transactions of paced terminals to the connections, in the order in which they fell due.
//
// A paced terminal has no goroutine. It is an entry in a heap while it keys or thinks, and a job while it waits for
// its transaction. A deferred transaction is one that its terminal only queues, and does not wait for. Those of one
// queue run one at a time.
type pool struct {
	runner *Runner
	// dispatcher is the task that runs dispatch. It is parked until the earliest terminal is due.
	dispatcher eventloop.Task

	mutex     sync.Mutex
	terminals workload.PacedTerminals
	pausing   dueHeap // the terminals that key or think
	// awaited has the jobs that terminals wait for, and deferred the deferred jobs that are next in their queues.
	awaited, deferred jobQueue
	// blocked has the further jobs of each queue that has a job in deferred or under way.
	blocked map[int32]*jobQueue
	// dismissed has the jobs that terminals were still waiting with at the end of the window.
	dismissed []job
	// serving has, for each connection, when its job was due, or never if it has none.
	serving []time.Duration
	// idle counts the connections that wait for a job, and unwoken lists those that have not been called to one.
	idle    int
	unwoken chan *terminal
	// queued counts the deferred jobs so far, and outstanding those that have not ended.
	queued, outstanding int64
	// closed ends with the window, and drained once no deferred job is outstanding after that.
	closed, drained         context.Context
	markClosed, markDrained context.CancelFunc
}

func newPool(r *Runner, terminals workload.PacedTerminals, loop eventloop.Loop) *pool {
	p := &pool{
		runner:    r,
		terminals: terminals,
		pausing:   make(dueHeap, terminals.Terminals()),
		blocked:   map[int32]*jobQueue{},
		serving:   slices.Repeat([]time.Duration{never}, r.Terminals),
		unwoken:   make(chan *terminal, r.Terminals),
	}
	p.closed, p.markClosed = context.WithCancel(r.stopping)
	p.drained, p.markDrained = context.WithCancel(r.stopping)

	p.dispatcher = loop.Add(p.dispatch)
	context.AfterFunc(p.closed, p.dispatcher.Wake)

	for i := range p.pausing {
		p.pausing[i] = dueTerminal{due: terminals.First(i), terminal: int32(i)}
	}
	heap.Init(&p.pausing)
	return p
}

// dispatch enters each terminal's transaction when it is due, until the window has ended.
func (p *pool) dispatch() {
	for p.closed.Err() == nil {
		if untilNext := p.enterDue(); untilNext > 0 {
			p.dispatcher.Park(untilNext)
		}
	}
}

// enterDue enters a batch of the transactions that are due, and returns the time until the next is.
func (p *pool) enterDue() time.Duration {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now := p.runner.now()
	end := p.runner.windowEnd()
	if p.closed.Err() != nil {
		return 0
	}

	latest := min(now, end-1)
	for i := 0; i < dispatchBatch && p.pausing.earliest() <= latest; i++ {
		p.enter(p.pausing.take(), now)
	}

	next := p.pausing.earliest()
	if next >= end {
		return eventloop.Forever
	}
	return next - now
}

// enter makes a job of a terminal's next transaction.
func (p *pool) enter(next dueTerminal, now time.Duration) {
	j := job{
		Entry:       p.terminals.Enter(int(next.terminal)),
		due:         next.due,
		entered:     now,
		poolWasBusy: p.awaited.len()+p.deferred.len() >= p.idle,
	}
	if j.Queue == 0 {
		p.awaited.push(j)
		p.wakeOne()
		return
	}

	p.queued++
	p.outstanding++
	// Without the minimum, a terminal with no keying and think time would fill the queue while no time passes.
	pause := max(p.terminals.Next(int(next.terminal)), time.Millisecond)
	p.pausing.add(dueTerminal{due: now + pause, terminal: next.terminal})

	if blocked := p.blocked[j.Queue]; blocked != nil {
		blocked.push(j)
		return
	}
	p.blocked[j.Queue] = &jobQueue{}
	p.deferred.push(j)
	p.wakeOne()
}

// take waits for a connection's next job. It returns false once there will be none, or if the connection is idle and
// has to move.
func (p *pool) take(connection *terminal) (j job, ok bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for p.runner.stopping.Err() == nil {
		switch {
		case p.deferred.firstDue() < p.awaited.firstDue():
			j = p.deferred.pop()
		case p.awaited.len() > 0:
			j = p.awaited.pop()
		case connection.mustMove.Load():
			return job{}, false
		default:
			p.awaitJob(connection)
			continue
		}
		p.serving[connection.number] = j.due
		return j, true
	}
	return job{}, false
}

// awaitJob gives up the pool's mutex while a connection is parked.
func (p *pool) awaitJob(connection *terminal) {
	p.idle++
	connection.idle = true
	if !connection.listed {
		connection.listed = true
		p.unwoken <- connection
	}

	p.mutex.Unlock()
	connection.task.Park(eventloop.Forever)
	p.mutex.Lock()

	connection.idle = false
	p.idle--
}

// wakeOne calls the connection that has been idle the longest, if there is one.
func (p *pool) wakeOne() {
	for len(p.unwoken) > 0 {
		connection := <-p.unwoken
		connection.listed = false
		if connection.idle {
			connection.task.Wake()
			return
		}
	}
}

// finish is told that a connection's job ended at the given time.
// The job's terminal then begins to think, or if the job was deferred, the next of its queue may run.
func (p *pool) finish(connection int, j job, ended time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.serving[connection] = never

	if j.Queue == 0 {
		due := ended + p.terminals.Next(int(j.Terminal))
		if due < p.pausing.earliest() {
			p.dispatcher.Wake()
		}
		p.pausing.add(dueTerminal{due: due, terminal: j.Terminal})
		return
	}

	if blocked := p.blocked[j.Queue]; blocked.len() > 0 {
		p.deferred.pushFront(blocked.pop()) // it has waited already
		p.wakeOne()
	} else {
		delete(p.blocked, j.Queue)
	}
	p.outstanding--
	if p.outstanding == 0 && p.closed.Err() != nil {
		p.markDrained()
	}
}

// poolState is a pool at one moment.
type poolState struct {
	// waiting counts the terminals for which no connection is free.
	waiting             int64
	queued, outstanding int64
	// oldestDue is when the oldest transaction that has not ended was due, or never.
	oldestDue time.Duration
}

func (p *pool) state() poolState {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	state := poolState{
		waiting:     int64(max(p.awaited.len()-p.idle, 0)),
		queued:      p.queued,
		outstanding: p.outstanding,
		oldestDue:   min(p.awaited.firstDue(), p.deferred.firstDue()),
	}
	for _, due := range p.serving {
		state.oldestDue = min(state.oldestDue, due)
	}
	return state
}

// drain ends the window, and waits for the deferred jobs as long as one of them ends in every graceStep.
// If ctx has ended, they get one such step.
func (p *pool) drain(ctx context.Context) {
	outstanding := p.close()
	deadline := p.runner.now() + drainLimit
	for outstanding > 0 {
		select {
		case <-p.drained.Done():
			return
		case <-time.After(graceStep):
		}

		before := outstanding
		outstanding = p.state().outstanding
		if outstanding == before || ctx.Err() != nil || p.runner.now() >= deadline {
			return
		}
	}
}

// close dismisses the terminals that have no connection yet, and returns the number of outstanding deferred jobs.
func (p *pool) close() int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.markClosed()
	p.dismissed = append(p.dismissed, p.awaited.all()...)
	p.awaited = jobQueue{}
	return p.outstanding
}

// dismiss gives up a job that got its connection too late.
func (p *pool) dismiss(j job) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.dismissed = append(p.dismissed, j)
}

// unserved returns the jobs that never ran. All connections must have stopped.
func (p *pool) unserved() []job {
	jobs := slices.Concat(p.dismissed, p.deferred.all())
	for _, blocked := range p.blocked {
		jobs = append(jobs, blocked.all()...)
	}
	return jobs
}
