package server_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// site is a server in a directory of a test's own.
type site struct {
	*server.Server
	t    *testing.T
	base string
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func create(t *testing.T, base string, request server.Request) site {
	t.Helper()
	request.Tied = true
	s, err := server.Create(t.Context(), filepath.Join(base, `it's "a" $(server)`), request)
	must(t, err)
	t.Cleanup(func() { _, _ = server.Destroy(context.Background(), s.Directory) })
	return site{s, t, base}
}

func postgres(t *testing.T) site {
	t.Helper()
	base := testbed.OpenDirectory(t)
	return create(t, base, server.Request{Program: testbed.Installed(t, testbed.Postgres15()), Tablespaces: map[string]string{"fast": filepath.Join(base, "fast")}})
}

// query starts the server if need be.
func (s site) query(statements ...string) string {
	s.t.Helper()
	target, err := s.Target()
	must(s.t, err, s.Start(s.t.Context(), server.Change{}))
	conn := testbed.Connect(s.t, testbed.Open(s.t, target), engine.Session{})
	defer conn.Close()
	return testbed.Query(s.t, conn, statements...)
}

func (s site) snapshot(name string) server.Snapshot {
	s.t.Helper()
	must(s.t, s.Stop(s.t.Context()))
	snapshot, err := s.Snapshot(s.t.Context(), name, false)
	must(s.t, err)
	return snapshot
}

func (s site) restore(name string) error {
	_, err := s.Restore(s.t.Context(), name)
	return err
}

func set(t *testing.T, s site, settings ...string) server.Change {
	t.Helper()
	composed, _, err := server.Compose(t.Context(), s.Program, server.Sources{Set: settings})
	must(t, err)
	return server.Change{Settings: composed}
}

func TestLife(t *testing.T) {
	libraries, _ := filepath.Glob("/usr/lib/*/libanl.so.1")
	cpus := kernel.Affinities(os.Getpid())[os.Getpid()]
	for _, product := range testbed.Products() {
		t.Run(product.Name, func(t *testing.T) {
			ctx, base := t.Context(), testbed.OpenDirectory(t)
			placement := server.Placement{CPUs: cpus[len(cpus)-1:], Policy: server.Interleave, Nodes: idset.Set{0}, OpenFiles: 1000, LockedMemory: 64 * bytesize.KB,
				Environment: []string{"GLIBC_TUNABLES=glibc.malloc.arena_max=2:glibc.malloc.tcache_count=7", "API_TOKEN=hunter2"}, Preload: libraries}
			s := create(t, base, server.Request{Program: testbed.Installed(t, product), Placement: placement,
				LogDirectory: filepath.Join(base, "a log"), Tablespaces: map[string]string{"fast": filepath.Join(base, "deep", "er")}})
			if info, err := os.Stat(s.File(server.PasswordFile)); err != nil || info.Mode().Perm() != 0o600 || s.State() != server.Stopped {
				t.Fatal("a new server is", s.State(), "with the password file", info, err)
			}
			place := " TABLESPACE fast"
			if product.Scheme == db.MariaDB {
				place = " DATA DIRECTORY '" + s.Layout.Tablespaces["fast"].Data() + "'"
			}
			s.query("CREATE TABLE t (a int)"+place, "INSERT INTO t VALUES (1)")
			_, err := s.Snapshot(ctx, "", false)
			refused(t, err, "is running")
			if parts := s.snapshot("").Parts; len(parts) != 3 || parts[1].Size < 16*bytesize.MB || parts[2].Files == 0 {
				t.Errorf("the data, the log and the tablespace hold %v", parts)
			}

			// The placement holds for a start by another command too.
			s.Server, err = server.Open(s.Directory)
			must(t, err)
			s.Tied = true
			s.query("INSERT INTO t VALUES (2)")
			s.checkPlacement(placement)

			must(t, s.Kill(ctx))
			if _, err = s.Snapshot(ctx, "", false); s.State() != server.Crashed || !usage.Is(err) {
				t.Errorf("after a kill it is %s, and a snapshot gives %v", s.State(), err)
			}
			if must(t, s.restore("")); s.State() != server.Stopped || s.query("SELECT * FROM t") != "1" {
				t.Error("the restore did not bring the table back")
			}

			mine := filepath.Join(base, "deep", "mine")
			must(t, os.WriteFile(mine, nil, 0o600), os.WriteFile(s.File("snapshots/notes.json"), nil, 0o600))
			pid := s.PID()
			left, err := server.Destroy(ctx, s.Directory)
			found, _ := filepath.Glob(filepath.Join(base, "*", "*"))
			if _, gone := kernel.FindProcess(pid); err != nil || gone == nil || fmt.Sprint(left) != "["+s.File("snapshots")+"]" ||
				fmt.Sprint(found) != fmt.Sprint([]string{mine, s.File("snapshots")}) || kernel.Live.Exists(filepath.Join(base, "a log")) {
				t.Errorf("destroy gave %v, %v, and left %v", left, err, found)
			}
		})
	}
}

func (s site) checkPlacement(asked server.Placement) {
	t, status := s.t, s.Status()
	own := kernel.Root(fmt.Sprint("/proc/", s.PID()))
	if fields := own.Fields("status"); fields["Cpus_allowed_list"] != asked.CPUs.String() || strings.HasPrefix(fields["Uid"], "0\t") {
		t.Errorf("its status is %v", fields)
	}
	target, _ := s.Target()
	if all := fmt.Sprint(*status, own.Text("cmdline"), kernel.Live.Text(s.File(server.LogFile))); len(status.Checks) != 7+len(asked.Preload) ||
		status.Checks.Err() != nil || strings.Contains(all, "hunter2") || strings.Contains(all, string(target.Password)) {
		t.Errorf("its status is %s", all)
	}
	if port := fmt.Sprintf(":%04X 00000000:0000 0A", s.Port); !strings.Contains(own.Text("net/tcp"), "0100007F"+port) || strings.Count(own.Text("net/tcp"), port) != 1 {
		t.Error("it does not listen on loopback alone")
	}
	// Each check can fail.
	s.Placement = server.Placement{CPUs: idset.Set{999}, Policy: server.Bind, Nodes: idset.Set{0}, OpenFiles: 999, LockedMemory: bytesize.KB, HugePages: true,
		Environment: []string{"GLIBC_TUNABLES=other"}, Preload: []string{"/bin/sh"}, RunFrom: "/elsewhere"}
	for _, check := range s.Verify()[1:] {
		if check.Holds == nil || *check.Holds {
			t.Errorf("%+v did not fail", check)
		}
	}
	s.Placement = asked
}

func TestAFailedStartGivesItsCauseAndKeepsNoChange(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB(), testbed.MySQL()} {
		t.Run(product.Name, func(t *testing.T) {
			ctx, base := t.Context(), testbed.OpenDirectory(t)
			s, bad := create(t, base, server.Request{Program: testbed.Installed(t, product)}), "default_storage_engine=nonesuch"
			if product.Scheme == db.Postgres {
				bad = "shared_preload_libraries=nonesuch"
			}
			refused(t, s.Start(ctx, set(t, s, bad, "max_connections=77")), "nonesuch")
			_, err := server.Create(ctx, filepath.Join(base, "new", "one"), server.Request{Program: s.Program, Settings: set(t, s, bad).Settings, LogDirectory: filepath.Join(base, "log")})
			if refused(t, err, "nonesuch"); len(kernel.Root(base).List(".", "")) != 1 {
				t.Errorf("a failed create left %v", kernel.Root(base).List(".", ""))
			}
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", s.Port))
			must(t, err)
			refused(t, s.Start(ctx, server.Change{}), "already in use")
			must(t, listener.Close(), s.Start(ctx, set(t, s, "max_connections=50")), s.Stop(ctx), s.Start(ctx, set(t, s, "max_connections=51")), s.Stop(ctx))
			if product.Scheme != db.MariaDB {
				s.query(map[db.Scheme]string{db.Postgres: "ALTER SYSTEM SET work_mem = 999", db.MySQL: "SET PERSIST sync_binlog = 9"}[product.Scheme])
				must(t, s.Stop(ctx))
				refused(t, s.Start(ctx, set(t, s, map[db.Scheme]string{db.Postgres: "work_mem=1MB", db.MySQL: "sync-binlog=1"}[product.Scheme])), "would do nothing")
			}
			if product.Scheme == db.MySQL {
				refused(t, s.Start(ctx, set(t, s, "wsrep_sst_auth=me:hunter2")), "'wsrep_sst_auth=***'")
			}
			sql := map[bool]string{true: "SHOW max_connections", false: "SELECT @@max_connections"}[product.Scheme == db.Postgres]
			if text := kernel.Live.Text(s.SettingsFile()); s.query(sql) != "51" || strings.Count(text, "max_connections") != 1 {
				t.Errorf("its settings are\n%s", text)
			}
		})
	}
}

func TestOnlyItsOwnProcessIsSignalled(t *testing.T) {
	s, ctx := postgres(t), t.Context()
	s.query("SELECT 1")
	record, pid := kernel.Live.Text(s.File("process.json")), s.PID()

	duplicate := filepath.Join(s.base, "copy")
	must(t, exec.CommandContext(ctx, "cp", "-a", s.Directory, duplicate).Run())
	if _, err := server.Destroy(ctx, duplicate); !usage.Is(err) || s.PID() != pid {
		t.Errorf("destroying a copy gave %v", err)
	}

	// Without its record, a server is someone else's.
	must(t, os.Remove(s.File("process.json")))
	_, err := server.Destroy(ctx, s.Directory)
	if refused(t, err, "not one that dbdyno started"); s.State() != server.Foreign {
		t.Error("it is", s.State())
	}
	must(t, os.WriteFile(s.File("process.json"), []byte(record), 0o600), s.Stop(ctx))

	stranger := exec.CommandContext(ctx, "sleep", "600")
	must(t, stranger.Start())
	defer func() { _, _ = stranger.Process.Kill(), stranger.Wait() }()
	must(t, os.WriteFile(s.File("process.json"), []byte(strings.Replace(record, fmt.Sprint(`"pid": `, pid), fmt.Sprint(`"pid": `, stranger.Process.Pid), 1)), 0o600), s.Kill(ctx))
	if _, err := kernel.FindProcess(stranger.Process.Pid); err != nil || s.State() != server.Stopped {
		t.Errorf("a process with the server's old id: %v; the server is %s", err, s.State())
	}
}

func TestAnotherServersFileCannotReachItsData(t *testing.T) {
	program, path := testbed.Installed(t, testbed.MariaDB()), filepath.Join(t.TempDir(), "my.cnf")
	must(t, os.WriteFile(path, []byte("[client]\nuser=me\n[mysqld]\ndatadir=/var/lib/mysql\nuser=root\nport=3306\nlog-bin=/var/log/bin\nsync_binlog=1\nmax_connections=10\n"+
		"wsrep_on=ON\nssl_key=/etc/key\noptimizer_switch=mrr=on\noptimizer_switch=index_merge=off"), 0o600))
	settings, findings, err := server.Compose(t.Context(), program, server.Sources{File: path, Set: []string{"max-connections=20"}})
	var lines []string
	for _, setting := range settings {
		lines = append(lines, setting.Key+"="+setting.Value)
	}
	if got := strings.Join(lines, " "); err != nil || got != "log-bin=bin sync_binlog=1 optimizer_switch=mrr=on optimizer_switch=index_merge=off max-connections=20" || len(findings) != 6 {
		t.Errorf("got %s, %v, %v", got, findings, err)
	}
	for setting, want := range map[string]string{"port=1": "--port", "max_conections=1": "did you mean", "a b=1": "name of a setting", "!include=x": "name of a setting"} {
		_, _, err := server.Compose(t.Context(), program, server.Sources{Set: []string{setting}})
		refused(t, err, want)
	}
}

func TestCreateRefusesWhatIsNotItsOwn(t *testing.T) {
	base, program := testbed.OpenDirectory(t), testbed.Installed(t, testbed.Postgres15())
	must(t, os.WriteFile(filepath.Join(base, "precious"), nil, 0o600))
	for want, request := range map[string]server.Request{
		"online CPUs": {Placement: server.Placement{CPUs: idset.Set{9999}}}, "nodes with memory": {Placement: server.Placement{Policy: server.Bind, Nodes: idset.Set{999}}},
		"--preload": {Placement: server.Placement{Preload: []string{"/nonesuch.so"}}}, "tmpfs": {Placement: server.Placement{RunFrom: base}},
		"IP address": {Listen: "everywhere"}, "a name is": {Tablespaces: map[string]string{"a'b": base}}, "--user": {Account: "root-not"},
		"own files": {LogDirectory: filepath.Join(base, "new", "data")},
	} {
		request.Program = program
		_, err := server.Create(t.Context(), filepath.Join(base, "new"), request)
		if refused(t, err, want); !usage.Is(err) {
			t.Errorf("%v is no usage error", err)
		}
	}
	_, err := server.Create(t.Context(), base, server.Request{Program: program})
	refused(t, err, "not an empty directory")
	_, err = server.Destroy(t.Context(), base)
	if refused(t, err, "not a server"); fmt.Sprint(kernel.Root(base).List(".", "")) != "[precious]" {
		t.Error("the directory has changed")
	}
	if os.Geteuid() == 0 {
		must(t, syscall.Chmod(base, 0o700))
		_, err = server.Create(t.Context(), filepath.Join(base, "new"), server.Request{Program: program})
		refused(t, err, "cannot enter "+base+";")
	}
}
