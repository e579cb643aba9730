package eventloop

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// polledEpoll is a loop's epoll instance as a file in Go's poller, which is readable when there are events.
//
// A goroutine that waits in a system call keeps its processor until the runtime's monitor thread takes it away. Where
// loops outnumber processors, one that falls due may wait over 10 ms for that.
type polledEpoll struct {
	file *os.File
	raw  syscall.RawConn
	// collect sets events without waiting, and reports whether there are any.
	collect func(uintptr) bool
	events  []unix.EpollEvent
}

// joinRuntime has the poller wait through Go's from now on.
func (p *poller) joinRuntime() error {
	if err := unix.SetNonblock(p.epoll, true); err != nil { // Go polls only such files
		return os.NewSyscallError("make an event loop", err)
	}
	polled := &polledEpoll{file: os.NewFile(uintptr(p.epoll), "epoll")}
	polled.collect = func(uintptr) bool {
		polled.events, _ = p.waitUnseen(0)
		return len(polled.events) > 0
	}
	p.polled = polled

	// Only a file that Go's poller has taken can have a deadline.
	if err := polled.file.SetDeadline(time.Time{}); err != nil {
		return fmt.Errorf("make an event loop: %w", err)
	}
	var err error
	polled.raw, err = polled.file.SyscallConn()
	return err
}

func (e *polledEpoll) wait() []unix.EpollEvent {
	_ = e.raw.Read(e.collect) // it fails only once the file is closed
	return e.events
}
