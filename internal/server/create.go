package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Request is a server to create. Only Program is needed.
type Request struct {
	Program  installed.Program
	Settings Settings
	// Load is what the server is for. OceanBase's sizes follow its Memory and Data.
	Load     suggest.Inputs
	Listen   string    // an IP address; by default Loopback
	Port     int       // by default a free one
	Account  string    // see FindAccount
	Password db.Secret // by default a random one
	// LogDirectory and Tablespaces, by name, are directories in each of which the server gets one of its own.
	LogDirectory string
	Tablespaces  map[string]string
	Placement    Placement
	// Start leaves the server running. Tied is that of Server.
	Start, Tied bool

	temporary bool
}

// Plan checks a request, and returns the server as it would be. It changes nothing, and its errors are usage errors.
func Plan(ctx context.Context, directory string, request Request) (*Server, error) {
	absolute, err := resolve(directory)
	if err != nil {
		return nil, usage.Mark(err)
	}
	s := &Server{Directory: absolute, Tied: request.Tied, planned: request.Settings, flavor: flavorOf(request.Program.Engine), Spec: Spec{
		Format: Format, ID: strings.ToLower(rand.Text()[:10]), Origin: absolute, Program: request.Program,
		Listen: cmp.Or(request.Listen, Loopback), Port: request.Port, Placement: request.Placement,
	}}
	if s.flavor == nil {
		return nil, usage.Mark(fmt.Errorf("dbdyno cannot create a server of %s", s.Engine.Title()))
	}
	if s.Account, err = FindAccount(request.Account); err != nil {
		return nil, usage.Mark(err)
	}
	errs := []error{s.lay(request.LogDirectory, request.Tablespaces), s.Placement.check(s.Account), s.Account.reach(filepath.Dir(s.Path))}
	if _, err := os.Lstat(s.File(specFile)); err == nil {
		errs = append(errs, fmt.Errorf("%s already holds a server; name another directory, or destroy that server first", directory))
	} else if _, err := os.Lstat(absolute); err == nil && !isEmpty(absolute) {
		errs = append(errs, fmt.Errorf("%s is not an empty directory; name a new or an empty one", directory))
	}
	if strings.ContainsFunc(absolute, unicode.IsControl) || strings.ContainsAny(absolute, s.flavor.traits().forbidden) {
		errs = append(errs, fmt.Errorf("%s cannot use the path %q; choose a plainer one", s.Engine.Title(), absolute))
	}
	if _, err := netip.ParseAddr(s.Listen); err != nil {
		errs = append(errs, fmt.Errorf("--listen %q: give an IP address of this machine, or 0.0.0.0 for all", s.Listen))
	}
	if s.Port == 0 {
		s.Port, err = FreePort(ctx)
		errs = append(errs, err)
	}
	if err = s.flavor.plan(s, request.Load); err == nil {
		err = s.flavor.check(s, s.planned)
	}
	if err := errors.Join(append(errs, s.checkPortRange(), err)...); err != nil {
		return nil, usage.Mark(err)
	}
	return s, nil
}

// Planned is the settings that a server from Plan would be created with.
func (s *Server) Planned() Settings { return s.planned }

// Create makes a server, and starts it once to see that it does. If it fails, it leaves nothing behind.
func Create(ctx context.Context, directory string, request Request) (*Server, error) {
	s, err := Plan(ctx, directory, request)
	if err != nil {
		return nil, err
	}
	if err := s.claim(s.Directory); err != nil {
		removeEmpty(s.Made)
		return nil, usage.Mark(err)
	}
	release, err := durable.Lock(s.Directory)
	if err != nil {
		return nil, err
	}
	defer release()
	if _, err := os.Lstat(s.File(specFile)); err == nil {
		return nil, fmt.Errorf("another command has just created a server in %s", directory)
	}
	if request.temporary {
		if s.unmark, err = scratch.Mark(s.Directory); err != nil {
			return nil, errors.Join(err, os.RemoveAll(s.Directory))
		}
	}
	if err := s.create(ctx, request); err != nil {
		if request.temporary {
			return nil, errors.Join(err, s.Discard(ctx))
		}
		_, undoErr := s.destroy(context.WithoutCancel(ctx))
		return nil, errors.Join(err, undoErr)
	}
	return s, nil
}

func (s *Server) create(ctx context.Context, request Request) error {
	s.Inode = s.inode()
	for _, home := range s.Layout.homes() {
		if err := s.claim(filepath.Dir(string(home))); err != nil {
			return usage.Mark(err)
		}
	}
	// From here on, destroy finds whatever a killed command leaves.
	if err := s.save(); err != nil {
		return err
	}
	for _, home := range s.homes() {
		if err := errors.Join(makePassage(string(home)), makePassage(home.snapshots()), s.Account.makeDirectory(home.Data())); err != nil {
			return err
		}
	}
	password := cmp.Or(request.Password, newPassword())
	if err := errors.Join(s.Account.makeDirectory(s.File(runDirectory)), s.writeSettings(s.planned.Text(s.Engine, "The server gets these settings when it starts.")),
		durable.Write(s.File(PasswordFile), []byte(password+"\n"), 0o600)); err != nil {
		return err
	}
	first, err := s.flavor.initialize(ctx, s, password)
	if err != nil {
		return fmt.Errorf("initialize the data directory: %w", err)
	}
	traits, at := s.flavor.traits(), s.address()
	stays := request.Start && !traits.restarts
	if !stays && !traits.fixedPort { // the port may be that of a server that this one is to take turns with
		if at.listen = Loopback; s.checkPorts(ctx, at) != nil {
			if at.port, err = FreePort(ctx); err != nil {
				return err
			}
		}
	}
	s.bare = true
	if err := s.start(ctx, at, first); err != nil {
		return err
	}
	if err := os.RemoveAll(s.secretFile()); err != nil {
		return err
	}
	if err := s.flavor.furnish(ctx, s, at); err != nil {
		if strings.Contains(err.Error(), string(password)) { // a server may quote the statement that it refuses
			err = errors.New(strings.ReplaceAll(err.Error(), string(password), password.String()))
		}
		return fmt.Errorf("create the database and its tablespaces: %w", err)
	}
	if s.bare = false; !stays {
		if err := s.stop(ctx, true); err != nil {
			return err
		}
	}
	if request.Start && !stays {
		if err := s.start(ctx, s.address(), nil); err != nil {
			return err
		}
	}
	s.Ready = true
	return s.save()
}

// makePassage makes a directory of dbdyno's through which the server's account can reach its own, unless it is there.
func makePassage(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return errors.Join(os.Mkdir(path, 0o755), os.Chmod(path, 0o755))
}

// secretFile carries the password to a new server, which no command line may.
func (s *Server) secretFile() string { return filepath.Join(s.File(runDirectory), "first-start") }

func (s *Server) writeSecret(text string) error {
	return s.Account.act(func() error { return os.WriteFile(s.secretFile(), []byte(text), 0o600) })
}

// runTool runs one of the server's programs to its end, as its account and in its directory.
func (s *Server) runTool(ctx context.Context, path string, args ...string) error {
	return s.runToolOn(ctx, "", path, args...)
}

// runToolOn is runTool with an input. The program ends with this process.
func (s *Server) runToolOn(ctx context.Context, input, path string, args ...string) error {
	command := exec.CommandContext(ctx, path, args...)
	command.Stdin = strings.NewReader(input)
	command.Dir, command.Env, command.WaitDelay = s.Directory, s.environment(), 10*time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.Account.credential()}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := runTied(command)
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w%s", filepath.Base(path), err, s.cause(string(output))))
	}
	return nil
}
