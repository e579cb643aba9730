package tpcc

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// The files have the routines for the first set of tables. What stands in braces there is filled in by routineOf.
var (
	//go:embed procedures/plpgsql.sql
	plpgsqlFile string
	//go:embed procedures/mysql.sql
	mysqlFile string
)

// routinePrefix begins the names of the first set's routines.
const routinePrefix = engine.RoutinePrefix + "bmsql_"

var routineName = regexp.MustCompile(
	`^` + engine.RoutinePrefix + `bmsql([2-9]|[1-9]\d+)?_(?:new_order|payment|order_status|delivery|stock_level)$`)

// parameter matches the name of a routine's parameter.
var parameter = regexp.MustCompile(`\bin_\w+`)

// SetOfRoutine implements workload.Procedural.
func (w *Workload) SetOfRoutine(name string) int {
	match := routineName.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	set, _ := strconv.Atoi(cmp.Or(match[1], "1"))
	return set
}

// callSQL is the calls of the five transactions on one set of tables.
type callSQL struct {
	newOrder, payment, orderStatus, delivery, stockLevel *db.Statement
	// hasArrays is true if the language takes the lines of an order as arrays.
	hasArrays bool
}

// routineShape is what a routine does and returns, in any language.
type routineShape struct {
	name             string // without routinePrefix
	role             db.Role
	fields, repeated []db.Kind
}

// The positions of values in the answers.
const (
	answerOrderID    = 0
	answerUnusedItem = 6
	answerTotal      = 7

	answerLineNumber = 0
	answerLineStock  = 2
	answerLineBrand  = 3
	answerLineAmount = 5
)

var (
	// New-Order answers with the order's number, the customer's last name, credit and discount, the taxes of warehouse
	// and district, the unused item or 0, and the total. Each line then has its number, the item's name, the stock
	// that is left, the brand, the price and the amount.
	newOrderShape = routineShape{
		name: "new_order", role: db.RoleWrite,
		fields: []db.Kind{
			db.KindInt, db.KindText, db.KindText, db.KindRate, db.KindRate, db.KindRate, db.KindInt, db.KindMoney,
		},
		repeated: []db.Kind{db.KindInt, db.KindText, db.KindInt, db.KindText, db.KindMoney, db.KindMoney},
	}
	// Payment answers with the addresses of warehouse and district. The customer's id, names, address, phone, date,
	// credit, limit, discount, balance and data follow.
	paymentShape = routineShape{
		name: "payment", role: db.RoleWrite,
		fields: slices.Concat(textKinds(10), []db.Kind{db.KindInt}, payingCustomerKinds),
	}
	// Order-Status answers with the customer's id, balance and names, and the order's number, date and carrier. Each
	// line then has its item, supplier, quantity, amount and date of delivery.
	orderStatusShape = routineShape{
		name: "order_status", role: db.RoleRead,
		fields: []db.Kind{
			db.KindInt, db.KindMoney, db.KindText, db.KindText, db.KindText, db.KindInt, db.KindTime, db.KindInt,
		},
		repeated: []db.Kind{db.KindInt, db.KindInt, db.KindInt, db.KindMoney, db.KindTime},
	}
	// Delivery answers with the order of each district.
	deliveryShape = routineShape{
		name: "delivery", role: db.RoleWrite,
		fields: slices.Repeat([]db.Kind{db.KindInt}, districtsPerWarehouse),
	}
	// Stock-Level answers with the number of items that are low.
	stockLevelShape = routineShape{name: "stock_level", role: db.RoleRead, fields: []db.Kind{db.KindInt}}
)

// prepareCalls is Options.prepareSets for stored routines.
func prepareCalls(dialect engine.Dialect, count int, mix Mix) (*db.Catalog, []*tableSet) {
	catalog := db.NewCallCatalog(dialect.Calling)
	sets := make([]*tableSet, count)
	for i := range sets {
		add := func(shape routineShape) *db.Statement {
			return catalog.Call(routineOf(shape, dialect, i+1), shape.role)
		}
		calls := &callSQL{
			orderStatus: add(orderStatusShape),
			stockLevel:  add(stockLevelShape),
			hasArrays:   dialect.Calling.Language == db.PLpgSQL,
		}
		if !mix.onlyReads() {
			calls.newOrder = add(newOrderShape)
			calls.payment = add(paymentShape)
			calls.delivery = add(deliveryShape)
		}
		sets[i] = &tableSet{number: i + 1, calls: calls}
	}
	return catalog, sets
}

// routineOf returns a routine for a set of tables. Its version is a hash of its text.
func routineOf(shape routineShape, dialect engine.Dialect, set int) *db.Routine {
	file := plpgsqlFile
	if dialect.Calling.Language == db.MySQLRoutines {
		file = mysqlFile
	}
	name := routinePrefix + shape.name
	blanks := strings.NewReplacer(
		" {by primary key}", dialect.ByPrimaryKey,
		" {ascii}", dialect.ASCII,
		" {join in order} ", dialect.JoinInOrder)
	text := inSet(set, blanks.Replace(definitionIn(file, name)))
	header, _, _ := strings.Cut(text, "\n)")

	label := fmt.Sprintf("%s Version %.6x.", db.RoutineMark, sha256.Sum256([]byte(text)))
	return &db.Routine{
		Name:       inSet(set, name),
		Definition: strings.Replace(text, "{label}", label, 1),
		Label:      label,
		Parameters: len(parameter.FindAllString(header, -1)),
		Fields:     shape.fields,
		Repeated:   shape.repeated,
	}
}

// definitionIn cuts a routine out of a file, from its CREATE to the END that begins a line, without the semicolon.
func definitionIn(file, name string) string {
	beforeName, _, _ := strings.Cut(file, " "+name+"(")
	start := strings.LastIndex(beforeName, "CREATE")
	body, rest, _ := strings.Cut(file[start:], "\nEND")
	end, _, _ := strings.Cut(rest, ";")
	return body + "\nEND" + end
}
