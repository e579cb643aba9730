package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// expectNoSecretIn looks through the names and the contents of all files in a directory.
func (u user) expectNoSecretIn(directory string) {
	u.t.Helper()
	must(u.t, filepath.WalkDir(filepath.Join(u.directory, directory), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(path+string(content), "s3cr") {
			u.t.Errorf("%s holds a secret", path)
		}
		return err
	}))
}

// Every command of these tests fails if it prints s3cr.
func TestHiddenValuesReachOnlyTheServer(t *testing.T) {
	t.Parallel()
	u := withServer(t, testbed.Postgres15(),
		"--env OWN=s3cr0 --env GONE=1 --set my.own=s3cr1 --set shared_preload_libraries=auto_explain")
	u.run("server status s --json", 0, "OWN=***")
	const sweep = "sweep oltp_point_select --server s --terminals 1 --transactions 10 --warmup 0s --repeat 1 --out w" +
		" --env API_KEY=s3cr2 --env TZ=UTC --env GONE= --set my.licence=s3cr3" +
		" --vary set.shared_preload_libraries=\"\" --vary=set.my.key=s3cr4,s3cr5"
	p := u.start(sweep)
	p.await("Trial 1 of 2")
	shown, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.Process.Pid))
	if err == nil && (bytes.Contains(shown, []byte("s3cr")) || !bytes.Contains(shown, []byte("TZ=UTC"))) {
		t.Errorf("the process list shows %q", shown)
	}
	p.await("Trial 2 of 2")
	p.signal(syscall.SIGINT).finish(130, "run the same command with --out w")
	u.run("sweep --resume w", 2, "run the first command again")
	u.run(strings.Replace(sweep, "s3cr2", "s3cr9", 1), 2, "another experiment")

	s := decode[compare.Sweep](u.run(sweep+" --json", 0))
	if a, b := s.Points[0], s.Points[1]; a.Name == b.Name || a.Values["set.my.key"] != "***" ||
		b.Values["set.my.key"] != "*** (2)" {
		t.Errorf("the points are %+v and %+v", a, b)
	}
	results := u.trials(s)
	for _, r := range results {
		settings := r.Engine.Settings
		if settings["shared_preload_libraries"] != "" || settings["wal_sync_method"] == "***" || settings["TimeZone"] == "***" {
			t.Errorf("a trial had the settings %v", settings)
		}
		placement := r.Engine.Placement
		if placement["env OWN"] != "***" || placement["env API_KEY"] != "***" || placement["env TZ"] != "UTC" ||
			placement["env GONE"] != "" {
			t.Errorf("a trial had the placement %v", placement)
		}
	}
	if len(results) != 2 {
		t.Errorf("%d trials are valid", len(results))
	}
	for _, format := range []string{"html", "markdown", "csv", "json", "text"} {
		u.run("report w w/trials/0001 --format "+format, 0)
	}
	u.expectNoSecretIn("w")
}
