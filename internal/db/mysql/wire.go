package mysql

import (
	"encoding/binary"
	"errors"
	"net"

	"github.com/dbdyno/dbdyno/internal/db/socket"
)

const (
	headerSize = 4
	// A payload of this size is continued in the next packet. Nothing that dbdyno exchanges is so long.
	maxPayload = 1<<24 - 1
)

// The first byte of a length-encoded field, unless that byte is the length itself.
const (
	nullField      = 0xfb
	lengthOf2Bytes = 0xfc
	lengthOf3Bytes = 0xfd
	lengthOf8Bytes = 0xfe
)

var errMalformed = errors.New("the server sent a packet that dbdyno cannot read")

// wire frames packets. Several may be queued and go out in one write.
type wire struct {
	stream net.Conn

	out   []byte
	start int // of the packet being built

	inbox    socket.Inbox
	sequence byte // of the last packet received
}

// beginPacket starts a packet, whose payload the caller appends to out.
func (w *wire) beginPacket(sequence byte) {
	w.start = len(w.out)
	w.out = append(w.out, 0, 0, 0, sequence)
}

func (w *wire) payloadSize() int { return len(w.out) - w.start - headerSize }

// endPacket fills in the size of the packet being built.
func (w *wire) endPacket() {
	size := w.payloadSize()
	w.out[w.start] = byte(size)
	w.out[w.start+1] = byte(size >> 8)
	w.out[w.start+2] = byte(size >> 16)
}

func (w *wire) flush() error {
	_, err := w.stream.Write(w.out)
	w.out = w.out[:0]
	return err
}

// nextPayload returns the payload of the next packet. It is never empty, and is valid until the next call.
func (w *wire) nextPayload() ([]byte, error) {
	start, err := w.inbox.Peek(w.stream, headerSize)
	if err != nil {
		return nil, err
	}
	header := binary.LittleEndian.Uint32(start)
	size := int(header & maxPayload)
	if size == 0 || size == maxPayload {
		return nil, errMalformed
	}
	packet, err := w.inbox.Peek(w.stream, headerSize+size)
	if err != nil {
		return nil, err
	}
	w.inbox.Skip(len(packet))
	w.sequence = byte(header >> 24)
	return packet[headerSize:], nil
}

// cursor reads the fields of a payload. Reading past its end gives zeros and sets short.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest = nil
		c.short = true
		return []byte{}
	}
	field := c.rest[:n]
	c.rest = c.rest[n:]
	return field
}

// uint reads a little-endian integer of n bytes.
func (c *cursor) uint(n int) uint64 {
	var value uint64
	for i, b := range c.bytes(n) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// length reads a length-encoded integer.
func (c *cursor) length() int {
	first := c.uint(1)
	switch first {
	case lengthOf2Bytes:
		return int(c.uint(2))
	case lengthOf3Bytes:
		return int(c.uint(3))
	case lengthOf8Bytes:
		return int(c.uint(8))
	default:
		return int(first)
	}
}

// text reads a length-encoded string, or returns nil for the text protocol's NULL.
func (c *cursor) text() []byte {
	if len(c.rest) > 0 && c.rest[0] == nullField {
		c.rest = c.rest[1:]
		return nil
	}
	return c.bytes(c.length())
}

// appendLength appends a length-encoded integer below 2^24.
func appendLength(b []byte, n int) []byte {
	switch {
	case n < nullField:
		return append(b, byte(n))
	case n < 1<<16:
		return append(b, lengthOf2Bytes, byte(n), byte(n>>8))
	default:
		return append(b, lengthOf3Bytes, byte(n), byte(n>>8), byte(n>>16))
	}
}
