// Package usage has the kinds of error that decide a command's exit code.
package usage

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

type mistakeError struct{ error }

func (m mistakeError) Unwrap() error { return m.error }

// Mark marks an error that the user mends by changing the command or its input. Whoever returns such an error promises
// that nothing has been changed yet. Mark(nil) is nil.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return mistakeError{err}
}

// MarkIf is Mark for an error that is only sometimes the user's.
func MarkIf(isMistake bool, err error) error {
	if !isMistake {
		return err
	}
	return Mark(err)
}

// Errorf returns a marked spelling.Errorf.
func Errorf(format string, args ...any) error { return Mark(spelling.Errorf(format, args...)) }

// Is reports whether err, or an error that it wraps, was marked.
func Is(err error) bool { return errors.As(err, new(mistakeError)) }

// Problems collects what is wrong with some input, so that all of it is reported at once.
type Problems []error

// Add adds an error, unless it is nil.
func (p *Problems) Add(err error) {
	if err != nil {
		*p = append(*p, err)
	}
}

// Addf adds a spelling.Errorf.
func (p *Problems) Addf(format string, args ...any) { p.Add(spelling.Errorf(format, args...)) }

// Err returns all the problems as one marked error, or nil if there are none.
func (p *Problems) Err() error { return Mark(errors.Join(slices.Clone(*p)...)) }

// ErrFault ends a command that did its work, and has already reported the fault that it found.
var ErrFault = errors.New("found a fault")

// ExitError ends a command with the exit code of another dbdyno, which has already said why.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprint("exit ", int(e)) }

// IsReported is true of an error that only stands for an exit code.
func IsReported(err error) bool {
	_, isCode := errors.AsType[ExitError](err)
	return isCode || errors.Is(err, ErrFault)
}
