//go:build !linux

package eventloop

// FilesPerLoop is the number of files that a loop holds open for itself.
const FilesPerLoop = 0

// New returns a loop.
func New() (Loop, error) { return NewGoroutines(), nil }

// NewPolled is New, since every loop waits through Go's poller here.
func NewPolled() (Loop, error) { return New() }
