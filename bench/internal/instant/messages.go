package instant

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The first bytes of the client's messages.
const (
	bindMessage  = 'B'
	parseMessage = 'P'
	queryMessage = 'Q'
	syncMessage  = 'S'
)

// The states of a session, as ReadyForQuery tells them.
const (
	idle          = 'I'
	inTransaction = 'T'
)

// headerSize counts a message's first byte and its length. The length counts itself, but not the first byte.
const headerSize = 5

var (
	bindComplete = encode(nil, &pgproto3.BindComplete{})
	// readyHeader is ReadyForQuery without the state.
	readyHeader = encode(nil, &pgproto3.ReadyForQuery{})[:headerSize]
)

func encode(b []byte, messages ...pgproto3.Message) []byte {
	for _, message := range messages {
		var err error
		b, err = message.Encode(b)
		if err != nil {
			panic(err) // only a message of a gigabyte fails
		}
	}
	return b
}

// cutMessage splits off the first message, which is nil if it has not all arrived. Its length is at lengthAt.
func cutMessage(input []byte, lengthAt int) (message, rest []byte) {
	if len(input) < lengthAt+4 {
		return nil, input
	}
	size := lengthAt + max(4, int(binary.BigEndian.Uint32(input[lengthAt:])))
	if len(input) < size {
		return nil, input
	}
	return input[:size], input[size:]
}

// cutString splits off a string that ends with a zero byte.
func cutString(b []byte) (text, rest []byte) {
	text, rest, _ = bytes.Cut(b, []byte{0})
	return text, rest
}

// bind is the body of a Bind message. Unlike pgproto3.Bind, it is read without allocating.
type bind []byte

// cutNames returns the name of the statement, and what follows it.
func (b bind) cutNames() (statement, rest []byte) {
	_, rest = cutString(b) // the portal
	return cutString(rest)
}

// appendArguments appends the bytes of each argument. A NULL has none.
func (b bind) appendArguments(arguments [][]byte) [][]byte {
	_, rest := b.cutNames()
	formats := int(binary.BigEndian.Uint16(rest))
	rest = rest[2+2*formats:]
	count := binary.BigEndian.Uint16(rest)
	rest = rest[2:]
	for range count {
		size := max(0, int32(binary.BigEndian.Uint32(rest)))
		arguments = append(arguments, rest[4:4+size])
		rest = rest[4+size:]
	}
	return arguments
}

// appendTag appends the message that ends a statement, as in "UPDATE 7".
func appendTag(b []byte, command string, rows int) []byte {
	start := len(b)
	b = append(b, "C...."...)
	b = append(b, command...)
	b = append(b, ' ')
	b = strconv.AppendInt(b, int64(rows), 10)
	b = append(b, 0)
	return withLength(b, start+1)
}

// appendRow appends a DataRow of a number and further cells, which are encoded already.
func appendRow(b []byte, columns uint16, number int, further []byte) []byte {
	start := len(b)
	b = append(b, "D...."...)
	b = binary.BigEndian.AppendUint16(b, columns)
	cell := len(b)
	b = append(b, "...."...)
	b = strconv.AppendInt(b, int64(number), 10)
	binary.BigEndian.PutUint32(b[cell:], uint32(len(b)-cell-4))
	b = append(b, further...)
	return withLength(b, start+1)
}

// splitRow returns what appendRow needs to repeat a DataRow with another number in its first cell.
func splitRow(row []byte) (columns uint16, further []byte) {
	body := row[headerSize:]
	firstSize := binary.BigEndian.Uint32(body[2:])
	return binary.BigEndian.Uint16(body), body[2+4+firstSize:]
}

// withLength fills in the length of the message that ends b.
func withLength(b []byte, lengthAt int) []byte {
	binary.BigEndian.PutUint32(b[lengthAt:], uint32(len(b)-lengthAt))
	return b
}
