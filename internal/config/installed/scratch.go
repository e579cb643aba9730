package installed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Scratch is a private, empty directory that stands in for a server's data directory. Even to print its help,
// a program may write a file into its data directory and open the table of plugins there.
type Scratch struct {
	program   Program
	directory string
}

// Answer holds what a program has printed, and whether its exit code was other than 0.
type Answer struct {
	Output, Messages string
	Failed           bool
}

// NewScratch makes a directory for a program of one of Engines. The caller removes it.
func (p Program) NewScratch() (*Scratch, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	directory, err := os.MkdirTemp(parent, "dbdyno-ask-")
	if err != nil {
		return nil, fmt.Errorf("make a directory in which to ask %s: %w", p.Path, err)
	}
	return &Scratch{program: p, directory: directory}, nil
}

// Remove removes the directory.
func (s *Scratch) Remove() { _ = os.RemoveAll(s.directory) }

// Directory returns the directory's path.
func (s *Scratch) Directory() string { return s.directory }

// Run runs the program with arguments that make it print something and exit. settings is the text of the only
// configuration file that it reads. Without ScratchArguments, it reads that file only if args name the Directory.
func (s *Scratch) Run(ctx context.Context, settings string, args ...string) (Answer, error) {
	packaging := packagingOf(s.program.Engine)
	file := filepath.Join(s.directory, packaging.ScratchFile)
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		return Answer{}, err
	}
	if packaging.ScratchArguments != nil {
		args = slices.Concat(packaging.ScratchArguments(s.directory, file), args)
	}

	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var output, messages strings.Builder
	command := exec.CommandContext(ctx, s.program.Path, args...)
	command.Dir = s.directory
	command.Env = s.environment()
	command.Stdout = &output
	command.Stderr = &messages
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The program may be a script that has started the real one.
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second

	slog.Debug("asking a server's program", "program", s.program.Path, "arguments", args)
	err := command.Run()
	if ctx.Err() != nil {
		return Answer{}, fmt.Errorf("%s did not answer: %w", s.program.Path, ctx.Err())
	}
	exit, isExit := errors.AsType[*exec.ExitError](err)
	if err != nil && (!isExit || !exit.Exited()) {
		return Answer{}, fmt.Errorf("%s does not run: %w", s.program.Path, err)
	}
	return Answer{Output: output.String(), Messages: messages.String(), Failed: err != nil}, nil
}

// environment leaves out dbdyno's own variables, and those through which any server would find other files or settings.
func (s *Scratch) environment() []string {
	prefixes := []string{"DBDYNO_", "NOTIFY_SOCKET="}
	for _, engine := range db.SchemesWith[Provider]() {
		prefixes = append(prefixes, packagingOf(engine).VariablePrefixes...)
	}
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return append(variables, "LC_ALL=C", "HOME="+s.directory, "TMPDIR="+s.directory)
}
