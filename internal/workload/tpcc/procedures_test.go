package tpcc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func (s site) speaksPostgres() bool { return s.Dialect.Calling.Language == db.PLpgSQL }

// runInMiniature runs one terminal whose inputs are cut down to the rows of a miniature, so that most of its orders
// repeat an item. It returns the displays.
func (s site) runInMiniature(mode db.Mode, form db.Form) (displays []string) {
	s.T.Helper()
	s.Query("UPDATE bmsql_customer SET c_last = 'SAME' WHERE c_id <= c_d_id")
	s.Query("UPDATE bmsql_customer SET c_credit = 'BC' WHERE c_id = 2")
	s.Query("UPDATE bmsql_item SET i_data = CASE WHEN i_id < 9 THEN 'ORIGINAL' ELSE 'original' END")
	s.Query("UPDATE bmsql_stock SET s_data = 'an ORIGINAL' WHERE s_i_id > 4")
	mix := s.newMix(mode, workload.Plan{Seed: 3}).(*run)
	session := db.NewSession(s.connect(mix.catalog.WithForm(form)), mix.catalog, mode)
	terminal := mix.Terminal(0).(*terminal)

	for number := range 150 {
		terminal.Draw()
		fitToMiniature(terminal.current, number)
		outcome, err := terminal.current.execute(session, terminal.set, testNow)
		if _, hasNoOrder := terminal.current.(*orderStatus); hasNoOrder && err != nil {
			displays = append(displays, err.Error())
			testbed.Require(s.T, session.Abort())
			session.TakeRoundTrips()
			continue
		}
		testbed.Require(s.T, err)
		if roundTrips := session.TakeRoundTrips(); mode == db.Procedures && roundTrips != 1 {
			s.T.Fatalf("%T took %d round trips", terminal.current, roundTrips)
		}
		displays = append(displays, displayOf(terminal.current, outcome))
	}
	return displays
}

func fitToMiniature(tx transaction, number int) {
	fitCustomer := func(customer *customerChoice) {
		customer.id = customer.id%5 + 1
		if customer.byName() {
			customer.lastName = []byte("SAME")
		}
	}
	switch tx := tx.(type) {
	case *newOrder:
		tx.customer = tx.customer%5 + 1
		for i := range tx.lines {
			tx.lines[i].item = tx.lines[i].item%20 + 1
		}
		if number%3 == 0 {
			tx.lines[1].supplier = 3 - tx.warehouse
		}
		if number%10 == 0 {
			tx.lines[len(tx.lines)-1].item = unusedItem
		}
	case *payment:
		fitCustomer(&tx.customer)
	case *orderStatus:
		fitCustomer(&tx.customer)
	}
}

// This test leaves out no version of any product.
func TestAllModesLeaveTheSameTablesAndDisplays(t *testing.T) {
	for _, product := range testbed.Products() {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			expectSameAsSerial(t, testbed.SharedServer(t, product),
				engine.SendMode{Mode: db.Pipelined, Form: db.Prepared},
				engine.SendMode{Mode: db.Procedures, Form: db.Prepared},
				engine.SendMode{Mode: db.Procedures, Form: db.AsText})
		})
	}
}

func TestProceduresOnStandIns(t *testing.T) {
	calls := engine.SendMode{Mode: db.Procedures, Form: db.Prepared}
	beds := []testbed.Bed{testbed.OpenGauss(t, opengauss.Options{}), testbed.OceanBase(t, oceanbase.Options{})}
	for _, bed := range beds {
		t.Run(bed.Name, func(t *testing.T) { expectSameAsSerial(t, bed, calls) })
	}
}

func expectSameAsSerial(t *testing.T, bed testbed.Bed, sendModes ...engine.SendMode) {
	t.Helper()
	serial := newMiniatureSite(t, bed, engine.Layout{})
	displays := serial.runInMiniature(db.Serial, db.Prepared)
	tables := serial.dump()

	for _, send := range sendModes {
		s := newMiniatureSite(t, bed, engine.Layout{})
		expectSameDisplays(t, displays, s.runInMiniature(send.Mode, send.Form))
		if s.dump() != tables {
			t.Errorf("%v leaves other tables than serial mode", send)
		}
	}
}

func TestAProcedureDoesAllOtherWorkBeforeAnUnusedItemRollsItBack(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := newShop(t, bed, db.Procedures)
		before := s.dump()
		if outcome := s.run(orderWithUnusedItem(1)); !outcome.RolledBack {
			t.Errorf("the outcome is %+v", outcome)
		}

		// Each check refuses the last of the order's writes to a table.
		for table, check := range map[string]string{
			"bmsql_oorder":     "o_ol_cnt <> 5",
			"bmsql_new_order":  "no_o_id <> 3001",
			"bmsql_stock":      "s_i_id <> 4 OR s_order_cnt = 0",
			"bmsql_order_line": "ol_number <> 4",
		} {
			s.Query("ALTER TABLE " + table + " ADD CONSTRAINT obstacle CHECK (" + check + ")")
			if err := s.try(orderWithUnusedItem(1)); !mentions(err, "obstacle") {
				t.Errorf("with an obstacle in %s, the order gave %v", table, err)
			}
			testbed.Require(t, s.session.Abort())
			s.Query("ALTER TABLE " + table + " DROP CONSTRAINT obstacle")
		}
		if s.dump() != before {
			t.Error("the data changed")
		}
	})
}

// statementStart matches the indent of each statement of a routine that reads, writes, commits or answers.
var statementStart = regexp.MustCompile(`(?:;|THEN|ELSE|LOOP|DO|BEGIN)\n(?:\s*(?:--.*)?\n)*` +
	`( *)(?:SELECT|UPDATE|INSERT|DELETE|WITH|COMMIT|RETURN)\b`)

func (s *shop) statementOf(tx transaction) *db.Statement {
	calls := s.tableSet.calls
	switch tx.(type) {
	case *newOrder:
		return calls.newOrder
	case *payment:
		return calls.payment
	case *orderStatus:
		return calls.orderStatus
	case *delivery:
		return calls.delivery
	default:
		return calls.stockLevel
	}
}

// replaceRoutine gives a routine another definition.
func (s site) replaceRoutine(routine db.Routine, definition string) {
	s.T.Helper()
	stored, err := s.ListRoutines(s.T.Context(), s.Conn)
	testbed.Require(s.T, err)
	stored = slices.DeleteFunc(stored, func(other engine.StoredRoutine) bool { return other.Name != routine.Name })
	routine.Definition = definition
	testbed.Require(s.T, s.Routines.Create(s.T.Context(), s.Conn, &routine, stored))
}

func TestFailingEachStatementOfAProcedureLeavesNoTrace(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := newShop(t, bed, db.Procedures)
		s.nameFourAlike()
		s.placeOrders()
		ofNamedCustomer := plainOrder(1, 5)
		ofNamedCustomer.customer = 4
		s.run(ofNamedCustomer)
		for _, tx := range append(oneOfEachKind(), &orderStatus{customer: customerByName(1, 3)}) {
			s.failEachStatement(tx)
		}
	})
}

// failAt chooses a failure of plantFailures, through a variable of the session. No failure has the offset 0.
func (s *shop) failAt(offset int) {
	s.T.Helper()
	set := "SET @failure = %d"
	if s.speaksPostgres() {
		set = "SET application_name = '%d'"
	}
	testbed.Require(s.T, db.Exec(s.T.Context(), s.saboteur, fmt.Sprintf(set, offset)))
}

// plantFailures puts a failure ahead of each statement of a routine, and returns their offsets in its definition.
func (s *shop) plantFailures(routine *db.Routine) (offsets []int) {
	s.T.Helper()
	failure := "IF @failure = %d THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'injected'; END IF;\n"
	if s.speaksPostgres() {
		failure = "IF current_setting('application_name') = '%d' THEN RAISE 'injected'; END IF;\n"
	}

	var planted strings.Builder
	copied := 0
	for _, match := range statementStart.FindAllStringSubmatchIndex(routine.Definition, -1) {
		offset := match[2]
		planted.WriteString(routine.Definition[copied:offset])
		fmt.Fprintf(&planted, failure, offset)
		offsets = append(offsets, offset)
		copied = offset
	}
	s.replaceRoutine(*routine, planted.String()+routine.Definition[copied:])
	return offsets
}

// failEachStatement runs a transaction with an error ahead of each statement of its routine in turn.
func (s *shop) failEachStatement(tx transaction) {
	s.T.Helper()
	statement := s.statementOf(tx)
	definition := statement.Routine.Definition
	before := s.dump()

	reached := 0
	for _, offset := range s.plantFailures(statement.Routine) {
		s.failAt(offset)
		err := s.try(tx)
		s.failAt(0)
		if err == nil { // The transaction took another path, and has now run whole.
			if _, tookOrders := tx.(*delivery); tookOrders {
				s.placeOrders()
			}
			before = s.dump()
			continue
		}
		reached++

		// A later commit on the same connection must find nothing pending.
		testbed.Require(s.T, s.session.Abort())
		s.run(&stockLevel{warehouse: 1, district: 1, threshold: 10})
		after := s.dump()

		head := strings.TrimSpace(definition[:offset])
		next, _, _ := strings.Cut(strings.TrimSpace(definition[offset:]), "\n")
		_, isUnknown := errors.AsType[*db.CommitError](err)
		afterCommit := statement.Role == db.RoleWrite && strings.HasSuffix(head, "COMMIT;")
		atCommit := statement.Role == db.RoleWrite && next == "COMMIT;"
		if !mentions(err, "injected") || isUnknown != (atCommit || afterCommit) || (after != before) != afterCommit {
			s.T.Fatalf("%T failing at %q gave %v, and changed the data: %t", tx, next, err, after != before)
		}
		before = after
	}

	if reached < 3 {
		s.T.Errorf("%T met only %d of the failures", tx, reached)
	}
}

func TestAFunctionThatFailsAtItsCommitHasAnUnknownOutcome(t *testing.T) {
	s := newShop(t, testbed.SharedServer(t, testbed.Postgres15()), db.Procedures)
	s.Query("CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'injected'; END$$",
		"CREATE CONSTRAINT TRIGGER late AFTER INSERT ON bmsql_history INITIALLY DEFERRED"+
			" FOR EACH ROW EXECUTE FUNCTION refuse()")

	for _, form := range []db.Form{db.Prepared, db.AsText} {
		s.session = db.NewSession(s.connect(s.catalog.WithForm(form)), s.catalog, db.Procedures)
		err := s.try(paymentOf(3, customerByID(1, 3, 2)))
		if _, isUnknown := errors.AsType[*db.CommitError](err); !isUnknown || !mentions(err, "injected") {
			t.Errorf("%s: %v", form, err)
		}
	}
}

// No handler sees an interruption, so the procedure ends with its transaction open.
func TestAnInterruptedProcedureLeavesNoTrace(t *testing.T) {
	s := newShop(t, testbed.SharedServer(t, testbed.MariaDB()), db.Procedures)
	s.Query("CREATE TRIGGER stop BEFORE INSERT ON bmsql_history FOR EACH ROW KILL QUERY CONNECTION_ID()")
	before := s.dump()

	if err := s.try(paymentOf(3, customerByID(1, 3, 2))); !mentions(err, "interrupted") {
		t.Errorf("the Payment gave %v", err)
	}
	testbed.Require(t, s.session.Abort())
	s.run(&stockLevel{warehouse: 1, district: 1, threshold: 10})
	if s.dump() != before {
		t.Error("the data changed")
	}
}

func TestCallsDoNotAllocate(t *testing.T) {
	for _, product := range testbed.OneOfEachProtocol() {
		s := newShop(t, testbed.SharedServer(t, product), db.Procedures)
		s.nameFourAlike()
		for _, tx := range slices.Delete(oneOfEachKind(), 1, 2) { // The unused item comes as an error.
			if allocations := testing.AllocsPerRun(20, func() { s.run(tx) }); allocations > 0 {
				t.Errorf("on %s, %T allocates %g times", product.Name, tx, allocations)
			}
		}
	}
}
