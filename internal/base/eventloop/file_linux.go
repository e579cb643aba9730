package eventloop

import (
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	endEvents  = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
	readEvents = unix.EPOLLIN | endEvents
)

// file is a File on epoll. It reads only when epoll has reported something to read, so an answer takes one read.
type file struct {
	task       *task
	descriptor int
	slot       int32
	// readCall and writeCall are the numbers of the system calls to use.
	readCall, writeCall uintptr

	// readable is true if something may have arrived that epoll will not report again.
	readable bool
	// ended is true once the other side has closed. That is reported once, perhaps together with the last data.
	ended bool
	// wroteLast is true from a write until the next read.
	wroteLast bool
	waiting   bool // the task waits for an event of this file

	cause atomic.Pointer[error] // of the interruption, if there was one
}

func (t *task) Watch(original syscall.Conn) (File, error) {
	descriptor, err := duplicate(original)
	if err != nil {
		return nil, os.NewSyscallError("watch a connection", err)
	}
	f := &file{task: t, descriptor: descriptor, readCall: unix.SYS_READ, writeCall: unix.SYS_WRITE}
	if _, isSocket := original.(net.Conn); isSocket { // these calls go around the checks that files need
		f.readCall = unix.SYS_RECVFROM
		f.writeCall = unix.SYS_SENDTO
	}

	t.loop.giveSlot(f)
	if err := f.control(unix.EPOLL_CTL_ADD, readEvents); err != nil {
		_ = f.Release().Close()
		return nil, os.NewSyscallError("watch a connection", err)
	}
	return f, nil
}

// duplicate returns a new descriptor for a file.
func duplicate(original syscall.Conn) (int, error) {
	raw, err := original.SyscallConn()
	if err != nil {
		return -1, err
	}
	var descriptor int
	var duplicateErr error
	err = raw.Control(func(number uintptr) {
		descriptor, duplicateErr = unix.FcntlInt(number, unix.F_DUPFD_CLOEXEC, 0)
	})
	if err != nil {
		return -1, err
	}
	return descriptor, duplicateErr
}

func (l *loop) giveSlot(f *file) {
	if len(l.freeSlots) == 0 {
		f.slot = int32(len(l.files))
		l.files = append(l.files, f)
		return
	}
	last := len(l.freeSlots) - 1
	f.slot = l.freeSlots[last]
	l.freeSlots = l.freeSlots[:last]
	l.files[f.slot] = f
}

func (f *file) Release() *os.File {
	l := f.task.loop
	_ = f.control(unix.EPOLL_CTL_DEL, 0) // it fails only if the file was never added
	l.files[f.slot] = nil
	l.freeSlots = append(l.freeSlots, f.slot)
	return os.NewFile(uintptr(f.descriptor), "connection")
}

func (f *file) control(operation int, events uint32) error {
	return f.task.loop.poller.control(operation, f.descriptor, f.slot, events)
}

// notice takes in what epoll has reported.
func (f *file) notice(events uint32) {
	f.readable = f.readable || events&readEvents != 0
	f.ended = f.ended || events&endEvents != 0
	if f.waiting {
		f.task.resume()
	}
}

func (f *file) Interrupt(cause error) {
	f.cause.CompareAndSwap(nil, &cause)
	f.task.Wake()
}

func (f *file) awaitEvent() {
	f.waiting = true
	f.task.suspend()
	f.waiting = false
}

func (f *file) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	if f.wroteLast && f.readable {
		// Were the answer there already, and so each time, the other tasks would never get their turn.
		f.task.Park(0)
	}
	f.wroteLast = false

	for {
		if cause := f.cause.Load(); cause != nil {
			return 0, *cause
		}
		if !f.readable {
			f.awaitEvent()
			continue
		}

		count, errno := f.transfer(f.readCall, buffer)
		switch {
		case errno == unix.EAGAIN:
			f.readable = false
		case errno != 0:
			return 0, os.NewSyscallError("read", errno)
		case count == 0:
			return 0, io.EOF
		default:
			// A read that leaves room in the buffer has taken all that there was.
			f.readable = count == len(buffer) || f.ended
			return count, nil
		}
	}
}

func (f *file) Write(buffer []byte) (int, error) {
	f.wroteLast = true
	written := 0
	for written < len(buffer) {
		if cause := f.cause.Load(); cause != nil {
			return written, *cause
		}

		count, errno := f.transfer(f.writeCall, buffer[written:])
		switch errno {
		case 0:
			written += count
		case unix.EAGAIN:
			if err := f.awaitRoom(); err != nil {
				return written, os.NewSyscallError("wait to write", err)
			}
		default:
			return written, os.NewSyscallError("write", errno)
		}
	}
	return written, nil
}

// awaitRoom has epoll report room to write for this once. Pipes and Unix sockets would report it after each request.
func (f *file) awaitRoom() error {
	if err := f.control(unix.EPOLL_CTL_MOD, readEvents|unix.EPOLLOUT); err != nil {
		return err
	}
	f.awaitEvent()
	return f.control(unix.EPOLL_CTL_MOD, readEvents)
}

// transfer makes a system call without telling the Go scheduler, which is safe since it never blocks.
func (f *file) transfer(call uintptr, buffer []byte) (int, syscall.Errno) {
	for {
		count, _, errno := syscall.RawSyscall6(call,
			uintptr(f.descriptor), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
		if errno != unix.EINTR {
			return int(count), errno
		}
	}
}
