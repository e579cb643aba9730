package server

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// DeathError says that a server ended or crashed while a command was using it, and why.
type DeathError struct{ message string }

func (e *DeathError) Error() string { return e.message }

// Watch remembers how a running server was when some work began.
type Watch struct {
	server *Server
	mark   logMark
}

// Watch begins to watch a running server.
func (s *Server) Watch() Watch { return Watch{s, s.markLogs()} }

var (
	// crashLine is logged for a crash, even one from which PostgreSQL recovers by itself.
	crashLine = regexp.MustCompile(`\bPANIC:|was terminated by signal|got (signal|exception) |Assertion failure|\[FATAL\]`)
	// endingLine may say why a server ended. A whole run's log has many other errors, which are only a session's.
	endingLine = regexp.MustCompile(crashLine.String() + `|(?i:no space left|disk (is )?full|out of memory)|` +
		`\[ERROR\]|\d\] +(ERROR|EDIAG) |FATAL: +could not|` +
		`exited with exit code|received \w+ shutdown request|Normal shutdown|Received SHUTDOWN`)
)

// Death returns a DeathError if the server has ended or crashed since the watch began, and otherwise nil.
// If the work failed, a server that no longer answers gets a moment to end.
func (w Watch) Death(ctx context.Context, failed bool) error {
	s := w.server
	ended := func() bool { return s.running() == nil }
	if failed && !ended() && ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if _, err := s.flavor.probe(ctx, s, s.address()); err != nil {
			_ = await(ctx, ended)
		}
	}
	switch {
	case ended():
		return &DeathError{"the server ended during this command" + w.Cause()}
	case crashLine.MatchString(s.logFrom(w.mark)):
		return &DeathError{"the server crashed during this command" + w.Cause()}
	case failed && s.fullDisks() != "":
		return &DeathError{"the server ran out of disk space" + w.Cause()}
	default:
		return nil
	}
}

// Cause says why the server ended, to follow a message.
func (w Watch) Cause() string {
	var lines strings.Builder
	for line := range strings.Lines(w.server.logFrom(w.mark)) {
		if endingLine.MatchString(line) {
			lines.WriteString(line)
		}
	}
	full := w.server.fullDisks()
	if full != "" && lines.Len() == 0 { // the log may be on that disk too
		return full
	}
	return full + w.server.cause(lines.String())
}

// fullDisks names the server's file systems that have no room for a further piece of its log, to follow a message.
func (s *Server) fullDisks() (text string) {
	const logSegment = 16 * bytesize.MB
	for _, home := range s.homes() {
		if free, err := kernel.FreeSpace(string(home)); err == nil && free < logSegment {
			text += fmt.Sprintf("; the disk of %s is full, with %s of space left", home, free)
		}
	}
	return text
}
