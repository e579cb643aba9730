package instant

import (
	"context"
	"errors"
	"net"
	"runtime"

	"golang.org/x/sys/unix"
)

// loop waits for all connections with one epoll. A request then costs one read and one write.
// The sockets block: the loop reads only those that are ready, and an answer fits a socket's buffer.
type loop struct {
	server   *Server
	epoll    int
	listener int
	sessions map[int]*session // by socket

	// The buffers.
	input, output []byte
}

// Serve answers the listener's connections until ctx ends or the real server fails.
func (s *Server) Serve(ctx context.Context, listener *net.TCPListener) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	file, err := listener.File()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	l := &loop{
		server:   s,
		epoll:    epoll,
		listener: int(file.Fd()),
		sessions: map[int]*session{},
		input:    make([]byte, 64<<10),
	}
	defer l.close()
	if err := l.watch(l.listener); err != nil {
		return err
	}
	return l.run(ctx)
}

func (l *loop) run(ctx context.Context) error {
	const patienceMilliseconds = 100
	events := make([]unix.EpollEvent, 256)
	for ctx.Err() == nil {
		count, err := unix.EpollWait(l.epoll, events, patienceMilliseconds)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		for _, event := range events[:count] {
			if err := l.handle(int(event.Fd)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loop) handle(socket int) error {
	if socket == l.listener {
		return l.accept()
	}

	size, _ := unix.Read(socket, l.input)
	if size <= 0 { // the client has gone
		delete(l.sessions, socket)
		return unix.Close(socket)
	}
	var err error
	l.output, err = l.sessions[socket].answer(l.output[:0], l.input[:size])
	if err != nil {
		return err
	}
	for rest := l.output; len(rest) > 0; rest = rest[size:] {
		size, _ = unix.Write(socket, rest)
		if size <= 0 { // the next read finds that the client has gone
			break
		}
	}
	return nil
}

func (l *loop) accept() error {
	socket, _, err := unix.Accept4(l.listener, unix.SOCK_CLOEXEC)
	if err != nil {
		return err
	}
	l.sessions[socket] = l.server.newSession()
	if err := unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1); err != nil {
		return err
	}
	return l.watch(socket)
}

func (l *loop) watch(socket int) error {
	return unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, socket, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(socket)})
}

func (l *loop) close() {
	for socket := range l.sessions {
		_ = unix.Close(socket)
	}
	_ = unix.Close(l.epoll)
}
