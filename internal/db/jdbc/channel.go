package jdbc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/db/socket"
)

// channel is a connection's two pipes. They have names only until the JVM has opened them, in a directory that no
// other user can enter. Java 8 has no Unix sockets, and a port would be open to all.
type channel struct {
	vm *jvm
	id int32

	// Each pipe is nil until it has been opened.
	requests, answers *socket.Stream
}

// openChannel makes the pipes of a new connection, and waits until the JVM has opened them.
func (vm *jvm) openChannel(ctx context.Context) (*channel, error) {
	directory, err := os.MkdirTemp("", "dbdyno-bridge-")
	if err != nil {
		return nil, fmt.Errorf("make the JDBC bridge's pipes: %w", err)
	}
	defer func() { _ = os.RemoveAll(directory) }()

	c := &channel{vm: vm, id: vm.lastID.Add(1)}
	if err := c.connect(ctx, directory); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *channel) connect(ctx context.Context, directory string) error {
	requests, heldRequests, err := makePipe(filepath.Join(directory, "requests"), os.O_WRONLY)
	if err != nil {
		return err
	}
	defer func() { _ = heldRequests.Close() }()
	c.requests = socket.Pipe(requests)

	answers, heldAnswers, err := makePipe(filepath.Join(directory, "answers"), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = heldAnswers.Close() }()
	c.answers = socket.Pipe(answers)

	c.vm.orderOpen(c.id, directory)
	return c.awaitFirstAnswer(ctx)
}

// makePipe makes a named pipe and opens one end of it. held has both ends open: until it is closed, neither side's
// open waits, and no read finds the end of the stream.
func makePipe(path string, mode int) (end, held *os.File, err error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, nil, fmt.Errorf("make the JDBC bridge's pipes in %s: %w", os.TempDir(), err)
	}
	held, err = os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	end, err = os.OpenFile(path, mode|syscall.O_NONBLOCK, 0)
	if err != nil {
		_ = held.Close()
		return nil, nil, err
	}
	return end, held, nil
}

// awaitFirstAnswer waits for the empty answer with which the JVM says that it has opened the pipes.
func (c *channel) awaitFirstAnswer(ctx context.Context) error {
	stopWatchingJVM := context.AfterFunc(c.vm.life, c.Interrupt)
	defer stopWatchingJVM()
	stopWatchingCaller := context.AfterFunc(ctx, c.Interrupt)

	var first answer
	err := first.receive(c.answers)
	if !stopWatchingCaller() {
		return ctx.Err()
	}
	if err != nil {
		return c.explain(err)
	}
	return nil
}

// explain tells why a pipe has failed. A pipe that was closed may be the first sign that the JVM has ended.
func (c *channel) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) {
		c.answers.Offload(func() {
			select {
			case <-c.vm.life.Done():
			case <-time.After(time.Second):
			}
		})
	}
	if c.vm.life.Err() != nil {
		return context.Cause(c.vm.life)
	}
	return err
}

func (c *channel) pipes() []*socket.Stream { return []*socket.Stream{c.requests, c.answers} }

func (c *channel) Dedicate(context.Context) ([]*socket.Stream, error) { return c.pipes(), nil }

// Interrupt may be called more than once, and before the files are open.
func (c *channel) Interrupt() {
	c.vm.orderEnd(c.id)
	for _, pipe := range c.pipes() {
		if pipe != nil {
			_ = pipe.Close()
		}
	}
}

func (c *channel) Close() { c.Interrupt() }
