package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

// Workspace is a directory in which one build of dbdyno runs its commands.
type Workspace struct{ Binary, Directory string }

// WithWorkspace runs a benchmark in a temporary workspace, which a server's account can reach. A signal cancels the
// benchmark. The workspace and its servers are removed at the end.
func WithWorkspace(binary string, benchmark func(context.Context, Workspace) error) (err error) {
	ctx, stop := UntilSignal()
	defer stop()
	if err := ResolvePrograms(&binary); err != nil {
		return err
	}

	directory, err := os.MkdirTemp("", "dbdyno-bench-")
	if err != nil {
		return err
	}
	w := Workspace{Binary: binary, Directory: directory}
	defer func() { err = errors.Join(err, w.remove()) }()
	if err := os.Chmod(directory, 0o755); err != nil {
		return err
	}
	return benchmark(ctx, w)
}

// remove destroys the workspace's servers and deletes its directory. It goes on after a failure.
func (w Workspace) remove() error {
	var errs []error
	specs, _ := filepath.Glob(filepath.Join(w.Directory, "*", "server.json"))
	for _, spec := range specs {
		_, err := w.Run(context.Background(), "server", "destroy", filepath.Dir(spec))
		errs = append(errs, err)
	}
	errs = append(errs, os.RemoveAll(w.Directory))
	return errors.Join(errs...)
}

// Command prepares one of dbdyno's commands.
func (w Workspace) Command(ctx context.Context, args ...string) *exec.Cmd {
	return Command(ctx, w.Directory, append([]string{w.Binary}, args...))
}

// Run runs one of dbdyno's commands, and returns its standard output.
func (w Workspace) Run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr strings.Builder
	command := w.Command(ctx, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return output, nil
}

// RunAll runs commands in turn, until one fails.
func (w Workspace) RunAll(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := w.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// RunForResult runs a command that has --json among its arguments, and returns the result that it prints.
func (w Workspace) RunForResult(ctx context.Context, args ...string) (*result.Result, error) {
	output, err := w.Run(ctx, args...)
	if err != nil {
		return nil, err
	}
	var r result.Result
	if err := json.Unmarshal(output, &r); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(args, " "), err)
	}
	return &r, nil
}
