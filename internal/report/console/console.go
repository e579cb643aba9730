// Package console shows progress: lines that stay, and on a terminal a live view of a load or a run.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
)

const (
	notATerminal = -1
	maxWidth     = 110 // longer lines of prose are hard to read

	eraseLine  = "\x1b[K"
	eraseBelow = "\x1b[J"
)

// Console is a stream for progress. On a terminal it keeps a view at the bottom, which it redraws in place.
type Console struct {
	w          io.Writer
	terminal   int   // the file descriptor, or notATerminal
	viewWidths []int // the width of each line of the view that is on the screen
}

// New returns a console that writes to w. If plain is true, even a terminal gets no live view.
func New(w io.Writer, plain bool) *Console {
	c := &Console{w: w, terminal: notATerminal}
	if file, ok := w.(*os.File); ok && !plain && term.IsTerminal(int(file.Fd())) {
		c.terminal = int(file.Fd())
	}
	return c
}

// Width returns the width at which to wrap sentences that are written to w.
func Width(w io.Writer) int {
	return New(w, false).Width()
}

// Live reports whether the console shows a live view.
func (c *Console) Live() bool {
	return c.terminal != notATerminal
}

// Width returns the width at which to wrap sentences.
func (c *Console) Width() int {
	if !c.Live() {
		return textlayout.Unwrapped
	}
	width, _ := c.size()
	return min(width, maxWidth)
}

func (c *Console) size() (width, height int) {
	width, height, err := term.GetSize(c.terminal)
	if err != nil || width < 2 || height < 2 {
		return 80, 24
	}
	return width, height
}

// Printf removes the live view and prints a line that stays. It drops errors, since progress is not worth failing for.
func (c *Console) Printf(format string, args ...any) {
	c.Clear()
	_, _ = fmt.Fprintln(c.w, wording.Plain(fmt.Sprintf(format, args...)))
}

// PrintFinding prints a finding as a line that stays.
func (c *Console) PrintFinding(found finding.Finding) {
	c.Printf("%s", wording.Finding(found))
}

// Clear removes the live view.
func (c *Console) Clear() {
	c.draw(nil)
}

// draw replaces the live view. It cuts the view to the screen, because a line that wrapped or scrolled away could not
// be found again to be erased.
func (c *Console) draw(lines []string) {
	if !c.Live() || len(c.viewWidths)+len(lines) == 0 {
		return
	}
	width, height := c.size()

	var out strings.Builder
	for _, lineWidth := range c.viewWidths {
		// A terminal that has become narrower since the last draw has wrapped the line.
		rows := max(lineWidth-1, 0)/width + 1
		fmt.Fprintf(&out, "\r\x1b[%dA", rows)
	}

	c.viewWidths = c.viewWidths[:0]
	for _, line := range lines[:min(len(lines), height-1)] {
		line = textlayout.Truncate(line, width-1)
		out.WriteString(eraseLine + line + "\n")
		c.viewWidths = append(c.viewWidths, textlayout.Width(line))
	}
	_, _ = io.WriteString(c.w, out.String()+eraseBelow)
}

// withBar puts a progress bar before the text, if there is room for both. done is a share from 0 to 1.
func (c *Console) withBar(done float64, text string) string {
	const barWidth, usualTextWidth = 20, 58
	if c.Width() <= barWidth+usualTextWidth {
		return text
	}
	filled := int(min(max(done, 0), 1) * barWidth)
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " " + text
}
