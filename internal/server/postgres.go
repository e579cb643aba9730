package server

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
)

type postgres struct{ plain }

// traits never has SIGKILL, which would leave the shared memory behind.
func (postgres) traits() traits {
	return traits{user: User, database: "postgres", socket: ".", starting: "57P03", patience: 10, shutDown: syscall.SIGINT, kill: syscall.SIGQUIT,
		extension: statementsExtension}
}

const (
	statementsExtension = "pg_stat_statements"
	// includeOwn ends the postgresql.conf in the data directory.
	includeOwn = "\ninclude '../postgresql.conf'\n"
)

// initialize leaves initdb's postgresql.conf as it is, with the server's own file to follow it.
func (postgres) initialize(ctx context.Context, s *Server, password db.Secret) ([]string, error) {
	initdb, err := s.Tool("initdb")
	if err != nil {
		return nil, err
	}
	args := []string{"--pgdata", s.DataDirectory(), "--username", User, "--pwfile", s.secretFile(), "--auth", "scram-sha-256", "--no-locale", "--encoding", "UTF8"}
	if s.Layout.Log != "" {
		args = append(args, "--waldir", s.Layout.Log.Data())
	}
	if s.Tied { // it will not outlive a power cut anyway
		args = append(args, "--no-sync")
	}
	if err := s.writeSecret(string(password)); err != nil {
		return nil, err
	}
	if err := s.runTool(ctx, initdb, args...); err != nil {
		return nil, err
	}
	return nil, s.adopt("scram-sha-256")
}

// adopt has a new data directory read the server's own settings, and take passwords from any address.
func (s *Server) adopt(method string) error {
	return s.Account.act(func() error {
		return errors.Join(appendTo(filepath.Join(s.DataDirectory(), "postgresql.conf"), includeOwn),
			appendTo(filepath.Join(s.DataDirectory(), "pg_hba.conf"), "# For a server that listens on more than loopback.\nhost all all all "+method+"\n"))
	})
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func (p postgres) furnish(ctx context.Context, s *Server, at address) error {
	return s.exec(ctx, at, User, append([]string{"SET synchronous_commit = local", "CREATE DATABASE " + Database}, p.tablespaces(s)...)...)
}

func (postgres) tablespaces(s *Server) (statements []string) {
	for _, name := range s.Layout.names() {
		statements = append(statements, `CREATE TABLESPACE "`+name+`" LOCATION '`+s.Layout.Tablespaces[name].Data()+"'")
	}
	return statements
}

func (p postgres) arguments(s *Server, at address) []string {
	sockets := ""
	if s.Socket() != "" {
		sockets = `"` + strings.ReplaceAll(s.Socket(), `"`, `""`) + `"`
	}
	if s.Placement.HugePages {
		return append(p.paths(s, at, sockets), "--huge_pages=on")
	}
	return p.paths(s, at, sockets)
}

// paths is the arguments for where the server listens, and for which files it uses.
func (postgres) paths(s *Server, at address, sockets string) []string {
	args := []string{"-D", s.DataDirectory(), "-h", at.listen, "-p", strconv.Itoa(at.port), "-k", sockets,
		"--data_directory=" + s.DataDirectory(), "--logging_collector=off", "--log_destination=stderr"}
	if s.onTrial {
		args = append(args, "--config_file="+s.File(trialFile))
	}
	return args
}

func (postgres) probe(ctx context.Context, s *Server, at address) (bytesize.Size, error) {
	return s.identify(ctx, at, User, "SELECT current_setting('data_directory'), pg_size_bytes(current_setting('shared_buffers'))")
}

// stoppedCleanly reads the state in pg_control, which follows an id and two versions in every release.
func (postgres) stoppedCleanly(s *Server) bool { return s.isShutDown(16) }

func (s *Server) isShutDown(offset int) bool {
	const shutDown = 1
	control, _ := os.ReadFile(filepath.Join(s.DataDirectory(), "global", "pg_control"))
	return len(control) > offset+4 && binary.NativeEndian.Uint32(control[offset:]) == shutDown
}

func (postgres) outside(path string) string {
	target, _ := os.Readlink(path)
	return target
}

func (postgres) persisted(s *Server) (path, text string) { return s.readData("postgresql.auto.conf") }

func (postgres) instruments(others Settings) Settings {
	const key = "shared_preload_libraries"
	libraries := others.value(key)
	if strings.Contains(libraries, statementsExtension) {
		return nil
	}
	return Settings{setting(key, strings.TrimPrefix(libraries+","+statementsExtension, ","), "")}
}
