package socket

import (
	"cmp"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// blocking is a socket that Go's poller does not know. An answer wakes the thread that waits for it, with
// one system call in place of three.
type blocking struct {
	net.Conn // closed, and kept for its addresses
	file     *os.File
	yielded  time.Time

	mutex    sync.Mutex
	deadline *time.Timer
	cause    error // of the shutdown, if there was one
}

// block copies the descriptor, since the poller lets go of a socket only when that is closed.
func block(conn net.Conn) (net.Conn, error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn, nil
	}
	raw, err := socket.SyscallConn()
	descriptor := -1
	if err == nil {
		var copyErr error
		err = raw.Control(func(fd uintptr) { descriptor, copyErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
		err = cmp.Or(err, copyErr)
	}
	if err = cmp.Or(err, conn.Close()); err == nil {
		err = unix.SetNonblock(descriptor, false)
	}
	if err != nil {
		_ = unix.Close(descriptor)
		return nil, os.NewSyscallError("make the socket blocking", err)
	}
	return &blocking{Conn: conn, file: os.NewFile(uintptr(descriptor), "socket")}, nil
}

// yieldEvery is less than the 10 ms after which the runtime preempts a goroutine. That would move it to another
// thread, and set the monitor thread polling every 20 µs.
const yieldEvery = 8 * time.Millisecond

func (b *blocking) Read(buffer []byte) (int, error) {
	if time.Since(b.yielded) > yieldEvery {
		runtime.Gosched()
		b.yielded = time.Now()
	}
	n, err := b.file.Read(buffer)
	return n, b.explain(err)
}

func (b *blocking) Write(buffer []byte) (int, error) {
	n, err := b.file.Write(buffer)
	return n, b.explain(err)
}

func (b *blocking) explain(err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		err = os.NewSyscallError(failure.Op, failure.Err)
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return cmp.Or(b.cause, err)
}

// shutDown is the one way to end a call that waits in the kernel.
func (b *blocking) shutDown(cause error) {
	b.mutex.Lock()
	b.cause = cmp.Or(b.cause, cause)
	b.mutex.Unlock()
	if raw, err := b.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
}

func (b *blocking) Close() error {
	_ = b.SetDeadline(time.Time{})
	b.shutDown(net.ErrClosed)
	return b.file.Close()
}

func (b *blocking) SetDeadline(t time.Time) error {
	left := time.Until(t)
	if !t.IsZero() && left <= 0 {
		b.shutDown(os.ErrDeadlineExceeded)
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.deadline != nil {
		b.deadline.Stop()
	}
	if left > 0 {
		b.deadline = time.AfterFunc(left, func() { b.shutDown(os.ErrDeadlineExceeded) })
	}
	return nil
}

// Reads and writes share one deadline.
func (b *blocking) SetReadDeadline(t time.Time) error  { return b.SetDeadline(t) }
func (b *blocking) SetWriteDeadline(t time.Time) error { return b.SetDeadline(t) }
