// Package socket opens the connections of a load generator, which sleep and wake all the time.
package socket

import (
	"context"
	"net"
)

// Dial is net.Dialer.DialContext, with reads and writes that cost less where the system allows.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return lighten(conn), nil
}
