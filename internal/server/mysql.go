package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
)

type mysql struct {
	plain
	mariaDB bool
}

func (mysql) traits() traits {
	return traits{user: User, database: "mysql", socket: "socket", forbidden: ":", patience: 10, shutDown: syscall.SIGTERM, kill: syscall.SIGKILL}
}

// initialize leaves the accounts to the first start, which runs its file before it takes a connection.
func (m mysql) initialize(ctx context.Context, s *Server, password db.Secret) ([]string, error) {
	const account, small = User + "@'%'", "--innodb-buffer-pool-size=128M"
	identified := "BY " + quote(password)
	// MySQL's root has no password, and MariaDB's anonymous users would stand in the way of ours.
	others := "DROP USER IF EXISTS root@localhost, ''@localhost;\n"
	if m.mariaDB {
		identified = "BY PASSWORD '" + nativeHash(password) + "'"
	}
	if err := s.writeSecret("CREATE USER " + account + " IDENTIFIED " + identified + ";\nGRANT ALL ON *.* TO " + account + " WITH GRANT OPTION;\n" + others); err != nil {
		return nil, err
	}
	first := []string{"--init-file=" + s.secretFile()}
	if !m.mariaDB {
		return first, s.runTool(ctx, s.Path, append(m.paths(s), "--initialize-insecure", small)...)
	}
	install, err := s.Tool("mariadb-install-db", "mysql_install_db")
	if err != nil {
		return nil, err
	}
	// It is a shell script that splits its arguments at blanks, so all paths are relative.
	args := []string{"--defaults-file=./my.cnf", "--datadir=./data", "--skip-test-db", "--skip-name-resolve", small}
	if filepath.Dir(install) != "/usr/bin" {
		args = append(args, "--basedir="+filepath.Dir(filepath.Dir(install)))
	}
	if s.Layout.Log != "" {
		link := filepath.Join(s.File(runDirectory), "log")
		if err := s.Account.act(func() error { return os.Symlink(s.Layout.Log.Data(), link) }); err != nil {
			return nil, err
		}
		args = append(args, "--innodb-log-group-home-dir=../run/log")
	}
	return first, s.runTool(ctx, install, args...)
}

func (m mysql) furnish(ctx context.Context, s *Server, at address) error {
	statements := []string{"CREATE DATABASE " + Database}
	for _, name := range s.Layout.names() {
		if !m.mariaDB { // whose tables name the directory instead
			statements = append(statements, "CREATE TABLESPACE `"+name+"` ADD DATAFILE '"+filepath.Join(s.Layout.Tablespaces[name].Data(), name)+".ibd'")
		}
	}
	return s.exec(ctx, at, User, statements...)
}

func (mysql) pidFile(s *Server) string { return filepath.Join(s.DataDirectory(), "server.pid") }

// paths gives the server a temporary directory of its own, since it clears that of other servers' files.
func (m mysql) paths(s *Server) []string {
	args := []string{"--defaults-file=" + s.settingsInUse(), "--datadir=" + s.DataDirectory(), "--tmpdir=" + s.File(runDirectory)}
	if s.Layout.Log != "" {
		args = append(args, "--innodb-log-group-home-dir="+s.Layout.Log.Data())
	}
	return args
}

func (m mysql) arguments(s *Server, at address) []string {
	args := append(m.paths(s), "--bind-address="+at.listen, "--port="+strconv.Itoa(at.port), "--socket="+cmp.Or(s.Socket(), "server.sock"), "--pid-file="+m.pidFile(s))
	if s.Placement.HugePages {
		args = append(args, "--large-pages")
	}
	if m.mariaDB {
		return args
	}
	var directories []string
	for _, name := range s.Layout.names() {
		directories = append(directories, s.Layout.Tablespaces[name].Data())
	}
	if s.Version.AtLeast(8, 0, 0) { // even with none, so that no table can be made elsewhere
		args = append(args, "--innodb-directories="+strings.Join(append(directories, s.DataDirectory()), ";"))
	}
	return append(args, "--loose-mysqlx=OFF") // which would listen on all addresses
}

func (mysql) probe(ctx context.Context, s *Server, at address) (bytesize.Size, error) {
	return s.identify(ctx, at, User, "SELECT CAST(@@datadir AS BINARY), @@innodb_buffer_pool_size")
}

// stoppedCleanly goes by the file that the server removes last.
func (m mysql) stoppedCleanly(s *Server) bool {
	_, err := os.Lstat(m.pidFile(s))
	return errors.Is(err, fs.ErrNotExist)
}

// outside also follows the file that MariaDB leaves for a table with a DATA DIRECTORY.
func (mysql) outside(path string) string {
	if filepath.Ext(path) == ".isl" {
		target, _ := os.ReadFile(path)
		return strings.TrimSpace(string(target))
	}
	target, _ := os.Readlink(path)
	return target
}

func (mysql) persisted(s *Server) (path, text string) { return s.readData("mysqld-auto.cnf") }

func (mysql) instruments(Settings) Settings {
	return Settings{setting("performance_schema", "ON", ""), setting("performance_schema_instrument", "wait/synch/%=ON", ""),
		setting("performance_schema_consumer_events_statements_current", "ON", "")}
}
