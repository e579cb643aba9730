package tpcc

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// check tests the conditions with the given numbers, or else all.
func (s site) check(numbers ...int) []result.Condition {
	s.T.Helper()
	conditions := slices.DeleteFunc(s.open().Conditions(workload.Full), func(c workload.Condition) bool {
		return len(numbers) > 0 && !slices.Contains(numbers, c.Number)
	})
	outcomes, err := workload.Check(s.T.Context(), s.Database, conditions, 2)
	if err != nil {
		s.T.Fatal(err)
	}
	return outcomes
}

func (s site) expectConsistent() {
	s.T.Helper()
	outcomes := s.check()
	for _, outcome := range outcomes {
		if !outcome.Holds {
			s.T.Errorf("%+v", outcome)
		}
	}
	if len(outcomes) != 12 {
		s.T.Errorf("%d conditions were checked", len(outcomes))
	}
}

// damage is a change to the data, and the statement that undoes it.
type damage struct{ do, undo string }

func incremented(table, column, where string) damage {
	return replaced(table, column, column+" + 1", column+" - 1", where)
}

func replaced(table, column, wrong, right, where string) damage {
	update := "UPDATE bmsql_" + table + " SET " + column + " = "
	return damage{do: update + wrong + where, undo: update + right + where}
}

// The rows that get damaged, all in district 4 of warehouse 2. Order 5 is delivered, and order 2900 is not.
const (
	atDistrict    = " WHERE d_w_id = 2 AND d_id = 4"
	atCustomer    = " WHERE c_w_id = 2 AND c_d_id = 4 AND c_id = 77"
	atPayment     = " WHERE hist_id = 39077"
	atOrder       = " WHERE o_w_id = 2 AND o_d_id = 4 AND o_id = "
	atLineOfOrder = " WHERE ol_w_id = 2 AND ol_d_id = 4 AND ol_number = 1 AND ol_o_id = "
	someDate      = "'2026-01-01 00:00:00'"
)

var (
	dequeuedOrder = damage{
		do:   "DELETE FROM bmsql_new_order WHERE no_w_id = 2 AND no_d_id = 4 AND no_o_id = 2900",
		undo: "INSERT INTO bmsql_new_order VALUES (2, 4, 2900)",
	}
	futureOrder = damage{
		do:   "INSERT INTO bmsql_new_order VALUES (2, 4, 9000)",
		undo: "DELETE FROM bmsql_new_order WHERE no_o_id = 9000",
	}
	strayOrder = damage{
		do:   "INSERT INTO bmsql_new_order VALUES (7, 1, 1)",
		undo: "DELETE FROM bmsql_new_order WHERE no_w_id = 7",
	}
	districtYTD    = incremented("district", "d_ytd", atDistrict)
	nextOrderID    = incremented("district", "d_next_o_id", atDistrict)
	wrongLineCount = incremented("oorder", "o_ol_cnt", atOrder+"5")
	wrongPayment   = incremented("history", "h_amount", atPayment)
	wrongBalance   = incremented("customer", "c_balance", atCustomer)
	extraDelivery  = incremented("customer", "c_delivery_cnt", atCustomer)
	customerYTD    = incremented("customer", "c_ytd_payment", atCustomer)
	wrongAmount    = incremented("order_line", "ol_amount", atLineOfOrder+"5")
	earlyCarrier   = replaced("oorder", "o_carrier_id", "1", "NULL", atOrder+"2900")
	missingDate    = replaced("order_line", "ol_delivery_d", "NULL", someDate, atLineOfOrder+"5")
	earlyDate      = replaced("order_line", "ol_delivery_d", someDate, "NULL", atLineOfOrder+"2900")
)

var brokenConditions = []struct {
	number int
	damage damage
	want   string
}{
	{number: 1, damage: districtYTD, want: "warehouse 2: w_ytd = "},
	{number: 2, damage: nextOrderID, want: "warehouse 2, district 4: d_next_o_id - 1 = "},
	{number: 2, damage: futureOrder, want: "max(no_o_id) = 9000"},
	{number: 2, damage: strayOrder, want: "warehouse 7, district 1"},
	{number: 3, damage: dequeuedOrder, want: "warehouse 2, district 4"},
	{number: 4, damage: wrongLineCount, want: "warehouse 2, district 4"},
	{number: 5, damage: dequeuedOrder, want: "district 4, order 2900: without o_carrier_id = 1, new orders = 0"},
	{number: 5, damage: earlyCarrier, want: "order 2900"},
	{number: 6, damage: wrongLineCount, want: "district 4, order 5: o_ol_cnt = "},
	{number: 7, damage: missingDate, want: "order 5: without o_carrier_id = 0, lines without a date = 1"},
	{number: 7, damage: earlyDate, want: "order 2900"},
	{number: 8, damage: wrongPayment, want: "warehouse 2: w_ytd = "},
	{number: 9, damage: wrongPayment, want: "warehouse 2, district 4: d_ytd = "},
	{number: 10, damage: wrongBalance, want: "warehouse 2, district 4, customer 77: c_balance = "},
	{number: 10, damage: wrongPayment, want: "warehouse 2, district 4, customer 77"},
	{number: 11, damage: extraDelivery, want: "warehouse 2, district 4: orders = "},
	{number: 12, damage: customerYTD, want: "warehouse 2, district 4, customer 77"},
	{number: 12, damage: wrongAmount, want: "warehouse 2, district 4, customer"},
}

// testBrokenData is a part of TestWholeWarehouses.
func (s site) testBrokenData() {
	for _, test := range brokenConditions {
		s.Query(test.damage.do)
		got := s.check(test.number)[0]
		if got.Holds || got.Violations != 1 || !strings.Contains(got.Examples[0], test.want) {
			s.T.Errorf("after %s, got %+v; want one row with %q", test.damage.do, got, test.want)
		}
		s.Query(test.damage.undo)
	}
	s.expectConsistent()

	s.Query("UPDATE bmsql_warehouse SET w_ytd = NULL WHERE w_id = 1")
	s.Query("UPDATE bmsql_customer SET c_balance = c_balance + 1 WHERE c_w_id = 1 AND c_d_id = 1")
	got := s.check(1, 12)
	if got[0].Holds || !got[1].Truncated || len(got[1].Examples) != 5 {
		s.T.Errorf("a NULL and 3,000 wrong balances gave %+v", got)
	}
}
