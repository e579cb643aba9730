package instant

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// recordingsEach is how many real answers to a statement are kept, to be sent in turn. Their sizes differ.
const recordingsEach = 32

// TPC-C's items are numbered up to lastItem. A higher number makes an order roll back.
const lastItem = 100_000

// itemList matches the list with which a statement of New-Order names its items. Its arguments come last.
var itemList = regexp.MustCompile(`i_id IN \([^)]*\)`)

// statement makes the answers to one prepared statement. They have the rows and counts that dbdyno checks for.
type statement struct {
	sql     string
	command string // the first word
	// newState is the state in which the statement leaves a session, or 0 if it changes none.
	newState byte
	// fixedAnswer is set if the answer does not depend on the arguments.
	fixedAnswer []byte
	// listed is the length of the statement's list of items, if it has one.
	listed int

	recordings [][]byte
	turn       int
	// orders takes the place of recordings for the call of New-Order's procedure, and is otherwise nil.
	orders map[orderShape][]byte

	// The buffers.
	arguments [][]byte
	items     []int
}

func newStatement(sql string) *statement {
	command, _, _ := strings.Cut(sql, " ")
	s := &statement{sql: sql, command: command, listed: strings.Count(itemList.FindString(sql), "$")}
	if s.listed > 0 {
		return s
	}
	if strings.Contains(sql, newOrderProcedure) {
		s.orders = map[orderShape][]byte{}
	}

	switch command {
	case "BEGIN":
		s.newState = inTransaction
		s.fixedAnswer = encode(nil, &pgproto3.CommandComplete{CommandTag: []byte(command)})
	case "COMMIT", "ROLLBACK":
		s.newState = idle
		s.fixedAnswer = encode(nil, &pgproto3.CommandComplete{CommandTag: []byte(command)})
	case "INSERT":
		s.fixedAnswer = appendTag(nil, "INSERT 0", strings.Count(sql, "($"))
	case "UPDATE", "DELETE": // Each alternative of the condition is the key of one row.
		s.fixedAnswer = appendTag(nil, command, 1+strings.Count(sql, " OR "))
	}
	return s
}

// answer appends the rows and the tag of one execution.
func (s *statement) answer(out []byte, b bind, source *upstream) ([]byte, error) {
	if s.fixedAnswer != nil {
		return append(out, s.fixedAnswer...), nil
	}
	if s.orders != nil {
		return s.answerOrder(out, b, source)
	}
	if s.listed > 0 && s.command == "UPDATE" {
		return appendTag(out, s.command, len(s.itemsOf(b))), nil
	}

	recording, err := s.nextRecording(b, source)
	if err != nil {
		return nil, err
	}
	if s.listed > 0 {
		return s.appendItemRows(out, b, recording), nil
	}
	return append(out, recording...), nil
}

// nextRecording returns an answer of the real server, which is asked until there are enough of them.
func (s *statement) nextRecording(b bind, source *upstream) ([]byte, error) {
	if len(s.recordings) == recordingsEach {
		s.turn = (s.turn + 1) % recordingsEach
		return s.recordings[s.turn], nil
	}

	recording, err := source.execute(s.sql, b)
	if err != nil {
		return nil, err
	}
	// A list that holds only the unused item finds no row, and so is no model for other answers.
	if s.listed == 0 || recording[0] == 'D' {
		s.recordings = append(s.recordings, recording)
	}
	return recording, nil
}

// appendItemRows repeats the first row of a recording for each of the items.
func (s *statement) appendItemRows(out []byte, b bind, recording []byte) []byte {
	items := s.itemsOf(b)
	if len(items) > 0 {
		row, _ := cutMessage(recording, 1)
		columns, further := splitRow(row)
		for _, item := range items {
			out = appendRow(out, columns, item, further)
		}
	}
	return appendTag(out, s.command, len(items))
}

// itemsOf returns the items of the list that exist, each once. dbdyno sends them in order, as binary integers.
func (s *statement) itemsOf(b bind) []int {
	s.arguments = b.appendArguments(s.arguments[:0])
	s.items = s.items[:0]
	for _, argument := range s.arguments[len(s.arguments)-s.listed:] {
		if item := int(binary.BigEndian.Uint32(argument)); item <= lastItem {
			s.items = append(s.items, item)
		}
	}
	return slices.Compact(s.items)
}
