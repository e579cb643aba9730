package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Restore puts a snapshot, or without a name the latest, in place of a stopped server's files. It first copies
// every part beside the one in use. Writing restore.json then decides: before it the server is as it was, and
// after it the next command finishes the exchange.
func (s *Server) Restore(ctx context.Context, name string) (restored Snapshot, err error) {
	err = s.locked(func() error {
		tidyErr := s.tidyUp(ctx, true) // which fails for data that does not start, and needs this restore
		if restored, err = s.CanRestore(name); err != nil {
			return err
		}
		if err := errors.Join(s.stage(ctx, &restored), s.recover()); err != nil || tidyErr == nil {
			return err
		}
		return s.removeUndo()
	})
	return restored, err
}

// CanRestore makes the first checks of Restore, and returns the snapshot that it would take.
func (s *Server) CanRestore(name string) (Snapshot, error) {
	snapshot, err := s.FindSnapshot(name)
	return snapshot, cmp.Or(err, s.checkStopped())
}

// surveySnapshot lists a snapshot's parts for a restore, and fails unless they are whole.
func (s *Server) surveySnapshot(snapshot Snapshot) (trees []*tree, err error) {
	for i, home := range s.homes() {
		t, err := s.survey(home, filepath.Join(home.snapshots(), snapshot.ID), home.restoring())
		if want := snapshot.Parts[i]; err == nil && t.Extent != want {
			err = fmt.Errorf("%s holds %d files of %d bytes, and had %d of %d", t.from, t.Files, t.Size, want.Files, want.Size)
		}
		if err != nil {
			return nil, fmt.Errorf("the snapshot %s is damaged, so the server is left as it is: %w", snapshot.Name, err)
		}
		trees = append(trees, t)
	}
	return trees, nil
}

func (s *Server) stage(ctx context.Context, snapshot *Snapshot) error {
	trees, err := s.surveySnapshot(*snapshot)
	if err != nil {
		return err
	}
	if snapshot.Cloned, err = s.copyTrees(ctx, trees); err != nil {
		return err
	}
	return durable.WriteJSON(s.File(restoreFile), snapshot, 0o600)
}

// reconsider calls off a killed command's restore that has yet to move any data, if someone may have used that data since.
func (s *Server) reconsider() error {
	home := Home(s.Directory)
	if !kernel.Live.Exists(home.Data()) {
		return nil
	}
	if r, err := durable.ReadJSON[returning](s.File(returnFile), "a return's", Format); err == nil && r.wellNamed() {
		switch {
		case !kernel.Live.Exists(filepath.Join(home.snapshots(), r.ID)):
			return nil
		case r.KeepAs != nil:
			return os.Remove(s.File(returnFile))
		default: // the loan is still there, and its end looks at the data anew
			return os.Rename(s.File(returnFile), s.manifest(r.Name))
		}
	}
	decided := modified(s.File(restoreFile))
	if decided.IsZero() || !kernel.Live.Exists(home.restoring()) {
		return nil
	}
	changed, err := s.firstWrittenAfter(decided)
	if err != nil || changed == "" {
		return err
	}
	s.say("Called off the restore of a killed command, since %s has changed since the kill", changed)
	return os.Remove(s.File(restoreFile))
}

// recover finishes a restore that was decided, and removes what an undecided one or a snapshot left.
func (s *Server) recover() error {
	if err := s.finishReturn(); err != nil {
		return err
	}
	switch _, err := durable.ReadJSON[Snapshot](s.File(restoreFile), "a restore's", Format); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	default:
		for _, home := range s.homes() {
			if err := home.exchange(home.restoring(), home.replaced()); err != nil {
				return err
			}
		}
		if err := errors.Join(os.Remove(s.File(restoreFile)), durable.Sync(s.Directory)); err != nil {
			return err
		}
	}
	err := s.sweep()
	for _, home := range s.homes() {
		err = errors.Join(err, os.RemoveAll(home.restoring()), os.RemoveAll(home.replaced()))
	}
	return err
}

// exchange renames the data aside, and another directory into its place. It can be repeated from any point.
// It fails for a home that is missing, whose disk may come back.
func (h Home) exchange(fresh, aside string) error {
	if _, err := os.Lstat(fresh); err == nil {
		if err := os.Rename(h.Data(), aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Rename(fresh, h.Data()); err != nil {
			return err
		}
	}
	return durable.Sync(string(h))
}
