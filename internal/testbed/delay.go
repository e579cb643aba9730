package testbed

import (
	"bytes"
	"context"
	"net"
	"time"
)

// StartDelayProxy starts a proxy that stands in for a slow network: it passes connections on to an address, and holds
// each answer back. It returns the proxy's address, and serves until ctx ends.
func StartDelayProxy(ctx context.Context, to string, delay time.Duration) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(ctx, "tcp", to)
			if err != nil {
				_ = client.Close()
				continue
			}
			go copyDelayed(client, server, delay)
			go copyDelayed(server, client, 0)
		}
	}()
	return listener.Addr().String(), nil
}

func copyDelayed(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	defer close(packets)
	go func() {
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction notices a failure
		}
		_ = to.Close()
	}()

	buffer := make([]byte, 1<<16)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		packets <- packet{data: bytes.Clone(buffer[:n]), due: time.Now().Add(delay)}
	}
}
