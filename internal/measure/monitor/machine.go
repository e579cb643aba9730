package monitor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"strings"

	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/result"
)

// machine is the way to an Agent.
type machine struct{ client *rpc.Client }

// openMachine starts an agent, here or through ssh. It lasts until the machine is closed, or this process ends.
func openMachine(ctx context.Context, ssh *remote.Machine) *machine {
	calls, caller := io.Pipe()
	answers, answerer := io.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		err := Answer(ctx, ssh, calls, answerer)
		_ = errors.Join(answerer.CloseWithError(err), calls.CloseWithError(err))
	}()
	return &machine{jsonrpc.NewClient(stream{answers, caller, func() { cancel(); _ = errors.Join(caller.Close(), answers.Close()) }})}
}

// Answer has an agent answer calls, here or through ssh, and returns why that ended.
func Answer(ctx context.Context, ssh *remote.Machine, calls io.Reader, answers io.Writer) error {
	if ssh == nil {
		Serve(ctx, calls, answers)
		return io.ErrClosedPipe
	}
	var messages bytes.Buffer
	there := *ssh
	there.Stderr, there.Stdin = &messages, calls
	_, err := there.Run(ctx, []remote.Arg{{Text: Verb}}, answers)
	return fmt.Errorf("%w %s", cmp.Or(err, errors.New("the connection ended")), strings.TrimSpace(messages.String()))
}

// openThere leads to the database's machine.
func (m *Monitor) openThere() *machine {
	if m.Through != nil {
		return &machine{jsonrpc.NewClient(stream{m.Through, m.Through, func() {}})}
	}
	return openMachine(m.ctx, m.SSH)
}

func (m *machine) close() { _ = m.client.Close() }

// call returns when the context ends, even if the other machine has stopped reading.
func call[Answer, Argument any](ctx context.Context, m *machine, method string, argument Argument) (*Answer, error) {
	answer, done := new(Answer), make(chan error, 1)
	go func() { done <- m.client.Call("Agent."+method, argument, answer) }()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return answer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (m *machine) sample(ctx context.Context) (*result.Sample, error) {
	return call[result.Sample](ctx, m, "Sample", None{})
}
