package tpcc

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// These tests follow the routines from being made to being dropped.

func (s site) callCatalog(sets int) *db.Catalog {
	catalog, _ := prepareCalls(s.Dialect, sets, DefaultMix())
	return catalog
}

func (s site) provide(sets int) error {
	return workload.ProvideRoutines(s.T.Context(), s.Database, s.Conn, s.callCatalog(sets))
}

func (s site) storedRoutines() []engine.StoredRoutine {
	s.T.Helper()
	stored, err := s.ListRoutines(s.T.Context(), s.Conn)
	testbed.Require(s.T, err)
	return stored
}

func (s site) expectRoutines(sets int) {
	s.T.Helper()
	stored := s.storedRoutines()
	if lacking := engine.LackingRoutines(s.callCatalog(sets).Routines(), stored); len(lacking) > 0 {
		s.T.Errorf("%s is missing, or of another version", lacking[0].Name)
	}
	if len(stored) != 5*sets {
		s.T.Errorf("there are %d routines, for %d sets", len(stored), sets)
	}
}

func (s site) drop() (workload.State, error) {
	return workload.Drop(s.T.Context(), s.Database, New(Options{}))
}

// createUsersRoutine makes a routine that dbdyno did not make.
func (s site) createUsersRoutine(name string) {
	s.T.Helper()
	if s.speaksPostgres() {
		s.Query("CREATE FUNCTION " + name + "() RETURNS integer LANGUAGE sql AS 'SELECT 7'")
	} else {
		s.Query("CREATE PROCEDURE " + name + "() SELECT 7")
	}
}

func TestRoutinesAreMadeReplacedAndDropped(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := newMiniatureSite(t, bed, engine.Layout{})
		s.expectRoutines(0)
		testbed.Require(t, s.provide(2))
		s.expectRoutines(2)

		routines := s.callCatalog(1).Routines()
		older := *routines[0]
		edited := *routines[1]
		s.replaceRoutine(older, strings.Replace(older.Definition, older.Label, db.RoutineMark+" Version 0.", 1))
		s.replaceRoutine(edited, strings.Replace(edited.Definition, "next_order - 20", "next_order - 2", 1))
		if lacking := engine.LackingRoutines(routines, s.storedRoutines()); len(lacking) != 2 {
			t.Errorf("%d routines count as of another version", len(lacking))
		}

		var clients sync.WaitGroup
		for range 4 {
			client := site{ConnectedDatabase: testbed.Connected(t, s.Database)}
			clients.Go(func() {
				if err := client.provide(3); err != nil {
					t.Error(err)
				}
			})
		}
		clients.Wait()
		s.expectRoutines(3)

		request := workload.Request{Spec: testSpec, Workers: 1, Replace: true}
		loaded, err := workload.Load(t.Context(), s.Database, miniature{Workload: New(Options{})}, request)
		testbed.Require(t, err)
		if !slices.Contains(loaded.Dropped, "dbdyno_bmsql_payment") || len(s.storedRoutines()) != 10 {
			t.Errorf("a load in the place of one set dropped %v", loaded.Dropped)
		}

		state, err := s.drop()
		if err != nil || !slices.Contains(state.Present, "dbdyno_bmsql3_delivery") || state.RoutinesMayRemain {
			t.Errorf("the drop removed %v, and gave %v", state.Present, err)
		}
		s.expectRoutines(0)
	})
}

func TestAUsersRoutineIsNeverTouched(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := newMiniatureSite(t, bed, engine.Layout{})
		s.createUsersRoutine("dbdyno_bmsql_report")
		s.createUsersRoutine("dbdyno_bmsql_payment")
		before := s.storedRoutines()

		if err := s.provide(1); !usage.Is(err) || !mentions(err, "dbdyno_bmsql_payment, which dbdyno did not make") {
			t.Errorf("a run gave %v", err)
		}
		state, err := s.drop()
		if err != nil || len(state.Strangers) != 1 || !strings.HasPrefix(state.Strangers[0], "dbdyno_bmsql_payment") {
			t.Errorf("the drop left %v alone, and gave %v", state.Strangers, err)
		}
		if after := s.storedRoutines(); len(after) != 2 || !slices.Equal(after, before) {
			t.Errorf("the routines are now %+v", after)
		}
	})
}

// A procedure keeps the sql_mode of its maker, and its variables have the character set of the database.
func TestProceduresDoNotDependOnTheServersDefaults(t *testing.T) {
	s := newShop(t, testbed.SharedServer(t, testbed.MariaDB()), db.Procedures)
	s.nameFourAlike()
	s.Query("ALTER DATABASE CHARACTER SET utf16",
		"ALTER TABLE bmsql_item CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci",
		"ALTER TABLE bmsql_customer CONVERT TO CHARACTER SET latin1 COLLATE latin1_german2_ci")

	for _, routine := range s.catalog.Routines() {
		s.Query("SET sql_mode = 'ORACLE,EMPTY_STRING_IS_NULL'")
		s.replaceRoutine(*routine, routine.Definition)
	}
	for _, tx := range oneOfEachKind() {
		s.run(tx)
	}
}

func TestADeliveryWithoutStatisticsReadsOnlyItsOwnNewOrders(t *testing.T) {
	s := newMiniatureSite(t, testbed.SharedServer(t, testbed.Postgres15()), engine.Layout{})
	testbed.Require(t, s.provide(1))
	s.Query("INSERT INTO bmsql_new_order SELECT 1, d, o FROM generate_series(1, 10) d, generate_series(1, 900) o",
		"INSERT INTO bmsql_oorder (o_w_id, o_d_id, o_id, o_c_id) SELECT 1, d, 1, 1 FROM generate_series(1, 10) d",
		"INSERT INTO bmsql_order_line (ol_w_id, ol_d_id, ol_o_id, ol_number, ol_i_id, ol_amount)"+
			" SELECT 1, o_d_id, 1, 1, 1, 1 FROM bmsql_oorder",
		"VACUUM bmsql_new_order", // It counts the rows, as building an index does.
		"BEGIN",
		"SELECT dbdyno_bmsql_delivery(1, 1, localtimestamp)")

	const sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'bmsql_new_order'"
	var read int64
	testbed.Require(t, db.QueryInts(t.Context(), s.Conn, sql, &read))
	if read > 100 {
		t.Errorf("it read %d new orders", read)
	}
}

func TestCallsThatCannotBePreparedAreSentAsText(t *testing.T) {
	for _, want := range []db.Form{db.Prepared, db.AsText} {
		bed := testbed.OceanBase(t, oceanbase.Options{RefusePreparedCalls: want == db.AsText})
		s := newMiniatureSite(t, bed, engine.Layout{})
		testbed.Require(t, s.provide(1))
		asked := engine.SendMode{Mode: db.Procedures, Form: db.Prepared}
		if agreed, notes := s.Negotiate(t.Context(), 0, s.callCatalog(1), asked); agreed.Form != want {
			t.Errorf("the calls are sent as %s, not %s: %v", agreed.Form, want, notes)
		}
	}
}

func TestAMissingPrivilegeIsNamed(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB(), testbed.MySQL()} {
		t.Run(product.Name, func(t *testing.T) {
			admin := newMiniatureSite(t, testbed.SharedServer(t, product), engine.Layout{})
			target := testbed.NewPlainUser(t, admin.Conn, admin.Target)
			if admin.speaksPostgres() {
				testPrivilegesOfPostgres(admin, target)
			} else {
				testPrivilegesOfMySQL(admin, target)
			}
		})
	}
}

// as returns the site on a new connection of another user.
func (s site) as(target db.Target) site {
	return site{ConnectedDatabase: testbed.Connected(s.T, testbed.Open(s.T, target))}
}

func (s site) expectToLack(privilege string) {
	s.T.Helper()
	if err := s.provide(1); !mentions(err, "the user needs "+privilege) {
		s.T.Errorf("without %s, a run gave %v", privilege, err)
	}
}

func (s site) makeOlderVersion() {
	routine := *s.callCatalog(1).Routines()[0]
	s.replaceRoutine(routine, strings.Replace(routine.Definition, "Version", "Earlier version", 1))
}

func testPrivilegesOfPostgres(admin site, target db.Target) {
	user := admin.as(target)
	user.expectToLack("CREATE on the schema")
	testbed.Require(admin.T, admin.provide(1))
	testbed.Require(admin.T, user.provide(1))

	grants, err := user.Inspector.Grants(admin.T.Context(), user.Conn, newSchema(1).tables(), user.callCatalog(1))
	for _, want := range []string{"UPDATE ON bmsql_stock", "DELETE ON bmsql_new_order", "USAGE ON SEQUENCE"} {
		if !strings.Contains(strings.Join(slices.Concat(grants...), ";"), want) {
			admin.T.Errorf("%s is not among %v: %v", want, grants, err)
		}
	}

	admin.Query("REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC")
	user.expectToLack("EXECUTE")
	admin.makeOlderVersion()
	user.expectToLack("to own the other version")
}

func testPrivilegesOfMySQL(admin site, target db.Target) {
	on := " ON " + target.Database + ".* "
	admin.Query("GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP" + on + "TO " + target.User)
	admin.as(target).expectToLack("CREATE ROUTINE")

	testbed.Require(admin.T, admin.provide(1))
	if state, err := admin.as(target).drop(); err != nil || !state.RoutinesMayRemain {
		admin.T.Errorf("a drop by a user who sees no procedure gave %+v, and %v", state, err)
	}
	load(admin.T, admin.Database, miniature{Workload: New(Options{})}, engine.Layout{})

	admin.Query("GRANT CREATE ROUTINE" + on + "TO " + target.User)
	admin.as(target).expectToLack("EXECUTE")
	admin.Query("GRANT EXECUTE"+on+"TO "+target.User, "REVOKE CREATE ROUTINE"+on+"FROM "+target.User)
	testbed.Require(admin.T, admin.as(target).provide(1))

	admin.makeOlderVersion()
	admin.as(target).expectToLack("ALTER ROUTINE")
	if _, err := admin.as(target).drop(); !mentions(err, "needs ALTER ROUTINE; the tables were dropped") {
		admin.T.Errorf("a drop gave %v", err)
	}
}
