package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/jdbc"
	"github.com/dbdyno/dbdyno/internal/result"
)

func newYashanDB() *Engine {
	return &Engine{
		Name: string(db.YashanDB), Lockless: true,
		Dialect: Dialect{
			// It locks only in the outermost SELECT, so there is no ForDelete.
			ForUpdate: " FOR UPDATE", JoinInOrder: " JOIN ", ConcatFormat: "%s || %s",
			FromNothing: " FROM dual", Fetches: true, ScansForOr: true, LongText: "clob",
			GrantCreate: "GRANT CONNECT, RESOURCE TO the_user",
		},
		Schema: yashanSchema{},
		Server: yashanServer{},
		Levels: []db.Isolation{db.ReadCommitted, db.Serializable},
		classes: map[string]Class{
			"YAS-02023": Conflict, "YAS-02024": Conflict, "YAS-02028": Conflict, "YAS-02208": Conflict, "YAS-02020": Transient, "YAS-02025": Exhausted,
			"YAS-02030": Duplicate, "YAS-02013": AlreadyExists, "YAS-06010": Demoted, "YAS-06023": Demoted,
			"YAS-02143": Denied, "YAS-02213": Forbidden, "YAS-06004": TooManyConnections, "YAS-06013": TooManyConnections,
		},
	}
}

var yashanCodes = regexp.MustCompile(`YAS-\d{5}`)

// yashanCode goes by the message, as the vendor's examples do.
func yashanCode(number int, state, message string) string {
	if code := yashanCodes.FindString(message); code != "" {
		return code
	}
	return byNumber(number, state, message)
}

// yashanServer does without what it cannot read, since the V$ views may need a role.
type yashanServer struct{}

const yashanGrant = "GRANT SELECT_CATALOG_ROLE to the user"

// Setup goes through the driver, since ALTER SESSION needs a right of its own.
func (yashanServer) Setup(session Session) []string {
	if session.isTerminal() {
		return []string{jdbc.SetIsolation + session.Isolation.SQL()}
	}
	return []string{jdbc.SetIsolation + "READ COMMITTED"}
}

// Identify never gives YashanDB's name to another product that is spoken to in its dialect.
func (yashanServer) Identify(ctx context.Context, conn db.Conn) (*Engine, string, error) {
	about, _ := jdbc.Describe(conn)
	e := newYashanDB()
	if name := strings.ToLower(about.Product); !strings.Contains(name, "yashan") {
		e.Name, e.Levels, e.Schema = strings.Join(strings.Fields(name), "-"), nil, yashanSchema{onH2: name == "h2"}
		return e, about.Version, nil
	}
	version, err := queryText(ctx, conn, "SELECT version_number FROM v$version")
	if version == "" {
		version = about.Version
	}
	return e, version, unlessRefused(err)
}

func (yashanServer) Isolation(_ context.Context, conn db.Conn) (db.Isolation, error) {
	about, _ := jdbc.Describe(conn)
	if about.Isolation == "" {
		return "", errors.New("it is not one that dbdyno knows; choose one with --isolation")
	}
	return about.Isolation, nil
}

func (yashanServer) ReadOnly(ctx context.Context, conn db.Conn) (bool, error) {
	mode, err := queryText(ctx, conn, "SELECT open_mode FROM v$database")
	return mode == "READ_ONLY", unlessRefused(err)
}

const yashanSettings = `SELECT name, "VALUE" FROM v$parameter`

func yashanParameters(ctx context.Context, conn db.Conn, names ...string) (map[string]string, error) {
	return db.QueryPairs(ctx, conn, yashanSettings+" WHERE name IN ('"+strings.Join(names, "', '")+"')")
}

// Encrypted asks about all sessions, since it is the server that decides.
func (yashanServer) Encrypted(ctx context.Context, conn db.Conn) (bool, error) {
	settings, err := yashanParameters(ctx, conn, "SSL_ENABLE")
	if err != nil {
		return false, cmp.Or(unlessRefused(err), ErrUnobserved)
	}
	return strings.EqualFold(settings["SSL_ENABLE"], "ON"), nil
}

func (yashanServer) Limits(ctx context.Context, conn db.Conn) (limits Limits, err error) {
	var used int64
	settings, err := yashanParameters(ctx, conn, "MAX_SESSIONS", "MAX_PARALLEL_WORKERS", "OPEN_CURSORS")
	if err == nil {
		err = db.QueryInts(ctx, conn, "SELECT COUNT(*) FROM v$session", &used)
	}
	if err != nil {
		return limits, unlessRefused(err)
	}
	// Parallel workers have sessions set aside for them.
	if most, err := strconv.ParseInt(settings["MAX_SESSIONS"], 10, 64); err == nil {
		limits.Connections = []Limit{{"MAX_SESSIONS", most, most - used - int64(number(settings["MAX_PARALLEL_WORKERS"]))}}
	}
	if most := int64(number(settings["OPEN_CURSORS"])); most > 0 {
		limits.StatementsEach = []Limit{{"OPEN_CURSORS", most, most - 1}}
	}
	return limits, nil
}

func (yashanServer) Grants(context.Context, db.Conn, []*db.Table, *db.Catalog) ([]db.Row, error) {
	return nil, nil
}

func (yashanServer) Settings(ctx context.Context, conn db.Conn) (map[string]string, error) {
	settings, err := db.QueryPairs(ctx, conn, yashanSettings)
	return settings, withYashanGrant(err)
}

func withYashanGrant(err error) error {
	if db.RefusedWith(err, "YAS-02012", "YAS-02213") {
		return fmt.Errorf("%w; %s", err, yashanGrant)
	}
	return err
}

func (yashanServer) Durability(ctx context.Context, conn db.Conn, tables []*db.Table) (result.Durability, error) {
	settings, err := yashanParameters(ctx, conn, "COMMIT_WAIT", "COMMIT_LOGGING", "REDOFILE_IO_MODE", "DOUBLE_WRITE_ENABLED")
	if err != nil {
		return result.Durability{}, withYashanGrant(err)
	}
	unlogged, err := queryTables(ctx, conn, tables, "SELECT LOWER(table_name) FROM user_tables WHERE logging = 'N' AND table_name IN "+upperList(tables)+" ORDER BY 1")
	if err != nil {
		return result.Durability{}, err
	}
	judge := durabilityJudge{settings: settings}
	judge.lossIf("COMMIT_WAIT", "nowait")
	judge.lossIf("REDOFILE_IO_MODE", "default") // which is not the default, and leaves the log in the page cache
	judge.doubtIf("DOUBLE_WRITE_ENABLED", "false")
	if len(unlogged) > 0 {
		judge.losses = append(judge.losses, "NOLOGGING tables: "+joinRows(unlogged))
	}
	return judge.verdict("COMMIT_WAIT", "REDOFILE_IO_MODE"), nil
}
