package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/journal"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// These directories hold files in the first stored formats.
const (
	resultFixture    = "internal/result/testdata/format1"
	crashTestFixture = resultFixture + "/crashtest"
	sweepFixture     = "internal/analysis/compare/testdata/format1/sweep"
	tuningFixture    = "internal/analysis/compare/testdata/format1/tuning"
	tenantFixture    = "internal/engine/oceanbase/tenant/testdata/format1"
	serverFixture    = "internal/server/testdata/format1"
	hostPlanFixture  = "internal/host/plan/testdata"
	journalFixture   = "internal/host/journal/testdata/format1"
)

// userWithFixture returns a user whose directory "f" is a copy of a fixture.
func userWithFixture(t *testing.T, fixture string) user {
	t.Helper()
	u := newUser(t)
	must(t, os.CopyFS(u.path("f"), os.DirFS(filepath.Join(repository, fixture))))
	return u
}

// replaceInFile replaces the first occurrence of each old text, which must be there.
func replaceInFile(t *testing.T, path string, oldAndNew ...string) {
	t.Helper()
	text := kernel.Live.Text(path)
	for i := 0; i < len(oldAndNew); i += 2 {
		if !strings.Contains(text, oldAndNew[i]) {
			t.Fatalf("%s has no %s", path, oldAndNew[i])
		}
		text = strings.Replace(text, oldAndNew[i], oldAndNew[i+1], 1)
	}
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

var format1 = regexp.MustCompile(`"format": ?1`)

// expectNewerFormatRefused gives a file the next format. Each command must then say so, and leave the file alone.
func (u user) expectNewerFormatRefused(path string, lines ...string) {
	u.t.Helper()
	replaceInFile(u.t, path, format1.FindString(kernel.Live.Text(path)), `"format": 2, "new": [{}]`)
	newer := kernel.Live.Text(path)

	for _, line := range lines {
		p := u.start(line)
		if p.wait() == exitOK {
			u.t.Errorf("%s succeeded", line)
		}
		expectContains(u.t, line, p.printed(), "has format 2, and this dbdyno reads up to 1; use a newer one")
		expectEqual(u.t, path+" after "+line, kernel.Live.Text(path), newer)
	}
}

func TestFormat1OpensAndANewerOneIsRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		fixture, file string
		// The command opens the file, exits with the code and prints the text.
		command string
		code    exitCode
		text    string
		// others are further commands that must refuse a newer file.
		others []string
	}{
		{
			fixture: resultFixture, file: "result.json",
			command: "report f", text: "8,580 NOPM",
			others: []string{"compare f f", "merge f"},
		},
		{
			fixture: crashTestFixture, file: "crashtest.json",
			command: "report f", code: exitFault, text: "lost 112 acknowledged",
		},
		{
			fixture: sweepFixture, file: "experiment.json",
			command: "report f", text: "Wrote f/report.html",
			others: []string{"compare f f", "sweep --resume f"},
		},
		{
			fixture: sweepFixture, file: "trials/0002/result.json",
			command: "report f", text: "terminals=2",
		},
		{
			fixture: tuningFixture, file: "experiment.json",
			command: "report f", text: "suggested",
			others: []string{"tune --resume f"},
		},
		{
			fixture: tenantFixture, file: "tenant.json",
			command: "tenant revert bench --dry-run --journal f", text: "WDIAG",
		},
		{
			fixture: hostPlanFixture, file: "format1.json",
			command: "config suggest --engine postgres --memory 8GB --plan f/format1.json", text: "shared_buffers",
			others: []string{"host apply f/format1.json --dry-run"},
		},
	} {
		u := userWithFixture(t, test.fixture)
		u.run(test.command, test.code, test.text)
		u.expectNewerFormatRefused(u.path("f", test.file), append(test.others, test.command)...)
	}
}

func TestACrashTestOfFormat1StillOpens(t *testing.T) {
	t.Parallel()
	u := userWithFixture(t, crashTestFixture)
	u.findsFault("report --format markdown f", "FAILED: crash 1 lost 112 acknowledged", "3.74", "1,137")
}

func TestAServerOfFormat1(t *testing.T) {
	t.Parallel()
	u := userWithFixture(t, serverFixture)

	// With the stored inode, the directory would be known for a copy.
	var status syscall.Stat_t
	must(t, syscall.Stat(u.path("f"), &status))
	replaceInFile(t, u.path("f/server.json"), "1234567", fmt.Sprint(status.Ino))

	u.succeeds("server status f", "PostgreSQL 15.20", "127.0.0.1:25432", "loaded")
	u.expectNewerFormatRefused(u.path("f/snapshots/loaded.json"), "server restore f loaded --dry-run")
	u.expectNewerFormatRefused(u.path("f/server.json"),
		"server status f", "server start f --dry-run", "server destroy f --dry-run", "run tpcc --server f --dry-run")
}

// This test runs only commands that read, since the knobs are this machine's. The journal's own tests revert the
// fixture on a file tree.
func TestAHostJournalOfFormat1(t *testing.T) {
	t.Parallel()
	if !testbed.WithOwnMounts(t) {
		return
	}
	u := newUser(t)
	testbed.MountOn(t, filepath.Dir(journal.Directory), "-t", "tmpfs", "tmpfs")
	must(t, os.CopyFS(journal.Directory, os.DirFS(filepath.Join(repository, journalFixture))))
	u.succeeds("host status", "has rebooted")

	network, err := os.Readlink("/proc/self/ns/net")
	must(t, err)
	path := journal.Live().Path()
	replaceInFile(t, path, "first", kernel.Live.BootID())
	replaceInFile(t, path, `"network_namespace": "`, `"network_namespace": "`+network)
	u.succeeds("host revert --dry-run", "vm.swappiness", "governor:policy1", "ondemand")
	u.expectNewerFormatRefused(path, "host status", "host revert --dry-run")
}
