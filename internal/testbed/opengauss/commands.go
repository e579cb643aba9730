package opengauss

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// command is a statement whose grammar is openGauss's own.
type command struct {
	pattern   *regexp.Regexp
	translate func(s *StandIn, q *statement, match []string) *refusal
}

// grammar takes a blank for any space, and NAME for a word or for what was quoted.
func grammar(pattern string) *regexp.Regexp {
	return regexp.MustCompile("(?is)^" + strings.NewReplacer(" ", `\s+`, "NAME", "(?:\\w+|\x01\\d+\x01)").Replace(pattern) + "$")
}

var commands = []command{
	{grammar(`SHOW (\w+)`), show},
	{grammar(`SET (?:SESSION |(LOCAL) )?(\w+)(?:\s*=\s*| TO )(.*)`), set},
	{grammar(`(CREATE (?:UNLOGGED )?TABLE (\w+)\s*\(.*?\))((?: WITH\s*\([^()]*\))?(?: TABLESPACE NAME)?) PARTITION BY HASH\s*(\(\w+\))\s*` +
		`\((PARTITION \w+(?:\s*,\s*PARTITION \w+)*)\)`), createPartitioned},
	// The partitions must be listed, and nothing may follow them.
	{grammar(`CREATE .*?TABLE .*\b(PARTITION BY HASH)\b.*`), func(_ *StandIn, _ *statement, match []string) *refusal { return syntaxError(match[1]) }},
	{grammar(`(CREATE (?:UNIQUE )?INDEX \w+ ON (\w+)\s*\([^()]*\))( LOCAL)?((?: TABLESPACE NAME)?)`), createIndex},
	{grammar(`CREATE TABLESPACE (NAME) RELATIVE LOCATION (NAME)`), createTablespace},
	{grammar(`(CREATE|ALTER) (?:USER|ROLE) (NAME)(?: WITH)?((?: SYSADMIN| MONADMIN| CREATEDB)*)(?: (?:PASSWORD|IDENTIFIED BY) (NAME))?`), user},
	{grammar(`(CREATE DATABASE .*?) DBCOMPATIBILITY\s*=?\s*NAME(.*)`), func(_ *StandIn, q *statement, match []string) *refusal {
		q.text = match[1] + match[2]
		return nil
	}},
}

// do makes one statement of several.
func do(statements ...string) string {
	return "DO $standin$BEGIN " + strings.Join(statements, "; ") + "; END$standin$"
}

func show(_ *StandIn, q *statement, match []string) *refusal {
	q.text = fmt.Sprintf(`SELECT standin.current_setting('%s') AS "%[1]s"`, match[1])
	return nil
}

// postgres15 is the settings that the backend has itself.
var postgres15 = sync.OnceValue(func() *catalog.Catalog {
	return catalog.Nearest(db.Postgres, installed.Version{Major: 15})
})

func set(s *StandIn, q *statement, match []string) *refusal {
	name, value := strings.ToLower(match[2]), q.unquote(match[3])
	if !s.settings.Has(name) {
		return unknownSetting(name)
	}
	if postgres15().Has(name) {
		return nil
	}
	if _, err := s.settings.Parse(s.settings.Settings[name], value); err != nil {
		return &refusal{"22023", fmt.Sprintf("invalid value for parameter %q: %q", name, value)}
	}
	change := func(name, value string) string {
		return fmt.Sprintf("PERFORM set_config('%s', %s, %t)", name, literal(value), match[1] != "")
	}
	statements := []string{change("standin_set."+name, value)}
	switch name {
	case "session_timeout":
		if strings.Trim(value, "0123456789") == "" {
			value += "s"
		}
		statements = append(statements, change("idle_session_timeout", value))
	case "lockwait_timeout", "update_lockwait_timeout":
		statements = append(statements, change("lock_timeout", value),
			`IF current_setting('is_superuser') = 'off' THEN RAISE 'permission denied to set parameter "`+name+`"' USING ERRCODE = '42501'; END IF`)
	}
	q.text = do(statements...)
	return nil
}

func createPartitioned(_ *StandIn, q *statement, match []string) *refusal {
	table, storage, partitions := match[2], match[3], strings.Split(match[5], ",")
	statements := []string{match[1] + " PARTITION BY HASH " + match[4]}
	for i, partition := range partitions {
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s_%s PARTITION OF %[1]s FOR VALUES WITH (MODULUS %[3]d, REMAINDER %d)%s",
			table, strings.Fields(partition)[1], len(partitions), i, storage))
	}
	q.text = do(statements...)
	return nil
}

// createIndex refuses a global index, which openGauss would make and PostgreSQL cannot.
func createIndex(_ *StandIn, q *statement, match []string) *refusal {
	wrong, message := "=", "the stand-in has no global indexes"
	if match[3] != "" {
		wrong, message = "<>", "non-partitioned table does not support local partitioned indexes"
	}
	q.text = do(fmt.Sprintf("IF (SELECT relkind FROM pg_class WHERE oid = '%s'::regclass) %s 'p' THEN RAISE '%s' USING ERRCODE = '0A000'; END IF",
		match[2], wrong, message), match[1]+match[4])
	return nil
}

var relativeLocation = regexp.MustCompile(`^[\w-]+(/[\w-]*)?$`)

func createTablespace(_ *StandIn, q *statement, match []string) *refusal {
	if !strings.HasPrefix(q.reveal(match[2]), "'") {
		return syntaxError(q.reveal(match[2]))
	}
	if !relativeLocation.MatchString(q.unquote(match[2])) {
		return &refusal{"42P17", "relative location can only be formed of 'a~z', 'A~Z', '0~9', '-', '_' and two level directory at most"}
	}
	q.text = "CREATE TABLESPACE " + match[1] + " LOCATION ''" // within the data directory
	return nil
}

// user also makes the schema that a new user gets in the current database.
func user(s *StandIn, q *statement, match []string) *refusal {
	role, rights := match[2], strings.Fields(strings.ToUpper(match[3]))
	var statements []string
	if strings.EqualFold(match[1], "CREATE") {
		password := q.unquote(match[4])
		if password == "" {
			return &refusal{"28P01", "The password could not be NULL."}
		}
		s.addAccount(q.unquote(role), password)
		statements = []string{"CREATE USER " + role + " PASSWORD " + literal(password), "CREATE SCHEMA AUTHORIZATION " + role}
	} else if match[4] != "" {
		return &refusal{"0A000", "the stand-in cannot change a password"}
	}
	for right, sql := range map[string]string{"SYSADMIN": "ALTER USER %s SUPERUSER", "MONADMIN": "GRANT pg_monitor TO %s", "CREATEDB": "ALTER USER %s CREATEDB"} {
		if slices.Contains(rights, right) {
			statements = append(statements, fmt.Sprintf(sql, role))
		}
	}
	q.text = do(append(statements, "NULL")...)
	return nil
}
