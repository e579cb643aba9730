package jdbc

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
)

// A request is its length and some commands. The answer is its length and, for each command up to the first that
// fails, a status and what the command returns. Numbers are big-endian, and text follows its length.

// command is the first byte of a command. Bridge.java has the same numbers.
type command byte

// The commands, with what they take and after the arrow what they return.
const (
	// URL, driver's class, user, password → product, its version, driver, Java's version, isolation
	commandConnect    command = iota + 1
	commandAutocommit         // on or off
	commandIsolation          // JDBC's number for the level
	commandCommit
	commandRollback
	commandPrepare // SQL, whether it reads; statements are numbered in this order
	commandExecute // number, values, kinds of columns → count, values
	commandText    // SQL, kinds of columns → count, values
	commandQuery   // SQL → width, then each row as a 1 and its texts, then a 0
	commandLoad    // SQL, whether as a batch, width, values to the end → count
)

// The statuses. Any other means that the connection is lost. All but statusDone are followed by the driver's error
// number, SQLSTATE and message.
const (
	statusDone = iota
	statusRefused
)

// stateNoDriver is the SQLSTATE with which the bridge says that no driver takes a URL.
const stateNoDriver = "no driver"

// lengthSize is the size of a length, and of every other number that is not a value.
const lengthSize = 4

var errMalformed = errors.New("the JDBC bridge sent an answer that dbdyno cannot read")

// request is a request that is being built.
type request []byte

// reset begins a new request, with room for its length.
func (r *request) reset() { *r = append((*r)[:0], 0, 0, 0, 0) }

func (r *request) isEmpty() bool { return len(*r) == lengthSize }

func (r *request) addByte(b byte) { *r = append(*r, b) }

func (r *request) addCommand(c command) { r.addByte(byte(c)) }

func (r *request) addInt(n int) { *r = binary.BigEndian.AppendUint32(*r, uint32(n)) }

func (r *request) addString(text string) {
	r.addInt(len(text))
	*r = append(*r, text...)
}

func (r *request) addBool(on bool) {
	if on {
		r.addByte(1)
	} else {
		r.addByte(0)
	}
}

func (r *request) addAutocommit(on bool) {
	r.addCommand(commandAutocommit)
	r.addBool(on)
}

// addValue follows a NULL with the kind of its column, where that is known.
func (r *request) addValue(v *db.Value, column db.Kind) {
	r.addByte(byte(v.Kind))
	switch v.Kind {
	case db.KindNull:
		r.addByte(byte(column))
	case db.KindText:
		r.addInt(len(v.Bytes))
		*r = append(*r, v.Bytes...)
	default:
		*r = binary.BigEndian.AppendUint64(*r, uint64(v.N))
	}
}

func (r *request) addKinds(columns []db.Kind) {
	r.addByte(byte(len(columns)))
	for _, kind := range columns {
		r.addByte(byte(kind))
	}
}

// setLength fills in the length at an offset with the number of bytes that follow it.
func (r *request) setLength(at int) {
	binary.BigEndian.PutUint32((*r)[at:], uint32(len(*r)-at-lengthSize))
}

// answer is an answer that is being read. Reading past its end gives zeros and sets short.
type answer struct {
	buffer, rest []byte
	short        bool
}

// receive reads one whole answer, usually with one system call.
func (a *answer) receive(from io.Reader) error {
	const usualSize = 8 << 10

	a.buffer = slices.Grow(a.buffer[:0], usualSize)
	received, err := io.ReadAtLeast(from, a.buffer[:cap(a.buffer)], lengthSize)
	if err != nil {
		return err
	}
	size := lengthSize + int(binary.BigEndian.Uint32(a.buffer[:lengthSize]))
	if received > size {
		return errMalformed
	}

	a.buffer = slices.Grow(a.buffer[:received], size-received)
	a.buffer = a.buffer[:size]
	_, err = io.ReadFull(from, a.buffer[received:])
	a.rest = a.buffer[lengthSize:]
	a.short = false
	return err
}

var zeros [8]byte

func (a *answer) take(n int) []byte {
	if n > len(a.rest) {
		a.rest = nil
		a.short = true
		return zeros[:min(n, len(zeros))]
	}
	field := a.rest[:n]
	a.rest = a.rest[n:]
	return field
}

func (a *answer) byte() byte { return a.take(1)[0] }

func (a *answer) int() int { return int(binary.BigEndian.Uint32(a.take(lengthSize))) }

func (a *answer) string() string { return string(a.take(a.int())) }

func (a *answer) value() db.Value {
	kind := db.Kind(a.byte())
	switch kind {
	case db.KindNull:
		return db.Value{}
	case db.KindText:
		return db.Text(a.take(a.int()))
	default:
		return db.Value{Kind: kind, N: int64(binary.BigEndian.Uint64(a.take(8)))}
	}
}
