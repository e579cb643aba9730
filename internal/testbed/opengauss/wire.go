package opengauss

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

// The types of the messages that a client sends.
const (
	msgQuery    = 'Q'
	msgParse    = 'P'
	msgBind     = 'B'
	msgExecute  = 'E'
	msgSync     = 'S'
	msgPassword = 'p'
)

// The types of the messages that a server sends.
const (
	msgAuthentication  = 'R'
	msgParameterStatus = 'S'
	msgBackendKey      = 'K'
	msgReadyForQuery   = 'Z'
	msgDataRow         = 'D'
	msgError           = 'E'
	msgNotice          = 'N'
)

// messageHeaderSize is that of a message's type and length.
const messageHeaderSize = 5

// peer is one end of the proxy. It reads and writes messages as they are, since pgproto3 knows neither openGauss's
// protocol numbers nor its requests for a password.
type peer struct {
	*bufio.Writer
	in *bufio.Reader
}

func newPeer(conn net.Conn) *peer {
	return &peer{Writer: bufio.NewWriter(conn), in: bufio.NewReader(conn)}
}

// readSized reads a body that comes after its length.
func readSized(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size < 4 || size > 1<<28 {
		return nil, errors.New("invalid length of a message")
	}
	body := make([]byte, size-4)
	_, err := io.ReadFull(r, body)
	return body, err
}

func (p *peer) receive() (kind byte, body []byte, err error) {
	kind, err = p.in.ReadByte()
	if err != nil {
		return 0, nil, err
	}
	body, err = readSized(p.in)
	return kind, body, err
}

// send buffers a message. Flush reports a failure.
func (p *peer) send(kind byte, body []byte) {
	_ = p.WriteByte(kind)
	_, _ = p.Write(uint32Bytes(len(body) + 4))
	_, _ = p.Write(body)
}

func uint32Bytes(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

// cutString splits off a string that ends with a zero byte.
func cutString(body string) (first, rest string) {
	first, rest, _ = strings.Cut(body, "\x00")
	return first, rest
}

// sqlError is an error that the stand-in sends.
type sqlError struct{ code, message string }

func newError(code, format string, args ...any) *sqlError {
	return &sqlError{code: code, message: fmt.Sprintf(format, args...)}
}

func (e *sqlError) Error() string { return e.message }

// body returns the body of an ErrorResponse. As openGauss's, it has an internal code in "c", and no unlocalized
// severity.
func (e *sqlError) body(severity, detail string) []byte {
	fields := []string{"S" + severity, "c0", "M" + e.message, "C" + e.code}
	if detail != "" {
		fields = append(fields, "D"+detail)
	}
	return []byte(strings.Join(fields, "\x00") + "\x00\x00")
}
