// Package socket opens the connections of a load generator, which sleep and wake all the time.
package socket

import (
	"context"
	"io"
	"net"
	"os"
	"time"
)

type blockingKey struct{}

// WithBlocking returns a context under which Dial makes connections that wait in the kernel, on the caller's thread.
// A deadline that passes ends such a connection. The choice travels in a context because that is all that
// the drivers hand on to Dial.
func WithBlocking(ctx context.Context) context.Context {
	return context.WithValue(ctx, blockingKey{}, true)
}

type silenceTimeoutKey struct{}

// SilenceTimeout is how long a host may be silent under WithSilenceTimeout.
const SilenceTimeout = 10 * time.Second

// WithSilenceTimeout returns a context under which Dial makes connections that break when their host falls silent, as
// after a power cut. A busy server is not silent, since its kernel answers, unless it leaves so much unread that its
// buffer is full. So this is for small requests only.
func WithSilenceTimeout(ctx context.Context) context.Context {
	return context.WithValue(ctx, silenceTimeoutKey{}, true)
}

// Dial is net.Dialer.DialContext, with reads and writes that cost less where the system allows.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	if ctx.Value(silenceTimeoutKey{}) != nil {
		dialer.KeepAliveConfig = net.KeepAliveConfig{
			Enable:   true,
			Idle:     SilenceTimeout / 2,
			Interval: SilenceTimeout / 10,
			Count:    5,
		}
		dialer.Control = limitSilence
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if ctx.Value(blockingKey{}) != nil {
		return newBlockingConn(conn)
	}
	return &polledConn{Conn: conn, stream: withRawCalls(conn)}, nil
}

// polledConn waits through Go's poller, and reads and writes through a cheaper stream.
type polledConn struct {
	net.Conn
	stream io.ReadWriter
}

func (c *polledConn) Read(buffer []byte) (int, error)  { return c.stream.Read(buffer) }
func (c *polledConn) Write(buffer []byte) (int, error) { return c.stream.Write(buffer) }

// Ask writes a request whose answer the caller reads next, leaving the request unchanged until then.
// Where it can, it puts the write off until that read, which then waits without first finding the socket empty.
func Ask(to io.Writer, request []byte) error {
	if conn, ok := to.(*polledConn); ok {
		to = conn.stream
	}
	if later, ok := to.(interface{ writeWithRead(request []byte) }); ok {
		later.writeWithRead(request)
		return nil
	}
	_, err := to.Write(request)
	return err
}

// Pipe gives the cheap reads and writes of Dial's connections to a pipe that does not block.
func Pipe(file *os.File) io.ReadWriter { return withRawCalls(file) }
