package sysbench

import (
	"errors"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// bulkBytes is the length of sysbench's multi-row INSERTs.
const bulkBytes = 512 << 10

// ErrBulkRate is why bulk_insert has no open loop.
var ErrBulkRate = errors.New("bulk_insert stores tens of thousands of rows at once, so it cannot keep a rate")

// bulkTerminal implements workload.Terminal and workload.Bulk. It appends to a table of its own, after the
// last row that is there.
type bulkTerminal struct {
	statement *db.Statement
	last      int64 // the last id that was taken
	count     int
	rows      []byte
}

func (t *bulkTerminal) Draw() int { return 0 }

// Most goes by the longest id that the statement could reach.
func (t *bulkTerminal) Most() int {
	const punctuation, shortest = len("(,),"), 10
	digits := len(strconv.FormatInt(t.last+bulkBytes/shortest, 10))
	return bulkBytes / (2*digits + punctuation)
}

func (t *bulkTerminal) Take(count int) {
	t.count, t.rows = count, t.rows[:0]
	for range count {
		t.last++
		start := len(t.rows) + 1
		t.rows = strconv.AppendInt(append(t.rows, '('), t.last, 10)
		id := t.rows[start:]
		t.rows = append(append(append(t.rows, ','), id...), "),"...)
	}
	t.rows = t.rows[:len(t.rows)-1]
}

func (t *bulkTerminal) Execute(s *db.Session) (workload.Outcome, error) {
	s.Begin()
	s.Do(t.statement, db.Text(t.rows)).Expect(t.count)
	return workload.Outcome{}, s.Commit()
}
