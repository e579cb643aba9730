package server_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// twoTables has a row with a number in the data directory and in the tablespace.
func (s site) twoTables() {
	s.query("CREATE TABLE near AS SELECT 1 a", "CREATE TABLE far TABLESPACE fast AS SELECT 1 a")
}

func (s site) both() string { return s.query("SELECT near.a || ' ' || far.a FROM near, far") }

func (s site) update() {
	s.query("UPDATE near SET a = 2", "UPDATE far SET a = 2")
	must(s.t, s.Stop(s.t.Context()))
}

// The test makes each state in which a killed restore can leave the two parts.
func TestAnInterruptedRestoreLeavesOneWholeStateOrTheOther(t *testing.T) {
	s := postgres(t)
	s.twoTables()
	snapshot := s.snapshot("one")
	homes := []string{s.Directory, string(s.Layout.Tablespaces["fast"])}
	var steps []func() error
	for _, home := range homes {
		steps = append(steps, func() error {
			return exec.CommandContext(t.Context(), "cp", "-a", filepath.Join(home, "snapshots", snapshot.ID), filepath.Join(home, "restoring")).Run()
		})
	}
	steps = append(steps, func() error { s.leave("restore.json"); return nil })
	decided := len(steps)
	for _, home := range homes {
		steps = append(steps, func() error { return os.Rename(filepath.Join(home, "data"), filepath.Join(home, "replaced")) },
			func() error { return os.Rename(filepath.Join(home, "restoring"), filepath.Join(home, "data")) })
	}
	steps = append(steps, func() error { return os.Remove(s.File("restore.json")) })
	for made := 1; made <= len(steps); made++ {
		s.update()
		for _, step := range steps[:made] {
			must(t, step())
		}
		want := map[bool]string{false: "2 2", true: "1 1"}[made >= decided]
		if got := s.both(); got != want || kernel.Live.Exists(filepath.Join(homes[1], "restoring")) || kernel.Live.Exists(s.File("replaced")) {
			t.Fatalf("after %d steps the tables hold %s, or a copy is left", made, got)
		}
	}

	// Data that has been written since the kill is not replaced.
	s.update()
	for _, step := range steps[:decided] {
		must(t, step())
	}
	earlier := time.Now().Add(-time.Hour)
	must(t, os.Chtimes(s.File("restore.json"), earlier, earlier))
	if got := s.both(); got != "2 2" {
		t.Errorf("after a change the tables hold %s", got)
	}
}

// The test makes each state in which a kill can leave the renames that end a loan.
func TestAnInterruptedReturnIsFinished(t *testing.T) {
	s, ctx := postgres(t), t.Context()
	s.twoTables()
	for made := 1; made <= 5; made++ {
		loan, err := s.Acquire(ctx)
		must(t, err)
		found, err := s.FindSnapshot(loan.Found())
		trialsFile := filepath.Join(s.DataDirectory(), "of-a-trial")
		must(t, err, os.Mkdir(trialsFile, 0o700), testbed.HandOver(trialsFile))
		loan.Abandon()
		renames := [][2]string{{s.File("snapshots/" + found.Name + ".json"), s.File("return.json")}}
		for _, home := range []string{s.Directory, string(s.Layout.Tablespaces["fast"])} {
			renames = append(renames, [2]string{home + "/data", home + "/replaced"}, [2]string{home + "/snapshots/" + found.ID, home + "/data"})
		}
		for _, rename := range renames[:made] {
			must(t, os.Rename(rename[0], rename[1]))
		}
		if !s.Status().AwaitsRestore || s.both() != "1 1" || kernel.Live.Exists(trialsFile) || len(s.Status().Snapshots) > 0 {
			t.Fatalf("after %d renames the server is %+v", made, s.Status())
		}
	}
}

func TestSnapshotsLoseNothing(t *testing.T) {
	s, ctx := postgres(t), t.Context()
	refused(t, s.restore(""), "no snapshot")
	s.twoTables()
	first := s.snapshot("")
	s.update()

	ended, cancel := context.WithCancel(ctx)
	cancel()
	_, err := s.Snapshot(ended, "1", true)
	_, restoreErr := s.Restore(ended, "1")
	if copies := kernel.Root(s.Directory).List("snapshots", ""); !errors.Is(err, context.Canceled) || !errors.Is(restoreErr, context.Canceled) || len(copies) != 2 || s.both() != "2 2" {
		t.Errorf("interrupted commands gave %v and %v, and left %v", err, restoreErr, copies)
	}
	for name, want := range map[string]string{"1": "already has", "../x": "no name"} {
		_, err = s.Snapshot(ctx, name, false)
		refused(t, err, want)
	}
	if s.snapshot("").Name != "2" || s.restore("1") != nil || s.both() != "1 1" || s.Stop(ctx) != nil || s.restore("") != nil || s.both() != "2 2" {
		t.Error("the two snapshots do not hold the two states")
	}

	foreign := filepath.Join(s.base, "foreign")
	must(t, os.Mkdir(foreign, 0o700), testbed.HandOver(foreign))
	s.query("CREATE TABLESPACE foreign_one LOCATION '" + foreign + "'")
	must(t, s.Stop(ctx), os.Remove(filepath.Join(s.File("snapshots"), first.ID, "PG_VERSION")))
	_, err = s.Snapshot(ctx, "", false)
	refused(t, err, foreign)
	refused(t, s.restore("1"), "damaged")
	if must(t, s.DeleteSnapshot("1")); s.both() != "2 2" || len(kernel.Root(s.Layout.Tablespaces["fast"]).List("snapshots", "")) != 1 {
		t.Error("the server has changed, or the deleted snapshot is still there")
	}
}

func TestSpaceIsCheckedFirst(t *testing.T) {
	if !testbed.WithOwnMounts(t) {
		return
	}
	small := testbed.Mount(t, "-t", "tmpfs", "-o", "size=40M", "tmpfs")
	s := create(t, testbed.OpenDirectory(t), server.Request{Program: testbed.Installed(t, testbed.Postgres15()), LogDirectory: small})
	_, err := s.Snapshot(t.Context(), "", false)
	if refused(t, err, "not enough disk space: the file system of "+small); len(kernel.Root(s.Directory).List("snapshots", "")) > 0 {
		t.Error("something was copied")
	}
}

func TestReflink(t *testing.T) {
	if !testbed.WithOwnMounts(t) {
		return
	}
	image := filepath.Join(t.TempDir(), "image")
	must(t, os.WriteFile(image, nil, 0o600), os.Truncate(image, 400<<20), exec.CommandContext(t.Context(), testbed.Program(t, "mkfs.xfs"), "-q", image).Run())
	base := testbed.Mount(t, "-o", "loop", image)
	s := create(t, base, server.Request{Program: testbed.Installed(t, testbed.Postgres15()), Tablespaces: map[string]string{"fast": filepath.Join(base, "fast")}})
	s.twoTables()
	s.query("CREATE UNLOGGED TABLE ballast AS SELECT repeat('x', 1000) FROM generate_series(1, 130000)") // a copy would not fit
	snapshot := s.snapshot("")
	s.update()
	if must(t, s.restore("")); !snapshot.Cloned || s.both() != "1 1" {
		t.Errorf("got %+v", snapshot)
	}
}

func TestRunningFromACopy(t *testing.T) {
	if !testbed.WithOwnMounts(t) {
		return
	}
	memory := testbed.Mount(t, "-t", "tmpfs", "-o", "huge=always", "tmpfs")
	for _, product := range testbed.Products() {
		program := testbed.Installed(t, product)
		before, err := os.Stat(program.Path)
		s := create(t, testbed.OpenDirectory(t), server.Request{Program: program, Placement: server.Placement{RunFrom: memory}})
		must(t, err, os.RemoveAll(filepath.Join(memory, kernel.Root(memory).List(".", "")[0]))) // as a reboot does
		if s.query("SELECT 1"); program.Engine == "postgres" {
			s.query("DO $$ BEGIN END $$", "CREATE EXTENSION pg_prewarm") // which need its libraries and its shared files
		}
		running, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", s.PID()))
		_, err = server.Destroy(t.Context(), s.Directory)
		after, statErr := os.Lstat(program.Path)
		if must(t, err, statErr); !kernel.Within(running, memory) || !os.SameFile(before, after) || len(kernel.Root(memory).List(".", "")) > 0 {
			t.Errorf("%s ran from %s, or has moved, or its copy is left", program, running)
		}
	}
}
