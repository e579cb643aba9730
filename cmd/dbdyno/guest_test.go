package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/journal"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// This file is the harness for host_test.go. All of it runs only in the virtual machine.

// guest is root in the virtual machine, with a cpuset, an irqbalance and a process for a plan to change.
type guest struct {
	user
	irqbalancePID, workerPID int
	original                 map[string]string
}

const (
	swappiness = "/proc/sys/vm/swappiness"
	cpusets    = "/sys/fs/cgroup/cpuset"
)

// newGuest gives the kernel values that are not its defaults, so that a revert cannot be right by chance.
func newGuest(t *testing.T) *guest {
	t.Helper()
	g := &guest{user: newUser(t)}
	g.workerPID = startInBackground(t, "sh", "-c", "sleep 9999 & sleep 9999 & wait")
	g.irqbalancePID = startInBackground(t, testbed.Program(t, "irqbalance"), "--foreground", "--interval=86400")
	eventually(t, "both run", func() bool {
		return len(kernel.Family(g.workerPID)) == 3 && len(kernel.Live.Named("irqbalance")) == 1
	})

	must(t, os.Mkdir(cpusets, 0o755))
	must(t, kernel.MountAt(cpusets, "cgroup", "cpuset"))
	must(t, os.Mkdir(cpusets+"/box", 0o755))
	must(t, kernel.Live.Write(cpusets+"/box/cpuset.cpus", "2-5"))
	must(t, kernel.SetAffinity(kernel.Family(g.workerPID)[1], []int{1, 3}))
	must(t, kernel.Live.Write("proc/irq/4/smp_affinity_list", "3"))
	must(t, kernel.Live.Write("sys/block/vda/queue/rotational", "0"))
	must(t, kernel.Live.Write("sys/block/vda/queue/scheduler", "mq-deadline"))
	must(t, kernel.Live.Write("sys/block/vda/queue/nr_requests", "77"))
	must(t, kernel.Live.Write("proc/sys/vm/min_free_kbytes", "7000"))
	must(t, kernel.Live.SetOffload("eth0", "rx-gro", false))

	g.original = g.state()
	return g
}

// watchedFiles matches far more of the kernel's files than a plan names.
var watchedFiles = []string{
	"/proc/sys/vm/[dmnoswz][^rt]*",
	"/proc/sys/net/core/[ns]*",
	"/proc/sys/net/ipv4/tcp_[mrst]*",
	"/proc/sys/net/ipv4/ip_local*",
	"/proc/sys/kernel/[ns][ue]m*",
	"/proc/sys/fs/*-max*",
	"/proc/irq/*/smp_affinity_list",
	"/sys/devices/system/cpu/online",
	"/sys/kernel/mm/transparent_hugepage/[de]*",
	"/sys/devices/system/node/*/hugepages/*/nr_hugepages",
	"/sys/block/vda/queue/[ns][rc]*",
	cpusets + "/*/cpuset.cpus",
}

// state reads the kernel without the help of the knobs that are under test.
func (g *guest) state() map[string]string {
	state := map[string]string{
		"queues":     fmt.Sprint(kernel.Live.Adapter("eth0")),
		"worker":     fmt.Sprint(kernel.Affinities(kernel.Family(g.workerPID)...)),
		"irqbalance": fmt.Sprint(kernel.Live.Named("irqbalance")),
		"mounts":     kernel.Live.Text("proc/mounts"),
		"run":        fmt.Sprint(kernel.Live.List("run/dbdyno", "")),
	}
	for _, pattern := range watchedFiles {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			state[path] = kernel.Live.Text(path)
		}
	}
	return state
}

// changes describes what differs from the original state.
func (g *guest) changes() (changes []string) {
	now := g.state()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] != g.original[name] {
			changes = append(changes, fmt.Sprintf("%s: %q, was %q", name, now[name], g.original[name]))
		}
	}
	return changes
}

func (g *guest) mustBeUnchanged(after string) {
	g.t.Helper()
	if changes := g.changes(); len(changes) > 0 {
		g.t.Fatalf("after %s, these have changed:\n%s", after, strings.Join(changes, "\n"))
	}
	if kernel.Live.Exists(journal.Live().Path()) {
		g.t.Fatalf("after %s, the journal is left", after)
	}
}

// expectState expects each part of the state to hold a text, in which $ stands for the end.
func (g *guest) expectState(want map[string]string) {
	g.t.Helper()
	state := g.state()
	for name, text := range want {
		expectContains(g.t, name, state[name]+"$", text)
	}
}

// writePlan writes a host plan whose changes are given as KEY=VALUE.
func (g *guest) writePlan(name string, changes ...string) {
	objects := make([]string, len(changes))
	for i, change := range changes {
		key, value, _ := strings.Cut(change, "=")
		objects[i] = fmt.Sprintf(`{"key": %q, "to": %q}`, key, value)
	}
	g.write(name, `{"changes": [`+strings.Join(objects, ", ")+`]}`)
}

// dieAtStep is the environment variable that makes the test binary apply plan.json or revert, and kill itself after so
// many writes.
const dieAtStep = "DBDYNO_TEST_DIE_AT"

func applyOrRevertAndDie(verb string, stepsLeft int) error {
	afterStep := func(_ knob.Key, done bool) {
		if !done {
			return
		}
		stepsLeft--
		if stepsLeft == 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	hostJournal := &journal.Journal{Directory: journal.Directory, Root: kernel.Live, Step: afterStep}
	if verb == "revert" {
		_, err := hostJournal.Revert(journal.Keep)
		return err
	}

	hostPlan, err := plan.Read("plan.json")
	if err != nil {
		return err
	}
	_, err = hostJournal.Apply(context.Background(), hostPlan)
	return err
}

// killedAtStep runs "apply" or "revert". It reports whether that was killed, and did not finish before the step.
func (g *guest) killedAtStep(verb string, step int) bool {
	g.t.Helper()
	p := g.withEnv(fmt.Sprint(dieAtStep, "=", step)).start(verb)
	if p.wait() != exitOK && !p.diedOfSIGKILL() {
		g.t.Fatalf("%s failed before step %d:\n%s", verb, step, p.printed())
	}
	return p.diedOfSIGKILL()
}
