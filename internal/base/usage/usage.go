// Package usage marks the errors that a user mends by changing the command.
// Whoever returns one promises that nothing has been changed yet.
package usage

import "errors"

type mistakeError struct{ error }

func (m mistakeError) Unwrap() error { return m.error }

// Mark marks err as bad usage or bad input. Mark(nil) is nil.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return mistakeError{err}
}

// Is reports whether err, or an error that it wraps, was marked.
func Is(err error) bool {
	return errors.As(err, new(mistakeError))
}
