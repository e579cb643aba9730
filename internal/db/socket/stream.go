package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
)

// ordinaryFile is a socket or a pipe that waits through Go's poller.
type ordinaryFile interface {
	io.ReadWriteCloser
	syscall.Conn
	SetReadDeadline(t time.Time) error
	SetWriteDeadline(t time.Time) error
}

// Stream is a socket or a pipe. It is an ordinary one, as drivers need it to log in, until it is attached to a task of
// an event loop. Then only that task may read and write. Any goroutine may still end it, with Close or a deadline that
// has passed.
type Stream struct {
	// mutex keeps Attach and Detach apart from the goroutines that end the stream.
	mutex    sync.Mutex
	ordinary ordinaryFile   // closed while the stream is attached
	watched  eventloop.File // nil unless it is attached
	task     eventloop.Task
	closed   bool
	// expired is true if the last deadline of the ordinary file had passed when it was set.
	expired bool
}

// Pipe returns the stream of a pipe that does not block.
func Pipe(file *os.File) *Stream { return &Stream{ordinary: file} }

// Attach makes the stream wait through a task. No read or write may be under way.
func (s *Stream) Attach(task eventloop.Task) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	watched, err := task.Watch(s.ordinary)
	if errors.Is(err, eventloop.ErrNotWatched) {
		return nil
	}
	if err != nil {
		return err
	}
	s.watched = watched
	s.task = task
	if s.expired {
		watched.Interrupt(os.ErrDeadlineExceeded)
	}
	return s.ordinary.Close()
}

// Detach makes the stream an ordinary one again, if it is attached. It is for the task to call.
func (s *Stream) Detach() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.watched == nil {
		return
	}
	s.ordinary = s.watched.Release()
	s.watched = nil
	s.task = nil
	if s.closed {
		_ = s.ordinary.Close()
	}
}

// Offload runs work that may block, without holding up the loop that the stream may be attached to.
func (s *Stream) Offload(work func()) {
	if s.task == nil {
		work()
		return
	}
	s.task.Offload(work)
}

func (s *Stream) Read(buffer []byte) (int, error) {
	if s.watched != nil {
		return s.watched.Read(buffer)
	}
	return s.ordinary.Read(buffer)
}

func (s *Stream) Write(buffer []byte) (int, error) {
	if s.watched != nil {
		return s.watched.Write(buffer)
	}
	return s.ordinary.Write(buffer)
}

// Close leaves an attached stream's file open until Detach, so that its task never uses the number of another file.
func (s *Stream) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	if s.watched != nil {
		s.watched.Interrupt(net.ErrClosed)
		return nil
	}
	return s.ordinary.Close()
}

// SetDeadline is that of net.Conn. An attached stream takes only a deadline that has passed, and never takes it back.
func (s *Stream) SetDeadline(t time.Time) error {
	return errors.Join(s.SetReadDeadline(t), s.SetWriteDeadline(t))
}

// SetReadDeadline is SetDeadline for reads. On an attached stream it ends writes too.
func (s *Stream) SetReadDeadline(t time.Time) error {
	return s.setDeadline(t, ordinaryFile.SetReadDeadline)
}

// SetWriteDeadline is SetDeadline for writes. On an attached stream it ends reads too.
func (s *Stream) SetWriteDeadline(t time.Time) error {
	return s.setDeadline(t, ordinaryFile.SetWriteDeadline)
}

func (s *Stream) setDeadline(t time.Time, setOrdinary func(ordinaryFile, time.Time) error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	hasPassed := !t.IsZero() && time.Until(t) <= 0
	switch {
	case s.watched == nil:
		s.expired = hasPassed
		return setOrdinary(s.ordinary, t)
	case !hasPassed:
		return os.ErrNoDeadline
	default:
		s.watched.Interrupt(os.ErrDeadlineExceeded)
		return nil
	}
}
