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

func TestASilentHostIsGivenUpButNotASlowServer(t *testing.T) {
	if !testbed.InOwnNetwork(t) {
		return
	}
	ip := func(verb string) {
		if output, err := exec.CommandContext(t.Context(), "ip", "address", verb, "10.77.0.200/32", "dev", "hub").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	dial := func(host string) net.Conn {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", host+":0")
		if err != nil {
			t.Fatal(err)
		}
		conn, err := socket.Dial(socket.Impatient(t.Context()), "tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = errors.Join(conn.Close(), listener.Close()) })
		return conn
	}
	ip("add")
	waiting, asking, slow := dial("10.77.0.200"), dial("10.77.0.200"), dial(testbed.Hub)
	ip("delete")
	var all sync.WaitGroup
	for conn, request := range map[net.Conn]string{waiting: "", asking: "?", slow: "?"} {
		all.Go(func() {
			_ = conn.SetDeadline(time.Now().Add(socket.Patience + 8*time.Second))
			err := socket.Ask(conn, []byte(request))
			if err == nil {
				_, err = conn.Read(make([]byte, 1))
			}
			if stillWaited := errors.Is(err, os.ErrDeadlineExceeded); stillWaited != (conn == slow) {
				t.Errorf("after %q to %s: %v", request, conn.RemoteAddr(), err)
			}
		})
	}
	all.Wait()
}
