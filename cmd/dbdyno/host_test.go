package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/host/journal"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// guest is the virtual machine, with a cpuset, an irqbalance and a process for a plan to change.
type guest struct {
	user
	balancer, worker int
	original         map[string]string
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func background(t *testing.T, args ...string) int {
	t.Helper()
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	must(t, command.Start())
	go func() { _ = command.Wait() }()
	return command.Process.Pid
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about that " + what)
		}
	}
}

// state reads the kernel's files by itself, and far more of them than a plan names.
func (g *guest) state() map[string]string {
	state := map[string]string{"queues": fmt.Sprint(kernel.Live.Adapter("eth0")), "worker": fmt.Sprint(kernel.Affinities(kernel.Family(g.worker)...)),
		"irqbalance": fmt.Sprint(kernel.Live.Named("irqbalance")), "mounts": kernel.Live.Text("proc/mounts"), "run": fmt.Sprint(kernel.Live.List("run/dbdyno", ""))}
	for _, pattern := range strings.Fields(`/proc/sys/vm/[dmnoswz][^rt]* /proc/sys/net/core/[ns]* /proc/sys/net/ipv4/tcp_[mrst]* /proc/sys/net/ipv4/ip_local*
		/proc/sys/kernel/[ns][ue]m* /proc/sys/fs/*-max* /proc/irq/*/smp_affinity_list /sys/devices/system/cpu/online /sys/kernel/mm/transparent_hugepage/[de]*
		/sys/devices/system/node/*/hugepages/*/nr_hugepages /sys/block/vda/queue/[ns][rc]* /sys/fs/cgroup/cpuset/*/cpuset.cpus`) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			state[path] = kernel.Live.Text(path)
		}
	}
	return state
}

func (g *guest) changed() (names []string) {
	now := g.state()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] != g.original[name] {
			names = append(names, fmt.Sprintf("%s: %q, was %q", name, now[name], g.original[name]))
		}
	}
	return names
}

func (g *guest) mustBeAsItWas(after string) {
	g.t.Helper()
	if changed := g.changed(); len(changed) > 0 || kernel.Live.Exists(journal.Directory+"/host-journal.json") {
		g.t.Fatalf("after %s, the journal is left, or:\n%s", after, strings.Join(changed, "\n"))
	}
}

func (g *guest) expect(files map[string]string) {
	g.t.Helper()
	state := g.state()
	for name, want := range files {
		if !strings.Contains(state[name]+"$", want) {
			g.t.Errorf("%s is %q, not %q", name, state[name], want)
		}
	}
}

const swappiness = "/proc/sys/vm/swappiness"

func TestTuningARealKernel(t *testing.T) {
	if !testbed.InGuest(t) {
		return
	}
	const cpuset = "/sys/fs/cgroup/cpuset"
	g := &guest{user: user{t: t, directory: testbed.OpenDirectory(t)}, worker: background(t, "sh", "-c", "sleep 9999 & sleep 9999 & wait"),
		balancer: background(t, testbed.Program(t, "irqbalance"), "--foreground", "--interval=86400")}
	eventually(t, "both run", func() bool { return len(kernel.Family(g.worker)) == 3 && len(kernel.Live.Named("irqbalance")) == 1 })
	must(t, os.Mkdir(cpuset, 0o755), kernel.MountAt(cpuset, "cgroup", "cpuset"), os.Mkdir(cpuset+"/box", 0o755), kernel.Live.Write(cpuset+"/box/cpuset.cpus", "2-5"),
		kernel.SetAffinity(kernel.Family(g.worker)[1], []int{1, 3}), kernel.Live.Write("proc/irq/4/smp_affinity_list", "3"),
		kernel.Live.Write("sys/block/vda/queue/rotational", "0"), kernel.Live.Write("sys/block/vda/queue/scheduler", "mq-deadline"),
		kernel.Live.Write("sys/block/vda/queue/nr_requests", "77"), kernel.Live.Write("proc/sys/vm/min_free_kbytes", "7000"), kernel.Live.SetOffload("eth0", "rx-gro", false))
	g.script("own.conf", "vm.dirty_bytes = 100000000\nnet.ipv4.tcp_rmem = 4096  87380 0x100000\nnet.ipv4.ip_local_reserved_ports = 5002,5000,5001\nkernel.core_pattern = |/bin/false\n")
	g.original = g.state()
	g.run(fmt.Sprint("host plan --role both --nic eth0 --irq-cpus 2 --cores 1 --offline --huge-pages 64MB --hugetlbfs --huge-tmpfs --sysctl own.conf --out plan.json",
		" --frequency 2GHz --cache-share --pid ", g.worker), 0, "kernel.core_pattern: it is not among", "cache_mask: it needs resctrl")
	for _, part := range []struct {
		name string
		test func(*guest)
	}{{"apply and revert", (*guest).applyAndRevert}, {"failures", (*guest).failures}, {"others", (*guest).others}, {"kills", (*guest).kills}, {"ssh", (*guest).ssh}, {"a sweep", (*guest).sweep}, {"a server", (*guest).server}} {
		passed := t.Run(part.name, func(t *testing.T) {
			g.t = t
			part.test(g)
			g.mustBeAsItWas(part.name)
		})
		if !passed {
			return
		}
	}
}

func (g *guest) applyAndRevert() {
	m := decode[topology.Machine](g.run("host show --json", 0))
	if got := fmt.Sprintln(m.Sockets, m.Cores, m.Nodes[1].CPUs, m.CPUs[5].Siblings, m.NICs[0].Queues, len(m.NICs[0].Interrupts), m.Disks[0].Scheduler); got != "2 4 4-7 4-5 4 8 mq-deadline\n" {
		g.t.Errorf("the machine reads as %s", got)
	}
	g.run("host apply plan.json", 2, "pass --yes")
	g.mustBeAsItWas("an apply without an answer")
	g.run("host apply plan.json --yes", 0, "database    2 CPUs  0-1", "interrupts  2 CPUs  2-3", "client      2 CPUs  6-7")
	files := map[string]string{
		swappiness: "1$", "/proc/sys/kernel/numa_balancing": "0$", "/proc/sys/vm/dirty_ratio": "0$", "/proc/sys/net/ipv4/tcp_rmem": "\t1048576$",
		"/sys/kernel/mm/transparent_hugepage/enabled": "[never]", "/sys/devices/system/cpu/online": "0-3,6-7$", "/sys/block/vda/queue/scheduler": "[none]",
		"/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages": "36$", "/sys/fs/cgroup/cpuset/box/cpuset.cpus": "2-3$",
		"queues": " 2 4 map[rx-checksum:{true true} rx-gro:{true false}", "irqbalance": "true", "mounts": "/run/dbdyno/tmpfs tmpfs", "run": "[hugetlbfs tmpfs]",
	}
	for _, interrupt := range m.NICs[0].Interrupts {
		files[fmt.Sprintf("/proc/irq/%d/smp_affinity_list", interrupt.Number)] = fmt.Sprint(2+interrupt.Queue%2, "$")
	}
	if g.expect(files); strings.Count(g.state()["worker"], ":0-1") != 3 {
		g.t.Errorf("the process has %s", g.state()["worker"])
	}
	g.script("second.json", `{"changes": [{"key": "vm.swappiness", "to": 7}, {"key": "transparent_hugepage:enabled", "to": "madvise"}]}`)
	g.run("host apply second.json --yes", 0)
	if status := decode[journal.Report](g.run("host status --json", 0)); status.Count(journal.Applied) != len(status.Knobs) || len(status.Knobs) < 20 {
		g.t.Errorf("the status is %+v", status)
	}
	g.run("host revert", 0, "restored")
}

func (g *guest) failures() {
	g.script("refused.json", `{"changes": [{"key": "vm.swappiness", "to": "9"}, {"key": "online:cpu7", "to": "0"}, {"key": "net.ipv4.tcp_tw_reuse", "to": "99"}]}`)
	g.run("host apply refused.json --yes", 1, "tcp_tw_reuse to 99: invalid argument", "as it was")
	g.mustBeAsItWas("a value that the kernel refuses")

	// A failure takes back its own command only.
	g.script("first.json", `{"changes": [{"key": "vm.swappiness", "to": "5"}]}`)
	g.script("undone.json", `{"changes": [{"key": "vm.swappiness", "to": "9"}, {"key": "vm.dirty_bytes", "to": "99999999"}, {"key": "vm.dirty_ratio", "to": "7"}]}`)
	g.run("host apply first.json --yes", 0)
	g.run("host apply undone.json --yes", 1, "a later change has made it 0")
	g.expect(map[string]string{swappiness: "5$"})

	release, err := durable.Lock(journal.Directory)
	must(g.t, err)
	g.run("host apply plan.json --yes", 1, "another dbdyno command")
	release()
	g.run("host revert", 0)
}

// others is someone else's changes, a reboot, and an irqbalance that systemd runs. A script stands in for systemctl.
func (g *guest) others() {
	g.run("host apply --yes", 0)
	// Each of these is changed by putting another back, or by the second apply, or changes another.
	theirs := map[string]string{"/proc/sys/vm/min_free_kbytes": "9000", "/proc/sys/vm/dirty_background_bytes": "44444444", "/sys/block/vda/queue/nr_requests": "64"}
	for path, value := range theirs {
		must(g.t, kernel.Live.Write(path, value))
	}
	g.script("defrag.json", `{"changes": [{"key": "transparent_hugepage:defrag", "to": "defer"}]}`)
	g.run("host apply defrag.json --yes", 0)
	g.run("host status", 3, "changed 3 knobs")
	g.run("host revert", 3, "Left 3 knobs")
	if g.expect(theirs); len(g.changed()) != 4 { // with the ratio that the bytes keep at 0
		g.t.Errorf("after the revert: %v", g.changed())
	}
	g.run("host revert --force", 0)
	g.mustBeAsItWas("a forced revert")

	path := journal.Directory + "/host-journal.json"
	g.run("host apply first.json --yes", 0)
	must(g.t, os.WriteFile(path, []byte(strings.Replace(kernel.Live.Text(path), kernel.Live.BootID(), "another", 1)), 0o644))
	g.run("host revert", 0, "has rebooted")
	g.expect(map[string]string{swappiness: "5$"})
	must(g.t, kernel.Live.Write(swappiness, g.original[swappiness]))

	g.script("systemctl", fmt.Sprintf("#!/bin/sh\necho $@ >> calls\ncase $1 in stop) kill %d;; start) irqbalance --foreground --interval=86400 >/dev/null 2>&1 & ;; esac\n", g.balancer))
	g.script("service.json", `{"changes": [{"key": "service:irqbalance", "to": "stopped"}]}`)
	must(g.t, os.MkdirAll("/run/systemd/system", 0o755))
	withSystemd := g.user
	withSystemd.env = []string{"PATH=" + g.directory + ":" + os.Getenv("PATH")}
	if withSystemd.run("host apply service.json --yes", 0); len(kernel.Live.Named("irqbalance")) > 0 {
		g.t.Error("irqbalance still runs")
	}
	withSystemd.run("host revert", 0)
	if calls := kernel.Root(g.directory).Text("calls"); strings.Join(strings.Fields(strings.ReplaceAll(calls, "irqbalance.service", "")), " ") != "is-active stop start" {
		g.t.Errorf("systemctl was called with %s", calls)
	}
	must(g.t, os.RemoveAll("/run/systemd"))
	g.original["irqbalance"] = g.state()["irqbalance"] // it has a new id
}

// dieAt is the variable that makes the test's program apply or revert, and be killed at a step.
const dieAt = "DBDYNO_TEST_DIE_AT"

func applyOrRevertAndDie(verb string, step int) error {
	j := &journal.Journal{Directory: journal.Directory, Root: kernel.Live, Step: func(_ knob.Key, done bool) {
		if done {
			if step--; step == 0 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}
	}}
	if verb == "revert" {
		_, err := j.Revert(journal.Keep)
		return err
	}
	p, err := plan.Read("plan.json")
	if err == nil {
		_, err = j.Apply(context.Background(), p)
	}
	return err
}

// kills ends an apply with SIGKILL after each of its writes in turn, and the revert that follows halfway.
// Unless the tests are exhaustive, it takes every third.
func (g *guest) kills() {
	killed := func(verb string, step int) bool {
		doomed := g.user
		doomed.env = []string{dieAt + "=" + strconv.Itoa(step)}
		p := doomed.start(verb)
		if err := p.Wait(); err != nil && p.ProcessState.ExitCode() != -1 {
			g.t.Fatalf("%s failed before step %d", verb, step)
		}
		return !p.ProcessState.Success()
	}
	step, stride := 1, 3
	if testbed.Exhaustive() {
		stride = 1
	}
	for ; killed("apply", step); step += stride {
		if step%4 == 0 {
			killed("revert", step/2)
		}
		report, err := (&journal.Journal{Directory: journal.Directory, Root: kernel.Live}).Revert(journal.Keep)
		if must(g.t, err); report.Since != nil {
			g.t.Fatalf("after a kill at step %d: %+v", step, report)
		}
		g.mustBeAsItWas(fmt.Sprint("a kill at step ", step))
	}
	// Applying again finishes what a killed apply began.
	g.run("host revert", 0)
	killed("apply", step/2)
	g.run("host status", 3, "did not finish")
	g.run("host apply plan.json --yes", 0)
	g.run("host status", 0)
	if g.run("host revert", 0); step < 20 {
		g.t.Errorf("an apply has only %d steps", step)
	}
}

// ssh applies after a question, and has its connection cut in the middle of an apply.
func (g *guest) ssh() {
	u := withSSH(g.t)
	self, err := os.Executable()
	must(g.t, err, os.Symlink(self, filepath.Join(u.directory, "there/bin/dbdyno")))
	apply := "host apply --ssh there " + filepath.Join(g.directory, "plan.json")
	u.input = "n\n"
	u.run(apply, 1, "changes to", "nothing was changed")
	g.mustBeAsItWas("a no")

	u.input = "y\n"
	p := u.start(apply)
	eventually(g.t, "a CPU goes offline", func() bool { return kernel.Live.Text("sys/devices/system/cpu/cpu4/online") == "0" })
	p.killChildren().finish(1, "was lost")
	eventually(g.t, "the command there ends", func() bool {
		release, err := durable.Lock(journal.Directory)
		if err == nil {
			release()
		}
		return err == nil
	})
	u.run("host revert --ssh there", 0)
}

// sweep tries a knob over an earlier apply, and is killed in a trial.
func (g *guest) sweep() {
	const sweep = "sweep oltp_point_select --table-size 10 --warmup 0s --repeat 1 --vary host.vm.swappiness=33,44 "
	g.script("one.json", `{"changes": [{"key": "vm.swappiness", "to": 22}]}`)
	g.run("host apply one.json --yes", 0)
	g.run(sweep+"--transactions 5 --out knobs", 0)
	var seen []string
	for _, trial := range []string{"0001", "0002"} {
		r, err := result.Read(filepath.Join(g.directory, "knobs/trials", trial))
		must(g.t, err)
		seen = append(seen, r.Machine.Knobs["vm.swappiness"])
	}
	if slices.Sort(seen); fmt.Sprint(seen) != "[33 44]" {
		g.t.Errorf("the trials had %v", seen)
	}
	g.expect(map[string]string{swappiness: "22$"})

	p := g.start(sweep + "--duration 1h --rate 1")
	eventually(g.t, "a trial sets the knob", func() bool { return kernel.Live.Text(swappiness) != "22" })
	g.run("host revert", 1, "another dbdyno command")
	p.signal(syscall.SIGKILL).finish(-1)
	g.run("host revert", 0, "vm.swappiness")
	g.mustBeAsItWas("a killed sweep and a revert")
}

// server puts a real one on the second node, in huge pages, and runs it from the tmpfs.
func (g *guest) server() {
	p := decode[plan.Plan](g.run("host plan --nodes 1 --huge-pages 64MB --huge-tmpfs --out node.json --json", 0))
	g.run("host apply node.json --yes", 0)
	flags := strings.Replace(strings.Join(p.Derived.ServerFlags, " "), "4-7", "node.json", 1)
	status := decode[server.Status](g.run("server create s --stock --start --json --locked-memory unlimited --set shared_buffers=48MB "+flags+engineFlags(g.t, testbed.Postgres15()), 0))
	found := status.Checks.Found()
	if pool := topology.ReadMemory(kernel.Live).HugePages.Of(2 << 20); found["cpus"] != "4-7" || found["numa_policy"] != "bind:1" || found["locked_memory"] != "unlimited" ||
		pool.Pages-pool.Free < 24 || !strings.HasPrefix(found["program"], knob.TmpfsPath) {
		g.t.Errorf("the server has %v, and the pool is %+v", found, pool)
	}
	g.run("host revert", 1, "tmpfs is in use", "pages are in use")

	u := withSSH(g.t)
	self, err := os.Executable()
	must(g.t, err, os.Symlink(self, filepath.Join(u.directory, "there/bin/dbdyno")))
	before := kernel.Live.Text(swappiness)
	u.run(fmt.Sprint("sweep oltp_point_select --table-size 10 --terminals 1 --transactions 5 --warmup 0s --repeat 1 --vary host.vm.swappiness=55 --ssh there --out far --db ",
		status.URL, " --password-file ", filepath.Join(g.directory, "s/password")), 0)
	r, err := result.Read(filepath.Join(u.directory, "far/trials/0001"))
	if must(g.t, err); r.Monitoring.Host.Knobs["vm.swappiness"] != "55" || kernel.Live.Text(swappiness) != before {
		g.t.Errorf("through ssh the trial had %q, and left %s", r.Monitoring.Host.Knobs["vm.swappiness"], kernel.Live.Text(swappiness))
	}
	g.run("server stop s", 0)
	g.run("sweep oltp_point_select --server s --terminals 1 --transactions 5 --warmup 0s --repeat 1 --vary nodes=1 --vary cores=1 --huge-pages=false --out near", 0, "no resctrl")
	r, err = result.Read(filepath.Join(g.directory, "near/trials/0001"))
	if must(g.t, err); r.Engine.Placement["cpus"] != "0-1" || r.Engine.Placement["numa_policy"] != "bind:0" || r.Client.CPUs.String() != "2-7" {
		g.t.Errorf("on one core of one node the server had %v, and the client %s", r.Engine.Placement, r.Client.CPUs)
	}
	g.run("server destroy s", 0)
	g.run("host revert", 0)
}
