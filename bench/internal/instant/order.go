package instant

import (
	"bytes"
	"strconv"
)

// newOrderProcedure is in the statement that places an order with one call. One of its arguments lists the items.
const (
	newOrderProcedure = "_new_order("
	itemsArgument     = 4
)

// orderShape is what dbdyno checks the answer of that call against.
type orderShape struct {
	lines     int
	rollsBack bool
}

var endsWithUnusedItem = []byte("," + strconv.Itoa(lastItem+1) + "}")

// shapeOf reads the items as an array in text, such as {7,12,100001}.
func shapeOf(items []byte) orderShape {
	return orderShape{lines: 1 + bytes.Count(items, []byte{','}), rollsBack: bytes.HasSuffix(items, endsWithUnusedItem)}
}

// answerOrder appends the real server's answer to the first order of the same shape.
func (s *statement) answerOrder(out []byte, b bind, source *upstream) ([]byte, error) {
	s.arguments = b.appendArguments(s.arguments[:0])
	shape := shapeOf(s.arguments[itemsArgument])
	if s.orders[shape] == nil {
		recording, err := source.execute(s.sql, b)
		if err != nil {
			return nil, err
		}
		s.orders[shape] = recording
	}
	return append(out, s.orders[shape]...), nil
}
