package sysbench

import (
	"errors"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// bulkBytes is the length of sysbench's multi-row INSERTs.
const bulkBytes = 512 << 10

// errBulkRate says why bulk_insert has no open loop.
var errBulkRate = errors.New("bulk_insert stores tens of thousands of rows at once, so it cannot keep a rate")

// bulkTerminal is a terminal of bulk_insert. It appends to a table of its own, after the last row that is there.
type bulkTerminal struct {
	statement *db.Statement
	lastID    int64
	// rows is the text of the next statement's rows, and count their number.
	rows  []byte
	count int
}

var _ workload.Bulk = (*bulkTerminal)(nil)

func (t *bulkTerminal) Draw() int { return 0 }

// Most goes by the longest id that the statement could reach.
func (t *bulkTerminal) Most() int {
	const punctuation = len("(,),")
	const shortestRow = 10
	digits := len(strconv.FormatInt(t.lastID+bulkBytes/shortestRow, 10))
	return bulkBytes / (2*digits + punctuation)
}

// Take writes the rows as (1,1),(2,2) and so on.
func (t *bulkTerminal) Take(count int) {
	t.count = count
	t.rows = t.rows[:0]
	for range count {
		t.lastID++
		t.rows = append(t.rows, '(')
		start := len(t.rows)
		t.rows = strconv.AppendInt(t.rows, t.lastID, 10)
		id := t.rows[start:]
		t.rows = append(t.rows, ',')
		t.rows = append(t.rows, id...)
		t.rows = append(t.rows, "),"...)
	}
	t.rows = t.rows[:len(t.rows)-1]
}

func (t *bulkTerminal) Execute(s *db.Session) (workload.Outcome, error) {
	s.Begin()
	s.Do(t.statement, db.Text(t.rows)).Expect(t.count)
	return workload.Outcome{}, s.Commit()
}
