package main

import (
	"fmt"
	"io"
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

// withFixture is a user whose directory f is a copy of a package's fixture.
func withFixture(t *testing.T, fixture string) user {
	t.Helper()
	u := newUser(t, nil)
	must(t, os.CopyFS(filepath.Join(u.directory, "f"), os.DirFS("../../internal/"+fixture)))
	return u
}

// rewrite replaces the first occurrence of each text in a file.
func rewrite(t *testing.T, path string, oldAndNew ...string) {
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

// refusesNewer gives a file the next format, and expects each command to say so and to leave the file alone.
func (u user) refusesNewer(path string, lines ...string) {
	u.t.Helper()
	rewrite(u.t, path, regexp.MustCompile(`"format": ?1`).FindString(kernel.Live.Text(path)), `"format": 2, "new": [{}]`)
	newer := kernel.Live.Text(path)
	for _, line := range lines {
		p := u.start(line)
		complaint, _ := io.ReadAll(p.progress)
		err := p.Wait()
		printed := p.stdout.String() + string(complaint)
		if err == nil || !strings.Contains(printed, "has format 2, and this dbdyno reads up to 1; use a newer one") || kernel.Live.Text(path) != newer {
			u.t.Errorf("%s ended with %v, or changed %s:\n%s", line, err, path, printed)
		}
	}
}

func TestFormat1OpensAndANewerOneIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fixture, file, opens, shows string
		others                      []string
	}{
		{"result/testdata/format1", "result.json", "report f", "8,580 NOPM", []string{"compare f f", "merge f"}},
		{"result/testdata/format1/crashtest", "crashtest.json", "report f", "lost 112 acknowledged", nil},
		{"analysis/compare/testdata/format1/sweep", "experiment.json", "report f", "Wrote f/report.html", []string{"compare f f", "sweep --resume f"}},
		{"analysis/compare/testdata/format1/sweep", "trials/0002/result.json", "report f", "terminals=2", nil},
		{"analysis/compare/testdata/format1/tuning", "experiment.json", "report f", "suggested", []string{"tune --resume f"}},
		{"engine/oceanbase/tenant/testdata/format1", "tenant.json", "tenant revert bench --dry-run --journal f", "WDIAG", nil},
		{"host/plan/testdata", "format1.json", "config suggest --engine postgres --memory 8GB --plan f/format1.json", "shared_buffers", []string{"host apply f/format1.json --dry-run"}},
	} {
		u := withFixture(t, c.fixture)
		code := 0
		if c.file == "crashtest.json" { // which is of one that failed
			code = 3
		}
		u.run(c.opens, code, c.shows)
		u.refusesNewer(filepath.Join(u.directory, "f", c.file), append(c.others, c.opens)...)
	}
}

func TestAServerOfFormat1(t *testing.T) {
	t.Parallel()
	u := withFixture(t, "server/testdata/format1")
	directory := filepath.Join(u.directory, "f")
	var status syscall.Stat_t
	must(t, syscall.Stat(directory, &status))
	rewrite(t, directory+"/server.json", "1234567", fmt.Sprint(status.Ino)) // or it would be known for a copy
	u.run("server status f", 0, "PostgreSQL 15.20", "127.0.0.1:25432", "loaded")
	u.refusesNewer(directory+"/snapshots/loaded.json", "server restore f loaded --dry-run")
	u.refusesNewer(directory+"/server.json", "server status f", "server start f --dry-run", "server destroy f --dry-run", "run tpcc --server f --dry-run")
}

// Only commands that read are run, since the knobs are this machine's. The journal's own tests revert the fixture on a file tree.
func TestAHostJournalOfFormat1(t *testing.T) {
	if t.Parallel(); !testbed.WithOwnMounts(t) {
		return
	}
	u, path := newUser(t, nil), journal.Live().Path()
	testbed.MountOn(t, filepath.Dir(journal.Directory), "-t", "tmpfs", "tmpfs")
	must(t, os.CopyFS(journal.Directory, os.DirFS("../../internal/host/journal/testdata/format1")))
	u.run("host status", 0, "has rebooted")
	network, err := os.Readlink("/proc/self/ns/net")
	must(t, err)
	rewrite(t, path, "first", kernel.Live.BootID(), `"network_namespace": "`, `"network_namespace": "`+network)
	u.run("host revert --dry-run", 0, "vm.swappiness", "governor:policy1", "ondemand")
	u.refusesNewer(path, "host status", "host revert --dry-run")
}
