package postgres

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/dbdyno/dbdyno/internal/db"
)

// recordedServer takes any request, and has its answers ready.
type recordedServer struct {
	net.Conn
	answers io.Reader
}

func (s recordedServer) Read(buffer []byte) (int, error) { return s.answers.Read(buffer) }

func (recordedServer) Write(request []byte) (int, error) { return len(request), nil }

func framed(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body)))) + body
}

var (
	// oneRow has the cells 42 and NULL.
	oneRow   = framed(dataRow, "\x00\x02"+"\x00\x00\x00\x0242"+"\xff\xff\xff\xff")
	selected = framed(commandComplete, "SELECT 1\x00")
	updated  = framed(commandComplete, "UPDATE 3\x00")
	refused  = framed(errorResponse, "SERROR\x00C40001\x00Mtry again\x00\x00")
	ready    = framed(readyForQuery, "I")

	// wholeAnswer has some of the messages that a server may send at any time.
	wholeAnswer = framed(bindComplete, "") + framed(notice, "Mhello\x00\x00") + oneRow + selected +
		framed(parameterStatus, "a\x00b\x00") + updated + ready
)

// readAndWrite sends a read and a write in one batch, and gets the given answers.
func readAndWrite(answers io.Reader) (read, write db.Result, err error) {
	catalog := db.NewCatalog(db.Controls{})
	reading := catalog.Read("read", "", db.KindInt, db.KindText)
	writing := catalog.Write("write", "")
	c := &conn{stream: recordedServer{answers: answers}, prepared: make([]prepared, len(catalog.Statements))}

	session := db.NewSession(c, catalog, db.Pipelined)
	session.Begin()
	read = session.Do(reading)
	write = session.Do(writing)
	return read, write, session.Wait()
}

func TestAnAnswerMayComeByteByByte(t *testing.T) {
	read, write, err := readAndWrite(iotest.OneByteReader(strings.NewReader(wholeAnswer)))
	if err != nil {
		t.Fatal(err)
	}
	if row := read.Row(0); read.Rows() != 1 || row[0].N != 42 || row[1].Kind != db.KindNull || write.Rows() != 3 {
		t.Errorf("the read gave %d rows with %v, and the write %d", read.Rows(), row, write.Rows())
	}
}

func TestAnAnswerThatBreaksOffLosesTheConnection(t *testing.T) {
	for size := range len(wholeAnswer) {
		if _, _, err := readAndWrite(strings.NewReader(wholeAnswer[:size])); !db.IsLost(err) {
			t.Errorf("the first %d bytes gave %v", size, err)
		}
	}
}

func TestARefusalKeepsTheConnection(t *testing.T) {
	_, _, err := readAndWrite(strings.NewReader(oneRow + selected + refused + ready))
	if !db.RefusedWith(err, "40001") || db.IsLost(err) {
		t.Errorf("the refusal gave %v", err)
	}
}

func TestAFaultyAnswerLosesTheConnection(t *testing.T) {
	const nullCell = "\xff\xff\xff\xff"
	rest := selected + updated + ready
	for _, test := range []struct {
		name, answers string
		want          error
	}{
		{"a size that leaves itself out", "D\x00\x00\x00\x03" + rest, errMalformed},
		{"a size of gigabytes", "D\xff\xff\xff\xff" + rest, errMalformed},
		{"a row without a count", framed(dataRow, "\x00") + rest, errMalformed},
		{"a row that lacks a cell", framed(dataRow, "\x00\x02"+nullCell) + rest, errMalformed},
		{"a cell beyond its row", framed(dataRow, "\x00\x02"+nullCell+"\x00\x00\x00\x02a") + rest, errMalformed},
		{"a refusal that breaks off", framed(errorResponse, "SERROR") + ready, errMalformed},
		{"a message of another kind", framed('G', "\x00\x00\x00") + rest, errOutOfStep},
		{"a row too many", selected + updated + oneRow + ready, errOutOfStep},
		{"a call too many", selected + updated + updated + ready, errOutOfStep},
		{"a call too few", selected + ready, errOutOfStep},
		{"a call after a refusal", refused + updated + ready, errOutOfStep},
	} {
		if _, _, err := readAndWrite(strings.NewReader(test.answers)); !errors.Is(err, test.want) || !db.IsLost(err) {
			t.Errorf("%s gave %v", test.name, err)
		}
	}
}

func TestAnAnswerOfAnotherShapeLosesTheConnection(t *testing.T) {
	for name, answers := range map[string]string{
		"one column of two":   framed(dataRow, "\x00\x01\x00\x00\x00\x011") + selected + updated,
		"a word for a number": framed(dataRow, "\x00\x02\x00\x00\x00\x01x\xff\xff\xff\xff") + selected + updated,
		"a tag with no count": selected + framed(commandComplete, "UPDATE\x00"),
		"an empty tag":        selected + framed(commandComplete, ""),
	} {
		if _, _, err := readAndWrite(strings.NewReader(answers + ready)); !db.IsLost(err) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
