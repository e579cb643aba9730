package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Use has the server running for a command, and lets other commands share it. It starts a stopped server, and the last
// command to call done stops that again.
func (s *Server) Use(ctx context.Context) (done func() error, err error) {
	if s.hasUnfinishedWork() {
		if err := s.withLock(func() error { return s.undoAbandoned(ctx) }); err != nil {
			return nil, err
		}
	}
	release, err := s.lockRunDirectory(syscall.LOCK_SH, time.Second)
	if err != nil {
		return nil, err
	}
	done = func() error {
		release()
		return s.stopIfLastUser(ctx)
	}
	if s.isRunning() {
		return done, nil
	}

	s.say("Starting the server in %s for this command", s.Directory)
	if err := s.withLock(func() error { return s.startForCommand(ctx) }); err != nil {
		return nil, errors.Join(err, done())
	}
	return done, nil
}

// hasUnfinishedWork reports whether a killed command has left something to put right.
func (s *Server) hasUnfinishedWork() bool {
	if slices.ContainsFunc([]string{leaseFile, restoreFile, returnFile}, s.hasFile) {
		return true
	}
	return s.hasFile(undoFile) && !s.inUse()
}

func (s *Server) hasFile(name string) bool { return kernel.Live.Exists(s.File(name)) }

// startForCommand records that the server was stopped, and starts it.
func (s *Server) startForCommand(ctx context.Context) error {
	if !s.isRunning() { // another command may have started it meanwhile
		if err := s.saveUndo(&undoRecord{}); err != nil {
			return fmt.Errorf("%w%s", err, s.fullDisks())
		}
	}
	return s.startLocked(ctx, Change{})
}

// stopIfLastUser stops a server that was started for a command, unless another command still uses it.
func (s *Server) stopIfLastUser(ctx context.Context) error {
	record, err := s.readUndo()
	if record == nil || record.WasRunning {
		return err
	}
	release, err := s.lockRunDirectory(syscall.LOCK_EX, 200*time.Millisecond)
	if err != nil {
		s.say("Another dbdyno command is using the server in %s, and will stop it", s.Directory)
		return nil
	}
	defer release()

	return s.withLock(func() error {
		record, err := s.readUndo() // another command may have undone it meanwhile
		if record == nil {
			return err
		}
		return s.rollBack(ctx, rollback{undoRecord: record})
	})
}
