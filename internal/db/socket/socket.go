// Package socket opens the connections of a load generator, and hands them from the drivers to its event loops.
package socket

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

type silenceTimeoutKey struct{}

// SilenceTimeout is how long a host may be silent under WithSilenceTimeout.
const SilenceTimeout = 10 * time.Second

// WithSilenceTimeout returns a context under which Dial makes connections that break when their host falls silent, as
// after a power cut. A busy server is not silent, since its kernel answers, unless it leaves so much unread that its
// buffer is full. So this is for small requests only. The choice travels in a context because that is all that
// the drivers hand on to Dial.
func WithSilenceTimeout(ctx context.Context) context.Context {
	return context.WithValue(ctx, silenceTimeoutKey{}, true)
}

// Dial is net.Dialer.DialContext for a connection that an event loop can take over.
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
	opened, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	file, ok := opened.(ordinaryFile)
	if !ok {
		_ = opened.Close()
		return nil, net.UnknownNetworkError(network)
	}
	return &conn{Stream: Stream{ordinary: file}, local: opened.LocalAddr(), remote: opened.RemoteAddr()}, nil
}

// conn is a Stream as a net.Conn.
type conn struct {
	Stream
	local, remote net.Addr
}

func (c *conn) LocalAddr() net.Addr  { return c.local }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

// StreamOf returns the stream of a connection from Dial, which may since have been wrapped in TLS.
func StreamOf(dialed net.Conn) *Stream {
	if encrypted, ok := dialed.(*tls.Conn); ok {
		dialed = encrypted.NetConn()
	}
	return &dialed.(*conn).Stream
}
