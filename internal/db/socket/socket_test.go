package socket

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// connectedPair returns a connection from Dial, and its other end.
func connectedPair(ctx context.Context, t *testing.T) (near, far net.Conn) {
	t.Helper()
	var config net.ListenConfig
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })

	near, err = Dial(ctx, "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = near.Close() })

	far, err = listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = far.Close() })
	return near, far
}

func eachKind(t *testing.T, test func(context.Context, *testing.T)) {
	t.Helper()
	t.Run("polled", func(t *testing.T) { test(t.Context(), t) })
	t.Run("blocking", func(t *testing.T) { test(WithBlocking(t.Context()), t) })
}

// The text is larger than the socket's buffers, so writes are partial and both sides have to wait.
func TestAnEchoComesBackWhole(t *testing.T) { eachKind(t, echo) }

func echo(ctx context.Context, t *testing.T) {
	near, far := connectedPair(ctx, t)
	sent := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)

	written := make(chan error)
	go func() {
		_, _ = io.CopyN(far, far, int64(len(sent)))
		_ = far.Close()
	}()
	go func() {
		_, err := near.Write(sent)
		written <- err
	}()

	received, readErr := io.ReadAll(near)
	err := errors.Join(readErr, <-written)
	if err != nil || !bytes.Equal(received, sent) {
		t.Errorf("%d bytes came back, %v", len(received), err)
	}
}

// The largest request does not go out in one write.
func TestEveryRequestIsAnswered(t *testing.T) {
	eachKind(t, func(ctx context.Context, t *testing.T) {
		near, far := connectedPair(ctx, t)
		sizes := append(slices.Repeat([]int{1, 700}, 500), 16<<20, 1)
		go func() {
			for _, size := range sizes {
				sum := crc32.NewIEEE()
				_, _ = io.CopyN(sum, far, int64(size))
				_, _ = far.Write(sum.Sum(nil))
			}
			_ = far.Close()
		}()
		_ = near.SetDeadline(time.Now().Add(time.Minute))

		random := rand.NewChaCha8([32]byte{})
		answer := make([]byte, crc32.Size)
		ask := func(request []byte) error {
			if err := Ask(near, request); err != nil {
				return err
			}
			_, err := io.ReadFull(near, answer)
			return err
		}
		for i, size := range sizes {
			request := make([]byte, size)
			_, _ = random.Read(request)
			if err := ask(request); err != nil || binary.BigEndian.Uint32(answer) != crc32.ChecksumIEEE(request) {
				t.Fatalf("request %d got the answer %x, %v", i, answer, err)
			}
		}
		time.Sleep(20 * time.Millisecond) // for the end of the stream to be there before the request
		if err := ask([]byte{1}); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("asking a closed peer gave %v", err)
		}
	})
}

func TestADeadlineAndCloseEndAReadAndAWrite(t *testing.T) {
	const soon = 10 * time.Millisecond
	endings := map[error]func(net.Conn){
		os.ErrDeadlineExceeded: func(c net.Conn) { _ = c.SetDeadline(time.Now().Add(soon)) },
		net.ErrClosed:          func(c net.Conn) { time.AfterFunc(soon, func() { _ = c.Close() }) },
	}
	eachKind(t, func(ctx context.Context, t *testing.T) {
		for _, call := range []func(net.Conn, []byte) (int, error){net.Conn.Read, net.Conn.Write} {
			for want, end := range endings {
				near, _ := connectedPair(ctx, t)
				end(near)
				if _, err := call(near, make([]byte, 32<<20)); !errors.Is(err, want) {
					t.Errorf("want %v, got %v", want, err)
				}
			}
		}
	})
}

func TestADeadlineCanBeTakenBack(t *testing.T) {
	eachKind(t, func(ctx context.Context, t *testing.T) {
		near, far := connectedPair(ctx, t)
		_ = near.SetDeadline(time.Now().Add(200 * time.Millisecond))
		_ = near.SetDeadline(time.Time{})
		time.AfterFunc(300*time.Millisecond, func() { _, _ = far.Write([]byte{1}) })
		if n, err := near.Read(make([]byte, 1)); n != 1 {
			t.Errorf("the read gave %v", err)
		}
	})
}

// pgconn drains a connection that it gives up while an earlier read may still be waiting.
func TestReadersAndWritersMayShareAConnection(t *testing.T) {
	eachKind(t, func(ctx context.Context, t *testing.T) {
		const goroutines, bytesEach = 4, 2000
		near, far := connectedPair(ctx, t)
		go func() {
			_, _ = io.CopyN(far, far, goroutines*bytesEach)
			_ = far.Close()
		}()

		var timesReceived [goroutines + 1]atomic.Int64
		var group sync.WaitGroup
		for writer := 1; writer <= goroutines; writer++ {
			group.Go(func() {
				for range bytesEach {
					_, _ = near.Write([]byte{byte(writer)})
				}
			})
			group.Go(func() {
				for {
					var received [1]byte
					if _, err := near.Read(received[:]); err != nil {
						return
					}
					timesReceived[received[0]].Add(1)
				}
			})
		}
		group.Wait()

		for writer := 1; writer <= goroutines; writer++ {
			if got := timesReceived[writer].Load(); got != bytesEach {
				t.Errorf("%d of the %d bytes of writer %d came back", got, bytesEach, writer)
			}
		}
	})
}
