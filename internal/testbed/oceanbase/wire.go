package oceanbase

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The commands of MySQL's protocol that matter here.
const (
	comQuit    = 0x01
	comQuery   = 0x03
	comPing    = 0x0e
	comPrepare = 0x16
	comExecute = 0x17
	comClose   = 0x19
)

// The capabilities that matter here.
const (
	clientFoundRows     = 1 << 1
	clientConnectWithDB = 1 << 3
	clientDeprecateEOF  = 1 << 24
)

// packet is a payload, which is never empty.
type packet []byte

var okPacket = packet{0, 0, 0, 2, 0, 0, 0}

func (p packet) isOK() bool    { return p[0] == 0 }
func (p packet) isError() bool { return p[0] == 0xff }
func (p packet) isEOF() bool   { return p[0] == 0xfe && len(p) < 9 }

// hasMoreResults reports whether the packet ends a result of a procedure, after which the answer goes on.
func (p packet) hasMoreResults() bool {
	const moreResults = 0x08
	return p.isEOF() && len(p) > 3 && p[3]&moreResults != 0
}

// errorCode returns 0 for a packet that is no error.
func (p packet) errorCode() int {
	if !p.isError() {
		return 0
	}
	return int(binary.LittleEndian.Uint16(p[1:]))
}

func (e *sqlError) packet() packet {
	header := binary.LittleEndian.AppendUint16([]byte{0xff}, uint16(e.code))
	return append(header, "#"+e.state+e.message...)
}

func (e *sqlError) answer() []packet { return []packet{e.packet()} }

// peer is one end of the proxy. It keeps its first failure, which ends the session after the current command.
type peer struct {
	net.Conn
	in       *bufio.Reader
	out      *bufio.Writer
	sequence byte
	err      error
}

func newPeer(conn net.Conn) *peer {
	const bufferSize = 64 << 10
	return &peer{Conn: conn, in: bufio.NewReaderSize(conn, bufferSize), out: bufio.NewWriterSize(conn, bufferSize)}
}

// read returns the next packet, or an error packet if the peer has gone.
func (p *peer) read() packet {
	if p.err == nil {
		payload, err := p.readPayload()
		if err == nil && len(payload) > 0 {
			return payload
		}
	}
	p.err = io.ErrUnexpectedEOF
	return knownError(codeStopping).packet()
}

func (p *peer) readPayload() (packet, error) {
	var header [4]byte
	if _, err := io.ReadFull(p.in, header[:]); err != nil {
		return nil, err
	}
	p.sequence = header[3] + 1
	payload := make(packet, binary.LittleEndian.Uint32(header[:])&0xffffff)
	_, err := io.ReadFull(p.in, payload)
	return payload, err
}

func (p *peer) send(packets ...packet) {
	for _, payload := range packets {
		header := uint32(len(payload)) | uint32(p.sequence)<<24
		_, _ = p.out.Write(binary.LittleEndian.AppendUint32(nil, header)) // Flush reports a failure
		_, _ = p.out.Write(payload)
		p.sequence++
	}
	if p.err == nil {
		p.err = p.out.Flush()
	}
}

// exchange sends a command, and returns the packets of its answer.
func (p *peer) exchange(command packet) []packet {
	p.sequence = 0
	p.send(command)
	if command[0] == comClose {
		return nil
	}
	return p.readAnswer(command)
}

func (p *peer) readAnswer(command packet) []packet {
	first := p.read()
	answer := []packet{first}
	switch {
	case command[0] == comPrepare && first.isOK():
		columns := binary.LittleEndian.Uint16(first[5:])
		parameters := binary.LittleEndian.Uint16(first[7:])
		if parameters > 0 {
			answer = p.appendUntilEOF(answer)
		}
		if columns > 0 {
			answer = p.appendUntilEOF(answer)
		}
	case !first.isOK():
		answer = p.appendUntilEOF(answer) // the columns
		answer = p.appendUntilEOF(answer) // the rows
		if answer[len(answer)-1].hasMoreResults() {
			answer = append(answer, p.readAnswer(command)...)
		}
	}
	return answer
}

// appendUntilEOF reads a list of packets. Nothing follows an error.
func (p *peer) appendUntilEOF(answer []packet) []packet {
	for !answer[len(answer)-1].isError() {
		next := p.read()
		answer = append(answer, next)
		if next.isEOF() {
			break
		}
	}
	return answer
}

func (p *peer) query(sql string) []packet { return p.exchange(append(packet{comQuery}, sql...)) }

// dialBackend has the driver log in, and then takes the socket back from it.
func dialBackend(ctx context.Context, target db.Target, foundRows bool) (*peer, error) {
	config := gomysql.NewConfig()
	config.User = target.User
	config.Passwd = string(target.Password)
	config.ClientFoundRows = foundRows
	config.Logger = &gomysql.NopLogger{}
	config.Net = "tcp"
	config.Addr = target.Hosts[0].String()
	if target.Hosts[0].IsSocket() {
		config.Net = "unix"
		config.Addr = target.Hosts[0].Name
	}

	var socket net.Conn
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		socket, err = new(net.Dialer).DialContext(ctx, network, address)
		return &eofKeeper{Conn: socket}, err
	}
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	if _, err := connector.Connect(ctx); err != nil {
		return nil, err
	}
	return newPeer(socket), nil
}

// eofKeeper takes clientDeprecateEOF out of MySQL's greeting. MySQL's answers then have the older form, which is the
// one that the stand-in's clients get.
type eofKeeper struct {
	net.Conn
	greeted bool
}

func (k *eofKeeper) Read(b []byte) (int, error) {
	if k.greeted {
		return k.Conn.Read(b)
	}
	k.greeted = true

	const headerSize = 4
	if _, err := io.ReadFull(k.Conn, b[:headerSize]); err != nil {
		return 0, err
	}
	greeting := b[headerSize : headerSize+int(b[0])]
	n, err := io.ReadFull(k.Conn, greeting)

	// The capabilities' highest byte comes after the id, the salt, their lower half, the character set and the status.
	const highestCapabilities = 19
	if _, afterVersion := cutText(greeting); len(afterVersion) > highestCapabilities {
		afterVersion[highestCapabilities] &^= clientDeprecateEOF >> 24
	}
	return headerSize + n, err
}

// cutText splits off a text that ends with a zero byte.
func cutText(b []byte) (text string, rest []byte) {
	before, after, _ := bytes.Cut(b, []byte{0})
	return string(before), after
}
