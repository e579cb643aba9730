package rig

import (
	"net"
	"os"
	"testing"
)

func TestEachRequestAndAnswerIsCountedOnce(t *testing.T) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer func() { _ = listener.Close() }()
	client, err := net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr))
	must(t, err)
	defer func() { _ = client.Close() }()
	server, err := listener.Accept()
	must(t, err)
	defer func() { _ = server.Close() }()

	const roundTrips = 50
	message := []byte{1}
	for range roundTrips {
		for _, ends := range [][2]net.Conn{{client, server}, {server, client}} {
			_, err := ends[0].Write(message)
			must(t, err)
			_, err = ends[1].Read(message)
			must(t, err)
		}
	}

	// This process has both ends.
	count, err := CountRequests(os.Getpid())
	must(t, err)
	if count != 2*roundTrips {
		t.Errorf("counted %v segments for %d round trips", count, roundTrips)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
