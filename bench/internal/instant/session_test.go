package instant

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func bindItems(statement string, items ...uint32) *pgproto3.Bind {
	message := &pgproto3.Bind{PreparedStatement: statement, ParameterFormatCodes: []int16{1}}
	for _, item := range items {
		message.Parameters = append(message.Parameters, binary.BigEndian.AppendUint32(nil, item))
	}
	return message
}

func row(cells ...string) *pgproto3.DataRow {
	message := &pgproto3.DataRow{}
	for _, cell := range cells {
		message.Values = append(message.Values, []byte(cell))
	}
	return message
}

func tag(text string) *pgproto3.CommandComplete {
	return &pgproto3.CommandComplete{CommandTag: []byte(text)}
}

func TestATransactionGetsTheSameAnswersHoweverItsBytesArrive(t *testing.T) {
	readItems := newStatement("SELECT i_id, i_name FROM item WHERE i_id IN ($1, $2, $3, $4)")
	readItems.recordings = slices.Repeat([][]byte{encode(nil, row("5", "pen"), tag("SELECT 1"))}, recordingsEach)
	statements := map[string]*statement{
		"begin":  newStatement("BEGIN"),
		"read":   readItems,
		"update": newStatement("UPDATE stock SET s_ytd = $1 WHERE s_i_id IN ($2, $3, $4)"),
		"insert": newStatement("INSERT INTO line (a, b) VALUES ($1, $2), ($3, $4)"),
		"commit": newStatement("COMMIT"),
	}
	execute := &pgproto3.Execute{}
	request := encode(nil,
		bindItems("begin"), execute,
		bindItems("read", 7, 7, 1200, lastItem+1), execute,
		&pgproto3.Sync{},
		bindItems("update", 9, 7, 1200, 1200), execute,
		bindItems("insert", 1, 2, 3, 4), execute,
		bindItems("commit"), execute,
		&pgproto3.Sync{},
	)
	bound := &pgproto3.BindComplete{}
	want := encode(nil,
		bound, tag("BEGIN"),
		bound, row("7", "pen"), row("1200", "pen"), tag("SELECT 2"),
		&pgproto3.ReadyForQuery{TxStatus: inTransaction},
		bound, tag("UPDATE 2"),
		bound, tag("INSERT 0 2"),
		bound, tag("COMMIT"),
		&pgproto3.ReadyForQuery{TxStatus: idle},
	)

	for size := 1; size <= len(request); size++ {
		s := (&Server{}).newSession()
		s.loggedIn = true
		s.statements = statements
		var got []byte
		for piece := range slices.Chunk(request, size) {
			var err error
			got, err = s.answer(got, piece)
			if err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(got, want) || s.server.Transactions() != 1 {
			t.Fatalf("in pieces of %d bytes: %d transactions and\n%q, want 1 and\n%q",
				size, s.server.Transactions(), got, want)
		}
	}
}
