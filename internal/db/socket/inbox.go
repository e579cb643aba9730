package socket

import (
	"io"
	"slices"
)

// An inbox begins small, since a client may have ten thousand, and doubles while answers fill it.
const (
	firstInboxSize = 512
	usualInboxSize = 64 << 10 // it grows beyond this only for one message that needs it
)

// Inbox holds what a connection has received, for a protocol to read in place. The zero value is empty.
type Inbox struct {
	received []byte
	taken    int // how much of received has been read
}

// Peek returns the next bytes, and first receives until it has that many. They are valid until the next Peek.
func (in *Inbox) Peek(from io.Reader, count int) ([]byte, error) {
	for len(in.received)-in.taken < count {
		if err := in.receive(from, count); err != nil {
			return nil, err
		}
	}
	end := in.taken + count
	return in.received[in.taken:end:end], nil
}

// Skip moves on by bytes that Peek has returned.
func (in *Inbox) Skip(count int) { in.taken += count }

// receive reads once, into a buffer that has room for the wanted bytes.
func (in *Inbox) receive(from io.Reader, wanted int) error {
	size := max(wanted, firstInboxSize)
	if wasFilled := len(in.received) == cap(in.received); wasFilled {
		size = max(size, min(2*cap(in.received), usualInboxSize))
	}
	unread := copy(in.received, in.received[in.taken:])
	in.taken = 0
	in.received = slices.Grow(in.received[:unread], size-unread)

	count, err := from.Read(in.received[unread:cap(in.received)])
	in.received = in.received[:unread+count]
	switch {
	case count > 0: // an error comes again
		return nil
	case err == io.EOF && unread > 0:
		return io.ErrUnexpectedEOF
	default:
		return err
	}
}
