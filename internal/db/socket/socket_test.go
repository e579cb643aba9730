package socket

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

// pair returns a connection from Dial, and its other end.
func pair(t *testing.T) (near, far net.Conn) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err == nil {
		near, err = Dial(t.Context(), "tcp", listener.Addr().String())
	}
	if err == nil {
		far, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(listener.Close(), near.Close(), far.Close()) })
	return near, far
}

// The text is larger than the socket's buffers, so writes are partial and both sides have to wait.
func TestAnEchoComesBackWhole(t *testing.T) {
	near, far := pair(t)
	sent, written := make([]byte, 16<<20), make(chan error)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = io.CopyN(far, far, int64(len(sent)))
		_ = far.Close()
	}()
	go func() {
		_, err := near.Write(sent)
		written <- err
	}()
	received, err := io.ReadAll(near)
	if err = errors.Join(err, <-written); err != nil || !bytes.Equal(received, sent) {
		t.Errorf("%d bytes came back, %v", len(received), err)
	}
}

func TestADeadlineAndCloseEndARead(t *testing.T) {
	near, _ := pair(t)
	_ = near.SetDeadline(time.Now().Add(10 * time.Millisecond))
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a deadline gave %v", err)
	}
	_ = near.SetDeadline(time.Time{})
	time.AfterFunc(10*time.Millisecond, func() { _ = near.Close() })
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Close gave %v", err)
	}
}
