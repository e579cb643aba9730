package oceanbase

import (
	"regexp"
	"strings"
)

// command is a statement that the stand-in carries out by itself, with the cluster locked. Only root may run one.
type command struct {
	pattern *regexp.Regexp
	// privilege is named in the error for any other user.
	privilege string
	// sysOnly is true if only the root of the sys tenant may run the command.
	sysOnly bool
	run     func(c *session, match []string) *sqlError
}

const forTenant = `(?: TENANT\s*=\s*NAME)?`

var commands = []command{
	{
		pattern:   grammar(`CREATE RESOURCE UNIT NAME (.+)`),
		privilege: "CREATE RESOURCE UNIT", sysOnly: true, run: (*session).createUnit,
	},
	{
		pattern:   grammar(`CREATE RESOURCE POOL NAME (.+)`),
		privilege: "CREATE RESOURCE POOL", sysOnly: true, run: (*session).createPool,
	},
	{
		pattern:   grammar(`CREATE TENANT NAME (.+?)(?: SET(?: VARIABLES)? (.+))?`),
		privilege: "SUPER", sysOnly: true, run: (*session).createTenant,
	},
	{
		pattern:   grammar(`DROP RESOURCE UNIT( IF EXISTS)? NAME`),
		privilege: "CREATE RESOURCE UNIT", sysOnly: true, run: (*session).dropUnit,
	},
	{
		pattern:   grammar(`DROP RESOURCE POOL( IF EXISTS)? NAME`),
		privilege: "CREATE RESOURCE POOL", sysOnly: true, run: (*session).dropPool,
	},
	{
		pattern:   grammar(`DROP TENANT( IF EXISTS)? NAME( FORCE)?`),
		privilege: "SUPER", sysOnly: true, run: (*session).dropTenant,
	},
	{
		pattern:   grammar(`ALTER TENANT NAME(?: SET)? VARIABLES (.+)`),
		privilege: "SUPER", sysOnly: true, run: (*session).alterTenantVariables,
	},
	{
		pattern:   grammar(`ALTER SYSTEM MAJOR FREEZE` + forTenant),
		privilege: "ALTER SYSTEM", run: (*session).majorFreeze,
	},
	{
		pattern:   grammar(`ALTER SYSTEM (SUSPEND|RESUME) MERGE`),
		privilege: "ALTER SYSTEM", run: (*session).suspendOrResumeMerge,
	},
	{
		pattern:   grammar(`ALTER SYSTEM(?: SET)? (\w+)\s*=\s*('(?:[^']|'')*'|[\w.]+)` + forTenant),
		privilege: "ALTER SYSTEM", run: (*session).setParameter,
	},
	{
		pattern:   grammar(`SET GLOBAL (\w+\s*=.+)`),
		privilege: "SUPER", run: (*session).setGlobal,
	},
	{
		pattern:   grammar(`ALTER USER NAME IDENTIFIED BY ` + passwordLiteral),
		privilege: "CREATE USER", run: (*session).setPassword,
	},
	{
		pattern:   grammar(`CREATE DATABASE( IF NOT EXISTS)? ` + databaseName),
		privilege: "CREATE", run: (*session).createDatabase,
	},
	{
		pattern: grammar(`CREATE TABLEGROUP( IF NOT EXISTS)? NAME` +
			`(?: (SHARDING\s*=\s*'PARTITION')| PARTITION BY HASH PARTITIONS (\d+))`),
		privilege: "CREATE", run: (*session).createGroup,
	},
	{
		pattern:   grammar(`DROP TABLEGROUP( IF EXISTS)? NAME`),
		privilege: "DROP", run: (*session).dropGroup,
	},
}

var (
	bootstrap     = grammar(`ALTER SYSTEM BOOTSTRAP ZONE '(\w+)' SERVER '[\w.:\[\]]+:\d+'`)
	setSession    = grammar(`SET(?: SESSION)? (\w+\s*=.+)`)
	useDatabase   = grammar(`USE ` + databaseName)
	writes        = regexp.MustCompile(`^(INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|TRUNCATE) `)
	needsNoTables = grammar(`SELECT(?:\s*,?\s*(?:\d+|VERSION\(\)|@@\w+))+`)
	indexScope    = grammar(`(CREATE(?: UNIQUE)? INDEX .+\)) (?:LOCAL|GLOBAL)`)
	gatherStats   = grammar(`CALL dbms_stats\.gather_table_stats` +
		`\((?:DATABASE\(\)|'\w+'),\s*'(\w+)'(?:,\s*degree\s*=>\s*\d+)?\)`)
	onProcedure = regexp.MustCompile(`^(CREATE PROCEDURE|DROP PROCEDURE|CALL) `)

	// sameInMySQL matches the statements that mean the same to both products.
	sameInMySQL = regexp.MustCompile(`(?i)^(/\*.*?\*/\s*)?(SELECT|INSERT|UPDATE|DELETE` +
		`|BEGIN|START TRANSACTION|COMMIT|ROLLBACK|KILL|SET SESSION TRANSACTION|SET NAMES` +
		`|SHOW WARNINGS|SHOW TABLES|SHOW CREATE TABLE` +
		`|(CREATE|ALTER|DROP|TRUNCATE|ANALYZE) TABLE|(CREATE|DROP)( UNIQUE)? INDEX)\b`)
)

func (c *session) query(sql string) []packet {
	c.mutex.Lock()
	forBackend, err := c.translate(sql)
	c.mutex.Unlock()
	switch {
	case err != nil:
		return err.answer()
	case forBackend == "":
		return []packet{okPacket}
	}

	answer := c.backend.query(forBackend)
	changesTables := strings.HasPrefix(sql, "CREATE TABLE") || strings.HasPrefix(sql, "DROP TABLE")
	if changesTables && !answer[0].isError() {
		c.updateGroups(sql)
	}
	return answer
}

// translate does the stand-in's own part of a statement, and returns what is left for the backend, if anything.
func (c *session) translate(sql string) (string, *sqlError) {
	if match := setSession.FindStringSubmatch(sql); match != nil {
		return c.setSessionVariables(match[1])
	}
	if match := bootstrap.FindStringSubmatch(sql); match != nil {
		if err := c.bootstrap(match[1]); err != nil {
			return "", err
		}
		return "", c.commit(sql)
	}
	if match := useDatabase.FindStringSubmatch(sql); match != nil {
		return c.use(unquoteName(match[1]))
	}
	if !c.cluster.Bootstrapped && !needsNoTables.MatchString(sql) {
		return "", stateError(1146, "42S02", "Table doesn't exist")
	}
	if len(sql) > 8192 && strings.HasPrefix(sql, "INSERT") { // the patterns would be slow on a load's rows
		return sql, nil
	}
	for _, command := range commands {
		if match := command.pattern.FindStringSubmatch(sql); match != nil {
			return "", c.runCommand(command, match)
		}
	}
	return c.translateForBackend(sql)
}

func (c *session) runCommand(command command, match []string) *sqlError {
	if c.user != "root" || (command.sysOnly && !c.inSys()) {
		return needsPrivilege(command.privilege)
	}
	if err := command.run(c, match); err != nil {
		return err
	}
	return c.commit(match[0])
}

// commit logs a statement that has changed the cluster, and stores the cluster.
func (c *session) commit(sql string) *sqlError {
	c.log = append(c.log, Logged{Tenant: c.tenant.Name, SQL: sql})
	return c.saveCluster()
}

func (c *session) translateForBackend(sql string) (string, *sqlError) {
	if err := c.checkSupported(sql); err != nil {
		return "", err
	}
	if match := gatherStats.FindStringSubmatch(sql); match != nil {
		if c.isVersion3() {
			return "", stateError(1305, "42000", "PROCEDURE dbms_stats.gather_table_stats does not exist")
		}
		return "ANALYZE TABLE " + match[1], c.commit(sql)
	}
	if onProcedure.MatchString(sql) && !c.isVersion3() {
		return sql, nil
	}
	if createTable.MatchString(sql) {
		return c.translateCreateTable(sql)
	}
	if match := show.FindStringSubmatch(sql); match != nil {
		return c.translateShow(match)
	}
	if !sameInMySQL.MatchString(sql) {
		return "", syntaxError(sql)
	}
	return c.expandOwnNames(indexScope.ReplaceAllString(sql, "$1"))
}

// checkSupported refuses what MySQL has and this version of OceanBase lacks.
func (c *session) checkSupported(sql string) *sqlError {
	upper := strings.ToUpper(sql)
	switch {
	case c.tenant.Standby && writes.MatchString(upper):
		return generalError(4688, "standby tenant is read only")
	case strings.Contains(upper, "GET_LOCK(") && c.isBefore4(3):
		return stateError(1305, "42000", "FUNCTION GET_LOCK does not exist")
	case strings.Contains(upper, "PERFORMANCE_SCHEMA."):
		return unknownDatabase("performance_schema")
	case strings.HasPrefix(upper, "LOAD DATA"):
		// From 4.3 it exists, but does not belong to the session's transaction, and MySQL cannot imitate that.
		return unsupported("load data local")
	case strings.HasPrefix(upper, "ANALYZE TABLE") && c.isBefore4(2) && !strings.Contains(upper, "HISTOGRAM"):
		return syntaxError("")
	case strings.Contains(upper, " STRAIGHT_JOIN ") && c.isVersion3():
		return syntaxError("STRAIGHT_JOIN")
	}
	return nil
}
