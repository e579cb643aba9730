package socket

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestAnInboxGivesEveryByteOnceHoweverTheyArrive(t *testing.T) {
	sent := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	arrivals := map[string]func(io.Reader) io.Reader{
		"at once":               func(r io.Reader) io.Reader { return r },
		"one by one":            iotest.OneByteReader,
		"in halves":             iotest.HalfReader,
		"the last with the end": iotest.DataErrReader,
	}
	for name, arrive := range arrivals {
		var inbox Inbox
		from := arrive(bytes.NewReader(sent))
		random := rand.New(rand.NewPCG(1, 2))
		for rest := sent; len(rest) > 1; {
			count := min(1+random.IntN(1<<random.IntN(18)), len(rest)-1)
			got, err := inbox.Peek(from, count)
			if err != nil || !bytes.Equal(got, rest[:count]) {
				t.Fatalf("%s: %d bytes before the end, got other bytes or %v", name, len(rest), err)
			}
			inbox.Skip(count)
			rest = rest[count:]
		}
		if _, err := inbox.Peek(from, 2); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s: half a message gave %v", name, err)
		}
	}
}

// answers has one answer to read at a time, and counts the reads.
type answers struct {
	bytes.Reader
	reads int
}

func (a *answers) Read(buffer []byte) (int, error) {
	a.reads++
	return a.Reader.Read(buffer)
}

func TestAnInboxGrowsUntilAnAnswerTakesOneRead(t *testing.T) {
	const messages, messageSize = 100, 100
	var inbox Inbox
	var from answers
	for range 5 {
		from.Reset(make([]byte, messages*messageSize))
		from.reads = 0
		for range messages {
			if _, err := inbox.Peek(&from, messageSize); err != nil {
				t.Fatal(err)
			}
			inbox.Skip(messageSize)
		}
	}
	if from.reads != 1 {
		t.Errorf("the last answer took %d reads", from.reads)
	}
}
