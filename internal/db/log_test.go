package db_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
)

func TestStatementsAreLoggedWithoutTheirSecrets(t *testing.T) {
	for _, test := range []struct{ sql, want string }{
		{sql: "CREATE USER u WITH PASSWORD 'XYZ' LOGIN", want: "CREATE USER u WITH PASSWORD ***"},
		{sql: "alter user u identified by XYZ", want: "alter user u identified ***"},
		{sql: `CREATE USER 'u'@'%' IDENTIFIED WITH plugin BY "XYZ"`, want: "CREATE USER ***@*** IDENTIFIED ***"},
		{sql: "SELECT set_config('app.key', 'XYZ', false)", want: "SELECT set_config ***"},
		{
			sql:  "CREATE TABLE t (id integer) ENGINE=FEDERATED CONNECTION='mysql://u:XYZ@h/d/t' PCTFREE = 10",
			want: "CREATE TABLE t (id integer) ENGINE=*** CONNECTION=*** PCTFREE = 10",
		},
		{
			sql:  "CREATE TABLE t (id integer) WITH (key = XY$Z)",
			want: "CREATE TABLE t (id integer) WITH (key = ***)",
		},
		{
			sql:  "CREATE TABLE t () TABLESPACE `it's` OPTIONS (key 'XYZ')",
			want: "CREATE TABLE t () TABLESPACE *** OPTIONS (key ***)",
		},
		{sql: `CREATE TABLE t () WITH ("secret"=XYZ)`, want: "CREATE TABLE t () WITH (***=***)"},
		{sql: "CREATE TABLE t () `the pin` = 1234", want: "CREATE TABLE t () *** = ***"},
		{sql: "CREATE TABLE t () TOKEN=(XYZ)", want: "CREATE TABLE t () TOKEN=***"},
		{sql: "CREATE TABLE t () CONNECTION=mysql://u:a,XYZ@h/d/t", want: "CREATE TABLE t () CONNECTION=***"},
		{sql: "CALL connect(code => XYZ, degree => 8)", want: "CALL connect(code => ***, degree => 8)"},
		{sql: "CREATE TABLE t () /* it's */ OPTIONS (key 'XYZ')", want: "CREATE TABLE t () ***"},
		{sql: "CREATE TABLE t () OPTIONS (key $a$XYZ$a$)", want: "CREATE TABLE t () OPTIONS (key ***"},
		{
			sql:  `ALTER SYSTEM SET external_kms_info = '{"key": "XYZ"}'`,
			want: "ALTER SYSTEM SET external_kms_info = ***",
		},
		{sql: `SET time_zone = 'a\', code = ', code = 'XYZ'`, want: "SET time_zone = ***"},
		{sql: `SET code = 'it''s\', XYZ'`, want: "SET code = ***"},
		{sql: "SET SESSION code = _utf8mb4 X'XYZ'", want: "SET SESSION code = *** X***"},
		{
			sql:  `INSERT INTO journal VALUES (1, '{"table_options": "XYZ"}')`,
			want: "INSERT INTO journal VALUES (1, ***)",
		},
		{sql: "SELECT 1 FROM journal WHERE options = 'key=XYZ'", want: "SELECT 1 FROM journal WHERE options = ***"},
		{sql: "SELECT 'XYZ", want: "SELECT ***"},
	} {
		if got := db.RedactSQL(test.sql); got != test.want {
			t.Errorf("%s\nshows as %s\nand not  %s", test.sql, got, test.want)
		}
	}
}

func TestHarmlessStatementsAreLoggedWhole(t *testing.T) {
	for _, sql := range []string{
		"SET time_zone = '+00:00', autocommit = 0",
		"SET lock_timeout = '60s'",
		"SELECT 1 FROM t WHERE count(*) = 2 AND k >= 0",
		"SHOW VARIABLES WHERE variable_name IN ('transaction_isolation', 'tx_isolation')",
		`SELECT /* dbdyno monitor */ name, "VALUE" FROM v$parameter WHERE name LIKE 'wait/%'`,
		"UPDATE bmsql_district SET d_ytd = d_ytd + ? WHERE d_w_id = ? AND d_id = (SELECT 1)",
	} {
		if got := db.RedactSQL(sql); got != sql {
			t.Errorf("%s\nshows as %s", sql, got)
		}
	}
}

func TestTheLogHasEachStatementOnOneLine(t *testing.T) {
	var logged bytes.Buffer
	usual := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})))
	t.Cleanup(func() { slog.SetDefault(usual) })

	catalog := db.NewCatalog(db.Controls{Autocommit: true})
	catalog.Write("hide", "UPDATE t SET code = 'XYZ'")
	log := db.NewLog(t.Context(), "h:1")
	log.Query(t.Context(), "CREATE USER u\n  PASSWORD 'XYZ'")
	log.Prepare(t.Context(), catalog)

	for _, want := range []string{"address=h:1", `sql="CREATE USER u PASSWORD ***"`, `sql="UPDATE t SET code = ***"`} {
		if !strings.Contains(logged.String(), want) {
			t.Errorf("the log lacks %s:\n%s", want, &logged)
		}
	}
}

// FuzzRedactSQL looks for a statement on which RedactSQL panics or never ends.
func FuzzRedactSQL(f *testing.F) {
	f.Add("SET a = , b = ), `c` = $, d := '', e =")
	f.Fuzz(func(_ *testing.T, sql string) { db.RedactSQL(sql) })
}
