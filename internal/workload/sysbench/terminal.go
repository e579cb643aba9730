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
	script   *script
	drawKey  func() int
	inserted uint32 // counts up by the number of terminals, so that no two have the same

	// The transaction that was drawn.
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
	t.calls, t.args, t.text = t.calls[:0], t.args[:0], t.text[:0]
	var table *[operationCount]*db.Statement
	for _, step := range t.script.steps {
		if table == nil || !bool(t.script.options.SameTable) {
			table = &t.script.tables[t.Between(0, len(t.script.tables)-1)]
		}
		for range step.count {
			first := len(t.args)
			t.drawArgs(step.operation)
			if step.operation == reinsertRow {
				t.calls = append(t.calls, call{operation: deleteRow, statement: table[deleteRow], args: t.args[first : first+1]})
			}
			t.calls = append(t.calls, call{operation: step.operation, statement: table[step.operation], args: t.args[first:]})
		}
	}
	return 0
}

func (t *terminal) drawArgs(op operation) {
	o := &t.script.options
	switch op {
	case selectRange, sumRange, orderRange, distinctRange:
		t.drawRange(o.RangeSize - 1)
	case updateOther:
		t.args = append(t.args, t.groups(cGroups), t.key())
	case reinsertRow:
		t.args = append(t.args, t.key(), t.key(), t.groups(cGroups), t.groups(padGroups))
	case insertRow:
		if !o.AutoInc {
			t.args = append(t.args, t.newID())
		}
		t.args = append(t.args, t.key(), t.groups(cGroups), t.groups(padGroups))
	case selectPoints:
		for range o.RandomPoints {
			t.args = append(t.args, t.key())
		}
	case selectRanges:
		for range o.NumberOfRanges {
			t.drawRange(o.Delta)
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

func (t *terminal) groups(count int) (text db.Value) {
	t.text, text = appendGroups(t.text, t.Random, count)
	return text
}

// newID scatters a run's rows over all 32-bit integers. Each step of it can be undone, so no id comes twice.
func (t *terminal) newID() db.Value {
	t.inserted += uint32(t.script.plan.Terminals)
	x := t.inserted * 0x9e3779b1
	x = (x ^ x>>16 + t.script.firstID) * 0x85ebca6b
	x = (x ^ x>>13) * 0xc2b2ae35
	return db.Int(int(int32(x ^ x>>16)))
}

// maxBatch keeps a batch within a socket's buffers. The server answers while the client still writes, and
// would stop reading once its answers had filled those.
const maxBatch = 128

// Execute needs no answer before COMMIT: a statement that finds no row is part of these workloads.
func (t *terminal) Execute(s *db.Session) (outcome workload.Outcome, err error) {
	s.Begin()
	for i := 0; i < len(t.calls) && err == nil; i++ {
		c := &t.calls[i]
		if c.answer = s.Do(c.statement, c.args...); i%maxBatch == maxBatch-1 {
			err = s.Wait()
		}
	}
	if err == nil {
		err = s.Commit()
	}
	if err != nil {
		return outcome, t.explain(err)
	}
	return t.countFound(), nil
}

// explain makes a conflict of a duplicate key. Under read committed, a DELETE does not see the row that
// another transaction has just put back. And a new id may be one that an earlier run has used.
func (t *terminal) explain(err error) error {
	switch name := t.script.name; {
	case t.script.plan.Classify(err) != engine.Duplicate, name == Insert && bool(t.script.options.AutoInc):
		return err
	case name == Insert:
		t.args[0] = t.newID()
		t.calls[0].args = t.args
	}
	return db.ErrConflict
}
