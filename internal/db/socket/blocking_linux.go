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

// blockingConn is a socket that Go's poller does not know. An answer wakes the thread that waits for it, with
// one system call in place of three.
type blockingConn struct {
	net.Conn // closed, and kept for its addresses
	file     *os.File

	reading sync.Mutex // guards yielded
	yielded time.Time

	mutex    sync.Mutex
	deadline *time.Timer
	cause    error // of the shutdown, if there was one
}

// newBlockingConn closes conn, and goes on with a copy of its descriptor, since the poller lets go of a socket only
// when that is closed.
func newBlockingConn(conn net.Conn) (net.Conn, error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn, nil
	}
	descriptor, err := duplicate(socket)
	closeErr := conn.Close()
	if err != nil {
		return nil, blockingError(err)
	}
	if closeErr != nil {
		_ = unix.Close(descriptor)
		return nil, blockingError(closeErr)
	}
	if err := unix.SetNonblock(descriptor, false); err != nil {
		_ = unix.Close(descriptor)
		return nil, blockingError(err)
	}
	return &blockingConn{Conn: conn, file: os.NewFile(uintptr(descriptor), "socket")}, nil
}

func blockingError(err error) error { return os.NewSyscallError("make the socket blocking", err) }

// duplicate returns a new descriptor for a socket.
func duplicate(socket syscall.Conn) (int, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return -1, err
	}
	var descriptor int
	var duplicateErr error
	err = raw.Control(func(original uintptr) {
		descriptor, duplicateErr = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	})
	if err != nil {
		return -1, err
	}
	return descriptor, duplicateErr
}

// yieldEvery is less than the 10 ms after which the runtime preempts a goroutine. That would move it to another
// thread, and set the monitor thread polling every 20 µs.
const yieldEvery = 8 * time.Millisecond

func (b *blockingConn) Read(buffer []byte) (int, error) {
	b.reading.Lock()
	defer b.reading.Unlock()

	if time.Since(b.yielded) > yieldEvery {
		runtime.Gosched()
		b.yielded = time.Now()
	}
	n, err := b.file.Read(buffer)
	return n, b.explain(err)
}

func (b *blockingConn) Write(buffer []byte) (int, error) {
	n, err := b.file.Write(buffer)
	return n, b.explain(err)
}

// explain replaces an error with the cause of the shutdown that led to it, if there was one.
func (b *blockingConn) explain(err error) error {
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
func (b *blockingConn) shutDown(cause error) {
	b.mutex.Lock()
	b.cause = cmp.Or(b.cause, cause)
	b.mutex.Unlock()
	if raw, err := b.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
}

func (b *blockingConn) Close() error {
	_ = b.SetDeadline(time.Time{})
	b.shutDown(net.ErrClosed)
	return b.file.Close()
}

func (b *blockingConn) SetDeadline(t time.Time) error {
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
func (b *blockingConn) SetReadDeadline(t time.Time) error  { return b.SetDeadline(t) }
func (b *blockingConn) SetWriteDeadline(t time.Time) error { return b.SetDeadline(t) }
