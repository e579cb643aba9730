package socket_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db/socket"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// vanishingHost is an address that the test adds to its own network, and then takes away.
const vanishingHost = "10.77.0.200"

func TestASilentHostIsGivenUpButNotASlowServer(t *testing.T) {
	if !testbed.InOwnNetwork(t) {
		return
	}
	changeAddress(t, "add")
	tests := []struct {
		conn      net.Conn
		request   string
		keepsOpen bool
	}{
		{conn: dialMuteServer(t, vanishingHost)},
		{conn: dialMuteServer(t, vanishingHost), request: "?"},
		{conn: dialMuteServer(t, testbed.HubAddress), request: "?", keepsOpen: true},
	}
	changeAddress(t, "delete")

	var all sync.WaitGroup
	for _, test := range tests {
		all.Go(func() {
			err := askAndWait(test.conn, test.request)
			if keptOpen := errors.Is(err, os.ErrDeadlineExceeded); keptOpen != test.keepsOpen {
				t.Errorf("after %q to %s: %v", test.request, test.conn.RemoteAddr(), err)
			}
		})
	}
	all.Wait()
}

func changeAddress(t *testing.T, verb string) {
	t.Helper()
	ip := exec.CommandContext(t.Context(), "ip", "address", verb, vanishingHost+"/32", "dev", "hub")
	if output, err := ip.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// dialMuteServer returns a connection with the silence timeout to a new server that never answers.
func dialMuteServer(t *testing.T, host string) net.Conn {
	t.Helper()
	var config net.ListenConfig
	listener, err := config.Listen(t.Context(), "tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })

	conn, err := socket.Dial(socket.WithSilenceTimeout(t.Context()), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// askAndWait waits for an answer well past the silence timeout.
func askAndWait(conn net.Conn, request string) error {
	_ = conn.SetDeadline(time.Now().Add(socket.SilenceTimeout + 8*time.Second))
	if _, err := conn.Write([]byte(request)); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}
