package server

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// undoRecord is undo.json: what a command has changed on a server for its own time. Each change is recorded before it
// is made. The command holds a lock on the run directory, so a record without that lock is one that a killed command
// left.
type undoRecord struct {
	Format         int    `json:"format"`
	DirectoryInode uint64 `json:"directory_inode"`
	// WasRunning is true if the command found the server running.
	WasRunning bool `json:"was_running"`
	// Runtime has the run-time settings that the command found on the server.
	Runtime []RuntimeSetting `json:"runtime_settings,omitempty"`
	// Extension is true if the command has installed Traits.WaitsExtension.
	Extension bool `json:"extension,omitempty"`
	// Password is true if the command has had a PasswordChanger change the passwords.
	Password bool `json:"password,omitempty"`
	// SavedSettings is the file FileTraits.SavedSettings as it was.
	SavedSettings []byte `json:"remembered,omitempty"`
	// RunFrom lists the directories in which trials have had a copy of the program.
	RunFrom []string `json:"run_from,omitempty"`
}

// changedDatabase reports whether undoing the record takes a running server.
func (r *undoRecord) changedDatabase() bool { return r.Extension || r.Password }

func (s *Server) saveUndo(record *undoRecord) error {
	record.Format = Format
	record.DirectoryInode = s.inode()
	return durable.WriteJSON(s.File(undoFile), record, 0o600)
}

// readUndo returns nil if there is no record.
func (s *Server) readUndo() (*undoRecord, error) {
	record, err := durable.ReadJSON[undoRecord](s.File(undoFile), "a record of changes to a server", Format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if record.DirectoryInode != s.inode() { // it was the original that ran, and this is a copy
		record.WasRunning = false
	}
	return record, nil
}

func (s *Server) removeUndo() error { return os.RemoveAll(s.File(undoFile)) }

// abandonedUndo returns the record that a killed command left, or nil.
func (s *Server) abandonedUndo() (*undoRecord, error) {
	if s.reserved {
		return nil, nil
	}
	record, err := s.readUndo()
	if record == nil || s.inUse() {
		return nil, err
	}
	return record, nil
}

// undoAbandoned puts back what a killed command has changed, if one has. The caller holds the directory's lock.
func (s *Server) undoAbandoned(ctx context.Context) error {
	record, err := s.abandonedUndo()
	if record == nil {
		return err
	}
	return s.rollBack(ctx, rollback{undoRecord: record, abandoned: true})
}

// undoAbandonedWithoutStart is undoAbandoned that leaves a stopped server stopped.
func (s *Server) undoAbandonedWithoutStart(ctx context.Context) error {
	record, err := s.abandonedUndo()
	if record == nil {
		return err
	}
	return s.rollBack(ctx, rollback{undoRecord: record, abandoned: true, staysStopped: true})
}

// undoAbandonedBeforeStart is undoAbandoned for a user who wants the server to run, whatever the record says.
func (s *Server) undoAbandonedBeforeStart(ctx context.Context, change Change) error {
	if !change.isEmpty() {
		return s.undoAbandonedWithoutStart(ctx)
	}
	record, err := s.abandonedUndo()
	if record == nil {
		return err
	}
	if !record.WasRunning && s.isRunning() {
		s.say("A killed command had left the server in %s running", s.Directory)
		record.WasRunning = true
	}
	return s.rollBack(ctx, rollback{undoRecord: record, abandoned: true})
}

// undoAbandonedAfterStop is undoAbandoned for a server that the user has just stopped.
func (s *Server) undoAbandonedAfterStop(ctx context.Context) error {
	record, err := s.abandonedUndo()
	if err != nil {
		return err
	}
	if record == nil {
		return s.dropUndo()
	}
	record.WasRunning = false
	return s.rollBack(ctx, rollback{undoRecord: record, abandoned: true})
}

// dropUndo removes what is left of a record once the user has started or stopped the server, and so has said how it is
// to be. Only a server that still has the instruments of --waits keeps the record.
func (s *Server) dropUndo() error {
	if s.reserved {
		return nil
	}
	if p := s.runningProcess(); p != nil && p.Trial {
		return nil
	}
	return s.removeUndo()
}
