package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// oceanBase is a tenant in MySQL mode.
type oceanBase struct {
	major, minor int
	// sys is true of the tenant that runs the cluster.
	sys bool
}

// since4 is true from that release of 4.x on.
func (o oceanBase) since4(minor int) bool { return o.major > 4 || (o.major == 4 && o.minor >= minor) }

func oceanBaseOf(version string) (o oceanBase) {
	if n, _ := fmt.Sscanf(version, "%d.%d", &o.major, &o.minor); n < 2 { // the newest that fits
		o.major, o.minor = cmp.Or(o.major, 4), 99
	}
	return o
}

func newOceanBase(version string) *Engine { return oceanBaseOf(version).engine() }

func (o oceanBase) engine() *Engine {
	e := newMySQL(false)
	e.Name, e.Schema, e.Server = string(db.OceanBase), oceanBaseSchema{oceanBase: o}, oceanBaseServer{oceanBase: o}
	// 3.x has no STRAIGHT_JOIN, and its manual disowns FORCE INDEX. No manual has a locking subquery, so
	// Deliveries find out from their DELETE that they have met.
	e.Dialect.ByPrimaryKey, e.Dialect.JoinInOrder, e.Dialect.ForDelete, e.Dialect.LockingReads = "", " JOIN ", "", false
	e.Dialect.Running, e.Dialect.Cancel = "", "" // neither could be tried
	// LOAD DATA is not atomic there, so a chunk could not commit together with its row in the journal.
	e.Pipelining, e.Bulk = Unproven, Unfit
	// 3.x hands each command to a worker as it arrives, so a trial that keeps their order may have been lucky.
	if !o.since4(0) {
		e.Pipelining = Unfit
	}
	maps.Copy(e.classes, map[string]Class{
		"6002": Conflict, "6235": Conflict, "6001": Conflict, "6005": Conflict,
		"4023": Transient, "4038": Transient, "4138": Transient, "4225": Transient, "4653": Transient, "4654": Transient, "6231": Transient,
		"4012": TimedOut, "4013": Exhausted, "4030": Exhausted, "4688": Demoted, "1044": Forbidden, "1227": Forbidden,
	})
	return e
}

// The numbers follow the name, as in 5.7.25-OceanBase_CE-v4.2.1.0, or else precede it, as in 3.1.4-OceanBase CE.
var oceanBaseVersions = []*regexp.Regexp{regexp.MustCompile(`OceanBase\w*[ -]v?(\d+(?:\.\d+)+)`), regexp.MustCompile(`(\d+(?:\.\d+)+)-OceanBase`)}

// OceanBaseVersion finds the numbers in a server's description of itself. It is empty for any other product.
func OceanBaseVersion(text string) string {
	for _, pattern := range oceanBaseVersions {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match[1]
		}
	}
	return ""
}

func identifyOceanBase(ctx context.Context, conn db.Conn, version string) (*Engine, string, error) {
	o := oceanBaseOf(version)
	tenant, err := queryText(ctx, conn, "SHOW TENANT")
	if db.IsLost(err) {
		return nil, "", err
	}
	o.sys = tenant == "sys"
	return o.engine(), version, nil
}

type oceanBaseServer struct {
	mysqlServer
	oceanBase
}

// oceanBasePatience lifts the timeouts, of which the shortest is 10 s by default. All but the last count microseconds.
var oceanBasePatience = []string{"ob_query_timeout = 2592000000000", "ob_trx_timeout = 2592000000000", "ob_trx_idle_timeout = 2592000000000",
	"wait_timeout = 2592000"}

func (oceanBaseServer) Setup(session Session) []string {
	if session.isTerminal() {
		return mysqlSetup(session)
	}
	// A weak read may lag, which would spoil a check and the ledger.
	return mysqlSetup(session, append([]string{"ob_read_consistency = 'STRONG'"}, oceanBasePatience...)...)
}

// Encrypted asks the connection, since the server has no status for it.
func (oceanBaseServer) Encrypted(_ context.Context, conn db.Conn) (bool, error) {
	return connEncrypted(conn)
}

// oceanBaseOwnSessions ends a query on those of this user.
const oceanBaseOwnSessions = " FROM information_schema.processlist WHERE user = SUBSTRING_INDEX(USER(), '@', 1)"

// Limits counts only this user's sessions, as Threads_connected has those of all tenants.
func (oceanBaseServer) Limits(ctx context.Context, conn db.Conn) (limits Limits, err error) {
	var used int64
	if err := db.QueryInts(ctx, conn, "SELECT COUNT(*)"+oceanBaseOwnSessions, &used); err != nil {
		return limits, err
	}
	rows, err := conn.Query(ctx, "SHOW GLOBAL VARIABLES WHERE variable_name IN ('max_connections', 'max_user_connections')")
	for _, row := range rows {
		if most := int64(number(row[1])); most > 0 {
			limits.Connections = append(limits.Connections, Limit{row[0], most, most - used})
		}
	}
	return limits, err
}

// OceanBaseParameter is a row of SHOW PARAMETERS: a setting of the cluster or of a tenant, on one observer.
type OceanBaseParameter struct {
	Name, Value            string
	OfTenant, NeedsRestart bool
}

// OceanBaseParameters runs SHOW PARAMETERS, or a query that has its columns.
func OceanBaseParameters(ctx context.Context, conn db.Conn, sql string) (parameters []OceanBaseParameter, err error) {
	const name, value, scope, editLevel = 4, 6, 9, 11
	rows, err := conn.Query(ctx, sql)
	for _, row := range rows {
		if len(row) <= editLevel {
			return nil, errors.New("the server lists its parameters in a form that dbdyno does not know")
		}
		parameters = append(parameters, OceanBaseParameter{row[name], row[value], row[scope] == "TENANT", row[editLevel] == "STATIC_EFFECTIVE"})
	}
	return parameters, err
}

var oceanBaseSecret = regexp.MustCompile(`(?i)kms_info=.|access_?key`)

// IsOceanBaseSecret reports whether a parameter holds the keys of a key store or of a backup's storage.
func IsOceanBaseSecret(name, value string) bool {
	return oceanBaseSecret.MatchString(name + "=" + value)
}

// Settings has the tenant's variables, and the parameters if the user may read them. Where observers differ
// in one, it has all their values.
func (s oceanBaseServer) Settings(ctx context.Context, conn db.Conn) (map[string]string, error) {
	settings, err := s.mysqlServer.Settings(ctx, conn)
	if err != nil {
		return nil, err
	}
	parameters, err := OceanBaseParameters(ctx, conn, "SHOW PARAMETERS")
	if db.IsLost(err) {
		return nil, err
	}
	values := map[string][]string{}
	for _, p := range parameters {
		if IsOceanBaseSecret(p.Name, p.Value) {
			p.Value = db.Secret(p.Value).String()
		}
		values[p.Name] = append(values[p.Name], p.Value)
	}
	for name, all := range values {
		slices.Sort(all)
		settings["parameter."+name] = strings.Join(slices.Compact(all), " | ")
	}
	return settings, nil
}

// Durability has no setting to judge: a commit is answered once a majority of the replicas have its log on
// their disks. The locality says how many replicas there are.
func (s oceanBaseServer) Durability(ctx context.Context, conn db.Conn, _ []*db.Table) (result.Durability, error) {
	view := "oceanbase.DBA_OB_TENANTS"
	if !s.since4(0) {
		view = "oceanbase.gv$tenant"
	}
	judge := durabilityJudge{settings: map[string]string{"commit": "waits for the log of a majority of replicas"}}
	locality, err := queryText(ctx, conn, "SELECT locality FROM "+view+" WHERE tenant_id = EFFECTIVE_TENANT_ID()")
	if db.IsLost(err) {
		return result.Durability{}, err
	}
	if locality != "" {
		judge.settings["locality"] = locality
	}
	return judge.verdict(), nil
}
