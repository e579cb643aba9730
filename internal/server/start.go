package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Change is what a start is to change for good.
type Change struct {
	Settings  Settings
	Placement *Placement
	Port      int
}

func (c Change) isNone() bool { return len(c.Settings) == 0 && c.Placement == nil && c.Port == 0 }

// CanStart makes the checks of Start, and changes nothing.
func (s *Server) CanStart(ctx context.Context, change Change) error {
	if s.running() != nil && change.isNone() {
		return nil
	}
	trial := *s
	change.Settings = s.follow(change.Placement, change.Settings)
	return cmp.Or(s.checkStopped(), trial.prepare(ctx, change))
}

// Start starts the server, waits until it takes connections, and verifies its placement. If it fails, the server is
// stopped and the change is not kept. Starting a running server without a change only waits for it.
func (s *Server) Start(ctx context.Context, change Change) error {
	scratch.Keep(s.Directory) // a temporary server that was left behind is now one that its user wants
	return s.locked(func() error {
		if err := s.tidyUpForStart(ctx, change); err != nil {
			return err
		}
		if err := s.startWith(ctx, change); err != nil {
			return err
		}
		return s.endUndo()
	})
}

// startWith is Start for a caller that holds the lock.
func (s *Server) startWith(ctx context.Context, change Change) error {
	if p := s.running(); p != nil && change.isNone() {
		return s.awaitReady(ctx, p, s.address(), nil)
	}
	if err := s.checkStopped(); usage.Is(err) || (err != nil && s.awaitLeftovers(ctx) != nil) {
		return err
	}
	if err := s.followMove(); err != nil {
		return err
	}
	change.Settings = s.follow(change.Placement, change.Settings)
	before, text, forget := s.Spec, "", s.keepRemembered(change.Settings)
	err := s.prepare(ctx, change)
	if err == nil && len(change.Settings) > 0 {
		text, err = s.change(change.Settings)
	}
	if err == nil {
		err = s.start(ctx, s.address(), nil)
	}
	if err != nil {
		if s.Placement.RunFrom != before.Placement.RunFrom {
			_ = os.RemoveAll(s.copyDirectory(s.Placement.RunFrom))
		}
		s.Spec = before
		if text != "" {
			err = errors.Join(err, s.writeSettings(text), forget())
		}
		return err
	}
	if s.Placement.RunFrom != before.Placement.RunFrom {
		_ = os.RemoveAll(s.copyDirectory(before.Placement.RunFrom))
	}
	return s.save()
}

func (s *Server) prepare(ctx context.Context, change Change) error {
	if s.flavor.traits().fixedPort && cmp.Or(change.Port, s.Port) != s.Port {
		return usage.Mark(fmt.Errorf("--port: the data of %s has its ports, so it stays on %d; create another server for another port", s.Engine.Title(), s.Port))
	}
	if s.Port = cmp.Or(change.Port, s.Port); change.Placement != nil {
		s.Placement = *change.Placement
	}
	if err := errors.Join(s.Placement.check(s.Account), s.Account.reach(s.Directory), s.checkPersisted(change.Settings), s.checkPortRange(),
		s.flavor.check(s, slices.Concat(s.OwnSettings(), change.Settings))); err != nil {
		return usage.Mark(err)
	}
	// A newer series would refuse the data, or convert it for good.
	now, err := installed.Identify(ctx, s.Path)
	if err != nil {
		return fmt.Errorf("the server's program: %w", err)
	}
	if !s.sharesDataWith(now) {
		return fmt.Errorf("the server was created with %s, but %s is now %s; install the former again, or create a new server", s.Program, s.Path, now)
	}
	s.Version = now.Version
	return s.checkHomes()
}

func (s *Server) sharesDataWith(p installed.Program) bool {
	return p.Engine == s.Engine && p.Brand == s.Brand && p.Version.Series(p.Engine) == s.Version.Series(s.Engine)
}

func (s *Server) start(ctx context.Context, at address, more []string) error {
	// The server would say so too, but until then the password would go to whatever listens there.
	if err := s.checkPorts(ctx, at); err != nil && !errors.Is(err, os.ErrPermission) {
		return err
	}
	program, err := s.copyProgram()
	if err != nil {
		return fmt.Errorf("copy the server's program to %s: %w", s.Placement.RunFrom, err)
	}
	if s.private != nil {
		defer func() { _ = os.Remove(s.secretFile()) }()
		if more, err = s.flavor.seclude(ctx, s); err != nil {
			return err
		}
	}
	mark := s.markLogs()
	p, err := s.launch(program, append(s.flavor.arguments(s, at), more...))
	if err != nil {
		return fmt.Errorf("start %s: %w%s", program, err, s.fullDisks())
	}
	clean := false
	if err = s.awaitReady(ctx, p, at, mark); err == nil {
		if err, clean = s.Verify().Err(), true; err != nil {
			err = fmt.Errorf("the server started, and was stopped again, since %w", err)
		}
	}
	if err == nil && s.Engine == db.OceanBase && !s.bare && !s.borrowed {
		err = s.restorePasswordsIfLent(ctx)
	}
	if err == nil {
		s.applied, err = s.applyRuntime(ctx, s.runtime)
	}
	if err != nil {
		return errors.Join(err, s.stop(context.WithoutCancel(ctx), clean))
	}
	return nil
}

// environment is the same whoever starts the server, and holds none of their secrets.
func (s *Server) environment() []string {
	environment := []string{"LC_ALL=C", "PATH=/usr/local/bin:/usr/bin:/bin", "TMPDIR=" + s.File(runDirectory)}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "TZ"} {
		if value := os.Getenv(name); value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	if s.Engine == db.OpenGauss { // where it writes profiles and reports of crashes
		environment = append(environment, "GAUSSLOG="+s.File(runDirectory))
	}
	return append(environment, s.Environment()...)
}

// launch starts the program behind a shell that waits until its id is on the disk, so that no server ever runs
// unknown. The shell also sets the limits, which are a whole process's, and keeps the preloaded libraries from
// anything but the server.
func (s *Server) launch(program string, args []string) (*process, error) {
	limits, err := s.Placement.limits()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(s.File(LogFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	gate, opener, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = errors.Join(gate.Close(), opener.Close()) }()
	script := `read -r _ <&3 && exec 3<&- && ` + limits + ` && { [ -z "$0" ] || export LD_PRELOAD="$0"; } && exec "$@"`
	command := &exec.Cmd{Path: "/bin/sh", Args: append([]string{"sh", "-c", script, s.Placement.preload(), program}, args...),
		Dir: s.File(s.flavor.traits().home), Env: append(s.environment(), s.Placement.Environment...), Stdout: log, Stderr: log, ExtraFiles: []*os.File{gate}}
	if err := s.spawn(command); err != nil {
		return nil, err
	}
	p := &process{Format: Format, Directory: s.inode(), Device: deviceOf(s.Directory), Trial: s.onTrial, Private: s.private != nil}
	if p.Process, err = kernel.FindProcess(command.Process.Pid); err == nil {
		err = durable.WriteJSON(s.File(processFile), p, 0o600)
	}
	if err == nil {
		_, err = opener.WriteString("\n")
	}
	return p, err
}
