// Package socket opens the connections of a load generator, which sleep and wake all the time.
package socket

import (
	"context"
	"net"
)

type blockingKey struct{}

// Blocking returns a context under which Dial makes connections that wait in the kernel, on the caller's thread.
// A deadline that passes ends such a connection. The choice travels in a context because that is all that
// the drivers hand on to Dial.
func Blocking(ctx context.Context) context.Context {
	return context.WithValue(ctx, blockingKey{}, true)
}

// Dial is net.Dialer.DialContext, with reads and writes that cost less where the system allows.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if ctx.Value(blockingKey{}) != nil {
		return block(conn)
	}
	return lighten(conn), nil
}
