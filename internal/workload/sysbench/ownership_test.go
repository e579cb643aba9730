package sysbench

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func (s site) replace(tables int) (workload.Loaded, error) {
	w := New(ReadWrite, DefaultOptions())
	request := workload.Request{Spec: workload.Spec{Size: workload.Size{Tables: tables, TableSize: 10}}, Replace: true, Workers: 1}
	w.Shape(&request)
	return workload.Load(s.T.Context(), s.Database, w, request)
}

func (s site) drop() workload.State {
	s.T.Helper()
	state, err := workload.Drop(s.T.Context(), s.Database, New(ReadWrite, DefaultOptions()))
	if err != nil {
		s.T.Fatal(err)
	}
	return state
}

func (s site) names() string {
	s.T.Helper()
	names, err := s.Tables(s.T.Context(), s.Conn)
	if err != nil {
		s.T.Fatal(err)
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), " ")
}

func TestOnlyTablesWithTheWorkloadsColumnsAreTouched(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		for columns, why := range map[string]string{
			"invoice integer":                   `it has the column "invoice"`,
			"id integer, k varchar(9)":          "its column k has the type",
			"id integer, k integer, c char(12)": "it lacks the column pad",
			"id integer, k integer, c char(120), pad char(60), paid integer": `it has the column "paid"`,
		} {
			s.Query("CREATE TABLE sbtest1 (" + columns + ")")
			_, loadErr := s.replace(1)
			_, runErr := s.script(New(Insert, DefaultOptions()))
			for _, err := range []error{loadErr, runErr} {
				if !usage.Is(err) || !strings.Contains(err.Error(), why) {
					t.Errorf("a table of %s gave %v", columns, err)
				}
			}
			if state := s.drop(); len(state.Present) > 0 || len(state.Strangers) != 1 || s.names() != "sbtest1" {
				t.Fatalf("beside a table of %s, the drop took %v and left %q", columns, state.Present, s.names())
			}
			s.Query("DROP TABLE sbtest1")
		}

		// The user's sbtest2 stands between tables of the workload's, of which the last is bulk_insert's.
		s.load(New(ReadWrite, DefaultOptions()), 1, 10, 1)
		s.Query("CREATE TABLE sbtest2 (invoice integer)", "INSERT INTO sbtest2 VALUES (42)",
			"CREATE TABLE sbtest3 (k integer, id bigint)")
		if _, err := s.replace(2); !usage.Is(err) || s.Query("SELECT COUNT(*) FROM sbtest1") != "10" {
			t.Errorf("a load that needs the name gave %v", err)
		}
		loaded, err := s.replace(1)
		if err != nil || !slices.Equal(loaded.Dropped, []string{"sbtest1", "sbtest3"}) ||
			!strings.Contains(strings.Join(loaded.Notes, ""), "sbtest2") {
			t.Errorf("a load beside it gave %+v, %v", loaded, err)
		}
		if _, err := s.script(New(ReadWrite, DefaultOptions())); err != nil {
			t.Error(err)
		}

		// A run that deletes rows would take the user's along.
		s.Query("CREATE TABLE theirs (p integer, FOREIGN KEY (p) REFERENCES sbtest1 (id) ON DELETE CASCADE)")
		s.expectRefusal(New(Delete, DefaultOptions()), "could change rows of theirs")
		if _, err := s.script(New(ReadOnly, DefaultOptions())); err != nil {
			t.Error(err)
		}
		s.Query("DROP TABLE theirs")

		// Nor does the name of the journal prove anything.
		s.Query("CREATE TABLE dbdyno_load_sbtest (mine integer)")
		if _, err := s.replace(1); !usage.Is(err) || !strings.Contains(err.Error(), "dbdyno_load_sbtest") {
			t.Errorf("a load without a name for its journal gave %v", err)
		}
		s.drop()
		if s.names() != "dbdyno_load_sbtest sbtest2" || s.Query("SELECT invoice FROM sbtest2") != "42" {
			t.Errorf("the drop left %q", s.names())
		}
	})
}

func TestAViewIsNotTheWorkloads(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		s.Query("CREATE TABLE mine (id integer, k integer, c char(120), pad char(60))", "CREATE VIEW sbtest1 AS SELECT * FROM mine")
		if _, err := s.script(New(Insert, DefaultOptions())); !usage.Is(err) || !strings.Contains(err.Error(), "sbtest1 (a view)") {
			t.Error(err)
		}
		if s.drop(); s.names() != "mine sbtest1" {
			t.Errorf("the drop left %q", s.names())
		}
	})
}

func TestASequenceGoesOnlyWithItsTable(t *testing.T) {
	s := site{testbed.Need(t, testbed.Postgres15()).NewSite(t)}
	s.Query("CREATE SEQUENCE sbtest1_id_seq")
	if _, err := s.replace(1); !usage.Is(err) || !strings.Contains(err.Error(), "sbtest1_id_seq") {
		t.Errorf("a load that needs the name gave %v", err)
	}
	s.load(New(ReadWrite, optionsOf(t, "--auto-inc=off")), 1, 10, 1)
	s.Query("CREATE TABLE sbtest2 (id serial, invoice text)", "CREATE TABLE sbtest3 (id serial, k integer, c text, pad text)")
	if s.drop(); s.names() != "sbtest1_id_seq sbtest2 sbtest2_id_seq" {
		t.Errorf("the drop left %q", s.names())
	}
}

func TestNamesThatDifferInCaseAreOtherTables(t *testing.T) {
	s := site{testbed.Need(t, testbed.MariaDB()).NewSite(t)}
	s.load(New(ReadWrite, DefaultOptions()), 2, 10, 1)
	s.Query("CREATE TABLE SBTEST2 (invoice integer, FOREIGN KEY (invoice) REFERENCES sbtest1 (id))")
	if _, err := s.replace(2); err == nil || !strings.Contains(err.Error(), "SBTEST2") || s.names() != "SBTEST2 sbtest1 sbtest2" {
		t.Errorf("a load under the user's foreign key gave %v, and left %q", err, s.names())
	}
}

func TestARunSparesATableThatInheritsFromTheWorkloads(t *testing.T) {
	s := site{testbed.Need(t, testbed.Postgres15()).NewSite(t)}
	s.load(New(ReadWrite, DefaultOptions()), 1, 10, 1)
	s.Query("CREATE TABLE theirs (invoice text) INHERITS (sbtest1)")
	s.expectRefusal(New(UpdateIndex, DefaultOptions()), "could change rows of theirs")
}
