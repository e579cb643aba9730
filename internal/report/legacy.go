package report

import (
	"io"
	"time"

	"github.com/dbdyno/dbdyno/internal/report/console"
)

// Console has moved.
type Console = console.Console

// NewConsole has moved.
func NewConsole(w io.Writer, plain bool) *Console { return console.New(w, plain) }

// NewRunView has moved.
func NewRunView(c *Console, period time.Duration) *console.RunView {
	return console.NewRunView(c, period)
}
