package sysbench

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// replace loads so many small tables over what is there.
func (s site) replace(tables int) (workload.Loaded, error) {
	return s.tryLoad(withDefaults(ReadWrite), tables, 10, 1)
}

func (s site) expectLeftByDrop(want string) {
	s.T.Helper()
	s.drop()
	if left := s.names(); left != want {
		s.T.Errorf("the drop left %q, not %q", left, want)
	}
}

func TestOnlyTablesWithTheWorkloadsColumnsAreTouched(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		s.expectStranger("invoice integer", `it has the column "invoice"`)
		s.expectStranger("id integer, k varchar(9)", "its column k has the type")
		s.expectStranger("id integer, k integer, c char(12)", "it lacks the column pad")
		s.expectStranger("id integer, k integer, c char(120), pad char(60), paid integer", `it has the column "paid"`)

		// The user's sbtest2 stands between tables of the workload's, of which the last is bulk_insert's.
		s.load(withDefaults(ReadWrite), 1, 10, 1)
		s.Query("CREATE TABLE sbtest2 (invoice integer)", "INSERT INTO sbtest2 VALUES (42)")
		s.Query("CREATE TABLE sbtest3 (k integer, id bigint)")
		if _, err := s.replace(2); !usage.Is(err) || s.Query("SELECT COUNT(*) FROM sbtest1") != "10" {
			t.Errorf("a load that needs the name gave %v", err)
		}
		loaded, err := s.replace(1)
		namesStranger := strings.Contains(strings.Join(loaded.Notes, ""), "sbtest2")
		if err != nil || !slices.Equal(loaded.Dropped, []string{"sbtest1", "sbtest3"}) || !namesStranger {
			t.Errorf("a load beside it gave %+v, %v", loaded, err)
		}
		s.newMix(withDefaults(ReadWrite))

		// A run that deletes rows would take the user's along.
		s.Query("CREATE TABLE theirs (p integer, FOREIGN KEY (p) REFERENCES sbtest1 (id) ON DELETE CASCADE)")
		s.expectRefusal(withDefaults(Delete), "could change rows of theirs")
		s.newMix(withDefaults(ReadOnly))
		s.Query("DROP TABLE theirs")

		// Nor does the name of the journal prove anything.
		s.Query("CREATE TABLE dbdyno_load_sbtest (mine integer)")
		if _, err := s.replace(1); !isRefusal(err, "dbdyno_load_sbtest") {
			t.Errorf("a load without a name for its journal gave %v", err)
		}
		s.expectLeftByDrop("dbdyno_load_sbtest sbtest2")
		if invoice := s.Query("SELECT invoice FROM sbtest2"); invoice != "42" {
			t.Errorf("the user's row is now %q", invoice)
		}
	})
}

// expectStranger expects that no load, run or drop touches an sbtest1 with those columns.
func (s site) expectStranger(columns, why string) {
	s.T.Helper()
	s.Query("CREATE TABLE sbtest1 (" + columns + ")")
	if _, err := s.replace(1); !isRefusal(err, why) {
		s.T.Errorf("a load over a table of %s gave %v", columns, err)
	}
	s.expectRefusal(withDefaults(Insert), why)

	state := s.drop()
	if len(state.Present) > 0 || len(state.Strangers) != 1 || s.names() != "sbtest1" {
		s.T.Fatalf("beside a table of %s, the drop took %v and left %q", columns, state.Present, s.names())
	}
	s.Query("DROP TABLE sbtest1")
}

func TestAViewIsNotTheWorkloads(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		s.Query("CREATE TABLE mine (id integer, k integer, c char(120), pad char(60))")
		s.Query("CREATE VIEW sbtest1 AS SELECT * FROM mine")
		s.expectRefusal(withDefaults(Insert), "sbtest1 (a view)")
		s.expectLeftByDrop("mine sbtest1")
	})
}

func TestASequenceGoesOnlyWithItsTable(t *testing.T) {
	s := newSite(t, testbed.SharedServer(t, testbed.Postgres15()))
	s.Query("CREATE SEQUENCE sbtest1_id_seq")
	if _, err := s.replace(1); !isRefusal(err, "sbtest1_id_seq") {
		t.Errorf("a load that needs the name gave %v", err)
	}

	s.load(New(ReadWrite, parseOptions(t, "--auto-inc=off")), 1, 10, 1)
	s.Query("CREATE TABLE sbtest2 (id serial, invoice text)")
	s.Query("CREATE TABLE sbtest3 (id serial, k integer, c text, pad text)")
	s.expectLeftByDrop("sbtest1_id_seq sbtest2 sbtest2_id_seq")
}

func TestNamesThatDifferInCaseAreOtherTables(t *testing.T) {
	s := newSite(t, testbed.SharedServer(t, testbed.MariaDB()))
	s.load(withDefaults(ReadWrite), 2, 10, 1)
	s.Query("CREATE TABLE SBTEST2 (invoice integer, FOREIGN KEY (invoice) REFERENCES sbtest1 (id))")
	if _, err := s.replace(2); !mentions(err, "SBTEST2") || s.names() != "SBTEST2 sbtest1 sbtest2" {
		t.Errorf("a load under the user's foreign key gave %v, and left %q", err, s.names())
	}
}

func TestARunSparesATableThatInheritsFromTheWorkloads(t *testing.T) {
	s := newSite(t, testbed.SharedServer(t, testbed.Postgres15()))
	s.load(withDefaults(ReadWrite), 1, 10, 1)
	s.Query("CREATE TABLE theirs (invoice text) INHERITS (sbtest1)")
	s.expectRefusal(withDefaults(UpdateIndex), "could change rows of theirs")
}
