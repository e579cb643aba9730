package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/db"
)

// terms is loan.json, which its borrower holds a lock on. Without that lock the borrower was killed.
type terms struct {
	Format int `json:"format"`
	// Snapshot is the name of that of the data as it was found. The names of further ones begin with it.
	Snapshot   string `json:"snapshot"`
	WasRunning bool   `json:"was_running"`
	// Watched is true if the borrower touches this file each second, so that its time says when the borrower last lived.
	Watched bool `json:"watched,omitempty"`
	// Tripwire names a file in the data directory that any start but a trial's removes.
	Tripwire string `json:"tripwire,omitempty"`
}

// Lease is a server in the hands of an experiment. It runs where no other client can reach it, on data that is thrown away.
// Whatever becomes of the experiment, the data that the server had is not lost.
type Lease struct {
	*Server
	terms
	reservation *Reservation
	// release ends the lock on loan.json, and the touching of it.
	release func()
	kept    int
}

// CheckFree fails while an experiment has the server.
func (s *Server) CheckFree() error {
	if _, err := os.Lstat(s.File(loanFile)); err != nil || s.held {
		return nil //nolint:nilerr // there is no loan
	}
	release, err := durable.Lock(s.File(loanFile))
	if err != nil {
		return fmt.Errorf("a sweep or a tuning is using the server in %s; wait for that to end, or interrupt it", s.Directory)
	}
	release()
	return nil
}

// Acquire reserves the server and lends it. The caller must Return it.
func (s *Server) Acquire(ctx context.Context) (*Lease, error) {
	r, err := s.Reserve(ctx)
	if err != nil {
		return nil, err
	}
	if err := CanLend(ctx, r); err != nil {
		return nil, errors.Join(err, r.Release(ctx))
	}
	return r.Lend(ctx)
}

// Lend stops the server and takes a snapshot of it. The caller must Return the loan, which ends the reservation, as a
// failure does.
func (r *Reservation) Lend(ctx context.Context) (*Lease, error) {
	private, err := r.server.secluded(ctx)
	if err != nil {
		return nil, errors.Join(err, r.Release(ctx))
	}
	password, err := private.passwordForLoan()
	if err != nil {
		return nil, errors.Join(err, r.Release(ctx))
	}
	if err := r.stopForLoan(ctx, private, password); err != nil {
		return nil, errors.Join(err, r.Release(ctx))
	}
	private.borrowed, private.runtime, private.private.password = true, r.undo.Runtime, password
	l := &Lease{Server: private, reservation: r, release: func() {}}
	l.terms = terms{Format: Format, Snapshot: "experiment-" + strings.ToLower(rand.Text()[:8]), WasRunning: r.undo.WasRunning,
		Watched: true, Tripwire: tripwireOf(private)}
	if err := l.begin(ctx); err != nil {
		return nil, errors.Join(err, l.Release(ctx))
	}
	return l, nil
}

// stopForLoan leaves the server cleanly stopped.
func (r *Reservation) stopForLoan(ctx context.Context, private *Server, password db.Secret) error {
	if r.server.Engine == db.OceanBase {
		if err := r.lockOutOfObserver(ctx, password); err != nil {
			return err
		}
		return r.server.stop(ctx, true)
	}
	if err := r.SetAside(ctx, false); err != nil || private.State() != Crashed {
		return err
	}
	if err := private.Start(ctx, Change{}); err != nil {
		return err
	}
	return private.Stop(ctx)
}

// lockOutOfObserver changes the passwords before the snapshot, so that no trial ever takes the usual one.
func (r *Reservation) lockOutOfObserver(ctx context.Context, password db.Secret) error {
	s := r.server
	if err := r.whenSafe(ctx, false, r.record); err != nil {
		return err
	}
	if err := s.startWith(ctx, Change{}); err != nil {
		return err
	}
	if err := s.checkNoOtherAccounts(ctx); err != nil {
		return err
	}
	r.undo.Password = true
	if err := s.saveUndo(r.undo); err != nil {
		return err
	}
	return s.setObserverPasswords(ctx, password)
}

func (l *Lease) begin(ctx context.Context) error {
	if err := durable.WriteJSON(l.File(loanFile), &l.terms, 0o600); err != nil {
		return err
	}
	var unlock func()
	var err error
	waiting, cancel := context.WithTimeout(ctx, time.Second) // for a command that only looks
	defer cancel()
	_ = await(waiting, func() bool {
		unlock, err = durable.Lock(l.File(loanFile))
		return err == nil
	})
	if err != nil {
		return err
	}
	living, die := context.WithCancel(context.WithoutCancel(ctx))
	go l.keepTouchingLoan(living)
	l.release = func() {
		die()
		unlock()
	}
	if err := l.layTripwire(l.terms); err != nil {
		return err
	}
	l.touchLoan()
	_, err = l.Server.Snapshot(ctx, l.Found(), false)
	return err
}

// Found names the snapshot of the data as it was.
func (l *Lease) Found() string { return l.terms.Snapshot }

// Keep takes a snapshot that lasts as long as the loan, and returns its name.
func (l *Lease) Keep(ctx context.Context) (string, error) {
	l.kept++
	snapshot, err := l.Server.Snapshot(ctx, fmt.Sprint(l.Found(), "-", l.kept), false)
	return snapshot.Name, err
}

// Restore puts a snapshot in place of the last trial's data, unless someone else has started the server on that.
func (l *Lease) Restore(ctx context.Context, name string) (Snapshot, error) {
	if l.startedByOthers(l.terms) != "" {
		return Snapshot{}, errors.New("the server has been started by hand during the experiment")
	}
	return l.Server.Restore(ctx, name)
}

// Try first records where the trial is to have a copy of the program, which a kill would leave there.
func (l *Lease) Try(ctx context.Context, v Variation) (*Trial, error) {
	undo, p := l.reservation.undo, v.Placement
	if p != nil && p.RunFrom != "" && p.RunFrom != l.Placement.RunFrom && !slices.Contains(undo.RunFrom, p.RunFrom) {
		undo.RunFrom = append(undo.RunFrom, p.RunFrom)
		if err := l.saveUndo(undo); err != nil {
			return nil, err
		}
	}
	return l.Server.Try(ctx, v)
}

// StartToLoad starts the server with its own settings. It also learns which of the run-time settings differ from those.
func (l *Lease) StartToLoad(ctx context.Context) (*Trial, error) {
	trial, err := l.Try(ctx, Variation{})
	if err == nil {
		l.runtime = trial.applied
	}
	return trial, err
}

// Release puts the data back, which takes no free space, and starts the server if it was running.
// It does so even if ctx has ended.
func (l *Lease) Release(ctx context.Context) error {
	defer l.Abandon()
	ctx = context.WithoutCancel(ctx)
	err := l.locked(func() error {
		if !l.hasSnapshot(l.Found()) {
			return l.endLoan(l.terms)
		}
		if err := l.stop(ctx, false); err != nil {
			return err
		}
		if why := l.startedByOthers(l.terms); why != "" {
			return errors.New(l.describeChoice(why))
		}
		if err := l.moveBack(l.terms, nil); err != nil {
			return err
		}
		return l.endLoan(l.terms)
	})
	if err != nil {
		return fmt.Errorf("the server in %s does not have its own data back yet: %w", l.Directory, err)
	}
	return l.reservation.Release(ctx)
}

// Abandon ends the loan's locks, and leaves the server as it is. It is for one that is about to be destroyed.
func (l *Lease) Abandon() {
	l.release()
	l.release = func() {}
	l.reservation.Abandon()
}
