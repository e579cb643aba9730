package monitor

import (
	"os/exec"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

func TestTheTightestQuotaCounts(t *testing.T) {
	root := kerneltest.Tree(t, `
		proc/1/cgroup 0::/a/b
		sys/fs/cgroup/a/cpu.max 150000 100000
		sys/fs/cgroup/a/b/cpu.max max 100000
		proc/2/cgroup 4:memory:/m\n3:cpu,cpuacct:/old
		sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us 50000
		sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_period_us 100000
		proc/3/cgroup 0::/`)
	for pid, want := range map[int]float64{1: 1.5, 2: 0.5, 3: 0} {
		if got := describeProcesses(root, pid, nil).Quota; got != want {
			t.Errorf("process %d has a quota of %g, want %g", pid, got, want)
		}
	}
}

func startShell(t *testing.T, script string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-c", script)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	return command
}

func TestAProcessTreeHasTheTimeOfItsOwnProcessesAlone(t *testing.T) {
	need.Program(t, "sh")
	// The busy child ends once its parent has.
	busy := startShell(t, `sleep 0.1; (while [ -d /proc/$$ ]; do :; done) & wait`)
	idle := startShell(t, "exec sleep 600")
	busyTree := newProcessTree(busy.Process.Pid)
	idleTree := newProcessTree(idle.Process.Pid)

	deadline := time.Now().Add(time.Minute)
	var used float64
	for used < 0.2 {
		if time.Now().After(deadline) {
			t.Fatalf("the busy child has used %g s", used)
		}
		time.Sleep(20 * time.Millisecond)
		used += busyTree.next(true).Total()
	}
	if used := idleTree.next(true).Total(); used > 0.05 {
		t.Errorf("a sleeping process has used %g s", used)
	}

	must(t, idle.Process.Kill())
	expectText(t, idle.Wait(), "signal: killed")
	if idleTree.next(false) != nil {
		t.Error("a process that has ended still has a time")
	}
}
