// Package remote runs dbdyno on another machine through the user's own ssh. The shell there is given only fixed
// commands: arguments and files go through standard input, so none is ever parsed by it or shown in a process list.
package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Verb is the hidden command that serves a request, and BuildFlag makes it name its build instead.
const (
	Verb      = "serve-ssh"
	BuildFlag = "build"
)

// mark begins the first line that dbdyno prints there. What comes before is the login's own.
const mark = "dbdyno-ssh:"

// Arg is one argument. If it has a file, the path of a copy of that follows its text.
type Arg struct {
	Text     string `json:"text"`
	FileName string `json:"file_name,omitempty"`
	File     []byte `json:"file,omitempty"`
}

// Machine is another machine.
type Machine struct {
	// Host is as ssh takes it.
	Host string
	// Binary is dbdyno for that machine's architecture, if it is not this one's.
	Binary string
	Sudo   bool
	// AskPassword is called if sudo wants one.
	AskPassword func() (db.Secret, error)
	// Stdin, if set, is the command's input.
	Stdin  io.Reader
	Stderr io.Writer
	// Uploading, if set, is called in place of saying so.
	Uploading func()

	program  string // as the shell there names it, once it has been found
	password db.Secret
}

var hostPattern = regexp.MustCompile(`^[\w\[:][\w.@:%/\[\]+-]*$`)

// CheckHost refuses what ssh might take for something else.
func CheckHost(flag, host string) error {
	if !hostPattern.MatchString(host) || strings.Contains(host, "@-") {
		return usage.Mark(fmt.Errorf("%s %q: give HOST, USER@HOST, ssh://USER@HOST:PORT or a name from ~/.ssh/config", flag, host))
	}
	return nil
}

// Lasting returns a command that runs dbdyno, with fixed arguments, on a machine that is prepared. Its ssh is deaf to
// the signals that this process's group gets, and yet stays in that group, where it can ask for a passphrase.
func (m *Machine) Lasting(ctx context.Context, args string) *exec.Cmd {
	ssh := m.command(ctx, "exec "+m.program+" "+args)
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `trap "" INT TERM HUP; exec "$@"`, "sh"}, ssh.Args...)...)
}

// command runs a script that holds no single quote, in sh whatever the login shell is.
func (m *Machine) command(ctx context.Context, script string) *exec.Cmd {
	command := exec.CommandContext(ctx, "ssh", "-T", "--", m.Host, "sh -c '"+script+"'")
	command.WaitDelay = 2 * time.Second // a control master keeps the pipes open
	return command
}

// output returns what follows the mark on each line that has one.
func (m *Machine) output(ctx context.Context, script string, input io.Reader) (lines []string, err error) {
	var stdout, stderr bytes.Buffer
	command := m.command(ctx, script)
	command.Stdin, command.Stdout, command.Stderr = input, &stdout, &stderr
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("ssh %s: %w\n%s", m.Host, err, strings.TrimSpace(stderr.String())))
	}
	for line := range strings.Lines(stdout.String()) {
		if _, rest, marked := strings.Cut(line, mark); marked {
			lines = append(lines, strings.TrimSpace(rest))
		}
	}
	return lines, nil
}

// Prepare logs in, and sees to it that dbdyno is there. Run does so if need be.
func (m *Machine) Prepare(ctx context.Context) error {
	if m.program != "" {
		return nil
	}
	if err := CheckHost("--ssh", m.Host); err != nil {
		return err
	}
	program, free, err := m.findProgram(ctx)
	if err == nil && m.Sudo && !free {
		if m.password, err = m.AskPassword(); err == nil {
			if _, err = m.output(ctx, sudoWithPassword+"true", strings.NewReader(string(m.password)+"\n")); err != nil {
				err = fmt.Errorf("sudo refuses: %w", err)
			}
		}
	}
	if err == nil {
		m.program = program
	}
	return err
}

// sudoWithPassword always reads one line, and leaves the rest of its input to its command.
const sudoWithPassword = `sudo -S -k -p "" `

// Run runs a command there, and returns its exit code. When ctx ends, or the connection does, the command there
// stops as for Ctrl-C.
func (m *Machine) Run(ctx context.Context, args []Arg, stdout io.Writer) (int, error) {
	if err := m.Prepare(ctx); err != nil {
		return 0, err
	}
	request, err := json.Marshal(args)
	if err != nil {
		return 0, err
	}
	script := m.program + " " + Verb
	if m.password != "" {
		script, request = sudoWithPassword+script, append([]byte(m.password+"\n"), request...)
	} else if m.Sudo {
		script = "sudo -n " + script
	}
	command := m.command(context.WithoutCancel(ctx), "exec "+script)
	answer := &afterMark{to: stdout}
	command.Stdout, command.Stderr = answer, m.Stderr
	input, err := command.StdinPipe()
	if err != nil {
		return 0, err
	}
	if err := command.Start(); err != nil {
		return 0, err
	}
	_, _ = input.Write(append(request, '\n')) // a failure shows in how ssh ends
	if m.Stdin != nil {
		go func() { _, _ = io.Copy(input, m.Stdin) }()
	}
	defer context.AfterFunc(ctx, func() { _ = input.Close() })()
	err = command.Wait()
	switch code := command.ProcessState.ExitCode(); {
	case !answer.marked:
		return 0, fmt.Errorf("dbdyno did not start on %s: ssh: %w", m.Host, cmp.Or(err, io.ErrUnexpectedEOF))
	case code < 0 || code > 130:
		return 0, fmt.Errorf("the connection to %s was lost, or dbdyno was killed there (%w); `status` shows how far it got", m.Host, err)
	default:
		return code, answer.err
	}
}

// afterMark passes on what follows the line with the mark.
type afterMark struct {
	to     io.Writer
	before []byte
	marked bool
	err    error
}

func (w *afterMark) Write(data []byte) (int, error) {
	rest := data
	if !w.marked {
		w.before = append(w.before, data...)
		if _, rest, w.marked = bytes.Cut(w.before, []byte(mark+"\n")); !w.marked {
			return len(data), nil
		}
	}
	if _, err := w.to.Write(rest); err != nil { // the command there goes on to its end
		w.err = fmt.Errorf("write to standard output: %w", err)
	}
	return len(data), nil
}

// Serve is the other end: it reads a request, and runs it until its input ends.
func Serve(ctx context.Context, input io.Reader, stdout io.Writer, run func(ctx context.Context, args []string, stdin io.Reader) int) (int, error) {
	var request []Arg
	reader := bufio.NewReader(input)
	line, err := reader.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &request) != nil {
		return 0, usage.Mark(errors.New("this command is only for dbdyno's own use, through --ssh"))
	}
	directory, remove, err := scratch.Make("", "")
	if err != nil {
		return 0, err
	}
	defer remove()
	var args []string
	for _, arg := range request {
		if arg.FileName != "" {
			path := filepath.Join(directory, filepath.Base(arg.FileName))
			if err := os.WriteFile(path, arg.File, 0o600); err != nil {
				return 0, err
			}
			arg.Text += path
		}
		args = append(args, arg.Text)
	}
	if _, err := fmt.Fprintln(stdout, mark); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdin, feeder := io.Pipe()
	go func() {
		_, _ = io.Copy(feeder, reader)
		_ = feeder.Close()
		cancel()
	}()
	return run(ctx, args, stdin), nil
}
