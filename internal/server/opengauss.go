package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
)

// openGauss is that product and MogDB. gs_ctl only detaches gaussdb or signals it, which would leave its id unknown
// for a while and cut its tie to dbdyno, so dbdyno does both itself.
type openGauss struct{ postgres }

// initialUser is the one that gs_initdb makes, who can log in only from this machine.
const initialUser = "omm"

// shellCharacters is those that the programs refuse in a path, or in a variable that holds one.
const shellCharacters = "|;&$<>`\\'\"{}()[]~*?!"

// traits has little patience, since ten wrong passwords lock an account for a day.
func (g openGauss) traits() traits {
	t := g.postgres.traits()
	t.forbidden, t.nextPort, t.restarts, t.patience, t.extension = shellCharacters, true, true, 2, ""
	return t
}

var tablespacePath = regexp.MustCompile(`^[\w/-]+$`)

func (openGauss) plan(s *Server, _ suggest.Inputs) error {
	_, err := s.Tool("gs_initdb")
	errs := []error{err}
	if strings.ContainsAny(string(s.Layout.Log), shellCharacters) {
		errs = append(errs, fmt.Errorf("--log-dir %q: openGauss takes none of %s in a path", filepath.Dir(string(s.Layout.Log)), shellCharacters))
	}
	for _, name := range s.Layout.names() {
		if home := string(s.Layout.Tablespaces[name]); !tablespacePath.MatchString(home) {
			errs = append(errs, fmt.Errorf("--tablespace %s: openGauss takes only letters, digits, - and _ in the path, and not %q", name, filepath.Dir(home)))
		}
	}
	return errors.Join(errs...)
}

func (openGauss) check(s *Server, settings Settings) error {
	if s.Placement.HugePages && s.Brand != installed.MogDB && !s.Version.AtLeast(5, 1, 0) {
		return fmt.Errorf("--huge-pages: %s cannot use them; that takes 5.1 or later", s.Program)
	}
	return s.Placement.checkThreadPool(settings)
}

// initialize has the first start store passwords as pg_hba.conf asks for them, whatever the settings say.
func (openGauss) initialize(ctx context.Context, s *Server, password db.Secret) ([]string, error) {
	initdb, err := s.Tool("gs_initdb")
	if err != nil {
		return nil, err
	}
	args := []string{"--pgdata", s.DataDirectory(), "--nodename", "dbdyno", "--username", initialUser, "--pwfile", s.secretFile(),
		"--auth", "sha256", "--no-locale", "--encoding", "UTF8"}
	if s.Layout.Log != "" {
		args = append(args, "--xlogdir", s.Layout.Log.Data())
	}
	if err := s.writeSecret(string(password)); err != nil {
		return nil, err
	}
	if err := s.runTool(ctx, initdb, args...); err != nil {
		return nil, err
	}
	return []string{"--password_encryption_type=2"}, s.adopt("sha256")
}

// furnish gives MONADMIN for the views in dbe_perf, which SYSADMIN alone does not open.
func (g openGauss) furnish(ctx context.Context, s *Server, at address) error {
	target, err := s.target(at)
	if err != nil {
		return err
	}
	if err := s.exec(ctx, at, initialUser, "CREATE USER "+User+" WITH SYSADMIN MONADMIN PASSWORD "+quote(target.Password)); err != nil {
		return err
	}
	return s.exec(ctx, at, User, append([]string{"CREATE DATABASE " + Database}, g.tablespaces(s)...)...)
}

// quote is for a password, in which dbdyno puts no backslash.
func quote(password db.Secret) string {
	return "'" + strings.ReplaceAll(string(password), "'", "''") + "'"
}

// arguments always names a directory for the socket, since without one it would be in /tmp.
func (g openGauss) arguments(s *Server, at address) []string {
	args := append([]string{"--single_node"}, g.paths(s, at, cmp.Or(s.Socket(), "."))...)
	if s.Placement.HugePages {
		args = append(args, "--enable_huge_pages=on")
	}
	return args
}

func (openGauss) probe(ctx context.Context, s *Server, at address) (bytesize.Size, error) {
	user := User
	if s.bare {
		user = initialUser
	}
	return s.identify(ctx, at, user,
		"SELECT current_setting('data_directory'), setting::bigint * current_setting('block_size')::bigint FROM pg_settings WHERE name = 'shared_buffers'")
}

// stoppedCleanly reads pg_control, which has a timeline where PostgreSQL's has the state.
func (openGauss) stoppedCleanly(s *Server) bool { return s.isShutDown(20) }

// persisted is the lines that ALTER SYSTEM and gs_guc have added to the postgresql.conf in the data directory.
func (openGauss) persisted(s *Server) (path, text string) {
	path, text = s.readData("postgresql.conf")
	_, text, _ = strings.Cut(text, includeOwn)
	return path, text
}

func (openGauss) instruments(others Settings) Settings {
	const key, statements = "instr_unique_sql_count", 10000
	settings := Settings{setting("track_activities", "on", ""), setting("track_counts", "on", ""), setting("enable_resource_track", "on", "")}
	if kept, _ := strconv.Atoi(others.value(key)); kept < statements {
		settings = append(settings, setting(key, strconv.Itoa(statements), ""))
	}
	return settings
}
