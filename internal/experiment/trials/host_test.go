package trials

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
)

func TestAHoldLastsUntilItIsRestored(t *testing.T) {
	var holding atomic.Bool
	errRevert := errors.New("a knob could not be put back")
	restore, err := startHold(t.Context(), func(ctx context.Context, stdout io.Writer) error {
		holding.Store(true)
		defer holding.Store(false)
		_, _ = io.WriteString(stdout, heldLine)
		<-ctx.Done()
		// Output that nobody reads any longer must not keep the hold from ending.
		_, _ = io.WriteString(stdout, "more\n")
		return errRevert
	})
	if err != nil || !holding.Load() {
		t.Fatalf("the hold has not begun: %v", err)
	}

	if err := restore(); !errors.Is(err, errRevert) || holding.Load() {
		t.Errorf("restoring gave %v, and the hold goes on: %v", err, holding.Load())
	}
}

func TestAHoldThatDoesNotBeginIsAnError(t *testing.T) {
	errRefused := errors.New("only root can do that")
	for name, test := range map[string]struct {
		hold holdFunc
		want error
	}{
		"it fails":           {hold: func(context.Context, io.Writer) error { return errRefused }, want: errRefused},
		"it ends in silence": {hold: func(context.Context, io.Writer) error { return nil }, want: io.ErrUnexpectedEOF},
		"it says something else": {
			hold: func(ctx context.Context, stdout io.Writer) error {
				_, _ = io.WriteString(stdout, "Welcome\n")
				<-ctx.Done()
				return nil
			},
			want: io.ErrUnexpectedEOF,
		},
	} {
		restore, err := startHold(t.Context(), test.hold)
		if restore != nil || !errors.Is(err, test.want) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
