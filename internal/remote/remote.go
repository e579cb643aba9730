// Package remote runs dbdyno on another machine through the user's own ssh. The shell there is given only fixed
// commands: arguments and files go through standard input, so none is ever parsed by it or shown in a process list.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Verb is the hidden command that serves a request. With BuildFlag, it names its build instead.
const (
	Verb      = "serve-ssh"
	BuildFlag = "build"
)

// marker sets dbdyno's own lines apart from whatever the login prints before them.
const marker = "dbdyno-ssh:"

// sudoWithPassword always reads one line, and leaves the rest of its input to its command.
const sudoWithPassword = `sudo -S -k -p "" `

// Machine is another machine, which ssh reaches.
type Machine struct {
	// Host is the destination as ssh takes it.
	Host string
	// Binary is the path of a dbdyno for that machine's architecture, if this one is not.
	Binary string
	Sudo   bool
	// AskPassword is called if sudo wants a password.
	AskPassword func() (db.Secret, error)
	// Stdin, if set, is the command's input.
	Stdin  io.Reader
	Stderr io.Writer
	// Uploading, if set, is called before an upload, instead of a line being written to Stderr.
	Uploading func()

	program      string // dbdyno as the shell there names it, once the machine is prepared
	sudoPassword db.Secret
}

var hostPattern = regexp.MustCompile(`^[\w\[:][\w.@:%/\[\]+-]*$`)

// CheckHost refuses a host that ssh might take for something else, such as an option. The flag is for the message.
func CheckHost(flag, host string) error {
	if hostPattern.MatchString(host) && !strings.Contains(host, "@-") {
		return nil
	}
	return usage.Errorf("%s %q: give HOST, USER@HOST, ssh://USER@HOST:PORT or a name from ~/.ssh/config", flag, host)
}

// Prepare logs in, and makes sure that the same build of dbdyno is there. Run calls it if need be.
func (m *Machine) Prepare(ctx context.Context) error {
	if m.program != "" {
		return nil
	}
	if err := CheckHost("--ssh", m.Host); err != nil {
		return err
	}

	binary, err := m.binary()
	if err != nil {
		return err
	}
	found, err := m.probe(ctx, binary)
	if err != nil {
		return err
	}
	program, err := m.provide(ctx, binary, found)
	if err != nil {
		return err
	}
	if m.Sudo && !found.passwordlessSudo {
		if err := m.askSudoPassword(ctx); err != nil {
			return err
		}
	}
	m.program = program
	return nil
}

// askSudoPassword keeps the password once sudo has accepted it.
func (m *Machine) askSudoPassword(ctx context.Context) error {
	password, err := m.AskPassword()
	if err != nil {
		return err
	}
	input := strings.NewReader(string(password) + "\n")
	if _, err := m.runScript(ctx, sudoWithPassword+"true", input); err != nil {
		return fmt.Errorf("sudo refuses: %w", err)
	}
	m.sudoPassword = password
	return nil
}

// SignalProofCommand returns a command that runs dbdyno, with fixed arguments, on a machine that is prepared.
// Its ssh ignores the signals that this process's group gets, and yet stays in that group, where it can ask for a
// passphrase.
func (m *Machine) SignalProofCommand(ctx context.Context, args string) *exec.Cmd {
	ssh := m.sshCommand(ctx, "exec "+m.program+" "+args)
	shellArgs := append([]string{"-c", `trap "" INT TERM HUP; exec "$@"`, "sh"}, ssh.Args...)
	return exec.CommandContext(ctx, "/bin/sh", shellArgs...)
}

// sshCommand returns a command that runs a script in sh, whatever the login shell is.
// The script must hold no single quote and no secret.
func (m *Machine) sshCommand(ctx context.Context, script string) *exec.Cmd {
	command := exec.CommandContext(ctx, "ssh", "-T", "--", m.Host, "sh -c '"+script+"'")
	command.WaitDelay = 2 * time.Second // a control master keeps the pipes open
	return command
}

// runScript returns what follows the marker on each line of the script's output that has one.
func (m *Machine) runScript(ctx context.Context, script string, input io.Reader) ([]string, error) {
	var stdout, stderr bytes.Buffer
	command := m.sshCommand(ctx, script)
	command.Stdin = input
	command.Stdout = &stdout
	command.Stderr = &stderr

	slog.Debug("running ssh", "command", command.Args)
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		failure := fmt.Errorf("ssh %s: %w\n%s", m.Host, err, strings.TrimSpace(stderr.String()))
		return nil, errors.Join(ctx.Err(), failure)
	}

	var lines []string
	for line := range strings.Lines(stdout.String()) {
		if _, rest, marked := strings.Cut(line, marker); marked {
			lines = append(lines, strings.TrimSpace(rest))
		}
	}
	return lines, nil
}
