package tpcc

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

var testSpec = workload.Spec{
	Size: workload.Size{Warehouses: 2},
	Seed: 1,
	Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
}

// columnReader returns a column of one row, by name.
type columnReader func(column string) db.Value

// eachRow visits the items and the rows of the second warehouse, and returns how many there were.
func eachRow(table string, visit func(columnReader)) int {
	rows := 0
	for chunk := range New(Options{}).Chunks(testSpec) {
		if chunk.Table.Name != "bmsql_"+table || chunk.Number == 1 {
			continue
		}
		positions := map[string]int{}
		for i, column := range chunk.Table.Columns {
			positions[column.Name] = i
		}
		for row := range chunk.Rows {
			rows++
			visit(func(column string) db.Value {
				position, ok := positions[column]
				if !ok || len(row) != len(positions) {
					panic(column)
				}
				return row[position]
			})
		}
	}
	return rows
}

// span is the least and the greatest of a number, or of the length of a text that matches a pattern.
type span struct {
	least, most int64
	pattern     string
}

func from(least, most int64) span { return span{least: least, most: most} }
func exactly(number int64) span   { return from(number, number) }

func aString(shortest, longest int64) span {
	return span{least: shortest, most: longest, pattern: `^[0-9A-Za-z]*$`}
}

func matching(length int64, pattern string) span {
	return span{least: length, most: length, pattern: pattern}
}

type spans map[string]span

func (columns spans) withAddress(prefix string) spans {
	columns[prefix+"street_1"] = aString(10, 20)
	columns[prefix+"street_2"] = aString(10, 20)
	columns[prefix+"city"] = aString(10, 20)
	columns[prefix+"state"] = matching(2, `^[A-Za-z]*$`)
	columns[prefix+"zip"] = matching(9, `^\d{4}11111$`)
	return columns
}

var (
	loadTime     = exactly(testSpec.Time.Unix())
	anyDistrict  = from(1, 10)
	districtInfo = matching(24, `^[A-Za-z]*$`)
)

// specifiedTables is clause 4.3.3.1, with money in cents and rates in ten-thousandths.
var specifiedTables = map[string]struct {
	rows, giveOrTake int
	columns          spans
}{
	"item": {rows: 100000, columns: spans{
		"i_id": from(1, 100000), "i_im_id": from(1, 10000), "i_price": from(100, 10000),
		"i_name": aString(14, 24), "i_data": aString(26, 50),
	}},
	"warehouse": {rows: 1, columns: spans{
		"w_id": exactly(2), "w_name": aString(6, 10), "w_tax": from(0, 2000), "w_ytd": exactly(30000000),
	}.withAddress("w_")},
	"district": {rows: 10, columns: spans{
		"d_w_id": exactly(2), "d_id": anyDistrict, "d_name": aString(6, 10),
		"d_tax": from(0, 2000), "d_ytd": exactly(3000000), "d_next_o_id": exactly(3001),
	}.withAddress("d_")},
	"stock": {rows: 100000, columns: spans{
		"s_w_id": exactly(2), "s_i_id": from(1, 100000), "s_quantity": from(10, 100),
		"s_ytd": exactly(0), "s_order_cnt": exactly(0), "s_remote_cnt": exactly(0),
		"s_data": aString(26, 50), "s_dist_01": districtInfo, "s_dist_10": districtInfo,
	}},
	"customer": {rows: 30000, columns: spans{
		"c_w_id": exactly(2), "c_d_id": anyDistrict, "c_id": from(1, 3000),
		"c_first": aString(8, 16), "c_middle": matching(2, "OE"), "c_phone": matching(16, `^\d*$`),
		"c_since": loadTime, "c_credit": matching(2, "[GB]C"), "c_credit_lim": exactly(5000000),
		"c_discount": from(0, 5000), "c_balance": exactly(-1000), "c_ytd_payment": exactly(1000),
		"c_payment_cnt": exactly(1), "c_delivery_cnt": exactly(0), "c_data": aString(300, 500),
	}.withAddress("c_")},
	"history": {rows: 30000, columns: spans{
		"hist_id": from(30001, 60000), "h_c_id": from(1, 3000),
		"h_c_d_id": anyDistrict, "h_d_id": anyDistrict, "h_c_w_id": exactly(2), "h_w_id": exactly(2),
		"h_date": loadTime, "h_amount": exactly(1000), "h_data": aString(12, 24),
	}},
	"oorder": {rows: 30000, columns: spans{
		"o_w_id": exactly(2), "o_d_id": anyDistrict, "o_id": from(1, 3000), "o_c_id": from(1, 3000),
		"o_entry_d": loadTime, "o_carrier_id": from(1, 10), "o_ol_cnt": from(5, 15), "o_all_local": exactly(1),
	}},
	"order_line": {rows: 300000, giveOrTake: 3000, columns: spans{
		"ol_w_id": exactly(2), "ol_number": from(1, 15), "ol_i_id": from(1, 100000), "ol_supply_w_id": exactly(2),
		"ol_quantity": exactly(5), "ol_delivery_d": loadTime, "ol_amount": from(0, 999999),
		"ol_dist_info": districtInfo,
	}},
	"new_order": {rows: 9000, columns: spans{
		"no_w_id": exactly(2), "no_d_id": anyDistrict, "no_o_id": from(2101, 3000),
	}},
}

func TestColumnsFillTheirRanges(t *testing.T) {
	for table, want := range specifiedTables {
		rows, seen := observeColumns(t, table, want.columns)
		if rows < want.rows-want.giveOrTake || rows > want.rows+want.giveOrTake {
			t.Errorf("%s has %d rows, not %d", table, rows, want.rows)
		}

		for column, limits := range want.columns {
			got := seen[column]
			slack := (limits.most - limits.least) / 1000
			reachesEnds := rows < 1000 || (got.least <= limits.least+slack && got.most >= limits.most-slack)
			if got.least < limits.least || got.most > limits.most || !reachesEnds {
				t.Errorf("%s goes from %d to %d, not from %d to %d",
					column, got.least, got.most, limits.least, limits.most)
			}
		}
	}
}

// observeColumns returns the number of rows and the span of each column. It matches the texts of the first rows.
func observeColumns(t *testing.T, table string, columns spans) (int, map[string]*span) {
	t.Helper()
	seen := map[string]*span{}
	patterns := map[string]*regexp.Regexp{}
	for column, limits := range columns {
		seen[column] = new(from(math.MaxInt64, math.MinInt64))
		patterns[column] = regexp.MustCompile(limits.pattern)
	}

	visited := 0
	rows := eachRow(table, func(get columnReader) {
		visited++
		for column, ends := range seen {
			value := get(column)
			if value.Kind == db.KindText {
				if visited < 3000 && !patterns[column].Match(value.Bytes) {
					t.Fatalf("%s is %s", column, value)
				}
				value.N = int64(len(value.Bytes))
			}
			if value.Kind != db.KindNull {
				ends.least = min(ends.least, value.N)
				ends.most = max(ends.most, value.N)
			}
		}
	})
	return rows, seen
}

func TestATenthIsOriginalOrBadCredit(t *testing.T) {
	cases := []struct {
		table, column, mark string
		want                int
	}{
		{table: "item", column: "i_data", mark: "ORIGINAL", want: 10000},
		{table: "stock", column: "s_data", mark: "ORIGINAL", want: 10000},
		{table: "customer", column: "c_credit", mark: "BC", want: 3000},
	}
	for _, c := range cases {
		marked := 0
		eachRow(c.table, func(get columnReader) { marked += bytes.Count(get(c.column).Bytes, []byte(c.mark)) })
		if marked != c.want {
			t.Errorf("%d rows have %s in %s, not %d", marked, c.mark, c.column, c.want)
		}
	}
}

func TestLastNames(t *testing.T) {
	spelt := fmt.Sprintf("%s %s %s", lastNames[371], lastNames[40], lastNames[999])
	if spelt != "PRICALLYOUGHT BARPRESBAR EINGEINGEING" {
		t.Error(spelt)
	}

	drawn := map[string]int{}
	eachRow("customer", func(get columnReader) {
		id := get("c_id").N
		name := get("c_last").Bytes
		switch {
		case id > 1000:
			drawn[string(name)]++
		case !bytes.Equal(name, lastNames[id-1]):
			t.Fatalf("customer %d is called %s", id, name)
		}
	})

	// Both random numbers give all ones in the low eight bits one time in ten, and 255 is a quarter of that.
	favourite := lastNames[255+loadConstants(testSpec.Seed).name]
	if times := drawn[string(favourite)]; times < 420 || times > 610 {
		t.Errorf("the name that NURand favours was drawn %d times in 20,000, not about 512", times)
	}
}

func TestOrdersAgreeWithTheirLines(t *testing.T) {
	type inDistrict struct{ district, id int64 }
	lines := map[inDistrict]int64{}
	eachRow("order_line", func(get columnReader) {
		order := inDistrict{district: get("ol_d_id").N, id: get("ol_o_id").N}
		lines[order]++
		delivered := order.id < 2101
		isFree := get("ol_amount").N == 0
		hasDate := get("ol_delivery_d").Kind != db.KindNull
		if get("ol_number").N != lines[order] || isFree != delivered || hasDate != delivered {
			t.Fatalf("line %s of %v has the amount %s and the date %s",
				get("ol_number"), order, get("ol_amount"), get("ol_delivery_d"))
		}
	})

	customers := map[inDistrict]bool{}
	unmoved := 0
	eachRow("oorder", func(get columnReader) {
		order := inDistrict{district: get("o_d_id").N, id: get("o_id").N}
		hasCarrier := get("o_carrier_id").Kind != db.KindNull
		if get("o_ol_cnt").N != lines[order] || hasCarrier != (order.id < 2101) {
			t.Fatalf("%v has the count %s and the carrier %s", order, get("o_ol_cnt"), get("o_carrier_id"))
		}
		customer := inDistrict{district: order.district, id: get("o_c_id").N}
		customers[customer] = true
		if customer == order {
			unmoved++
		}
	})
	if len(customers) != 30000 || unmoved > 30 {
		t.Errorf("%d customers have an order, %d of them with their own id", len(customers), unmoved)
	}
}

// A load that one version begins, another may finish. A change to these rows needs a new journal format.
func TestRowsOfASeedNeverChange(t *testing.T) {
	first := digestOfLoad(1)
	second := digestOfLoad(2)
	if first != "85c2550ea1b27eeb" || first == second {
		t.Errorf("the digest of seed 1 is %s, and that of seed 2 is %s", first, second)
	}
}

func digestOfLoad(seed uint64) string {
	w := New(Options{})
	spec := workload.Spec{Size: workload.Size{Warehouses: 1}, Seed: seed, Time: testSpec.Time}
	hash := sha256.New()
	var line []byte
	for _, chunk := range append(slices.Collect(w.Chunks(spec)), w.CompletionRows(spec)...) {
		for row := range chunk.Rows {
			line = line[:0]
			for _, value := range row {
				line = append(value.AppendText(line), '|')
			}
			hash.Write(line)
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
