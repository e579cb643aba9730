package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// environment is the same whoever starts the server, and holds none of their secrets.
func (s *Server) environment() []string {
	run := s.File(RunDirectory)
	environment := []string{"LC_ALL=C", "PATH=/usr/local/bin:/usr/bin:/bin", "TMPDIR=" + run}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "TZ"} {
		if value := os.Getenv(name); value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	if name := s.traits().Process.RunDirectoryVariable; name != "" {
		environment = append(environment, name+"="+run)
	}
	return append(environment, s.Environment()...)
}

// launch starts the program behind a shell that waits until its id is on the disk, so that no server ever runs
// unknown. The shell also sets the limits, which are a whole process's, and keeps the preloaded libraries from
// anything but the server.
func (s *Server) launch(program string, args []string) (*process, error) {
	limits, err := s.Placement.limitCommands()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(s.File(LogFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	gateReader, gateWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = errors.Join(gateReader.Close(), gateWriter.Close()) }()

	script := strings.Join([]string{
		`read -r _ <&3`,
		`exec 3<&-`,
		limits,
		`{ [ -z "$0" ] || export LD_PRELOAD="$0"; }`,
		`exec "$@"`,
	}, " && ")
	preload := strings.Join(s.Placement.Preload, ":")
	command := &exec.Cmd{
		Path:       "/bin/sh",
		Args:       append([]string{"sh", "-c", script, preload, program}, args...),
		Dir:        s.File(s.traits().Process.Directory),
		Env:        append(s.environment(), s.Placement.Environment...),
		Stdout:     log,
		Stderr:     log,
		ExtraFiles: []*os.File{gateReader},
	}
	slog.Debug("starting a server", "directory", s.Directory, "program", program, "arguments", args)
	if err := s.spawn(command); err != nil {
		return nil, err
	}

	launched, err := s.recordProcess(command.Process.Pid)
	if err != nil {
		return nil, err
	}
	_, err = gateWriter.WriteString("\n")
	return launched, err
}

// RunTool runs one of the server's programs to its end, as the server's account and in the server's directory.
// The program ends with this process. Its arguments must hold no secret.
func (s *Server) RunTool(ctx context.Context, path string, args ...string) error {
	return s.RunToolWithInput(ctx, "", path, args...)
}

// RunToolWithInput is RunTool with a text on standard input.
func (s *Server) RunToolWithInput(ctx context.Context, input, path string, args ...string) error {
	command := exec.CommandContext(ctx, path, args...)
	command.Stdin = strings.NewReader(input)
	command.Dir = s.Directory
	command.Env = s.environment()
	command.WaitDelay = 10 * time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.Account.credential()}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }

	slog.Debug("running a server's tool", "program", path, "arguments", args)
	output, err := runTied(command)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %w%s", filepath.Base(path), err, s.causeIn(string(output)))
}
