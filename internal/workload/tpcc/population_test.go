package tpcc

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

var testSpec = workload.Spec{Size: workload.Size{Warehouses: 2}, Seed: 1, Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}

// field is a row, by column name.
type field func(column string) db.Value

// eachRow visits the items and the rows of the second warehouse.
func eachRow(table string, visit func(field)) (rows int) {
	for chunk := range New(Options{}).Chunks(testSpec) {
		if chunk.Table.Name != "bmsql_"+table || chunk.Number == 1 {
			continue
		}
		places := map[string]int{}
		for i, column := range chunk.Table.Columns {
			places[column.Name] = i
		}
		for row := range chunk.Rows {
			rows++
			visit(func(column string) db.Value {
				place, ok := places[column]
				if !ok || len(row) != len(places) {
					panic(column)
				}
				return row[place]
			})
		}
	}
	return rows
}

// span is the least and greatest of a number, or of the length of a text that matches a pattern.
type span struct {
	least, most int64
	pattern     string
}

// The expected values are those of clause 4.3.3.1, with money in cents and rates in ten-thousandths.
func TestColumnsFillTheirRanges(t *testing.T) {
	aString := func(least, most int64) span { return span{least, most, `^[0-9A-Za-z]*$`} }
	number := func(least, most int64) span { return span{least: least, most: most} }
	is := func(n int64) span { return number(n, n) }
	withAddress := func(prefix string, columns map[string]span) map[string]span {
		columns[prefix+"street_1"], columns[prefix+"street_2"], columns[prefix+"city"] = aString(10, 20), aString(10, 20), aString(10, 20)
		columns[prefix+"state"], columns[prefix+"zip"] = span{2, 2, `^[A-Za-z]*$`}, span{9, 9, `^\d{4}11111$`}
		return columns
	}
	now, letters24, district := is(testSpec.Time.Unix()), span{24, 24, `^[A-Za-z]*$`}, number(1, 10)
	for table, want := range map[string]struct {
		rows    int
		columns map[string]span
	}{
		"item": {100000, map[string]span{"i_id": number(1, 100000), "i_im_id": number(1, 10000), "i_name": aString(14, 24),
			"i_price": number(100, 10000), "i_data": aString(26, 50)}},
		"warehouse": {1, withAddress("w_", map[string]span{"w_id": is(2), "w_name": aString(6, 10), "w_tax": number(0, 2000), "w_ytd": is(30000000)})},
		"district": {10, withAddress("d_", map[string]span{"d_w_id": is(2), "d_id": district, "d_name": aString(6, 10), "d_tax": number(0, 2000),
			"d_ytd": is(3000000), "d_next_o_id": is(3001)})},
		"stock": {100000, map[string]span{"s_w_id": is(2), "s_i_id": number(1, 100000), "s_quantity": number(10, 100), "s_ytd": is(0),
			"s_order_cnt": is(0), "s_remote_cnt": is(0), "s_data": aString(26, 50), "s_dist_01": letters24, "s_dist_10": letters24}},
		"customer": {30000, withAddress("c_", map[string]span{"c_w_id": is(2), "c_d_id": district, "c_id": number(1, 3000), "c_first": aString(8, 16),
			"c_middle": {2, 2, "OE"}, "c_phone": {16, 16, `^\d*$`}, "c_since": now, "c_credit": {2, 2, "[GB]C"}, "c_credit_lim": is(5000000),
			"c_discount": number(0, 5000), "c_balance": is(-1000), "c_ytd_payment": is(1000), "c_payment_cnt": is(1), "c_delivery_cnt": is(0),
			"c_data": aString(300, 500)})},
		"history": {30000, map[string]span{"hist_id": number(30001, 60000), "h_c_id": number(1, 3000), "h_c_d_id": district, "h_d_id": district,
			"h_c_w_id": is(2), "h_w_id": is(2), "h_date": now, "h_amount": is(1000), "h_data": aString(12, 24)}},
		"oorder": {30000, map[string]span{"o_w_id": is(2), "o_d_id": district, "o_id": number(1, 3000), "o_c_id": number(1, 3000), "o_entry_d": now,
			"o_carrier_id": number(1, 10), "o_ol_cnt": number(5, 15), "o_all_local": is(1)}},
		"order_line": {300000, map[string]span{"ol_w_id": is(2), "ol_number": number(1, 15), "ol_i_id": number(1, 100000), "ol_supply_w_id": is(2),
			"ol_quantity": is(5), "ol_delivery_d": now, "ol_amount": number(0, 999999), "ol_dist_info": letters24}},
		"new_order": {9000, map[string]span{"no_w_id": is(2), "no_d_id": district, "no_o_id": number(2101, 3000)}},
	} {
		seen, patterns, visited := map[string]*span{}, map[string]*regexp.Regexp{}, 0
		for column, limits := range want.columns {
			seen[column], patterns[column] = &span{least: math.MaxInt64, most: math.MinInt64}, regexp.MustCompile(limits.pattern)
		}
		rows := eachRow(table, func(get field) {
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
					ends.least, ends.most = min(ends.least, value.N), max(ends.most, value.N)
				}
			}
		})
		if rows != want.rows && (table != "order_line" || math.Abs(float64(rows-want.rows)) > 3000) {
			t.Errorf("%s has %d rows, not %d", table, rows, want.rows)
		}
		for column, limits := range want.columns {
			least, most, slack := seen[column].least, seen[column].most, (limits.most-limits.least)/1000
			reachesEnds := rows < 1000 || (least <= limits.least+slack && most >= limits.most-slack)
			if least < limits.least || most > limits.most || !reachesEnds {
				t.Errorf("%s goes from %d to %d, not from %d to %d", column, least, most, limits.least, limits.most)
			}
		}
	}
}

func TestATenthIsOriginalOrBadCredit(t *testing.T) {
	for _, test := range []struct {
		table, column, mark string
		want                int
	}{{"item", "i_data", "ORIGINAL", 10000}, {"stock", "s_data", "ORIGINAL", 10000}, {"customer", "c_credit", "BC", 3000}} {
		marked := 0
		eachRow(test.table, func(get field) { marked += bytes.Count(get(test.column).Bytes, []byte(test.mark)) })
		if marked != test.want {
			t.Errorf("%d rows have %s in %s, not %d", marked, test.mark, test.column, test.want)
		}
	}
}

func TestLastNames(t *testing.T) {
	if got := fmt.Sprintf("%s %s %s", lastNames[371], lastNames[40], lastNames[999]); got != "PRICALLYOUGHT BARPRESBAR EINGEINGEING" {
		t.Error(got)
	}
	drawn := map[string]int{}
	eachRow("customer", func(get field) {
		if id, name := get("c_id").N, get("c_last").Bytes; id > 1000 {
			drawn[string(name)]++
		} else if !bytes.Equal(name, lastNames[id-1]) {
			t.Fatalf("customer %d is called %s", id, name)
		}
	})
	// Both random numbers give all ones in the low eight bits one time in ten, and 255 is a quarter of that.
	if hot := drawn[string(lastNames[255+loadConstants(testSpec.Seed).name])]; hot < 420 || hot > 610 {
		t.Errorf("the name that NURand favours was drawn %d times in 20,000, not about 512", hot)
	}
}

func TestOrdersAgreeWithTheirLines(t *testing.T) {
	type order struct{ district, id int64 }
	lines, customers, unmoved := map[order]int64{}, map[order]bool{}, 0
	eachRow("order_line", func(get field) {
		key := order{get("ol_d_id").N, get("ol_o_id").N}
		lines[key]++
		delivered := key.id < 2101
		if get("ol_number").N != lines[key] || delivered != (get("ol_amount").N == 0) || delivered != (get("ol_delivery_d").Kind != db.KindNull) {
			t.Fatalf("line %s of %v has the amount %s and the date %s", get("ol_number"), key, get("ol_amount"), get("ol_delivery_d"))
		}
	})
	eachRow("oorder", func(get field) {
		key := order{get("o_d_id").N, get("o_id").N}
		if get("o_ol_cnt").N != lines[key] || (key.id < 2101) != (get("o_carrier_id").Kind != db.KindNull) {
			t.Fatalf("%v has the count %s and the carrier %s", key, get("o_ol_cnt"), get("o_carrier_id"))
		}
		if customers[order{key.district, get("o_c_id").N}] = true; get("o_c_id").N == key.id {
			unmoved++
		}
	})
	if len(customers) != 30000 || unmoved > 30 {
		t.Errorf("%d customers have an order, %d of them with their own id", len(customers), unmoved)
	}
}

// A load that one version begins, another may finish. A change to these rows needs a new journal format.
func TestRowsOfASeedNeverChange(t *testing.T) {
	digest := func(spec workload.Spec) string {
		hash, w := sha256.New(), New(Options{})
		spec.Size.Warehouses = 1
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
	other := testSpec
	other.Seed++
	if got := digest(testSpec); got != "85c2550ea1b27eeb" || got == digest(other) {
		t.Errorf("the digest of seed 1 is %s, and that of seed 2 is %s", got, digest(other))
	}
}

// benchmarkSQLColumns is the layout that both tools' statements and CSV files rely on.
var benchmarkSQLColumns = map[string]string{
	"config":    "cfg_name cfg_value",
	"warehouse": "w_id w_ytd w_tax w_name w_street_1 w_street_2 w_city w_state w_zip",
	"district":  "d_w_id d_id d_ytd d_tax d_next_o_id d_name d_street_1 d_street_2 d_city d_state d_zip",
	"customer": "c_w_id c_d_id c_id c_discount c_credit c_last c_first c_credit_lim c_balance c_ytd_payment c_payment_cnt c_delivery_cnt" +
		" c_street_1 c_street_2 c_city c_state c_zip c_phone c_since c_middle c_data",
	"history":    "hist_id h_c_id h_c_d_id h_c_w_id h_d_id h_w_id h_date h_amount h_data",
	"new_order":  "no_w_id no_d_id no_o_id",
	"oorder":     "o_w_id o_d_id o_id o_c_id o_carrier_id o_ol_cnt o_all_local o_entry_d",
	"order_line": "ol_w_id ol_d_id ol_o_id ol_number ol_i_id ol_delivery_d ol_amount ol_supply_w_id ol_quantity ol_dist_info",
	"item":       "i_id i_name i_price i_data i_im_id",
	"stock": "s_w_id s_i_id s_quantity s_ytd s_order_cnt s_remote_cnt s_data s_dist_01 s_dist_02 s_dist_03 s_dist_04 s_dist_05" +
		" s_dist_06 s_dist_07 s_dist_08 s_dist_09 s_dist_10",
}

func TestColumnsAreBenchmarkSQLs(t *testing.T) {
	tables := New(Options{}).Tables(1, testSpec)
	for _, table := range tables {
		if got := strings.ReplaceAll(table.ColumnList(), ",", ""); got != benchmarkSQLColumns[strings.TrimPrefix(table.Name, "bmsql_")] {
			t.Errorf("%s has %s", table.Name, got)
		}
	}
	if len(tables) != len(benchmarkSQLColumns) {
		t.Errorf("there are %d tables", len(tables))
	}
}
