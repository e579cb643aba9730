package runner

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/dbdyno/dbdyno/internal/workload"
)

// maxConnecting bounds the connections that are opened at once, since a server's listen queue may be short.
const maxConnecting = 16

// open makes the loops and the terminals, and connects them.
func (r *Runner) open(ctx context.Context) error {
	loops := r.Loops()
	for range loops {
		if _, err := r.addLoop(); err != nil {
			return err
		}
	}
	r.addSpareProcessors()
	if r.Paced {
		if err := r.openPool(); err != nil {
			return err
		}
	}
	for number := range r.Terminals {
		loop := r.loops[number*loops/r.Terminals] // neighbours in memory share cache lines, so they share a loop
		r.terminals = append(r.terminals, r.newTerminal(number, loop))
	}
	r.wakeAllAfter(r.stopping)
	if r.Paced {
		r.wakeAllAfter(r.pool.closed)
	}

	if err := r.connectTerminals(ctx); err != nil {
		return err
	}
	for _, t := range r.terminals {
		if err := t.attach(); err != nil {
			return t.named(err)
		}
	}
	return nil
}

// openPool gives the pool a loop of its own, so that no connection's work makes a terminal late.
func (r *Runner) openPool() error {
	paced, ok := r.mix.(workload.Paced)
	if !ok {
		return errors.New("the workload has no keying and think times")
	}
	loop, err := r.addLoop()
	if err != nil {
		return err
	}
	r.pool = newPool(r, paced.PacedTerminals(), loop)
	return nil
}

func (r *Runner) newTerminal(number int, loop *clientLoop) *terminal {
	t := &terminal{runner: r, number: number, buffer: &loop.buffer}
	t.task = loop.Add(t.run)
	if r.Paced {
		t.work = r.pool.terminals.NewWorker()
	} else {
		t.work = r.mix.Terminal(number)
	}
	t.bulk, _ = t.work.(workload.Bulk)
	return t
}

func (r *Runner) connectTerminals(ctx context.Context) error {
	group, connecting := errgroup.WithContext(ctx)
	group.SetLimit(maxConnecting)
	for _, t := range r.terminals {
		if connecting.Err() != nil {
			break
		}
		group.Go(func() error { return t.named(t.dial(connecting)) })
	}

	err := group.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// named says which terminal an error belongs to, if there is an error.
func (t *terminal) named(err error) error {
	if err == nil {
		return nil
	}
	noun := "terminal"
	if t.runner.Paced {
		noun = "connection"
	}
	return fmt.Errorf("%s %d of %d: %w", noun, t.number+1, t.runner.Terminals, err)
}
