package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// returning is return.json: the snapshot whose directories are being renamed into the place of the data. Without KeepAs it is
// that snapshot's own manifest under a new name, so that deciding on the return writes nothing to a disk that may be full.
type returning struct {
	Snapshot
	// KeepAs is the snapshot that the data in use becomes, if that is not thrown away.
	KeepAs *Snapshot `json:"keep_as,omitempty"`
}

// abandonedLoan returns the terms of a loan whose borrower was killed, or nil. The caller knows that no borrower lives.
func (s *Server) abandonedLoan() (*terms, error) {
	t, err := durable.ReadJSON[terms](s.File(loanFile), "a loan's", Format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && !snapshotName.MatchString(t.Snapshot) {
		return nil, fmt.Errorf("%s names no snapshot", s.File(loanFile))
	}
	return t, err
}

func (s *Server) hasSnapshot(name string) bool { return kernel.Live.Exists(s.manifest(name)) }

// reclaimAbandoned ends the loan of a borrower that was killed, unless that would throw away what someone else has written.
func (s *Server) reclaimAbandoned() error {
	if s.held {
		return nil
	}
	t, err := s.abandonedLoan()
	if t == nil {
		return err
	}
	if !s.hasSnapshot(t.Snapshot) { // the data was never lent, or is back already
		return s.endAbandonedLoan(*t)
	}
	if err := s.stop(context.Background(), false); err != nil {
		return fmt.Errorf("the data awaits a restore, since a sweep or a tuning was killed: %w", err)
	}
	if why := s.changedSinceKill(*t); why != "" {
		return usage.Mark(errors.New(s.describeChoice(why)))
	}
	if err := s.moveBack(*t, nil); err != nil {
		return fmt.Errorf("restore the data from before a sweep or a tuning that was killed: %w", err)
	}
	s.say("Restored the data that the server in %s had before a sweep or a tuning that was killed", s.Directory)
	return s.endAbandonedLoan(*t)
}

func (s *Server) describeChoice(why string) string {
	return fmt.Sprintf("the data awaits a restore after a sweep or a tuning, but %s, so both states are kept. Choose one; "+
		"the other becomes a snapshot:\n"+
		"dbdyno server recover %[2]s --use current    (the data as it is, with what the trials wrote)\n"+
		"dbdyno server recover %[2]s --use original   (the data from before the trials)", why, shellWord(s.Directory))
}

// shellWord quotes a path, if a shell needs that.
func shellWord(path string) string {
	if strings.ContainsAny(path, shellCharacters+" #") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}

// Choice is one of the two states that a killed experiment leaves.
type Choice string

// The choices.
const (
	Current  Choice = "current"  // the data as it is
	Original Choice = "original" // the data from before the trials
)

// CanRecover makes the checks of Recover, and returns the name of the snapshot that the other state would become.
func (s *Server) CanRecover(choice Choice) (string, error) {
	if err := s.CheckFree(); err != nil {
		return "", err
	}
	t, err := s.abandonedLoan()
	if err != nil {
		return "", err
	}
	if t == nil || !s.hasSnapshot(t.Snapshot) {
		return "", usage.Mark(errors.New("the server's data awaits no restore, so there is nothing to choose"))
	}
	if choice == Current {
		return "before-" + t.Snapshot, nil
	}
	return "after-" + t.Snapshot, nil
}

// Recover ends the loan of a killed experiment with the state that the user chose, and keeps the other as a snapshot, whose
// name it returns. It copies nothing.
func (s *Server) Recover(ctx context.Context, choice Choice) (kept string, err error) {
	release, err := s.lock()
	if err != nil {
		return "", err
	}
	defer release()
	if err := s.reconsider(); err != nil {
		return "", err
	}
	if err := s.recover(); err != nil {
		return "", err
	}
	if kept, err = s.CanRecover(choice); err != nil {
		return "", err
	}
	t, err := s.abandonedLoan()
	if err != nil {
		return "", err
	}
	if err := s.stop(ctx, false); err != nil {
		return "", err
	}
	if choice == Current {
		err = os.Rename(s.manifest(t.Snapshot), s.manifest(kept))
	} else {
		err = s.moveBackAndKeep(*t, kept)
	}
	if err != nil {
		return "", err
	}
	return kept, s.endAbandonedLoan(*t)
}

func (s *Server) moveBackAndKeep(t terms, name string) error {
	keepAs := &Snapshot{Format: Format, Name: name, ID: rand.Text()[:26], Taken: time.Now().UTC()}
	for _, home := range s.homes() {
		data, err := s.survey(home, home.Data(), "")
		if err != nil {
			return err
		}
		keepAs.Parts = append(keepAs.Parts, data.Extent)
	}
	return s.moveBack(t, keepAs)
}

// moveBack renames the loan's first snapshot into the place of a stopped server's data.
func (s *Server) moveBack(t terms, keepAs *Snapshot) error {
	found, err := s.FindSnapshot(t.Snapshot)
	if err != nil {
		return err
	}
	if _, err := s.surveySnapshot(found); err != nil {
		return err
	}
	// Even a rename can need a block, so the loan's other snapshots go first.
	if err := s.removeSnapshots(t.Snapshot + "-"); err != nil {
		return err
	}
	if keepAs == nil {
		err = os.Rename(s.manifest(found.Name), s.File(returnFile))
	} else {
		err = durable.WriteJSON(s.File(returnFile), &returning{found, keepAs}, 0o600)
	}
	if err != nil {
		return err
	}
	if err := durable.Sync(s.Directory); err != nil {
		return err
	}
	return s.recover()
}

// finishReturn does what return.json says, if that is there. It can be repeated from any point.
func (s *Server) finishReturn() error {
	r, err := durable.ReadJSON[returning](s.File(returnFile), "a return's", Format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !r.wellNamed() || (r.KeepAs != nil && !r.KeepAs.wellNamed()) {
		return fmt.Errorf("%s names no snapshot", s.File(returnFile))
	}
	for _, home := range s.homes() {
		aside := home.replaced()
		if r.KeepAs != nil {
			aside = filepath.Join(home.snapshots(), r.KeepAs.ID)
		}
		if err := home.exchange(filepath.Join(home.snapshots(), r.ID), aside); err != nil {
			return err
		}
		if err := durable.Sync(home.snapshots()); err != nil {
			return err
		}
	}
	if r.KeepAs != nil {
		if err := durable.WriteJSON(s.manifest(r.KeepAs.Name), r.KeepAs, 0o600); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(s.manifest(r.Name)), durable.Sync(Home(s.Directory).snapshots())); err != nil {
		return err
	}
	return errors.Join(os.Remove(s.File(returnFile)), durable.Sync(s.Directory))
}

func (s Snapshot) wellNamed() bool {
	return snapshotID.MatchString(s.ID) && snapshotName.MatchString(s.Name)
}

// removeSnapshots removes those whose names begin with a prefix.
func (s *Server) removeSnapshots(prefix string) error {
	directory := Home(s.Directory).snapshots()
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			err = errors.Join(err, os.Remove(filepath.Join(directory, entry.Name())))
		}
	}
	return errors.Join(err, durable.Sync(directory), s.sweep())
}

// endAbandonedLoan leaves it to the next start to bring back a server that was running.
func (s *Server) endAbandonedLoan(t terms) error {
	if t.WasRunning && !kernel.Live.Exists(s.File(undoFile)) {
		if err := s.saveUndo(&undoRecord{WasRunning: true}); err != nil {
			return err
		}
	}
	return s.endLoan(t)
}

// endLoan removes all that a loan has made, once the data is as it is to stay.
func (s *Server) endLoan(t terms) error {
	err := errors.Join(s.removeSnapshots(t.Snapshot), s.removeTripwire(t), os.RemoveAll(s.secretFile()),
		os.RemoveAll(s.File(trialFile)), os.RemoveAll(s.File(privateRulesFile)))
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(s.File(loanFile)), durable.Sync(s.Directory))
}

// describeUnfinished fills in what a command is doing with the server, or what a killed one has left to the next.
func (s *Server) describeUnfinished(status *Status) {
	if s.CheckFree() != nil {
		status.Unfinished = "a sweep or a tuning has the server, and lets no other client in"
		return
	}
	if t, _ := s.abandonedLoan(); t != nil && s.hasSnapshot(t.Snapshot) {
		status.AwaitsRestore = true
		status.Unfinished = "the data awaits a restore, since a sweep or a tuning was killed; it has not changed since, " +
			"so the next command that uses the server restores it"
		if why := s.changedSinceKill(*t); why != "" {
			status.Unfinished = s.describeChoice(why)
		}
		return
	}
	if kernel.Live.Exists(s.File(returnFile)) {
		status.AwaitsRestore = true
		status.Unfinished = "the data awaits a restore that was cut short; the next command that uses the server finishes it"
		return
	}
	if u, _ := s.abandonedUndo(); u != nil && u.WasRunning {
		status.Unfinished = "a command restarted the server and did not finish; the next one that uses it has it run as before"
	} else if u != nil {
		status.Unfinished = "a command started the server and did not finish; the next one that uses it tidies up, and stops it again"
	}
}
