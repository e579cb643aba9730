// Package eventloop runs many sequential tasks on one goroutine, and switches between them where they wait.
//
// On Linux a loop has an epoll instance and timers of its own, so loops share nothing, not even Go's network poller.
// While a task runs, the other tasks of its loop do not. So a task waits only through its Task and its Files, and
// hands any other wait to Offload.
package eventloop

import (
	"errors"
	"io"
	"math"
	"os"
	"syscall"
	"time"
)

// Forever is the limit of a Park that only Wake ends.
const Forever = time.Duration(math.MaxInt64)

// ErrNotWatched is the answer of a Task that needs to watch no file, since it may wait in any way.
var ErrNotWatched = errors.New("the task is a goroutine of its own")

// Loop runs tasks.
type Loop interface {
	// Add adds a task, which Run will start. It must not be called once Run has been.
	Add(body func()) Task
	// Run returns when all tasks have.
	Run()
	// Busy returns for how long the loop has had work to do. Any goroutine may call it.
	Busy() time.Duration
	// Close frees a loop that is not running.
	Close()
}

// Task is one function that a loop runs. Any goroutine may call Wake. The other methods are for the task itself, or
// for a time when the loop is not running.
type Task interface {
	// Park waits for a Wake, or until the limit has passed. It may also return for no reason, so the caller checks
	// what it waits for before and after.
	Park(limit time.Duration)
	Wake()
	// Offload runs work that may block, while the loop goes on with its other tasks.
	Offload(work func())
	// Watch returns a second handle on a socket or a pipe, whose reads and writes wait through the loop. The caller
	// then closes the first, which takes it out of Go's poller.
	Watch(file syscall.Conn) (File, error)
}

// File is a socket or a pipe that belongs to one task.
type File interface {
	io.ReadWriter
	// Interrupt makes the read or write under way, and every later one, fail with the cause.
	// Any goroutine may call it.
	Interrupt(cause error)
	// Release takes the file out of the loop, and returns it as an ordinary one.
	Release() *os.File
}
