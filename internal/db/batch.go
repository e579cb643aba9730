package db

import (
	"fmt"
	"strings"
)

// Call is one execution of a statement.
type Call struct {
	Statement *Statement
	Args      []Value
	// Rows is how many rows the call returned or matched. The connection sets it.
	Rows int

	expectedRows int // or anyRows
	firstCell    int
}

const anyRows = -1

// AppendSQL appends the statement with its arguments written in, each as appendLiteral does it.
func (c *Call) AppendSQL(b []byte, appendLiteral func([]byte, *Value) []byte) []byte {
	if c.Statement.isHead {
		b = append(b, c.Statement.SQL...)
		return append(b, c.Args[0].Bytes...)
	}

	rest := c.Statement.SQL
	for i := range c.Args {
		before, after, _ := strings.Cut(rest, "?")
		b = append(b, before...)
		b = appendLiteral(b, &c.Args[i])
		rest = after
	}
	return append(b, rest...)
}

// Batch is the calls of one exchange, and the store for what they return.
type Batch struct {
	Calls []Call
	// RoundTrips counts the times that the connection sent something and waited. The connection adds to it.
	RoundTrips int

	cells []Value
	text  []byte

	args argumentStore // of the calls not yet sent
}

// ReleaseArgs is for a connection that has encoded the calls, and will not look at their Args again.
// Other terminals can then use that memory while this one waits.
func (b *Batch) ReleaseArgs() { b.args.release() }

// StartRow begins the next row of a call. The connection then adds one cell for each of the statement's Columns.
func (b *Batch) StartRow(call *Call, columns int) error {
	want := len(call.Statement.Columns)
	if want > 0 && columns != want {
		return fmt.Errorf("the server returned %d columns, not %d", columns, want)
	}
	if call.Rows == 0 {
		call.firstCell = len(b.cells)
	}
	call.Rows++
	return nil
}

// Add adds a cell, with a copy of its text.
func (b *Batch) Add(cell Value) {
	if cell.Kind == KindText {
		// When the store grows, earlier cells keep the old one alive, so they stay valid.
		start := len(b.text)
		b.text = append(b.text, cell.Bytes...)
		cell.Bytes = b.text[start:len(b.text):len(b.text)]
	}
	b.cells = append(b.cells, cell)
}

// AddText adds a cell that the server sent as text; nil is NULL.
func (b *Batch) AddText(kind Kind, text []byte) error {
	if text == nil {
		b.Add(Value{})
		return nil
	}
	cell, err := Parse(kind, text)
	b.Add(cell)
	return err
}
