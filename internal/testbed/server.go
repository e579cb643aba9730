package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// The administrator of every server. The password has to be escaped in a URL.
const (
	User     = "bench"
	Password = "s3cr@t-p/w"
)

// Server is a running server, or one that has been stopped.
type Server struct {
	Product
	Directory string
	Port      int

	program   string
	settings  []string
	process   *exec.Cmd
	exited    chan struct{}
	databases atomic.Int64
}

// Start creates and starts a server with the given settings, each of the form name=value.
// The caller must Remove it.
func Start(ctx context.Context, product Product, settings ...string) (*Server, error) {
	program, err := product.Find(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{Product: product, program: program, settings: settings}
	if s.Port, err = FreePort(ctx); err != nil {
		return nil, err
	}
	if s.Directory, err = os.MkdirTemp("", "dbdyno-"+product.Name+"-"); err != nil {
		return nil, err
	}
	if err = s.create(ctx); err == nil {
		err = s.Resume(ctx)
	}
	if err != nil {
		s.Remove()
		return nil, fmt.Errorf("start %s: %w", product.Name, err)
	}
	return s, nil
}

// FreePort returns a port of the loopback address on which nothing listens.
func FreePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	number, err := strconv.Atoi(port)
	return number, errors.Join(err, listener.Close())
}

// Path is the path of a file in the server's directory.
func (s *Server) Path(name string) string { return filepath.Join(s.Directory, name) }

// DataDirectory holds all that the server stores.
func (s *Server) DataDirectory() string { return s.Path("data") }

// Socket is the server's Unix socket as a URL names it.
func (s *Server) Socket() string {
	if s.Scheme == db.Postgres {
		return s.Directory
	}
	return s.Path("socket")
}

func (s *Server) create(ctx context.Context) error {
	certificate, key, err := NewCertificate()
	if err != nil {
		return err
	}
	account := User + "@'%'"
	for name, text := range map[string][]byte{
		"server.crt": certificate, "server.key": key, "password": []byte(Password),
		"init.sql": []byte("CREATE USER IF NOT EXISTS " + account + " IDENTIFIED BY '" + Password + "';\n" +
			"GRANT ALL ON *.* TO " + account + " WITH GRANT OPTION;\nDROP USER IF EXISTS ''@localhost;\n"),
	} {
		if err := errors.Join(os.WriteFile(s.Path(name), text, 0o600), HandOver(s.Path(name))); err != nil {
			return err
		}
	}
	if err := HandOver(s.Directory); err != nil {
		return err
	}
	bin, data := filepath.Dir(s.program), s.DataDirectory()
	args := []string{s.program, "--no-defaults", "--initialize-insecure", "--datadir=" + data}
	switch s.Scheme {
	case db.Postgres:
		args = []string{filepath.Join(bin, "initdb"), "-D", data, "-U", User, "--pwfile", s.Path("password"), "-A", "scram-sha-256",
			"--no-locale", "-E", "UTF8", "--no-sync"}
	case db.MariaDB:
		args = []string{filepath.Join(bin, "../bin/mariadb-install-db"), "--no-defaults", "--datadir=" + data, "--skip-test-db"}
	default:
	}
	if output, err := s.command(ctx, args).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, output)
	}
	return nil
}

func (s *Server) command(ctx context.Context, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.SysProcAttr = s.Directory, attributes()
	return command
}

func (s *Server) arguments() []string {
	port, certificate, key := strconv.Itoa(s.Port), s.Path("server.crt"), s.Path("server.key")
	args := []string{s.program, "--no-defaults", "--datadir=" + s.DataDirectory(), "--port=" + port, "--bind-address=127.0.0.1",
		"--socket=" + s.Socket(), "--tmpdir=" + s.Directory, "--init-file=" + s.Path("init.sql"), "--loose-mysqlx=OFF",
		"--character-set-server=utf8mb4", "--ssl-cert=" + certificate, "--ssl-key=" + key}
	if s.Scheme == db.Postgres {
		args = []string{s.program, "-D", s.DataDirectory(), "-p", port, "-h", "127.0.0.1", "-k", s.Socket(),
			"--ssl=on", "--ssl_cert_file=" + certificate, "--ssl_key_file=" + key}
	}
	for _, setting := range s.settings {
		args = append(args, "--"+setting)
	}
	return args
}

// Resume starts a stopped server, and waits until it takes connections.
func (s *Server) Resume(ctx context.Context) error {
	log, err := os.Create(s.Path("log"))
	if err != nil {
		return err
	}
	process, exited := s.command(context.WithoutCancel(ctx), s.arguments()), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	if err := errors.Join(process.Start(), log.Close()); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	for deadline := time.After(3 * time.Minute); ; {
		err := s.Exec(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		text, _ := os.ReadFile(s.Path("log"))
		return fmt.Errorf("%w\n%s", err, text)
	}
}

// Stop shuts the server down cleanly, ending its connections.
func (s *Server) Stop() {
	if s.Scheme == db.Postgres {
		s.end(syscall.SIGINT)
	} else {
		s.end(syscall.SIGTERM)
	}
}

func (s *Server) end(signal syscall.Signal) {
	if s.process != nil {
		s.Thaw()
		_ = s.process.Process.Signal(signal)
		<-s.exited
		s.process = nil
	}
}

// Freeze stops all of the server's processes, which leaves its connections open and silent.
func (s *Server) Freeze() { signalFamily(s.process.Process.Pid, syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (s *Server) Thaw() { signalFamily(s.process.Process.Pid, syscall.SIGCONT) }

// Kill ends the server at once, as a crash would.
func (s *Server) Kill() {
	if s.Scheme == db.Postgres {
		s.end(syscall.SIGQUIT) // which, unlike SIGKILL, frees its shared memory
	} else {
		s.end(syscall.SIGKILL)
	}
}

// Remove ends the server and deletes its directory.
func (s *Server) Remove() {
	s.Kill()
	_ = os.RemoveAll(s.Directory)
}

// Target is a database of the server, reached by its administrator without TLS.
func (s *Server) Target(database string) db.Target {
	return db.Target{
		Scheme: s.Scheme, Hosts: []db.Host{{Name: "127.0.0.1", Port: s.Port}}, User: User, Password: Password,
		Database: database, Params: map[string]string{"sslmode": "disable"},
	}
}

// Exec runs statements as the administrator, outside any of the tests' databases.
func (s *Server) Exec(ctx context.Context, statements ...string) error {
	target := s.Target("mysql")
	if s.Scheme == db.Postgres {
		target.Database = "postgres"
	}
	database, err := engine.Open(ctx, target)
	if err != nil {
		return err
	}
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		return err
	}
	defer conn.Close()
	return db.Exec(ctx, conn, statements...)
}

// NewDatabase creates an empty database.
func (s *Server) NewDatabase(ctx context.Context) (db.Target, error) {
	name := fmt.Sprint("db", s.databases.Add(1))
	return s.Target(name), s.Exec(ctx, "CREATE DATABASE "+name)
}
