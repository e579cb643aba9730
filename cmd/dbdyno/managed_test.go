package main

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// This file is the harness for managed servers. Most tests have one, in the directory "s".

// briefTrials makes a run, or each trial of a sweep, take next to no time.
const briefTrials = " --terminals 1 --transactions 10 --warmup 0s "

// engineFlags names a product as the tests have it installed.
func engineFlags(t *testing.T, product testbed.Product) string {
	t.Helper()
	return " --engine " + string(product.Scheme) + " --bin-dir " + filepath.Dir(testbed.Installed(t, product).Path)
}

// createServer creates a managed server in the user's directory, for the rest of the test.
func (u user) createServer(name string, product testbed.Product, flags string) *server.Server {
	u.t.Helper()
	u.succeeds("server create " + name + engineFlags(u.t, product) + " " + flags)
	u.destroyServerAtEnd(name)
	s, err := server.Open(u.path(name))
	must(u.t, err)
	return s
}

func (u user) destroyServerAtEnd(name string) {
	u.t.Cleanup(func() {
		// A test may leave a server in a state in which it refuses to be destroyed, and it must still end.
		if s, err := server.Open(u.path(name)); err == nil {
			_, _, _ = s.Crash(context.Background())
		}
		_, _ = server.Destroy(context.Background(), u.path(name))
	})
}

// userWithServer returns a user whose server "s" has stock settings and one of sysbench's tables.
func userWithServer(t *testing.T, product testbed.Product, flags string) user {
	t.Helper()
	u := newUser(t)
	u.createServer("s", product, "--stock "+flags)
	u.succeeds("load oltp_read_write --server s --table-size 5000")
	return u
}

// server reads the server "s" anew.
func (u user) server() *server.Server {
	u.t.Helper()
	s, err := server.Open(u.path("s"))
	must(u.t, err)
	return s
}

func targetOf(t *testing.T, s *server.Server) db.Target {
	t.Helper()
	target, err := s.Target()
	must(t, err)
	return target
}

func connectTo(t *testing.T, target db.Target) db.Conn {
	t.Helper()
	return testbed.Connect(t, testbed.Open(t, target), engine.Session{})
}

// queryServer leaves no connection open, which would keep dbdyno from restarting the server.
func queryServer(t *testing.T, s *server.Server, statements ...string) string {
	t.Helper()
	conn := connectTo(t, targetOf(t, s))
	defer conn.Close()
	return testbed.Query(t, conn, statements...)
}

// serverState describes all that an experiment must leave as it was: the data, the settings and the files.
func (u user) serverState() string {
	u.t.Helper()
	s := u.server()
	files := kernel.Root(s.Directory)
	return fmt.Sprintln(
		queryServer(u.t, s, "SELECT COUNT(*), SUM(k) FROM sbtest1"),
		u.serverSettings(),
		u.read("s", "server.json"),
		files.List(".", ""),
		files.List("snapshots", ""),
	)
}

func (u user) serverSettings() string {
	u.t.Helper()
	return u.read("s", filepath.Base(u.server().SettingsFile()))
}

// killInTrial kills a sweep that is in a trial, and waits for the trial's server to end too.
func (u user) killInTrial(p *process) {
	u.t.Helper()
	p.kill()
	eventually(u.t, "the server ends too", func() bool { return u.server().State() == server.Crashed })
}

// validResults returns the results of an experiment's valid trials.
func (u user) validResults(sweep compare.Sweep) (results []*result.Result) {
	u.t.Helper()
	for _, trial := range sweep.Trials {
		if trial.Outcome == record.Valid {
			results = append(results, u.storedResult(sweep.Directory, trial.Result))
		}
	}
	return results
}
