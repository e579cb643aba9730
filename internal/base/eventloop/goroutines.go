package eventloop

import (
	"sync"
	"syscall"
	"time"
)

// NewGoroutines returns a Loop that makes each task a goroutine, and leaves all waiting to the Go runtime.
// It serves systems without epoll, and tests on a virtual clock. It cannot tell how busy it is.
func NewGoroutines() Loop { return &goroutines{} }

type goroutines struct {
	bodies []func()
}

func (g *goroutines) Add(body func()) Task {
	g.bodies = append(g.bodies, body)
	return &goroutine{woken: make(chan struct{}, 1)}
}

func (g *goroutines) Run() {
	var running sync.WaitGroup
	for _, body := range g.bodies {
		running.Go(body)
	}
	running.Wait()
}

func (*goroutines) Busy() time.Duration { return 0 }

func (*goroutines) Close() {}

type goroutine struct {
	woken chan struct{}
}

func (g *goroutine) Park(limit time.Duration) {
	var passed <-chan time.Time
	if limit != Forever {
		passed = time.After(limit)
	}
	select {
	case <-g.woken:
	case <-passed:
	}
}

func (g *goroutine) Wake() {
	select {
	case g.woken <- struct{}{}:
	default:
	}
}

func (*goroutine) Offload(work func()) { work() }

func (*goroutine) Watch(syscall.Conn) (File, error) { return nil, ErrNotWatched }
