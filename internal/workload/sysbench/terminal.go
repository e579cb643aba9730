package sysbench

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// terminal implements workload.Terminal for all workloads but bulk_insert.
type terminal struct {
	*workload.Random
	mix     *mix
	drawKey func() int
	// insertNumber counts up by the number of terminals, so that no two terminals have the same.
	insertNumber uint32

	// calls is the transaction that was drawn. Its arguments lie in args, and their strings in text.
	calls []call
	args  []db.Value
	text  []byte
}

type call struct {
	operation operation
	statement *db.Statement
	args      []db.Value
	answer    db.Result
}

// Draw picks a table for each step, and keys for each statement.
func (t *terminal) Draw() int {
	t.calls = t.calls[:0]
	t.args = t.args[:0]
	t.text = t.text[:0]

	var table *tableSQL
	for _, step := range t.mix.steps {
		if table == nil || !t.mix.options.SameTable {
			table = &t.mix.tables[t.Between(0, len(t.mix.tables)-1)]
		}
		for range step.count {
			start := len(t.args)
			t.drawArgs(step.operation)
			args := t.args[start:]
			if step.operation == reinsertRow {
				t.calls = append(t.calls, call{operation: deleteRow, statement: table[deleteRow], args: args[:1]})
			}
			t.calls = append(t.calls, call{operation: step.operation, statement: table[step.operation], args: args})
		}
	}
	return 0
}

func (t *terminal) drawArgs(op operation) {
	options := &t.mix.options
	switch op {
	case selectRange, sumRange, orderRange, distinctRange:
		t.drawRange(options.RangeSize - 1)
	case updateOther:
		t.args = append(t.args, t.digitGroups(cGroups), t.key())
	case reinsertRow:
		t.args = append(t.args, t.key(), t.key(), t.digitGroups(cGroups), t.digitGroups(padGroups))
	case insertRow:
		if !options.AutoInc {
			t.args = append(t.args, t.newID())
		}
		t.args = append(t.args, t.key(), t.digitGroups(cGroups), t.digitGroups(padGroups))
	case selectPoints:
		for range options.RandomPoints {
			t.args = append(t.args, t.key())
		}
	case selectRanges:
		for range options.NumberOfRanges {
			t.drawRange(options.Delta)
		}
	default:
		t.args = append(t.args, t.key())
	}
}

func (t *terminal) key() db.Value { return db.Int(t.drawKey()) }

func (t *terminal) drawRange(width int) {
	first := t.drawKey()
	t.args = append(t.args, db.Int(first), db.Int(min(first+width, math.MaxInt32)))
}

func (t *terminal) digitGroups(count int) (value db.Value) {
	t.text, value = appendGroups(t.text, t.Random, count)
	return value
}

// newID scatters a run's rows over all 32-bit integers. Each step of it can be undone, so no id comes twice.
func (t *terminal) newID() db.Value {
	t.insertNumber += uint32(t.mix.plan.Terminals)
	x := t.insertNumber * 0x9e3779b1
	x = (x ^ x>>16 + t.mix.idSalt) * 0x85ebca6b
	x = (x ^ x>>13) * 0xc2b2ae35
	return db.Int(int(int32(x ^ x>>16)))
}

// maxBatch keeps a batch within a socket's buffers. The server answers while the client still writes, and
// would stop reading once its answers had filled those buffers.
const maxBatch = 128

// Execute needs no answer before COMMIT: a statement that finds no row is part of these workloads.
func (t *terminal) Execute(s *db.Session) (workload.Outcome, error) {
	s.Begin()
	for i := range t.calls {
		call := &t.calls[i]
		call.answer = s.Do(call.statement, call.args...)
		if (i+1)%maxBatch != 0 {
			continue
		}
		if err := s.Wait(); err != nil {
			return workload.Outcome{}, t.retryDuplicate(err)
		}
	}
	if err := s.Commit(); err != nil {
		return workload.Outcome{}, t.retryDuplicate(err)
	}
	return t.countFound(), nil
}

// retryDuplicate turns a duplicate key into a conflict, which is retried, and returns any other error as it is.
// Under read committed, a DELETE does not see the row that another transaction has just put back. And a new id may be
// one that an earlier run has used, so the retry gets another.
func (t *terminal) retryDuplicate(err error) error {
	if t.mix.plan.Classify(err) != engine.Duplicate {
		return err
	}
	if t.mix.name != Insert {
		return db.ErrConflict
	}
	if t.mix.options.AutoInc {
		return err
	}
	t.args[0] = t.newID()
	t.calls[0].args = t.args
	return db.ErrConflict
}
