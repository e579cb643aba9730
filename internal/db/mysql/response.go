package mysql

import (
	"errors"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The first byte of a response packet.
const (
	packetOK     = 0x00
	packetUpload = 0xfb
	packetEOF    = 0xfe
	packetError  = 0xff
)

const statusMoreResults = 0x0008

// column is what it takes to decode a binary value.
type column struct {
	fieldType byte
	unsigned  bool
}

// outcome is the end of one statement's response.
type outcome struct {
	affected int
	warnings int
	more     bool // the response of another statement follows
	upload   bool // the server waits for the data of LOAD DATA LOCAL
}

func lost(err error) error { return &db.LostError{Cause: err} }

// readPacket returns the next payload. An error packet becomes a ServerError, and any other failure a LostError.
func (c *conn) readPacket() ([]byte, error) {
	payload, err := c.nextPayload()
	if err != nil {
		return nil, lost(err)
	}
	if payload[0] == packetError {
		return nil, parseError(payload)
	}
	return payload, nil
}

func parseError(payload []byte) error {
	fields := cursor{rest: payload[1:]}
	code := fields.uint(2)
	state := ""
	if len(fields.rest) > 0 && fields.rest[0] == '#' {
		state = string(fields.bytes(len("#HY000")))
	}
	refusal := &db.ServerError{Code: strconv.FormatUint(code, 10), Message: string(fields.rest)}
	if endsConnection(code, state) {
		return lost(refusal)
	}
	return refusal
}

func endsConnection(code uint64, state string) bool {
	const shutdown, killed, idleTooLong = 1053, 1927, 4031
	if code == shutdown || code == killed || code == idleTooLong {
		return true
	}
	// OceanBase wants the connection closed after any error from 8000 to 8999. The state tells them from other
	// products' numbers.
	return code/1000 == 8 && state == "#08004"
}

// readResponse reads one statement's response and hands each row to onRow. The column definitions go to columns,
// which keeps the earlier ones if the server leaves them out.
func (c *conn) readResponse(columns *[]column, onRow func(payload []byte) error) (outcome, error) {
	payload, err := c.readPacket()
	switch {
	case err != nil:
		return outcome{}, err
	case payload[0] == packetOK:
		return parseOK(payload)
	case payload[0] == packetUpload:
		return outcome{upload: true}, nil
	}

	if err := c.readResultHeader(payload, columns); err != nil {
		return outcome{}, err
	}
	for {
		payload, err := c.readPacket()
		if err != nil {
			return outcome{}, err
		}
		if payload[0] == packetEOF {
			return c.parseEnd(payload)
		}
		if err := onRow(payload); err != nil {
			return outcome{}, lost(err) // the rest of the response stays unread
		}
	}
}

// readOutcome reads the response of a statement that returns no rows.
func (c *conn) readOutcome() (outcome, error) {
	var columns []column
	return c.readResponse(&columns, func([]byte) error {
		return errors.New("the server returned rows where none were expected")
	})
}

// readResultHeader reads what stands between a result's first packet and its rows.
func (c *conn) readResultHeader(first []byte, columns *[]column) error {
	fields := cursor{rest: first}
	count := fields.length()
	omitsColumns := c.cachesMetadata && len(fields.rest) > 0 && fields.rest[0] == 0
	if omitsColumns {
		if count != len(*columns) {
			return lost(errMalformed)
		}
		return c.skipEOF()
	}

	var err error
	*columns, err = c.readColumns((*columns)[:0], count)
	return err
}

func parseOK(payload []byte) (outcome, error) {
	fields := cursor{rest: payload[1:]}
	affected := fields.length()
	fields.length() // last insert id
	status := fields.uint(2)
	warnings := fields.uint(2)
	if fields.short {
		return outcome{}, lost(errMalformed)
	}
	return outcome{affected: affected, warnings: int(warnings), more: status&statusMoreResults != 0}, nil
}

// parseEnd reads the packet after the last row.
func (c *conn) parseEnd(payload []byte) (outcome, error) {
	if !c.sendsEOF {
		return parseOK(payload)
	}
	fields := cursor{rest: payload[1:]}
	warnings := fields.uint(2)
	status := fields.uint(2)
	return outcome{warnings: int(warnings), more: status&statusMoreResults != 0}, nil
}

// readColumns appends a number of column definitions to columns.
func (c *conn) readColumns(columns []column, count int) ([]column, error) {
	const unsignedFlag = 0x20
	if count == 0 {
		return columns, nil
	}
	for range count {
		payload, err := c.readPacket()
		if err != nil {
			return nil, err
		}
		fields := cursor{rest: payload}
		for range 6 { // catalog, schema, and the alias and name of both table and column
			fields.text()
		}
		fields.bytes(1 + 2 + 4) // size of the rest, character set, width
		fieldType := byte(fields.uint(1))
		flags := fields.uint(2)
		if fields.short {
			return nil, lost(errMalformed)
		}
		columns = append(columns, column{fieldType: fieldType, unsigned: flags&unsignedFlag != 0})
	}
	return columns, c.skipEOF()
}

func (c *conn) skipEOF() error {
	if !c.sendsEOF {
		return nil
	}
	_, err := c.readPacket()
	return err
}
