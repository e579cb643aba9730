package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/db"
)

// undoRecord is undo.json: what a command has changed on a server for its own time. Each change is recorded before it is
// made. The command holds a lock on the run directory, so a record without that lock is one that a killed command left.
type undoRecord struct {
	Format    int    `json:"format"`
	Directory uint64 `json:"directory_inode"`
	// WasRunning is how the command found the server, and Runtime what SET GLOBAL had changed on it.
	WasRunning bool             `json:"was_running"`
	Runtime    []runtimeSetting `json:"runtime_settings,omitempty"`
	// Extension is true if the command has installed the extension for --waits.
	Extension bool `json:"extension,omitempty"`
	// Password is true if it has changed the passwords of an observer's accounts.
	Password bool `json:"password,omitempty"`
	// Remembered is the file in which an observer stores its settings, as it was.
	Remembered []byte `json:"remembered,omitempty"`
	// RunFrom is the directories in which trials have had a copy of the program.
	RunFrom []string `json:"run_from,omitempty"`
}

func (s *Server) saveUndo(u *undoRecord) error {
	u.Format, u.Directory = Format, s.inode()
	return durable.WriteJSON(s.File(undoFile), u, 0o600)
}

// readUndo returns nil if there is no record.
func (s *Server) readUndo() (*undoRecord, error) {
	u, err := durable.ReadJSON[undoRecord](s.File(undoFile), "a record of changes to a server", Format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && u.Directory != s.inode() { // it was the original that ran, and this is a copy
		u.WasRunning = false
	}
	return u, err
}

func (s *Server) removeUndo() error { return os.RemoveAll(s.File(undoFile)) }

// abandonedUndo returns the record that a killed command left, or nil.
func (s *Server) abandonedUndo() (*undoRecord, error) {
	if s.held {
		return nil, nil
	}
	u, err := s.readUndo()
	if u == nil || s.inUse() {
		return nil, err
	}
	return u, nil
}

// tidying is one putting back of a server.
type tidying struct {
	*undoRecord
	// late is true if the record is an earlier command's. Then others may have begun to use the server, and each step is reported.
	late bool
	// staysStopped keeps a stopped server from being started for good. The record then stays, for the next start.
	staysStopped bool
}

// tidyUp puts back what a killed command has changed, if one has. The caller holds the directory's lock.
func (s *Server) tidyUp(ctx context.Context, staysStopped bool) error {
	u, err := s.abandonedUndo()
	if u == nil {
		return err
	}
	return s.putBack(ctx, tidying{undoRecord: u, late: true, staysStopped: staysStopped})
}

// putBack undoes a record. It can be repeated from any point, and goes on even if ctx has ended.
func (s *Server) putBack(ctx context.Context, t tidying) error {
	ctx = context.WithoutCancel(ctx)
	if p := s.running(); p != nil {
		if stays, err := s.stopIfChanged(ctx, p, t); err != nil || stays {
			return err
		}
	}
	if s.running() == nil {
		if err := s.restoreFiles(t.undoRecord); err != nil {
			return err
		}
		if !t.WasRunning || t.staysStopped {
			return s.putBackStopped(ctx, t)
		}
		if err := s.startWith(ctx, Change{}); err != nil {
			return fmt.Errorf("start the server in %s again: %w", s.Directory, err)
		}
		s.report(t, "Started the server in %s again, which a killed command had stopped", s.Directory)
	}
	if err := s.undoInDatabase(ctx, t); err != nil {
		return err
	}
	changed, err := s.applyRuntime(ctx, t.Runtime)
	if err == nil && len(changed) > 0 {
		s.say("Put back what SET GLOBAL had changed: %s", namesOf(changed))
	}
	// A value that the server refuses now, it would refuse at every further attempt.
	return errors.Join(err, s.removeUndo())
}

func (s *Server) report(t tidying, format string, args ...any) {
	if t.late {
		s.say(format, args...)
	}
}

// stopIfChanged stops a server that does not run as it was found. It leaves it running, and says so, if the stop would lose
// rows or cut the clients that have come since a kill.
func (s *Server) stopIfChanged(ctx context.Context, p *process, t tidying) (stays bool, err error) {
	if p.Private {
		return false, s.stop(ctx, true)
	}
	// A killed command may have left it starting, or shutting down.
	if t.late && s.awaitReady(ctx, p, s.address(), s.markLogs()) != nil && !p.Runs() {
		return false, s.awaitLeftovers(ctx)
	}
	if t.WasRunning && !p.Trial {
		return false, nil
	}
	if err := s.undoInDatabase(ctx, t); err != nil {
		return false, err
	}
	var reasons []string
	err = s.inspect(ctx, clientPolicy(t.late), func(risks restartRisks) error {
		risks.unloaded = nil
		if reasons = risks.reasons(); len(reasons) > 0 {
			return nil
		}
		if err := s.addRuntime(t.undoRecord, risks.runtime); err != nil {
			return err
		}
		return s.stop(ctx, true)
	})
	unknown, uninspected := errors.AsType[*inspectionError](err)
	switch {
	case uninspected && unknown.mayLoseRows && s.running() != nil:
		reasons = []string{fmt.Sprint("a stop might empty MEMORY tables, which dbdyno could not look at: ", unknown.cause)}
		err = nil
	case uninspected:
		err = s.stop(ctx, true)
	}
	switch {
	case err != nil:
		return false, err
	case len(reasons) > 0 && t.WasRunning:
		s.say("The server in %s keeps the instruments of --waits until a later command can restart it: %s",
			s.Directory, strings.Join(reasons, "; and "))
		return true, nil
	case len(reasons) > 0:
		s.say("The server in %s was started for one command, and stays running until `dbdyno server stop`: %s",
			s.Directory, strings.Join(reasons, "; and "))
		return true, s.removeUndo()
	case t.WasRunning:
		s.report(t, "Stopped the server in %s, which a killed command had left with its instruments on", s.Directory)
	default:
		s.report(t, "Stopped the server in %s, which a killed command had left running", s.Directory)
	}
	return false, nil
}

// addRuntime records what SET GLOBAL has changed while the instruments were on, over what it had changed before.
func (s *Server) addRuntime(u *undoRecord, later []runtimeSetting) error {
	if !u.WasRunning || len(later) == 0 {
		return nil
	}
	u.Runtime = slices.DeleteFunc(u.Runtime, func(earlier runtimeSetting) bool {
		return slices.ContainsFunc(later, func(r runtimeSetting) bool { return r.Name == earlier.Name })
	})
	u.Runtime = append(u.Runtime, later...)
	return s.saveUndo(u)
}

// restoreFiles is for a stopped server.
func (s *Server) restoreFiles(u *undoRecord) error {
	err := errors.Join(os.RemoveAll(s.File(trialFile)), os.RemoveAll(s.File(privateRulesFile)))
	for _, directory := range u.RunFrom {
		err = errors.Join(err, os.RemoveAll(s.copyDirectory(directory)))
	}
	if err != nil || u.Remembered == nil {
		return err
	}
	err = s.Account.act(func() error { return durable.Write(s.File(s.flavor.traits().remembered), u.Remembered, 0o600) })
	if err != nil {
		return err
	}
	u.Remembered = nil
	return s.saveUndo(u)
}

// putBackStopped starts a server that is to stay stopped only if something in its data has to be undone.
func (s *Server) putBackStopped(ctx context.Context, t tidying) error {
	if t.Extension || t.Password {
		private, err := s.secluded(ctx)
		if err != nil {
			return err
		}
		if err := private.startWith(ctx, Change{}); err != nil {
			return fmt.Errorf("start the server to undo what a command changed in it: %w", err)
		}
		err = errors.Join(private.undoInDatabase(ctx, t), private.stop(ctx, true), s.restoreFiles(t.undoRecord))
		if err != nil {
			return err
		}
	}
	if t.WasRunning {
		return nil
	}
	return s.removeUndo()
}

// undoInDatabase is for a running server.
func (s *Server) undoInDatabase(ctx context.Context, t tidying) error {
	if !t.Extension && !t.Password {
		return nil
	}
	if t.Password {
		if err := s.restoreObserverPasswords(ctx); err != nil {
			return err
		}
		s.report(t, "Gave %s and root their password back, which a killed command had changed", User)
	}
	if extension := s.flavor.traits().extension; t.Extension {
		err := s.inDatabase(ctx, func(ctx context.Context, conn db.Conn) error {
			return db.Exec(ctx, conn, "DROP EXTENSION IF EXISTS "+extension)
		})
		if _, refused := errors.AsType[*db.ServerError](err); refused { // as when a view of the user's needs it
			s.say("The extension %s, which --waits installed, stays: %v", extension, err)
		} else if err != nil {
			return fmt.Errorf("drop the extension %s: %w", extension, err)
		} else {
			s.report(t, "Dropped the extension %s, which a killed command had installed", extension)
		}
	}
	t.Extension, t.Password = false, false
	return s.saveUndo(t.undoRecord)
}

// tidyUpForStart is tidyUp for a user who wants the server to run, whatever the record says.
func (s *Server) tidyUpForStart(ctx context.Context, change Change) error {
	u, err := s.abandonedUndo()
	if u == nil {
		return err
	}
	if !change.isNone() {
		return s.putBack(ctx, tidying{undoRecord: u, late: true, staysStopped: true})
	}
	if !u.WasRunning && s.running() != nil {
		s.say("A killed command had left the server in %s running", s.Directory)
	}
	u.WasRunning = u.WasRunning || s.running() != nil
	return s.putBack(ctx, tidying{undoRecord: u, late: true})
}

// endUndo drops what is left of a record once the user has started or stopped the server, and so said how it is to be.
// Only a server that still has the instruments of --waits keeps it.
func (s *Server) endUndo() error {
	if p := s.running(); s.held || (p != nil && p.Trial) {
		return nil
	}
	return s.removeUndo()
}

// tidyUpAfterStop is tidyUp for a server that the user has just stopped.
func (s *Server) tidyUpAfterStop(ctx context.Context) error {
	u, err := s.abandonedUndo()
	if err != nil {
		return err
	}
	if u != nil {
		u.WasRunning = false
		return s.putBack(ctx, tidying{undoRecord: u, late: true})
	}
	return s.endUndo()
}
