package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func setParameter(name, value string) string {
	return fmt.Sprintf(`UPDATE v$parameter SET "VALUE" = '%s' WHERE name = '%s'`, value, name)
}

func TestYashanDBsDurability(t *testing.T) {
	expectDurability(t, testbed.YashanDB(t).NewDatabase(t),
		durabilityStep{"CREATE TABLE t (id integer)", "true", ""},
		durabilityStep{setParameter("REDOFILE_IO_MODE", "DIRECT"), "true", ""},
		durabilityStep{setParameter("DOUBLE_WRITE_ENABLED", "FALSE"), "null", "DOUBLE_WRITE_ENABLED = FALSE"},
		durabilityStep{"COMMENT ON TABLE t IS 'NOLOGGING'", "false", "NOLOGGING tables: t"},
		durabilityStep{setParameter("REDOFILE_IO_MODE", "DEFAULT"), "false", "REDOFILE_IO_MODE = DEFAULT"},
		durabilityStep{setParameter("COMMIT_WAIT", "NOWAIT"), "false", "COMMIT_WAIT = NOWAIT"})
}

func TestYashanDBDescribesItself(t *testing.T) {
	s := testbed.YashanDB(t).NewSite(t)
	limits, err := s.Server.Limits(t.Context(), s.Conn)
	if err != nil || s.Name+" "+s.Version != "yashandb 23.4.4.108" || limits.Connections[0].Free > 1024-32-1 || limits.StatementsEach[0].Free != 309 {
		t.Errorf("%s %s has %+v, %v", s.Name, s.Version, limits, err)
	}
	outlook, err := s.Server.MonitorSupport(t.Context(), s.Conn)
	if err != nil {
		t.Fatal(err)
	}
	totals, err := outlook.Totals(t.Context(), s.Conn)
	if err != nil || len(totals.Waits) != 2 || totals.Waits["log file sync"].Class != result.ForLog || totals.Waits["row xact wait"].Class != result.ForLock ||
		totals.Counters[result.BufferHits] != 9*totals.Counters[result.BufferMisses] {
		t.Errorf("%+v, %v", totals, err)
	}
	s.Query("UPDATE v$database SET open_mode = 'READ_ONLY'")
	if _, err := s.Connect(t.Context(), engine.Session{Writes: true}); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a standby gave %v", err)
	}
}

func TestYashanDBWithoutTheRightToItsViews(t *testing.T) {
	s := testbed.YashanDB(t).NewSite(t)
	s.Query("DROP TABLE v$parameter, v$database, v$version, v$instance CASCADE")
	database := testbed.Open(t, s.Target)
	conn := testbed.Connect(t, database, engine.Session{Writes: true})
	if limits, err := database.Server.Limits(t.Context(), conn); err != nil || limits.Connections != nil {
		t.Errorf("%+v, %v", limits, err)
	}
	if _, err := database.Server.Encrypted(t.Context(), conn); !errors.Is(err, engine.ErrUnobserved) {
		t.Errorf("whether the connection is encrypted gave %v", err)
	}
	_, settings := database.Settings(t.Context(), conn)
	_, durability := database.Server.Durability(t.Context(), conn, tables)
	_, outlook := database.Server.MonitorSupport(t.Context(), conn)
	for _, err := range []error{settings, durability, outlook} {
		if err == nil || !strings.Contains(err.Error(), "GRANT SELECT_CATALOG_ROLE") {
			t.Errorf("got %v", err)
		}
	}
}

func TestYashanDBsLayout(t *testing.T) {
	s := testbed.YashanDB(t).NewSite(t)
	table := &db.Table{Name: "t", Key: []string{"id"}, PartitionBy: "w", Sequence: "t_seq", LastID: 30,
		Columns: []db.Column{{Name: "id", NotNull: true}, {Name: "w", NotNull: true}}, Indexes: []db.Index{{Name: "t_w", Columns: []string{"w"}}}}
	plan, err := s.Schema.Plan([]*db.Table{table}, engine.Layout{FillFactor: 80, Partitions: 4, Tablespaces: map[string]string{"t": "users"}})
	if err != nil {
		t.Fatal(err)
	}
	script := plan.Create
	for _, step := range slices.Concat(slices.Concat(plan.Finish...)...) {
		script = append(script, step.SQL)
	}
	for _, want := range []string{`) TABLESPACE "USERS" PCTFREE 20 PARTITION BY HASH (w) PARTITIONS 4`, `(id, w) USING INDEX LOCAL TABLESPACE "USERS"`, `(w) LOCAL TABLESPACE "USERS"`} {
		if !strings.Contains(strings.Join(script, "\n"), want) {
			t.Errorf("no %s in %q", want, script)
		}
	}
	if got := s.Query(append(script, "INSERT INTO t (w) VALUES (1)", "SELECT id FROM t")...); got != "31" {
		t.Errorf("the first new row got the id %s", got)
	}
}

func TestAProductThatBorrowsADialectKeepsItsName(t *testing.T) {
	if database := testbed.H2(t).NewDatabase(t); database.Name != "h2" || !strings.HasPrefix(database.Driver, "H2 JDBC Driver") {
		t.Errorf("it is %s, through %s", database.Name, database.Driver)
	}
}
