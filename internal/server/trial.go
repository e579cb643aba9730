package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// Variation is what one start changes, and no later one.
type Variation struct {
	Settings  Settings
	Placement *Placement
	// Program is another build of the same series.
	Program *installed.Program
	// Waits turns on the instruments that time waits and statements.
	Waits bool
}

// Trial is a server that runs with a variation. Nothing that a later start reads has changed.
type Trial struct {
	*Server
	stored    *Server
	watch     Watch
	extension bool         // was created for it
	forget    func() error // undoes what the server has stored of its settings
}

func (s *Server) varied(v Variation) *Server {
	varied := *s
	// A server whose data is kept, and that others may be using, must not crash because dbdyno does.
	varied.Tied, varied.onTrial = s.Tied || s.undo == nil, true
	if v.Program != nil {
		varied.Path = v.Program.Path
	}
	return &varied
}

// CanTry makes those checks of Try that do not need the server to be stopped.
func (s *Server) CanTry(ctx context.Context, v Variation) error {
	if p := v.Program; p != nil && (!s.sharesDataWith(*p)) {
		return usage.Mark(fmt.Errorf("%s cannot use the data of %s; create a server for each, and vary the server", p, s.Program))
	}
	return s.varied(v).prepare(ctx, Change{Settings: s.settingsOf(v), Placement: v.Placement})
}

// settingsOf is all that a variation sets.
func (s *Server) settingsOf(v Variation) Settings {
	settings := s.follow(v.Placement, v.Settings)
	if v.Waits {
		return slices.Concat(settings, s.flavor.instruments(slices.Concat(s.OwnSettings(), settings)))
	}
	return settings
}

// Try starts a stopped server with a variation. The caller must End the trial.
func (s *Server) Try(ctx context.Context, v Variation) (*Trial, error) {
	var t *Trial
	v.Settings = s.settingsOf(v)
	err := s.locked(func() error {
		if err := s.checkStopped(); usage.Is(err) || (err != nil && s.awaitLeftovers(ctx) != nil) {
			return err
		}
		if err := s.followMove(); err != nil {
			return err
		}
		if err := os.RemoveAll(s.File(processFile)); err != nil { // which a crash has left, and would pass for this trial's
			return err
		}
		t = &Trial{Server: s.varied(v), stored: s, forget: s.keepRemembered(v.Settings)}
		t.runtime = s.runtimeWithout(v.Settings)
		err := t.prepare(ctx, Change{Settings: v.Settings, Placement: v.Placement})
		if err == nil {
			err = t.writeTrialSettings(v.Settings)
		}
		if err == nil {
			err = t.start(ctx, t.address(), nil)
		}
		if err != nil {
			return errors.Join(err, t.tidy())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.watch = t.Watch()
	if v.Waits && s.flavor.traits().extension != "" {
		if err := t.createExtension(ctx); err != nil {
			return nil, errors.Join(err, t.End(ctx, true))
		}
	}
	return t, nil
}

// writeTrialSettings writes a file in which some settings override the server's own.
func (s *Server) writeTrialSettings(settings Settings) (err error) {
	text := "include 'data/postgresql.conf'\n" // initdb's, which includes the server's own
	if s.Engine.Protocol() == db.Postgres {
		text += settings.Text(s.Engine, "Those of one trial.")
	} else if _, text, err = s.settingsWith(settings); err != nil {
		return err
	}
	return s.writeForServer(s.File(trialFile), text)
}

// inDatabase does something on a connection to the benchmark's database.
func (s *Server) inDatabase(ctx context.Context, do func(context.Context, db.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	target, err := s.Target()
	if err != nil {
		return err
	}
	conn, err := dial(ctx, target)
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(ctx, conn)
}

func (t *Trial) createExtension(ctx context.Context) error {
	return t.inDatabase(ctx, func(ctx context.Context, conn db.Conn) error {
		there, err := engine.Exists(ctx, conn, "SELECT 1 FROM pg_extension WHERE extname = '"+t.flavor.traits().extension+"'")
		if err != nil || there {
			return err
		}
		if t.undo != nil {
			t.undo.Extension = true
			if err := t.saveUndo(t.undo); err != nil {
				return err
			}
		}
		err = db.Exec(ctx, conn, "CREATE EXTENSION "+t.flavor.traits().extension)
		t.extension = err == nil
		return err
	})
}

// Death returns a DeathError if the server has ended or crashed during the trial, and otherwise nil.
func (t *Trial) Death(ctx context.Context, failed bool) error { return t.watch.Death(ctx, failed) }

// End stops the server, even if ctx has ended. Data that is about to be restored need not be left clean.
func (t *Trial) End(ctx context.Context, clean bool) (err error) {
	if ctx = context.WithoutCancel(ctx); t.extension && clean && t.PID() != 0 {
		err = t.inDatabase(ctx, func(ctx context.Context, conn db.Conn) error {
			return db.Exec(ctx, conn, "DROP EXTENSION "+t.flavor.traits().extension)
		})
	}
	if clean && t.borrowed {
		err = errors.Join(err, t.noteShutdown())
	}
	return errors.Join(err, t.locked(func() error { return errors.Join(t.stop(ctx, clean), t.tidy()) }))
}

func (t *Trial) tidy() error {
	if t.borrowed { // no later write to the data is this trial's
		t.touchLoan()
	}
	if t.Placement.RunFrom != t.stored.Placement.RunFrom {
		_ = os.RemoveAll(t.copyDirectory(t.Placement.RunFrom))
	}
	if err := os.Remove(t.File(trialFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return t.forget()
}
