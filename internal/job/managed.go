package job

import (
	"context"
	"errors"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/server"
)

// WithServer does some work with the job's managed server running, if it has one, and leaves that as it found it.
func (inv *Invocation) WithServer(ctx context.Context, j *Job, work func() error) error {
	if j.Server == nil || j.DryRun {
		return work()
	}
	j.Server.Say = inv.Console.Printf
	if j.Waits {
		return inv.withInstruments(ctx, j, work)
	}
	putBack, err := j.Server.Use(ctx)
	if err != nil {
		return err
	}
	j.Run.SetManagedServer(j.Server)
	err = inv.WatchServer(ctx, j.Server, work)
	return inv.AlsoFailed(err, putBack())
}

// withInstruments restarts the server with its instruments on, and afterwards stops it or starts it as it was.
func (inv *Invocation) withInstruments(ctx context.Context, j *Job, work func() error) (err error) {
	reservation, err := j.Server.Reserve(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if !j.Named { // the server is about to be removed
			reservation.Abandon()
			return
		}
		err = inv.AlsoFailed(err, reservation.Release(ctx))
	}()
	if err := j.Server.CheckVariation(ctx, server.Variation{Waits: true}); err != nil {
		return err
	}
	if err := reservation.StopServer(ctx, false); err != nil {
		return spelling.Errorf("%v: %w", option.Waits, err)
	}
	inv.Console.Printf("Starting the server with its instruments on, for this command")
	running, err := reservation.StartWithInstruments(ctx)
	if err != nil {
		return spelling.Errorf("%v: %w", option.Waits, err)
	}
	j.Run.SetManagedServer(running)
	return inv.WatchServer(ctx, running, work)
}

// WatchServer does some work on a running server. If the server dies meanwhile, it adds the cause from its log.
func (inv *Invocation) WatchServer(ctx context.Context, running *server.Server, work func() error) error {
	watch := running.Watch()
	err := work()
	death := watch.CheckAlive(ctx, err != nil)
	if death != nil && (err == nil || usage.IsReported(err)) {
		inv.printError(death)
		return err
	}
	return errors.Join(death, err)
}

// AlsoFailed adds the failure of putting a server back to the outcome of the work, so that neither hides the other.
func (inv *Invocation) AlsoFailed(work, puttingBack error) error {
	if puttingBack != nil && (usage.IsReported(work) || errors.Is(work, context.Canceled)) {
		inv.printError(puttingBack)
		return work
	}
	return errors.Join(work, puttingBack)
}

// printError is for an error that is not the one that ends the command.
func (inv *Invocation) printError(err error) {
	inv.Console.Printf("error: %s", strings.ReplaceAll(err.Error(), "\n", "\n  "))
}
