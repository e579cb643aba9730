package tpcc

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// displayOf returns all that the terminal of a completed transaction would show, alike in every mode.
func displayOf(tx transaction, outcome workload.Outcome) string {
	var shown []db.Value
	switch tx := tx.(type) {
	case *newOrder:
		shown = tx.display(outcome.RolledBack)
	case *payment:
		shown = tx.display()
	case *orderStatus:
		shown = tx.display()
	case *delivery:
		for _, order := range tx.orders {
			shown = append(shown, db.Int(order))
		}
	case *stockLevel:
		shown = append(shown, db.Int(tx.lowStock))
	}
	return fmt.Sprintf("%T %v %v", tx, outcome, shown)
}

// display is that of clause 2.4.3.3, or after a rollback that of 2.4.3.4.
func (o *newOrder) display(rolledBack bool) []db.Value {
	shown := []db.Value{db.Int(o.orderID)}
	namesAndPrices := map[int][]db.Value{}
	if o.answer != nil {
		shown = append(shown, o.answer[1:answerUnusedItem]...)
		for line := range slices.Chunk(o.answer[answerTotal+1:], len(newOrderShape.repeated)) {
			namesAndPrices[o.lines[line[answerLineNumber].N-1].item] = []db.Value{line[1], line[4]}
		}
	} else {
		head := o.headRow.Row(0)
		shown = append(shown, head[4], head[5], head[headDiscount], head[headWarehouseTax], head[headDistrictTax])
		for i := range o.itemRows.Rows() {
			item := o.itemRows.Row(i)
			namesAndPrices[int(item[0].N)] = []db.Value{item[2], item[itemPrice]}
		}
	}
	if rolledBack {
		return shown
	}

	shown = append(shown, db.Money(o.total))
	for _, line := range o.lines {
		shown = append(shown, namesAndPrices[line.item]...)
		shown = append(shown, db.Int(line.stockLeft), db.Int(int(oneIf(line.isOriginal))), db.Money(line.amount))
	}
	return shown
}

// display is that of clause 2.5.3.3.
func (p *payment) display() []db.Value {
	if p.answer != nil {
		return p.answer
	}
	addresses := p.addressRow.Row(0)
	return slices.Concat(
		addresses[addressWarehouseName+1:addressDistrictName], addresses[addressDistrictName+1:],
		[]db.Value{db.Int(p.customerID)}, p.customerRow.Row(0))
}

// display is that of clause 2.6.3.3.
func (o *orderStatus) display() []db.Value {
	if o.answer != nil {
		return o.answer
	}
	shown := slices.Concat([]db.Value{db.Int(o.customerID)}, o.customerRow.Row(0), o.orderRow.Row(0))
	for i := range o.lineRows.Rows() {
		shown = append(shown, o.lineRows.Row(i)...)
	}
	return shown
}

func expectSameDisplays(t *testing.T, want, got []string) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("transaction %d shows\n%s\nand in serial mode\n%s", i+1, got[i], want[i])
		}
	}
}
