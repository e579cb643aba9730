package crashtest

import "testing"

func TestWhichTablesACrashMayHarm(t *testing.T) {
	for _, test := range []struct {
		table         string
		fragile, want bool
	}{
		{table: "bmsql_stock", fragile: true, want: true},
		{table: "bmsql2_oorder", want: true},
		{table: "dbdyno_load_sbtest", fragile: true, want: true},
		{table: "sbtest1", want: true},
		{table: "sbtest1", fragile: true},
		{table: "bmsql_stock_copy"},
		{table: "orders"},
	} {
		if isExpendable(test.table, test.fragile) != test.want {
			t.Errorf("%+v is judged otherwise", test)
		}
	}
}
