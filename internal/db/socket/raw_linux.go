package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// rawStream makes its system calls without telling the Go scheduler, which is safe since they never block.
//
// An ordinary call wakes the runtime's monitor thread if the process was idle, and that thread then polls
// every 20 µs. For a client that is idle between answers, that thread alone was a fifth of the CPU time.
// Waiting, deadlines and Close are still the runtime's.
type rawStream struct {
	raw         syscall.RawConn
	read, write operation

	// request is what the next read writes first. It is guarded by the mutex of read.
	request []byte
	// boundAsk is the method ask, bound once so that no call allocates.
	boundAsk func(descriptor uintptr) bool
}

// operation is a read or a write in progress. One of each may run at the same time.
type operation struct {
	// mutex makes further callers wait their turn, as net.Conn promises.
	mutex      sync.Mutex
	systemCall uintptr
	buffer     []byte
	done       int
	errno      syscall.Errno
	// boundAttempt is the method attempt, bound once so that no call allocates.
	boundAttempt func(descriptor uintptr) bool
}

// withRawCalls returns a rawStream on the stream's descriptor, or the stream as it is if it has none.
func withRawCalls(stream io.ReadWriter) io.ReadWriter {
	file, ok := stream.(syscall.Conn)
	if !ok {
		return stream
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return stream
	}

	s := &rawStream{raw: raw}
	s.read.systemCall = syscall.SYS_READ
	s.write.systemCall = syscall.SYS_WRITE
	if _, isSocket := stream.(net.Conn); isSocket { // these calls go around the checks that files need
		s.read.systemCall = syscall.SYS_RECVFROM
		s.write.systemCall = syscall.SYS_SENDTO
	}
	s.read.boundAttempt = s.read.attempt
	s.write.boundAttempt = s.write.attempt
	s.boundAsk = s.ask
	return s
}

// attempt makes the system call. It returns false if the socket is not ready.
func (o *operation) attempt(descriptor uintptr) bool {
	for {
		done, _, errno := syscall.RawSyscall6(o.systemCall, descriptor,
			uintptr(unsafe.Pointer(&o.buffer[0])), uintptr(len(o.buffer)), 0, 0, 0)
		if errno == syscall.EINTR {
			continue
		}
		o.done = int(done)
		o.errno = errno
		return errno != syscall.EAGAIN
	}
}

func (s *rawStream) writeWithRead(request []byte) {
	s.read.mutex.Lock()
	defer s.read.mutex.Unlock()
	s.request = request
}

// ask writes the request at its first call, and reads at later ones. The poller was armed before the write, so the
// answer wakes it. If the request does not go out whole, ask gives up and leaves the rest in s.request.
func (s *rawStream) ask(descriptor uintptr) bool {
	if len(s.request) == 0 {
		return s.read.attempt(descriptor)
	}
	write := operation{systemCall: s.write.systemCall, buffer: s.request}
	write.attempt(descriptor)
	if write.errno == 0 {
		s.request = s.request[write.done:]
	}
	return len(s.request) > 0
}

func (s *rawStream) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	s.read.mutex.Lock()
	defer s.read.mutex.Unlock()

	s.read.buffer = buffer
	err := s.raw.Read(s.boundAsk)
	unsent := s.request
	s.request = nil
	if err == nil && len(unsent) > 0 {
		err = s.writeThenRead(unsent)
	}

	switch {
	case err != nil:
		return 0, err
	case s.read.errno != 0:
		return 0, os.NewSyscallError("read", s.read.errno)
	case s.read.done == 0:
		return 0, io.EOF
	default:
		return s.read.done, nil
	}
}

func (s *rawStream) writeThenRead(request []byte) error {
	if _, err := s.Write(request); err != nil {
		return err
	}
	return s.raw.Read(s.read.boundAttempt)
}

func (s *rawStream) Write(buffer []byte) (int, error) {
	s.write.mutex.Lock()
	defer s.write.mutex.Unlock()

	written := 0
	for written < len(buffer) {
		s.write.buffer = buffer[written:]
		if err := s.raw.Write(s.write.boundAttempt); err != nil {
			return written, err
		}
		if s.write.errno != 0 {
			return written, os.NewSyscallError("write", s.write.errno)
		}
		written += s.write.done
	}
	return written, nil
}
