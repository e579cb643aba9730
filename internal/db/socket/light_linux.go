package socket

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// light makes its system calls without telling the Go scheduler, which is safe since they never block.
//
// An ordinary call wakes the runtime's monitor thread if the process was idle, and that thread then polls
// every 20 µs. For a client that is idle between answers, that thread alone was a fifth of the CPU time.
// Waiting, deadlines and Close are still the runtime's.
type light struct {
	net.Conn
	raw         syscall.RawConn
	read, write operation
}

// operation is a read or a write in progress. One of each may run at the same time.
type operation struct {
	call   uintptr
	buffer []byte
	done   int
	errno  syscall.Errno
	try    func(descriptor uintptr) bool // attempt, bound once so that no call allocates
}

func lighten(conn net.Conn) net.Conn {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return conn
	}
	l := &light{Conn: conn, raw: raw, read: operation{call: syscall.SYS_READ}, write: operation{call: syscall.SYS_WRITE}}
	l.read.try, l.write.try = l.read.attempt, l.write.attempt
	return l
}

// attempt returns false if the socket is not ready.
func (o *operation) attempt(descriptor uintptr) bool {
	for {
		done, _, errno := syscall.RawSyscall(o.call, descriptor, uintptr(unsafe.Pointer(&o.buffer[0])), uintptr(len(o.buffer)))
		if errno != syscall.EINTR {
			o.done, o.errno = int(done), errno
			return errno != syscall.EAGAIN
		}
	}
}

func (l *light) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	l.read.buffer = buffer
	switch err := l.raw.Read(l.read.try); {
	case err != nil:
		return 0, err
	case l.read.errno != 0:
		return 0, os.NewSyscallError("read", l.read.errno)
	case l.read.done == 0:
		return 0, io.EOF
	default:
		return l.read.done, nil
	}
}

func (l *light) Write(buffer []byte) (written int, err error) {
	for ; written < len(buffer); written += l.write.done {
		l.write.buffer = buffer[written:]
		if err := l.raw.Write(l.write.try); err != nil {
			return written, err
		}
		if l.write.errno != 0 {
			return written, os.NewSyscallError("write", l.write.errno)
		}
	}
	return written, nil
}
