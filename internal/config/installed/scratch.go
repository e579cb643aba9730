package installed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Scratch is a private, empty directory that stands in for a server's data directory. Even to print its help,
// MariaDB writes a file into its data directory and opens the table of plugins there.
type Scratch struct {
	program   Program
	directory string
}

// Answer is what a program has printed, and whether its exit code was other than 0.
type Answer struct {
	Output, Messages string
	Failed           bool
}

// NewScratch makes a directory for PostgreSQL, MySQL or MariaDB. The caller removes it.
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

// Directory is its path.
func (s *Scratch) Directory() string { return s.directory }

// serverVariable matches the variables through which a server would find other files or settings, and dbdyno's own.
var serverVariable = regexp.MustCompile(`^(PG|MYSQL|MARIADB|DBDYNO_|NOTIFY_SOCKET=)`)

// Run runs the program with arguments that make it print something and exit. settings is the text of the only
// configuration file that it reads; PostgreSQL does so if the arguments have -D with the Directory.
func (s *Scratch) Run(ctx context.Context, settings string, args ...string) (Answer, error) {
	file := filepath.Join(s.directory, "postgresql.conf")
	if s.program.Engine != db.Postgres {
		file = filepath.Join(s.directory, "my.cnf")
		own := []string{"--defaults-file=" + file, "--datadir=" + s.directory, "--secure-file-priv=" + s.directory}
		args = append(own, args...)
	}
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		return Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var output, messages strings.Builder
	command := exec.CommandContext(ctx, s.program.Path, args...)
	command.Dir = s.directory
	command.Env = slices.DeleteFunc(os.Environ(), serverVariable.MatchString)
	command.Env = append(command.Env, "LC_ALL=C", "HOME="+s.directory, "TMPDIR="+s.directory)
	command.Stdout, command.Stderr = &output, &messages
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The program may be a script that has started the real one.
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	err := command.Run()
	if ctx.Err() != nil {
		return Answer{}, fmt.Errorf("%s did not answer: %w", s.program.Path, ctx.Err())
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	if err != nil && (!exited || !exit.Exited()) {
		return Answer{}, fmt.Errorf("%s does not run: %w", s.program.Path, err)
	}
	return Answer{Output: output.String(), Messages: messages.String(), Failed: err != nil}, nil
}
