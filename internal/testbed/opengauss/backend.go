package opengauss

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// catalogSQL makes the schema "standin", with openGauss's own views and functions.
//
//go:embed catalog.sql
var catalogSQL string

// bannerFormat is what version() gives, as a format for the product and its version.
const bannerFormat = "(%s %s build 00000000) compiled at 2025-01-01 00:00:00 commit 0 last mr   " +
	"on x86_64-unknown-linux-gnu, compiled by g++ (GCC) 7.3.0, 64-bit"

type credentials struct{ user, password, database string }

func (s *StandIn) dial(ctx context.Context, as credentials, params map[string]string) (*pgconn.PgConn, error) {
	host := s.options.Backend.Hosts[0]
	port := cmp.Or(host.Port, 5432)
	config, err := pgconn.ParseConfig(fmt.Sprintf("host='%s' port=%d sslmode=disable", host.Name, port))
	if err != nil {
		return nil, err
	}
	config.User = as.user
	config.Password = as.password
	config.Database = as.database
	config.RuntimeParams = params
	return pgconn.ConnectConfig(ctx, config)
}

// connect opens a client's session, in a database that has the stand-in's catalog.
func (s *StandIn) connect(ctx context.Context, as credentials, params map[string]string) (*pgconn.HijackedConn, error) {
	for name, value := range s.options.Settings {
		params["standin_file."+name] = value
	}
	params["standin.series"] = s.settings.Series()
	params["standin.banner"] = fmt.Sprintf(bannerFormat, s.options.Product, s.options.Version)
	params["idle_session_timeout"] = s.options.Settings["session_timeout"] + "s"
	params["jit"] = "off"

	conn, err := s.dial(ctx, as, params)
	if err != nil {
		return nil, err
	}
	if !s.hasCatalog(ctx, conn) {
		_ = conn.Close(ctx)
		if err := s.installCatalog(ctx, cmp.Or(as.database, as.user)); err != nil {
			return nil, err
		}
		conn, err = s.dial(ctx, as, params)
		if err != nil {
			return nil, err
		}
	}

	// After a slow write pgconn reads in the background, and would take the session's first answer.
	if err := conn.SyncConn(ctx); err != nil {
		return nil, err
	}
	return conn.Hijack()
}

// catalogMarker returns the name of the setting by which a database says that it has this version's catalog.
func (s *StandIn) catalogMarker() string {
	return "standin.has_" + strings.ReplaceAll(s.settings.Series(), ".", "_")
}

func (s *StandIn) hasCatalog(ctx context.Context, conn *pgconn.PgConn) bool {
	results, err := conn.Exec(ctx, "SELECT 1 WHERE current_setting('"+s.catalogMarker()+"', true) = 'on'").ReadAll()
	return err == nil && len(results[0].Rows) == 1
}

func (s *StandIn) installCatalog(ctx context.Context, database string) error {
	s.installing.Lock()
	defer s.installing.Unlock()
	backend := s.options.Backend
	admin := credentials{user: backend.User, password: string(backend.Password), database: database}
	conn, err := s.dial(ctx, admin, map[string]string{"default_transaction_read_only": "off"})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if s.hasCatalog(ctx, conn) {
		return nil
	}

	var rows []string
	for _, setting := range s.settings.Settings {
		rows = append(rows, s.settingRow(setting))
	}
	alterDatabase := "ALTER DATABASE " + pgx.Identifier{database}.Sanitize()
	script := catalogSQL +
		"INSERT INTO standin.settings VALUES " + strings.Join(rows, ", ") + " ON CONFLICT DO NOTHING;" +
		alterDatabase + " SET allow_in_place_tablespaces = on;" +
		alterDatabase + " SET " + s.catalogMarker() + " = on"
	_, err = conn.Exec(ctx, script).ReadAll()
	return err
}

// settingRow returns a row of standin.settings. It has openGauss's own type, range and choices, which differ from
// PostgreSQL's.
func (s *StandIn) settingRow(setting catalog.Setting) string {
	kind := string(setting.Kind)
	if setting.Kind == catalog.Text {
		kind = "string"
	}
	changedBy := "sighup"
	if setting.Fixed {
		changedBy = "internal"
	}
	bounds := "NULL, NULL"
	if setting.Min != setting.Max {
		bounds = literal(catalog.FormatNumber(setting.Min)) + ", " + literal(catalog.FormatNumber(setting.Max))
	}

	cells := []string{
		literal(s.settings.Series()),
		literal(setting.Name),
		fmt.Sprintf("nullif('%s', '')", setting.Unit),
		literal(setting.Default),
		literal(kind),
		literal(changedBy),
		bounds,
		fmt.Sprintf("string_to_array(nullif(%s, ''), ',')", literal(strings.Join(setting.Choices, ","))),
	}
	return "(" + strings.Join(cells, ", ") + ")"
}
