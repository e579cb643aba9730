package mysql

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

// privateSocket is in the data directory, where a name is never too long for a socket.
const privateSocket = "trial.sock"

// TakesPrivatePassword implements server.PrivateStarter. MariaDB has had mysql.global_priv only since 10.4.
func (d serverDriver) TakesPrivatePassword(s *server.Server) bool {
	return !d.mariaDB || s.Version.AtLeast(10, 4, 0)
}

// PreparePrivateStart implements server.PrivateStarter.
func (d serverDriver) PreparePrivateStart(_ context.Context, s *server.Server) ([]string, error) {
	skipReplication := "--skip-slave-start"
	if !d.mariaDB && s.Version.AtLeast(8, 0, 26) {
		skipReplication = "--skip-replica-start"
	}
	args := []string{"--socket=" + privateSocket, skipReplication}
	if s.IsLeased() { // so that the tripwire stays
		tablespace := temporaryTablespaceIn(s, s.SettingsFileInUse())
		args = append(args, "--innodb-temp-data-file-path="+server.TrialPrefix+tablespace)
	}

	password := s.PrivatePassword()
	if password == "" {
		return args, nil
	}
	if err := s.WriteSecret(d.lockOutScript(password)); err != nil {
		return nil, err
	}
	return append(args, "--init-file="+s.SecretFile()), nil
}

// The scripts of lockOutScript take the administrator's name and the password.
const (
	mariaDBLockOut = `SET sql_log_bin = 0, autocommit = 1, sql_safe_updates = 0;
CREATE TEMPORARY TABLE mysql.dbdyno_accounts ENGINE = Aria AS SELECT * FROM mysql.global_priv;
UPDATE mysql.global_priv SET Priv = JSON_SET(Priv, '$.account_locked', true) WHERE User <> '%[1]s';
UPDATE mysql.global_priv SET Priv = JSON_SET(JSON_REMOVE(Priv, '$.auth_or'), '$.plugin', 'mysql_native_password',
  '$.authentication_string', '%[2]s') WHERE User = '%[1]s';
FLUSH PRIVILEGES;
REPLACE INTO mysql.global_priv SELECT * FROM mysql.dbdyno_accounts;
`
	mysqlLockOut = `SET sql_log_bin = 0, autocommit = 1, sql_safe_updates = 0;
CREATE TEMPORARY TABLE mysql.dbdyno_accounts (PRIMARY KEY (Host, User)) AS SELECT * FROM mysql.user;
UPDATE mysql.user SET account_locked = 'Y' WHERE User <> '%[1]s' OR Host <> '%%';
ALTER USER %[1]s@'%%' IDENTIFIED BY %[2]s;
FLUSH PRIVILEGES;
REPLACE INTO mysql.user SELECT * FROM mysql.dbdyno_accounts;
FLUSH ENGINE LOGS;
`
)

// lockOutScript returns a script that runs before the server takes a connection. It locks all accounts but the
// administrator's, and gives the administrator a password. The server checks logins against a copy in memory, so the
// script then puts the table of accounts back, and the next start has the accounts as they were.
func (d serverDriver) lockOutScript(password db.Secret) string {
	if d.mariaDB {
		return fmt.Sprintf(mariaDBLockOut, server.User, nativePasswordHash(password))
	}
	return fmt.Sprintf(mysqlLockOut, server.User, server.QuotePassword(password))
}

// TripwireFile implements server.TripwireNamer. It is the file of InnoDB's temporary tablespace.
func (serverDriver) TripwireFile(s *server.Server) string {
	name, _, _ := strings.Cut(temporaryTablespaceIn(s, s.SettingsFile()), ":")
	return name
}

// temporaryTablespaceIn returns innodb_temp_data_file_path as a settings file has it, without any directory.
func temporaryTablespaceIn(s *server.Server, file string) string {
	known := server.CatalogOf(s.Program)
	value := "ibtmp1:12M:autoextend"
	for _, entry := range s.EntriesOf(file) {
		if known.Reads(entry) && known.Resolve(entry.Key).Name == "innodb_temp_data_file_path" {
			value = filepath.Base(entry.Value)
		}
	}
	return value
}
