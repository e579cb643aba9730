package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// A command that works on a running server holds a lock on its run directory: a shared one, or if it is going to restart
// the server an exclusive one.

// lockRun takes that lock. It tries for a while, since a command that only looks holds it for a moment.
func (s *Server) lockRun(how int, patience time.Duration) (release func(), err error) {
	file, err := os.Open(s.File(runDirectory))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = await(ctx, func() bool {
		err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		return !errors.Is(err, syscall.EWOULDBLOCK)
	})
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("another dbdyno command is working on %s; wait for it to end", s.Directory)
	}
	return func() { _ = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close()) }, nil
}

// inUse reports whether a command is working on the server.
func (s *Server) inUse() bool {
	release, err := s.lockRun(syscall.LOCK_EX, 0)
	if err == nil {
		release()
	}
	return err != nil
}

// hasLeftovers reports whether a killed command has left something to put right.
func (s *Server) hasLeftovers() bool {
	exists := func(name string) bool { return kernel.Live.Exists(s.File(name)) }
	return slices.ContainsFunc([]string{loanFile, restoreFile, returnFile}, exists) || (exists(undoFile) && !s.inUse())
}

// Use has the server running for a command, which others may share. It starts a stopped one, and the last command to call
// done stops that again.
func (s *Server) Use(ctx context.Context) (done func() error, err error) {
	if s.hasLeftovers() {
		if err := s.locked(func() error { return s.tidyUp(ctx, false) }); err != nil {
			return nil, err
		}
	}
	release, err := s.lockRun(syscall.LOCK_SH, time.Second)
	if err != nil {
		return nil, err
	}
	done = func() error {
		release()
		return s.stopIfLast(ctx)
	}
	if s.running() != nil {
		return done, nil
	}
	s.say("Starting the server in %s for this command", s.Directory)
	err = s.locked(func() error {
		if s.running() == nil {
			if err := s.saveUndo(&undoRecord{}); err != nil {
				return fmt.Errorf("%w%s", err, s.fullDisks())
			}
		}
		return s.startWith(ctx, Change{})
	})
	if err != nil {
		return nil, errors.Join(err, done())
	}
	return done, nil
}

// stopIfLast stops a server that was started for a command, unless another still uses it.
func (s *Server) stopIfLast(ctx context.Context) error {
	if u, err := s.readUndo(); u == nil || u.WasRunning {
		return err
	}
	release, err := s.lockRun(syscall.LOCK_EX, 200*time.Millisecond)
	if err != nil {
		s.say("Another dbdyno command is using the server in %s, and will stop it", s.Directory)
		return nil
	}
	defer release()
	return s.locked(func() error {
		u, err := s.readUndo()
		if u == nil {
			return err
		}
		return s.putBack(ctx, tidying{undoRecord: u})
	})
}

// Reservation is a server that one command has to itself, so that it can restart it.
type Reservation struct {
	server *Server
	// undo is nil until the server has been set aside.
	undo   *undoRecord
	unlock func()
}

// Reserve keeps all other commands from the server, and first puts right what a killed one left. It changes nothing else.
// The caller must call Release.
func (s *Server) Reserve(ctx context.Context) (*Reservation, error) {
	unlockDirectory, err := s.lock()
	if err != nil {
		return nil, err
	}
	err = s.finishInterrupted()
	if err == nil {
		err = s.tidyUp(ctx, false)
	}
	if err != nil {
		unlockDirectory()
		return nil, err
	}
	unlockRun, err := s.lockRun(syscall.LOCK_EX, time.Second)
	if err != nil {
		unlockDirectory()
		return nil, err
	}
	own := *s
	own.held = true
	return &Reservation{server: &own, unlock: func() {
		unlockRun()
		unlockDirectory()
	}}, nil
}

// CanStop makes the checks of SetAside, and changes nothing.
func (r *Reservation) CanStop(ctx context.Context) error {
	return r.whenSafe(ctx, false, func([]runtimeSetting) error { return nil })
}

// whenSafe calls do, with what SET GLOBAL has changed, unless a restart would do harm and is not forced.
func (r *Reservation) whenSafe(ctx context.Context, force bool, do func([]runtimeSetting) error) error {
	s := r.server
	if s.running() == nil {
		if err := s.awaitLeftovers(ctx); err != nil {
			return err
		}
		return do(nil)
	}
	err := s.inspect(ctx, clientPolicy(!force), func(risks restartRisks) error {
		if reasons := risks.reasons(); len(reasons) > 0 && !force {
			return usage.Mark(fmt.Errorf("this command has to restart the server in %s, and has left it alone:\n%s",
				s.Directory, strings.Join(reasons, "\n")))
		}
		return do(risks.runtime)
	})
	if _, uninspected := errors.AsType[*inspectionError](err); force && uninspected {
		return do(nil)
	}
	return err
}

// SetAside records how the server is, and stops it. Unless forced, it refuses if that would cut other clients, lose rows,
// or bring other settings.
func (r *Reservation) SetAside(ctx context.Context, force bool) error {
	s := r.server
	return r.whenSafe(ctx, force, func(runtime []runtimeSetting) error {
		if err := r.record(runtime); err != nil {
			return err
		}
		return s.stop(ctx, true)
	})
}

// record writes down how the server is, unless that has been done. A record that is still there stays in force.
func (r *Reservation) record(runtime []runtimeSetting) error {
	s := r.server
	if r.undo != nil {
		return nil
	}
	u, err := s.readUndo()
	if err != nil {
		return err
	}
	if u == nil {
		u = &undoRecord{WasRunning: s.running() != nil, Runtime: runtime}
	}
	if err := s.saveUndo(u); err != nil {
		return err
	}
	r.undo = u
	return nil
}

// StartWithInstruments starts a server that has been set aside, on its usual port, with the instruments that time waits.
func (r *Reservation) StartWithInstruments(ctx context.Context) (*Server, error) {
	s := *r.server
	if name := s.flavor.traits().remembered; name != "" {
		err := s.Account.act(func() (err error) { r.undo.Remembered, err = os.ReadFile(s.File(name)); return err })
		if err == nil {
			err = s.saveUndo(r.undo)
		}
		if err != nil {
			return nil, err
		}
	}
	s.runtime, s.undo = r.undo.Runtime, r.undo
	trial, err := s.Try(ctx, Variation{Waits: true})
	if err != nil {
		return nil, err
	}
	return trial.Server, nil
}

// StartPrivately starts a server that has been set aside, where no client looks for it. Its later starts are there too.
func (r *Reservation) StartPrivately(ctx context.Context) (*Server, error) {
	private, err := r.server.secluded(ctx)
	if err != nil {
		return nil, err
	}
	private.runtime = r.undo.Runtime
	return private, private.Start(ctx, Change{})
}

// LeaveStopped keeps Release from starting a server that has just failed to start.
func (r *Reservation) LeaveStopped() { r.undo.WasRunning = false }

// Release puts the server back as it was found, even if ctx has ended, and lets other commands have it.
func (r *Reservation) Release(ctx context.Context) error {
	defer r.Abandon()
	if r.undo == nil {
		return nil
	}
	return r.server.putBack(ctx, tidying{undoRecord: r.undo})
}

// Abandon ends the reservation, and leaves the server as it is. It is for one that is about to be destroyed.
func (r *Reservation) Abandon() {
	if r.unlock != nil {
		r.unlock()
		r.unlock = nil
	}
}

// lock keeps other commands from starting, stopping or copying the server.
func (s *Server) lock() (release func(), err error) {
	if err := s.CheckFree(); err != nil {
		return nil, err
	}
	return durable.Lock(s.Directory)
}
