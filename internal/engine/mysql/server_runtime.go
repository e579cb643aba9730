package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

var (
	globalVariableName = regexp.MustCompile(`^[a-z0-9_]+(\.[a-z0-9_]+)?$`)
	numericLiteral     = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	// notARuntimeSetting matches the variables that are part of the data, or that order something to be done once.
	notARuntimeSetting = regexp.MustCompile(`^gtid_(purged|executed|slave_pos|binlog_state)$|` +
		`_(now|abort)$|^innodb_monitor_reset|_skip_counter$`)
)

// gtidModes lists the values of MySQL's gtid_mode, which can only be set to a neighbour of the value that it has.
var gtidModes = []string{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"}

// KeyInFile implements server.RuntimeSetter.
func (serverDriver) KeyInFile(variable string) string {
	switch variable {
	case "time_zone":
		return "default_time_zone"
	case "tx_isolation":
		return "transaction_isolation"
	case "tx_read_only":
		return "transaction_read_only"
	default:
		return variable
	}
}

// ReadRuntimeSettings implements server.RuntimeSetter. MySQL counts a SET SESSION too, so some of the variables may
// have the value that they began with.
func (d serverDriver) ReadRuntimeSettings(ctx context.Context, conn db.Conn) ([]server.RuntimeSetting, error) {
	rows, err := conn.Query(ctx, d.changedVariablesQuery())
	if err != nil {
		return nil, fmt.Errorf("find what SET GLOBAL has changed: %w", err)
	}
	var settings []server.RuntimeSetting
	for _, row := range rows {
		name := row[0]
		if !globalVariableName.MatchString(name) || notARuntimeSetting.MatchString(name) {
			continue
		}
		setting, err := readGlobalVariable(ctx, conn, name)
		if err != nil {
			return nil, err
		}
		settings = append(settings, setting)
	}
	return settings, nil
}

func (d serverDriver) changedVariablesQuery() string {
	if d.mariaDB {
		return "SELECT LOWER(variable_name) FROM information_schema.system_variables" +
			" WHERE global_value_origin = 'SQL' ORDER BY 1"
	}
	return "SELECT LOWER(variable_name) FROM performance_schema.variables_info" +
		" JOIN performance_schema.global_variables USING (variable_name)" +
		" WHERE variable_source = 'DYNAMIC' ORDER BY set_time, 1"
}

func readGlobalVariable(ctx context.Context, conn db.Conn, name string) (server.RuntimeSetting, error) {
	const coercibilityOfNumbers = 5 // some versions give 6
	query := fmt.Sprintf("SELECT @@GLOBAL.%[1]s, @@GLOBAL.%[1]s IS NULL, COERCIBILITY(@@GLOBAL.%[1]s)", name)
	rows, err := conn.Query(ctx, query)
	if err != nil {
		return server.RuntimeSetting{}, fmt.Errorf("read %s: %w", name, err)
	}

	value := rows[0][0]
	coercibility, _ := strconv.Atoi(rows[0][2])
	return server.RuntimeSetting{
		Name:    name,
		Value:   value,
		Null:    rows[0][1] == "1",
		Numeric: numericLiteral.MatchString(value) && coercibility >= coercibilityOfNumbers,
	}, nil
}

// SetRuntimeSetting implements server.RuntimeSetter.
func (serverDriver) SetRuntimeSetting(
	ctx context.Context, conn db.Conn, want server.RuntimeSetting,
) (differed bool, err error) {
	if !globalVariableName.MatchString(want.Name) {
		return false, fmt.Errorf("%q is no variable", want.Name)
	}
	current, err := readGlobalVariable(ctx, conn, want.Name)
	if err != nil || current == want {
		return false, err
	}

	err = db.Exec(ctx, conn, setGlobalStatements(current, want)...)
	if refusal, ok := errors.AsType[*db.ServerError](err); ok { // whose message may quote a secret
		return true, fmt.Errorf("%s: the server refused it with error %s", want.Name, refusal.Code)
	}
	if err != nil {
		return true, err
	}
	if !awaitGlobalVariable(ctx, conn, want) {
		return true, fmt.Errorf("%s: the server took another value", want.Name)
	}
	return true, nil
}

// awaitGlobalVariable reports whether a variable has the value that it was just given. It waits only for the buffer
// pool, which is resized in the background.
func awaitGlobalVariable(ctx context.Context, conn db.Conn, want server.RuntimeSetting) bool {
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	hasValue := false
	_ = server.Await(waiting, func() bool {
		current, err := readGlobalVariable(ctx, conn, want.Name)
		hasValue = err == nil && current == want
		return hasValue || err != nil || want.Name != "innodb_buffer_pool_size"
	})
	return hasValue
}

// setGlobalStatements returns the statements that take a variable from one value to another.
func setGlobalStatements(current, want server.RuntimeSetting) []string {
	mode := slices.Index(gtidModes, current.Value)
	wantedMode := slices.Index(gtidModes, want.Value)
	if want.Name != "gtid_mode" || mode < 0 || wantedMode < 0 {
		return []string{"SET GLOBAL " + want.Name + " = " + runtimeLiteral(want)}
	}

	var statements []string
	for mode != wantedMode {
		mode += cmp.Compare(wantedMode, mode)
		statements = append(statements, "SET GLOBAL gtid_mode = "+gtidModes[mode])
	}
	return statements
}

// runtimeLiteral returns a value in SQL. Text is in hexadecimal, which means the same in every sql_mode.
func runtimeLiteral(setting server.RuntimeSetting) string {
	switch {
	case setting.Null:
		return "NULL"
	case setting.Numeric && numericLiteral.MatchString(setting.Value):
		return setting.Value
	default:
		return fmt.Sprintf("_utf8mb4 X'%X'", setting.Value)
	}
}
