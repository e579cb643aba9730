package socket

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
)

// connectedPair returns a connection from Dial, and its other end.
func connectedPair(t *testing.T) (near, far net.Conn) {
	t.Helper()
	var config net.ListenConfig
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })

	near, err = Dial(t.Context(), "tcp", listener.Addr().String())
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

// encryptedPair is connectedPair with TLS, after the handshake.
func encryptedPair(t *testing.T) (near, far net.Conn) {
	t.Helper()
	lender := httptest.NewTLSServer(nil) // of a certificate
	defer lender.Close()

	near, far = connectedPair(t)
	client := tls.Client(near, &tls.Config{InsecureSkipVerify: true})
	server := tls.Server(far, lender.TLS)
	serverErr := make(chan error)
	go func() { serverErr <- server.HandshakeContext(context.Background()) }()
	if err := errors.Join(client.HandshakeContext(t.Context()), <-serverErr); err != nil {
		t.Fatal(err)
	}
	return client, server
}

// user runs a function that reads and writes a connection.
type user func(t *testing.T, conn net.Conn, use func())

func useDirectly(_ *testing.T, _ net.Conn, use func()) { use() }

// useOnLoop has the connection attached to a task while it is used.
func useOnLoop(t *testing.T, conn net.Conn, use func()) {
	t.Helper()
	loop, err := eventloop.New()
	if err != nil {
		t.Fatal(err)
	}
	defer loop.Close()

	stream := StreamOf(conn)
	if err := stream.Attach(loop.Add(use)); err != nil {
		t.Fatal(err)
	}
	loop.Run()
	stream.Detach()
}

type pairMaker func(*testing.T) (near, far net.Conn)

func eachKind(t *testing.T, test func(*testing.T, pairMaker, user)) {
	t.Helper()
	t.Run("ordinary", func(t *testing.T) { test(t, connectedPair, useDirectly) })
	t.Run("attached", func(t *testing.T) { test(t, connectedPair, useOnLoop) })
	t.Run("attached with TLS", func(t *testing.T) { test(t, encryptedPair, useOnLoop) })
}

// The largest request does not go out in one write.
func TestEveryRequestIsAnswered(t *testing.T) {
	eachKind(t, func(t *testing.T, makePair pairMaker, use user) {
		near, far := makePair(t)
		sizes := append(slices.Repeat([]int{1, 700}, 500), 16<<20, 1)
		go func() {
			for _, size := range sizes {
				sum := crc32.NewIEEE()
				_, _ = io.CopyN(sum, far, int64(size))
				_, _ = far.Write(sum.Sum(nil))
			}
			_ = far.Close()
		}()

		random := rand.NewChaCha8([32]byte{})
		answer := make([]byte, crc32.Size)
		ask := func(request []byte) error {
			if _, err := near.Write(request); err != nil {
				return err
			}
			_, err := io.ReadFull(near, answer)
			return err
		}
		use(t, near, func() {
			for i, size := range sizes {
				request := make([]byte, size)
				_, _ = random.Read(request)
				if err := ask(request); err != nil || binary.BigEndian.Uint32(answer) != crc32.ChecksumIEEE(request) {
					t.Errorf("request %d got the answer %x, %v", i, answer, err)
					return
				}
			}
			if err := ask([]byte{1}); err == nil {
				t.Error("a closed peer answered")
			}
		})
	})
}

// The answer is larger than the socket's buffers.
func TestALongAnswerComesWhole(t *testing.T) {
	eachKind(t, func(t *testing.T, makePair pairMaker, use user) {
		near, far := makePair(t)
		sent := make([]byte, 16<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		go func() {
			_, _ = far.Write(sent)
			_ = far.Close()
		}()

		use(t, near, func() {
			received, err := io.ReadAll(near)
			if err != nil || !slices.Equal(received, sent) {
				t.Errorf("%d bytes came, %v", len(received), err)
			}
		})
	})
}

func TestADeadlineAndCloseEndAReadAndAWrite(t *testing.T) {
	endings := map[error]func(*Stream){
		os.ErrDeadlineExceeded: func(s *Stream) { _ = s.SetDeadline(time.Unix(1, 0)) },
		net.ErrClosed:          func(s *Stream) { _ = s.Close() },
	}
	tooMuch := make([]byte, 32<<20)
	eachKind(t, func(t *testing.T, makePair pairMaker, use user) {
		for _, call := range []func(net.Conn, []byte) (int, error){net.Conn.Read, net.Conn.Write} {
			for want, end := range endings {
				near, _ := makePair(t)
				use(t, near, func() {
					time.AfterFunc(10*time.Millisecond, func() { end(StreamOf(near)) })
					for range 2 { // the call under way, and a later one
						if _, err := call(near, tooMuch); !errors.Is(err, want) {
							t.Errorf("want %v, got %v", want, err)
						}
					}
				})
			}
		}
	})
}

// A terminal can be cut between its login and the loop's next turn.
func TestADeadlineThatPassedBeforeAttachingStillHolds(t *testing.T) {
	near, far := connectedPair(t)
	_, _ = io.WriteString(far, "an answer")
	_ = near.SetDeadline(time.Unix(1, 0))
	useOnLoop(t, near, func() {
		if _, err := near.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the read gave %v", err)
		}
	})
}

func TestADeadlineThatWasTakenBackBeforeAttachingDoesNotHold(t *testing.T) {
	near, far := connectedPair(t)
	_, _ = io.WriteString(far, "an answer")
	_ = near.SetDeadline(time.Unix(1, 0))
	_ = near.SetDeadline(time.Time{})
	useOnLoop(t, near, func() {
		if _, err := near.Read(make([]byte, 1)); err != nil {
			t.Errorf("the read gave %v", err)
		}
	})
}

// A driver says goodbye to its server after the run.
func TestADetachedStreamIsAnOrdinaryOne(t *testing.T) {
	near, far := connectedPair(t)
	useOnLoop(t, near, func() { _, _ = io.WriteString(near, "hello, ") })

	_ = near.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past its deadline gave %v", err)
	}
	_, _ = io.WriteString(near, "goodbye")
	_ = near.Close()
	if text, err := io.ReadAll(far); string(text) != "hello, goodbye" || err != nil {
		t.Errorf("the other end got %q, %v", text, err)
	}
}

func TestAStreamThatWasClosedWhileAttachedEndsWhenDetached(t *testing.T) {
	near, far := connectedPair(t)
	useOnLoop(t, near, func() { _ = near.Close() })

	_ = far.SetDeadline(time.Now().Add(time.Minute))
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the other end read %v", err)
	}
}
