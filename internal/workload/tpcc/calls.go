package tpcc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// This file has each transaction as one call. The files in procedures have what the server then does.

// noDataFound is the error with which openGauss ends a function when an UPDATE has no row to return.
const noDataFound = "P0002"

// call runs a routine, and turns its report of a missing row into the error that statements give.
func call(s *db.Session, statement *db.Statement, args ...db.Value) ([]db.Value, error) {
	answer, err := s.Call(statement, args...)
	if err == nil {
		return answer, nil
	}
	if refusal, ok := errors.AsType[*db.ServerError](err); ok && strings.HasPrefix(refusal.Message, "bmsql") {
		if table, key, isMissing := strings.Cut(refusal.Message, " has no row for "); isMissing {
			return nil, &missingRowError{table: table, key: key}
		}
	}
	return nil, err
}

// call places an order whose lines are sorted, and reports whether the procedure rolled it back.
func (o *newOrder) call(s *db.Session, sql *callSQL, now time.Time) (rolledBack bool, err error) {
	o.lists = o.lists[:0]
	o.args = append(o.args[:0], db.Int(o.warehouse), db.Int(o.district), db.Int(o.customer), db.Time(now))
	if sql.hasArrays {
		o.addArrays()
	} else {
		o.addBatches()
	}
	o.answer, err = call(s, sql.newOrder, o.args...)

	hasUnusedItem := o.lines[len(o.lines)-1].item == unusedItem
	if unknown, ok := errors.AsType[*db.CommitError](err); ok && hasUnusedItem {
		return false, unknown.Cause // However far the procedure got, it has not committed.
	}
	if db.RefusedWith(err, noDataFound) {
		return false, missingDistrictOrWarehouse(o.warehouse, o.district)
	}
	if err != nil {
		return false, err
	}

	o.orderID = o.answer[answerOrderID].N
	unused := int(o.answer[answerUnusedItem].N)
	switch {
	case unused == unusedItem:
		return true, nil
	case unused != 0:
		return false, missingItem(unused)
	case hasUnusedItem:
		return false, &db.CommitError{Cause: errTooManyItems}
	default:
		return false, o.readAnswer()
	}
}

// addArrays adds the lines to the arguments as PL/pgSQL takes them.
func (o *newOrder) addArrays() {
	var items, suppliers, quantities [maxLines]int
	for i := range o.lines {
		items[i] = o.lines[i].item
		suppliers[i] = o.lines[i].supplier
		quantities[i] = o.lines[i].quantity
	}
	sequence := make([]int, 0, maxLines)
	repeats := make([]int, 0, maxLines)
	for i, line := range o.sorted {
		if i > 0 && line.repeats(o.sorted[i-1]) {
			repeats = append(repeats, line.number)
		} else {
			sequence = append(sequence, line.number)
		}
	}

	count := len(o.lines)
	for _, numbers := range [...][]int{items[:count], suppliers[:count], quantities[:count], sequence, repeats} {
		o.args = append(o.args, o.arrayOf(numbers))
	}
}

// arrayOf returns NULL if there are no numbers.
func (o *newOrder) arrayOf(numbers []int) db.Value {
	if len(numbers) == 0 {
		return db.Value{}
	}
	start := len(o.lists)
	separator := byte('{')
	for _, number := range numbers {
		o.lists = strconv.AppendInt(append(o.lists, separator), int64(number), 10)
		separator = ','
	}
	o.lists = append(o.lists, '}')
	return db.Text(o.lists[start:])
}

// addBatches adds the lines to the arguments for a language without arrays.
func (o *newOrder) addBatches() {
	o.args = append(o.args,
		o.batchesOf(func(line *orderLine) int { return line.supplier }),
		o.batchesOf(func(line *orderLine) int { return line.item }),
		o.batchesOf(func(line *orderLine) int { return line.number }),
		o.batchesOf(func(line *orderLine) int { return line.quantity }))
}

// batchesOf lists a number of the sorted lines. Another supplier, or a repeated item, begins a new batch.
func (o *newOrder) batchesOf(numberOf func(*orderLine) int) db.Value {
	start := len(o.lists)
	for i, line := range o.sorted {
		switch {
		case i == 0:
		case line.supplier != o.sorted[i-1].supplier || line.repeats(o.sorted[i-1]):
			o.lists = append(o.lists, ';')
		default:
			o.lists = append(o.lists, ',')
		}
		o.lists = strconv.AppendInt(o.lists, int64(numberOf(line)), 10)
	}
	return db.Text(o.lists[start:])
}

// readAnswer takes the total and the lines of an order that has committed.
func (o *newOrder) readAnswer() error {
	o.total = o.answer[answerTotal].N
	width := len(newOrderShape.repeated)
	rest := o.answer[len(newOrderShape.fields):]
	if len(rest) != width*len(o.lines) {
		cause := fmt.Errorf("the procedure answered with %d lines, not %d", len(rest)/width, len(o.lines))
		return &db.CommitError{Cause: cause}
	}

	for ; len(rest) > 0; rest = rest[width:] {
		number := rest[answerLineNumber].N
		if number < 1 || number > int64(len(o.lines)) {
			return &db.CommitError{Cause: fmt.Errorf("the procedure answered with line %d", number)}
		}
		line := &o.lines[number-1]
		line.stockLeft = rest[answerLineStock].N
		line.isOriginal = string(rest[answerLineBrand].Bytes) == "B"
		line.amount = rest[answerLineAmount].N
	}
	return nil
}

// arguments returns the customer's id and last name, of which one is NULL.
func (c *customerChoice) arguments() (id, lastName db.Value) {
	if c.byName() {
		return db.Value{}, db.Text(c.lastName)
	}
	return db.Int(c.id), db.Value{}
}

func (p *payment) call(s *db.Session, sql *callSQL, now time.Time) (err error) {
	id, lastName := p.customer.arguments()
	p.answer, err = call(s, sql.payment, db.Int(p.warehouse), db.Int(p.district), db.Money(p.amount), db.Time(now),
		db.Int(p.customer.warehouse), db.Int(p.customer.district), id, lastName)
	if db.RefusedWith(err, noDataFound) {
		return p.findMissingRow(s, sql)
	}
	return err
}

// findMissingRow has an Order-Status tell whether the customer is the row that a Payment did not find.
func (p *payment) findMissingRow(s *db.Session, sql *callSQL) error {
	status := orderStatus{customer: p.customer}
	err := status.call(s, sql)
	missing, isMissing := errors.AsType[*missingRowError](err)
	if err == nil || (isMissing && !strings.HasSuffix(missing.table, "_customer")) {
		return missingDistrictOrWarehouse(p.warehouse, p.district)
	}
	return err
}

func (o *orderStatus) call(s *db.Session, sql *callSQL) (err error) {
	id, lastName := o.customer.arguments()
	o.answer, err = call(s, sql.orderStatus, db.Int(o.customer.warehouse), db.Int(o.customer.district), id, lastName)
	return err
}

func (d *delivery) call(s *db.Session, sql *callSQL, now time.Time) error {
	answer, err := call(s, sql.delivery, db.Int(d.warehouse), db.Int(d.carrier), db.Time(now))
	for i, order := range answer {
		d.orders[i] = order.N // NULL gives 0.
	}
	return err
}

func (l *stockLevel) call(s *db.Session, sql *callSQL) error {
	answer, err := call(s, sql.stockLevel, db.Int(l.warehouse), db.Int(l.district), db.Int(l.threshold))
	if err == nil {
		l.lowStock = answer[0].N
	}
	return err
}
