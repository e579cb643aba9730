package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func replaceInFile(t *testing.T, path, old, replacement string) {
	t.Helper()
	writeFile(t, path, strings.Replace(kernel.Live.Text(path), old, replacement, 1))
}

// openFormat1 opens a copy of the stored server, and follows dbdyno's advice for a server that has been moved.
func openFormat1(t *testing.T) *server.Server {
	t.Helper()
	directory := filepath.Join(t.TempDir(), "server")
	must(t, os.CopyFS(directory, os.DirFS("testdata/format1")))
	_, err := server.Open(directory)
	wantError(t, err, "is a copy")

	inode := regexp.MustCompile(`to (\d+) in`).FindStringSubmatch(fmt.Sprint(err))
	if inode == nil {
		t.Fatal("the error names no inode:", err)
	}
	replaceInFile(t, filepath.Join(directory, "server.json"), "1234567", inode[1])
	s, err := server.Open(directory)
	must(t, err)
	return s
}

func TestFormat1Opens(t *testing.T) {
	status := openFormat1(t).Status()
	snapshot := status.Snapshots[0]
	got := []string{
		status.String(),
		status.URL,
		status.RunsAs,
		fmt.Sprint(status.Placement),
		status.LogDirectory,
		fmt.Sprint(status.Tablespaces),
		snapshot.Name,
		fmt.Sprint(snapshot.Total()),
	}
	want := []string{
		"PostgreSQL 15.20",
		"postgres://bench@127.0.0.1:25432/bench?sslmode=disable",
		"nobody",
		"{0-1 bind 0 5000 1 MB false [A=***] [] }",
		"/srv/log/dbdyno-abcdefghij-log/data",
		"map[fast:/srv/fast/dbdyno-abcdefghij-tablespace-fast/data]",
		"loaded",
		"{1267 45.6 MB}",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestDestroyRefusesASpecThatItDoesNotUnderstand(t *testing.T) {
	cases := []struct{ old, replacement, want string }{
		{old: `"format": 1`, replacement: `"format": 2`, want: "use a newer one"},
		{old: "dbdyno-abcdefghij-log", replacement: "home", want: "not a directory that dbdyno made"},
	}
	for _, c := range cases {
		s := openFormat1(t)
		replaceInFile(t, s.File("server.json"), c.old, c.replacement)
		_, err := server.Destroy(t.Context(), s.Directory)
		wantError(t, err, c.want)
	}
}

func TestWorkOfFormat1IsTakenUp(t *testing.T) {
	t.Parallel()
	s := createPostgres(t, testbed.PublicTempDir(t))
	s.createTables()
	s.stopAndSnapshot("experiment-abcdefgh")
	s.updateTablesAndStop()

	for _, name := range []string{"restore.json", "loan.json"} {
		s.leaveFile(name, `"format": 1`, `"format": 2`)
		wantError(t, s.start(), "use a newer one")
		must(t, os.Remove(s.File(name)))
	}

	// The update is not a trial's, so it must not be thrown away.
	s.leaveFile("loan.json")
	wantError(t, s.start(), "--use original")
	kept, err := s.Recover(t.Context(), server.Original)
	must(t, err)
	s.wantTables(asCreated, "after the recovery")
	if kernel.Live.Exists(s.File("loan.json")) {
		t.Error("the killed experiment's lease is still there")
	}
	s.stop()
	must(t, s.restore(kept))
	s.wantTables(asUpdated, "in the snapshot of the changed data")

	s.checkProcessOfFormat1IsFound()
}

// checkProcessOfFormat1IsFound describes the running server in a process.json of format 1.
func (s testServer) checkProcessOfFormat1IsFound() {
	s.t.Helper()
	process, err := kernel.FindProcess(s.PID())
	must(s.t, err)
	var directory syscall.Stat_t
	must(s.t, syscall.Stat(s.Directory, &directory))

	s.leaveFile("process.json",
		"4242", fmt.Sprint(process.PID),
		"987654", fmt.Sprint(process.Started),
		"first", process.Boot,
		"1234567", fmt.Sprint(directory.Ino))
	if s.PID() != process.PID {
		s.t.Errorf("the server is %s", s.State())
	}
}
