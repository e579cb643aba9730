package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// process is process.json. An id alone proves nothing: ids are used again, machines restart, and directories are copied.
type process struct {
	Format int `json:"format"`
	kernel.Process
	Directory uint64 `json:"directory_inode"`
	// Device tells the directory from a copy with the same inode on another file system. An earlier dbdyno left it out.
	Device uint64 `json:"directory_device,omitempty"`
	// Trial is true if it has a trial's settings, and Private if it is not on its usual port.
	Trial   bool `json:"trial,omitempty"`
	Private bool `json:"private,omitempty"`
	// Cache is the size of the server's page cache, once it has answered.
	Cache bytesize.Size `json:"cache_bytes"`
}

func (s *Server) inode() uint64 { return inodeOf(s.Directory) }

// running returns the process that was started for this directory, or nil if it has ended.
func (s *Server) running() *process {
	p, err := durable.ReadJSON[process](s.File(processFile), "a process's", Format)
	if err != nil || p.Directory != s.inode() || !p.Runs() {
		return nil
	}
	if p.Device != deviceOf(s.Directory) && (p.Device != 0 || s.hasOriginalsInode()) {
		return nil
	}
	return p
}

// PID is the id of the server's main process, or 0 if it does not run.
func (s *Server) PID() int {
	if p := s.running(); p != nil {
		return p.PID
	}
	return 0
}

// users lists the processes that work in the data directory: what is left of a server, or one started by other means.
func (s *Server) users() (pids []int) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if name, _ := p.Comm(); name == "" || (!strings.HasPrefix(filepath.Base(s.Path), name) && !slices.Contains([]string{"postmaster", "mysqld", "gaussdb", "mogdb"}, name)) {
			continue
		}
		directory, _ := p.Cwd()
		if directory == "" {
			_ = s.Account.act(func() (err error) { directory, err = p.Cwd(); return err })
		}
		if directory == s.DataDirectory() {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// checkStopped refuses to go on while anything uses the server's files.
func (s *Server) checkStopped() error {
	if s.running() != nil {
		return usage.Mark(errors.New("the server is running; first stop it with `dbdyno server stop`"))
	}
	if pids := s.users(); len(pids) > 0 {
		return fmt.Errorf("process %d uses %s, and is not one that dbdyno started; end it first", pids[0], s.DataDirectory())
	}
	return nil
}

// State says whether a server runs.
type State string

// The states.
const (
	Running State = "running"
	Stopped State = "stopped"
	Crashed State = "crashed" // it will recover when it starts
	Foreign State = "foreign" // a process that dbdyno did not start uses its files
)

// State looks at the server.
func (s *Server) State() State {
	switch {
	case s.running() != nil:
		return Running
	case len(s.users()) > 0:
		return Foreign
	case s.flavor.stoppedCleanly(s):
		return Stopped
	default:
		return Crashed
	}
}

// Stop shuts the server down, ending its connections, and waits for that. Stopping a stopped server does nothing.
func (s *Server) Stop(ctx context.Context) error { return s.stopAsAsked(ctx, true) }

// Kill ends the server at once, as a crash would.
func (s *Server) Kill(ctx context.Context) error { return s.stopAsAsked(ctx, false) }

func (s *Server) stopAsAsked(ctx context.Context, clean bool) error {
	return s.locked(func() error {
		if err := s.stop(ctx, clean); err != nil {
			return err
		}
		return s.tidyUpAfterStop(ctx)
	})
}

func (s *Server) stop(ctx context.Context, clean bool) error {
	p := s.running()
	if p == nil {
		return s.awaitLeftovers(ctx)
	}
	mark := s.markLogs()
	// On Linux the handle keeps to this very process, so it is taken before the last look.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	signal := s.flavor.traits().kill
	if clean {
		signal = s.flavor.traits().shutDown
	}
	if p.Runs() {
		if err := handle.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("signal process %d: %w", p.PID, err)
		}
		_ = handle.Signal(syscall.SIGCONT) // it may have been frozen, or be gone already
	}
	if err := await(ctx, func() bool { return !p.Runs() }); err != nil {
		return fmt.Errorf("the server is still shutting down: %w", err)
	}
	if err := os.Remove(s.File(processFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if clean && !s.flavor.stoppedCleanly(s) {
		return fmt.Errorf("the server ended, but not cleanly%s", s.cause(s.logFrom(mark)))
	}
	return s.awaitLeftovers(ctx)
}

// awaitLeftovers gives PostgreSQL's other processes the moment that they need to notice that their parent has gone.
func (s *Server) awaitLeftovers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if await(ctx, func() bool { return len(s.users()) == 0 }) == nil {
		return nil
	}
	return s.checkStopped()
}

func await(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}
