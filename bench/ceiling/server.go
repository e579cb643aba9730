//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"

	"github.com/dbdyno/dbdyno/bench/internal/instant"
	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// serve is the server that answers at once. It prints its port, and then the number of transactions for each line of
// its input. It ends with its input.
func serve(upstream string) error {
	ctx, stop := rig.UntilSignal()
	defer stop()
	server, err := instant.New(ctx, upstream)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go func() {
		defer stop()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Println(server.Transactions())
		}
	}()
	return server.Serve(ctx, listener)
}

// instantServer is a process that runs serve. As a process it has CPUs, a clock and a limit on open files of its own.
type instantServer struct {
	command   *exec.Cmd
	questions io.WriteCloser
	answers   *bufio.Reader
	url       string
}

func startInstantServer(ctx context.Context, upstream *rig.Server, cpus string) (*instantServer, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	target := upstream.Database.Target
	command := rig.Command(ctx, upstream.Directory, onCPUs(cpus, []string{self, "-serve", target.String()}))
	command.Stderr = os.Stderr
	questions, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}

	s := &instantServer{command: command, questions: questions, answers: bufio.NewReader(answers)}
	port, err := s.readNumber()
	if err != nil {
		s.stop()
		return nil, err
	}
	s.url = fmt.Sprintf("postgres://%s@127.0.0.1:%d/%s?sslmode=disable", testbed.User, port, target.Database)
	return s, nil
}

func (s *instantServer) readNumber() (number int64, err error) {
	if _, err := fmt.Fscanln(s.answers, &number); err != nil {
		return 0, fmt.Errorf("read from the server that answers at once: %w", err)
	}
	return number, nil
}

// count is a tool's Count.
func (s *instantServer) count(context.Context, int) (float64, error) {
	if _, err := fmt.Fprintln(s.questions); err != nil {
		return 0, fmt.Errorf("ask the server that answers at once: %w", err)
	}
	transactions, err := s.readNumber()
	return float64(transactions), err
}

func (s *instantServer) stop() {
	_ = s.questions.Close()
	_ = s.command.Wait() // it has printed its own error
}
