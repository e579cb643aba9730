// Package server creates and runs database servers from installed programs. All of a server's state
// is in its directory, so each command finds it there, and none stays behind to watch it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// Format is the version of a server's directory, with its snapshots.
const Format = 1

// The administrator of every server, and its database.
const (
	User     = "bench"
	Database = "bench"
)

// What a server's directory holds, beside its settings. All but the last belong to whoever created it.
const (
	specFile         = "server.json"
	PasswordFile     = "password"
	LogFile          = "server.log"
	processFile      = "process.json"
	restoreFile      = "restore.json"
	trialFile        = "trial.conf"
	loanFile         = "loan.json"
	returnFile       = "return.json"
	undoFile         = "undo.json"
	privateRulesFile = "trial-hba.conf"
	runDirectory     = "run"
)

// Spec is server.json.
type Spec struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Ready is false until the server has been created whole.
	Ready bool `json:"ready"`
	// Origin is the directory that it was last started in, and Inode that of its directory,
	// which a move keeps and a copy does not.
	Origin string `json:"origin"`
	Inode  uint64 `json:"directory_inode"`
	// Former is the directories that it was in before, which links in its snapshots may name. Copy is true if it began as one.
	Former []string `json:"former_directories,omitempty"`
	Copy   bool     `json:"copy,omitempty"`
	installed.Program
	Listen    string    `json:"listen"`
	Port      int       `json:"port"`
	Account   Account   `json:"account"`
	Placement Placement `json:"placement"`
	Layout    Layout    `json:"layout"`
	// Made is the directories that did not exist before, each before those in it.
	Made []string `json:"made_directories"`
}

// Server is a server's directory.
type Server struct {
	Spec
	Directory string
	// Tied makes a server that this process starts end when this process does.
	Tied bool
	// Say, if it is set, takes a line on what was done to the server without being asked for.
	Say func(format string, args ...any)

	flavor   flavor
	planned  Settings
	bare     bool // it has not been furnished yet
	onTrial  bool // it reads trialFile
	borrowed bool // its data is on loan
	held     bool // it is reserved, by this very value
	private  *privateAccess
	// runtime is what each start sets again, and applied those of them that the last start did not have by itself.
	runtime, applied []runtimeSetting
	undo             *undoRecord // where a trial on data that is kept records its extension
	unmark           func()      // releases a temporary server's marker
}

// Open reads a server's directory. Its errors are usage errors.
func Open(directory string) (*Server, error) {
	s, err := open(directory)
	if err == nil && !s.Ready {
		err = fmt.Errorf("%s is being created or destroyed, or that was cut short; `dbdyno server destroy` removes what there is", directory)
	}
	if err != nil {
		return nil, usage.Mark(err)
	}
	return s, nil
}

func open(directory string) (*Server, error) {
	absolute, err := resolve(directory)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(absolute, specFile)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s is not a server that dbdyno created: it has no %s", directory, specFile)
	} else if err != nil {
		return nil, err
	}
	// The file names programs to run and directories to remove, so it must be this user's own.
	if owner := int(status(info).Uid); owner != os.Geteuid() {
		return nil, fmt.Errorf("%s was created by %s; run dbdyno as that user", directory, accountName(owner))
	}
	spec, err := durable.ReadJSON[Spec](path, "a dbdyno server's", Format)
	if err != nil {
		return nil, err
	}
	s := &Server{Spec: *spec, Directory: absolute, flavor: flavorOf(spec.Engine)}
	if s.flavor == nil || s.ID == "" {
		return nil, fmt.Errorf("%s names no engine or no id", path)
	}
	for _, home := range s.Layout.homes() {
		if !strings.HasPrefix(filepath.Base(string(home)), s.prefix()) {
			return nil, fmt.Errorf("%s names %s, which is not a directory that dbdyno made for this server", path, home)
		}
	}
	s.rebaseHomes()
	if err := s.checkOwnHomes(); err != nil {
		return nil, err
	}
	return s, nil
}

func status(info fs.FileInfo) *syscall.Stat_t {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat
}

// resolve makes a path absolute and free of links, as far as it exists.
func resolve(path string) (string, error) {
	if path == "" {
		return "", errors.New("the name of a directory is empty")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

func (s *Server) save() error { return durable.WriteJSON(s.File(specFile), &s.Spec, 0o600) }

func (s *Server) say(format string, args ...any) {
	if s.Say != nil {
		s.Say(format, args...)
	}
}

// File is the path of something in the server's directory.
func (s *Server) File(name string) string { return filepath.Join(s.Directory, name) }

// prefix begins the name of every directory that the server has elsewhere.
func (s *Server) prefix() string { return "dbdyno-" + s.ID + "-" }

// locked does something while no other command can, and first finishes what a killed one left.
func (s *Server) locked(do func() error) error {
	if !s.held {
		release, err := s.lock()
		if err != nil {
			return err
		}
		defer release()
	}
	if err := s.finishInterrupted(); err != nil {
		return err
	}
	return do()
}

// finishInterrupted gives the server whole data of its own, whatever a killed command was doing with that.
func (s *Server) finishInterrupted() error {
	if err := s.reconsider(); err != nil {
		return fmt.Errorf("call off an interrupted restore: %w", err)
	}
	if err := s.recover(); err != nil {
		return fmt.Errorf("finish an interrupted snapshot or restore: %w", err)
	}
	return s.reclaimAbandoned()
}

// Target is the benchmark database, as its administrator. The connection stays on this machine, so it has no TLS.
func (s *Server) Target() (db.Target, error) { return s.target(s.address()) }

func (s *Server) target(at address) (db.Target, error) {
	host := db.Host{Name: cmp.Or(map[string]string{"0.0.0.0": Loopback, "::": "::1"}[at.listen], at.listen), Port: at.port}
	target := db.Target{Scheme: s.Engine, Hosts: []db.Host{host}, User: s.flavor.traits().user, Database: Database,
		Managed: true, Params: map[string]string{"sslmode": "disable"}}
	if user, password := s.privateLogin(); password != "" {
		target.User, target.Password = user, password
		return target, nil
	}
	var err error
	target.Password, err = s.usualPassword()
	return target, err
}

func (s *Server) usualPassword() (db.Secret, error) {
	lines, err := textfile.Read(s.File(PasswordFile))
	if err != nil {
		return "", fmt.Errorf("read the server's password: %w", err)
	}
	return db.Secret(lines[0].Text), nil
}

// Connect returns a connection to a database that always exists, for the caller to close.
func (s *Server) Connect(ctx context.Context) (db.Conn, error) {
	return s.connect(ctx, s.address(), s.flavor.traits().user)
}

func (s *Server) connect(ctx context.Context, at address, user string) (db.Conn, error) {
	target, err := s.target(at)
	if err != nil {
		return nil, err
	}
	target.Database = s.flavor.traits().database
	if user != s.flavor.traits().user { // the administrator may have a loan's login
		target.User = user
	}
	return dial(ctx, target)
}

// exec runs statements on a connection of their own.
func (s *Server) exec(ctx context.Context, at address, user string, statements ...string) error {
	conn, err := s.connect(ctx, at, user)
	if err != nil {
		return err
	}
	defer conn.Close()
	return db.Exec(ctx, conn, statements...)
}

func dial(ctx context.Context, target db.Target) (db.Conn, error) {
	database, err := engine.Open(ctx, target)
	if err != nil {
		return nil, err
	}
	return database.Connect(ctx, engine.Session{})
}

// Socket is the server's Unix socket as a URL names it, or empty if it has none or its path would be too long for one.
func (s *Server) Socket() string {
	const longest = 107 - len("/.s.PGSQL.65535")
	if name := s.flavor.traits().socket; name != "" && len(s.File(runDirectory)) <= longest {
		return filepath.Join(s.File(runDirectory), name)
	}
	return ""
}
