package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

const (
	smallTrials  = " oltp_update_index --server s --terminals 1 --warmup 0s "
	briefSweep   = "sweep" + smallTrials + "--repeat 1 --transactions 10 "
	endlessSweep = "sweep" + smallTrials + "--repeat 1 --duration 1h --report-interval 1s "
)

// withSmallServer has a running server in s, with a small sbtest1.
func withSmallServer(t *testing.T, directory string, product testbed.Product) user {
	t.Helper()
	u := user{t: t, directory: directory}
	flags := engineFlags(t, product)
	if product.Scheme == db.MariaDB {
		flags += " --set innodb_log_file_size=8M"
	}
	u.run("server create s --stock --start"+flags, 0)
	t.Cleanup(func() { _, _ = server.Destroy(context.Background(), filepath.Join(directory, "s")) })
	u.run("load oltp_update_index --server s --table-size 100", 0)
	return u
}

// commandLine is that of the server's main process.
func commandLine(s *server.Server) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", s.PID()))
	words := strings.Split(strings.TrimRight(string(text), "\x00"), "\x00")
	// Only a server's first start has that file.
	return slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--init-file=") })
}

// byHand starts the server without dbdyno, runs a statement, and shuts the server down.
func byHand(t *testing.T, s *server.Server, usual []string, statement string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), usual[0], usual[1:]...)
	command.Dir = s.Directory
	if os.Geteuid() == 0 {
		account := &syscall.Credential{Uid: uint32(s.Account.UID), Gid: uint32(s.Account.GID)}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: account}
	}
	must(t, command.Start())
	target, err := s.Target()
	must(t, err)
	eventually(t, "the server answers", func() bool { return logsIn(t, target) })
	queryOnce(t, s, statement)
	must(t, command.Process.Signal(syscall.SIGTERM), command.Wait())
}

func logsIn(t *testing.T, target db.Target) bool {
	t.Helper()
	_, err := engine.Open(t.Context(), target)
	return err == nil
}

// killInATrial kills a sweep, and waits for its server to end.
func (u user) killInATrial(p *process) {
	u.t.Helper()
	p.signal(syscall.SIGKILL).finish(-1)
	eventually(u.t, "the server ends too", func() bool { return u.server().State() == server.Crashed })
}

func TestASweepLosesNobodysWork(t *testing.T) {
	for _, product := range testbed.OneOfEachProtocol() {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			u := withSmallServer(t, testbed.OpenDirectory(t), product)
			s := u.server()
			usual := commandLine(s)
			createUser := "CREATE USER app IDENTIFIED BY 'App-pass-1'; GRANT ALL ON bench.* TO app"
			if product.Scheme == db.Postgres {
				createUser = "CREATE USER app PASSWORD 'App-pass-1'"
			}
			queryOnce(t, s, strings.Split(createUser, ";")...)
			queryOnce(t, s, "CREATE TABLE orders (n int)", "INSERT INTO orders VALUES (1)")
			u.refusesToRestart(s)
			const buffer, changed = "SELECT @@GLOBAL.sort_buffer_size, @@GLOBAL.time_zone", "327680|+01:00"
			if product.Scheme != db.Postgres {
				queryOnce(t, s, "SET GLOBAL sort_buffer_size = 327680, GLOBAL time_zone = '+01:00'")
			}
			const keys = "SELECT SUM(k) FROM sbtest1"
			before := queryOnce(t, s, keys)

			p := u.start(endlessSweep)
			p.await("window    1s")
			checkNobodyGetsIn(t, s)
			u.run("server status s", 0, "lets no other client in")
			u.killInATrial(p)
			u.run("server status s", 0, "awaits a restore", "has not changed")
			u.run("check oltp_update_index --server s", 0, "Restored the data", "which a killed command had stopped")
			if now := queryOnce(t, s, keys); now != before {
				t.Errorf("the keys add up to %s, and did to %s", now, before)
			}
			if product.Scheme != db.Postgres && queryOnce(t, s, buffer) != changed {
				t.Error("what SET GLOBAL had changed is", queryOnce(t, s, buffer))
			}

			p = u.start(endlessSweep)
			p.await("window    1s")
			u.killInATrial(p)
			byHand(t, s, usual, "INSERT INTO orders VALUES (2)")
			u.run("server status s", 0, "awaits a restore", "started by hand")
			for _, line := range []string{"server start s", briefSweep} {
				u.run(line, 2, "--use current", "--use original")
			}
			kept := decode[server.Status](u.run("server recover s --use current --json", 0)).Snapshots
			u.run("server start s", 0)
			if rows := queryOnce(t, s, "SELECT SUM(n) FROM orders"); rows != "3" || len(kept) != 1 {
				t.Fatalf("the orders add up to %s, and the snapshots are %v", rows, kept)
			}
			u.run("server stop s", 0)
			u.run("server restore s "+kept[0].Name, 0)
			u.run("server start s", 0)
			if now := queryOnce(t, s, keys); now != before {
				t.Errorf("in the kept snapshot the keys add up to %s, not %s", now, before)
			}
		})
	}
}

// refusesToRestart gives a server each reason to be left alone.
func (u user) refusesToRestart(s *server.Server) {
	u.t.Helper()
	pid := s.PID()
	other, err := s.Connect(u.t.Context()) // to another database than the benchmark's
	must(u.t, err)
	u.run(briefSweep, 2, "1 connection of other clients")
	other.Close()
	setUp, tearDown, reason := "CREATE TABLE cache ENGINE = MEMORY AS SELECT 1 n", "DELETE FROM cache", "bench.cache"
	if s.Engine == db.Postgres {
		setUp, tearDown, reason = "ALTER SYSTEM SET work_mem = '9MB'", "SELECT pg_reload_conf()", "postgresql.auto.conf"
	}
	queryOnce(u.t, s, setUp)
	u.run(briefSweep, 2, reason)
	u.run("run"+smallTrials+"--waits", 2, reason)
	queryOnce(u.t, s, tearDown)
	if s.PID() != pid {
		u.t.Error("a command that refused has restarted the server")
	}
}

// checkNobodyGetsIn tries a trial's server with all that the user knows, and with the port from the process list.
func checkNobodyGetsIn(t *testing.T, s *server.Server) {
	t.Helper()
	port, err := strconv.Atoi(regexp.MustCompile(` (?:-p |--port=)(\d+)`).FindStringSubmatch(strings.Join(commandLine(s), " "))[1])
	must(t, err)
	administrator, err := s.Target()
	must(t, err)
	app := administrator
	app.User, app.Password = "app", "App-pass-1"
	for _, host := range []db.Host{administrator.Hosts[0], {Name: s.Socket(), Port: s.Port}, {Name: server.Loopback, Port: port}} {
		for _, target := range []db.Target{administrator, app} {
			target.Hosts = []db.Host{host}
			if logsIn(t, target) {
				t.Errorf("%s got in during a trial", target)
			}
		}
	}
}

func TestRestartsKeepWhatSetGlobalChanged(t *testing.T) {
	t.Parallel()
	u := withSmallServer(t, testbed.OpenDirectory(t), testbed.MariaDB())
	s := u.server()
	queryOnce(t, s, "SET GLOBAL sort_buffer_size = 327680")
	r := u.run("run"+smallTrials+"--transactions 10 --waits --json", 0).result()
	if r.Engine.Settings["sort_buffer_size"] != "327680" {
		t.Error("with --waits, the buffer is", r.Engine.Settings["sort_buffer_size"])
	}
	u.script("plan.toml", "[[variant]]\nname = 'plain'\n[[variant]]\nname = 'own'\nset.sort_buffer_size = 65536\n"+
		"[[variant]]\nname = 'memory'\ntable-options = 'ENGINE=MEMORY'\n")
	sweep := decode[compare.Sweep](u.run(briefSweep+"--plan plan.toml --json", 3, "empties MEMORY tables", "back as it was"))
	buffers := map[string]bool{}
	for _, r := range u.trials(sweep) {
		buffers[r.Engine.Settings["sort_buffer_size"]] = true
	}
	if len(buffers) != 2 || !buffers["327680"] || !buffers["65536"] || sweep.Points[2].LeftOut != 1 {
		t.Errorf("the trials had the buffers %v, and the points are %+v", buffers, sweep.Points)
	}
	if got := queryOnce(t, s, "SELECT @@GLOBAL.sort_buffer_size, @@performance_schema"); got != "327680|0" {
		t.Error("afterwards the buffer and the instruments are", got)
	}

	// A server that a killed command left running is not stopped over rows that dbdyno cannot see.
	u.run("server stop s", 0)
	p := u.start("run" + smallTrials + "--duration 1h --rate 10")
	p.await("Running")
	p.signal(syscall.SIGKILL).finish(-1)
	queryOnce(t, s, "CREATE TABLE cache ENGINE = MEMORY AS SELECT 1 n", "ALTER USER bench IDENTIFIED BY 'Another-1'")
	pid := s.PID()
	u.run("server snapshot s", 2, "a stop might empty MEMORY tables")
	if s.PID() != pid {
		t.Error("the server was stopped")
	}
}

func TestARestartKeepsAModeThatIsSetInSteps(t *testing.T) {
	t.Parallel()
	u := withSmallServer(t, testbed.OpenDirectory(t), testbed.MySQL())
	s := u.server()
	queryOnce(t, s, "SET GLOBAL enforce_gtid_consistency = ON", "SET GLOBAL gtid_mode = OFF_PERMISSIVE",
		"SET GLOBAL gtid_mode = ON_PERMISSIVE", "SET GLOBAL gtid_mode = ON")
	r := u.run("run"+smallTrials+"--transactions 10 --waits --json", 0).result()
	if during, after := r.Engine.Settings["gtid_mode"], queryOnce(t, s, "SELECT @@gtid_mode"); during != "ON" || after != "ON" {
		t.Errorf("gtid_mode was %s during the run, and is %s", during, after)
	}
}

func TestTheNextCommandTidiesUpAfterAKill(t *testing.T) {
	t.Parallel()
	u := withSmallServer(t, testbed.OpenDirectory(t), testbed.Postgres15())
	s := u.server()
	const endless, check = "run" + smallTrials + "--duration 1h ", "check oltp_update_index --server s"
	kill := func(line string) {
		p := u.start(line)
		p.await("Running")
		p.signal(syscall.SIGKILL).finish(-1)
	}
	kill(endless + "--waits")
	u.run(check, 0, "Dropped the extension pg_stat_statements", "Started the server")
	const instruments = "SELECT count(*), current_setting('shared_preload_libraries') FROM pg_extension WHERE extname <> 'plpgsql'"
	if got := queryOnce(t, s, instruments); got != "0|" {
		t.Error("the extensions and libraries are", got)
	}

	u.run("server stop s", 0)
	kill(endless)
	u.run("server status s", 0, "a command started the server and did not finish")
	u.run(check, 0, "which a killed command had left running")
	if s.State() != server.Stopped {
		t.Error("the server is", s.State())
	}

	// A live command keeps its server and its files.
	temporary := u.start("bench oltp_point_select --table-size 100 --warmup 0s --duration 1h --rate 10")
	temporary.await("Running")
	p := u.start(endless + "--rate 10")
	p.await("Running")
	u.run(check, 0, "Another dbdyno command is using the server")
	u.run(briefSweep, 1, "another dbdyno command is working on")
	databases := filepath.Join(u.directory, "dbdyno-*", "*.db")
	if found, _ := filepath.Glob(databases); len(found) != 1 || s.State() != server.Running {
		t.Errorf("the temporary databases are %v, and the server is %s", found, s.State())
	}
	p.signal(syscall.SIGINT).finish(130)
	temporary.signal(syscall.SIGKILL).finish(-1)
	u.run("version", 0, "which a killed dbdyno command left")
	if found, _ := filepath.Glob(databases); len(found) != 0 || s.State() != server.Stopped {
		t.Errorf("the temporary databases are %v, and the server is %s", found, s.State())
	}

	p = u.start("run" + smallTrials + "--duration 3s")
	p.await("Running")
	p.signal(syscall.SIGSTOP)
	must(t, s.Kill(t.Context()))
	p.signal(syscall.SIGCONT).finish(3, "the server ended during this command", "received immediate shutdown request")
}

func TestAFullDisk(t *testing.T) {
	if !testbed.WithOwnMounts(t) {
		return
	}
	disk := testbed.Mount(t, "-t", "tmpfs", "-o", "size=260M", "tmpfs")
	u := withSmallServer(t, disk, testbed.Postgres15())
	s, elsewhere := u.server(), t.TempDir()
	before := queryOnce(t, s, "SELECT SUM(k) FROM sbtest1")
	ballast := filepath.Join(disk, "ballast")
	leave := func(megabytes int) {
		must(t, os.RemoveAll(ballast))
		free, err := kernel.FreeSpace(disk)
		must(t, err)
		_ = os.WriteFile(ballast, make([]byte, int(free)-megabytes<<20), 0o600) // which may fill the disk
	}

	leave(85) // the data takes about 45 MB
	pid := s.PID()
	u.run(briefSweep, 2, "not enough disk space")
	if s.PID() != pid {
		t.Error("the server was restarted")
	}

	must(t, os.Remove(ballast))
	p := u.start(endlessSweep + "--out " + elsewhere)
	p.await("window    1s")
	u.killInATrial(p)
	leave(0)
	u.run("server start s", 0, "Restored the data")
	if after := queryOnce(t, s, "SELECT SUM(k) FROM sbtest1"); after != before {
		t.Errorf("the keys add up to %s, and did to %s", after, before)
	}

	leave(4)
	u.run("load oltp_update_index --server s --table-size 200000 --replace", 1, "the disk of "+s.Directory+" is full")
}
