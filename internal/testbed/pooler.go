package testbed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

// BehindPgBouncer puts a PgBouncer in front of a PostgreSQL database until the test ends, and returns the target that
// leads through it. Each setting is a line of its configuration, such as "pool_mode = transaction".
func BehindPgBouncer(t *testing.T, target db.Target, settings ...string) db.Target {
	t.Helper()
	program := Program(t, "pgbouncer")
	directory := PublicTempDir(t)
	port, err := server.FreePort(t.Context())
	must(t, err)

	users := filepath.Join(directory, "users.txt")
	must(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", target.User, Password), 0o644))

	lines := []string{
		"[databases]",
		fmt.Sprintf("* = host=%s port=%d", target.Hosts[0].Name, target.Hosts[0].Port),
		"[pgbouncer]",
		"listen_addr = " + server.Loopback,
		fmt.Sprint("listen_port = ", port),
		"unix_socket_dir =",
		"auth_type = md5",
		"auth_file = " + users,
		"max_client_conn = 1000",
		"log_connections = 0",
		"log_disconnections = 0",
	}
	if os.Geteuid() == 0 { // PgBouncer refuses to run as root
		lines = append(lines, "user = nobody")
	}
	lines = append(lines, settings...)
	configuration := filepath.Join(directory, "pgbouncer.ini")
	must(t, os.WriteFile(configuration, []byte(strings.Join(lines, "\n")+"\n"), 0o644))

	startAndAwait(t, exec.CommandContext(t.Context(), program, configuration), "process up")
	target.Hosts = []db.Host{{Name: server.Loopback, Port: port}}
	return target
}

// startAndAwait starts a program that ends with the test, and waits for a text in its log.
func startAndAwait(t *testing.T, command *exec.Cmd, ready string) {
	t.Helper()
	log, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })

	var seen strings.Builder
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		if strings.Contains(lines.Text(), ready) {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
		seen.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("%s did not start:\n%s", command.Path, &seen)
}
