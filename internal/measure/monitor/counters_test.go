package monitor

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/result"
)

const netHeading = `proc/net/dev Inter-|\n face |\n`

func TestCountersBecomeAmounts(t *testing.T) {
	const same = `
		sys/block/sda/size 1
		sys/block/sdb/size 1
		proc/meminfo MemTotal:  1000 kB\nMemAvailable:  600 kB\nSwapTotal:  50 kB\nSwapFree:  20 kB\nHugePages_Total:  4\nHugePages_Free:  1\nHugepagesize:  2048 kB`
	before := kerneltest.Tree(t, same+`
		proc/stat cpu0 100 1 50 900 30 2 3 4\ncpu1 5 0 5 5 0 0 0 0\nctxt 1000\nprocs_running 1
		proc/vmstat pswpin 1\npswpout 2\npgmajfault 3
		node/node1/numastat local_node 100\nother_node 10
		proc/pressure/cpu some avg10=0.00 avg60=0.00 avg300=0.00 total=1000000
		proc/pressure/memory some avg10=0.00 avg60=0.00 avg300=0.00 total=0
		proc/pressure/io some avg10=0.00 avg60=0.00 avg300=0.00 total=0
		proc/diskstats 8 0 sda 10 0 80 4294967290 20 0 160 7 0 9 0\n8 1 sda1 1 0 8 1 1 0 8 1 0 1 0\n8 16 sdb 99 0 99 9 99 0 99 9 0 9 0
		proc/net/snmp Tcp: InSegs OutSegs RetransSegs\nTcp: 1 100 1
		`+netHeading+`eth0: 1000 10 0 0 0 0 0 0 2000 20 0 0 0 0 0 0`)
	// CPU 1 has gone offline and CPU 2 come online, iowait has stepped back, sda's milliseconds have wrapped, and sdb is a new one.
	after := kerneltest.Tree(t, same+`
		proc/stat cpu0 140 2 60 930 29 4 9 16\ncpu2 7 0 7 7 0 0 0 0\nctxt 1500\nprocs_running 4\nprocs_blocked 2
		proc/vmstat pswpin 2\npswpout 4\npgmajfault 8
		node/node1/numastat local_node 130\nother_node 20
		proc/pressure/cpu some avg10=0.00 avg60=0.00 avg300=0.00 total=1250000
		proc/pressure/memory some avg10=0.00 avg60=0.00 avg300=0.00 total=0
		proc/pressure/io some avg10=0.00 avg60=0.00 avg300=0.00 total=500
		proc/diskstats 8 0 sda 12 0 96 4 25 0 200 17 0 19 0\n8 1 sda1 2 0 16 2 2 0 16 2 0 2 0\n8 16 sdb 1 0 1 1 1 0 1 1 0 1 0
		proc/net/snmp Tcp: InSegs OutSegs RetransSegs\nTcp: 1 300 5
		`+netHeading+`eth0: 1500 15 1 2 0 0 0 0 2900 29 0 3 0 0 0 0`)
	old, err := openCounters(before)
	c, otherErr := openCounters(after)
	if err != nil || otherErr != nil {
		t.Fatal(err, otherErr)
	}
	c.last = old.last
	got, err := c.next()
	want := &result.MachineSample{
		CPUs:            result.CPUTicks{User: []int64{41, 0, 0}, System: []int64{10, 0, 0}, Interrupt: []int64{8, 0, 0}, IOWait: []int64{0, 0, 0}, Steal: []int64{12, 0, 0}, Idle: []int64{30, 0, 0}},
		ContextSwitches: 500, Runnable: 3, Blocked: 2, Pressure: &result.Pressure{CPU: 0.25, IO: 0.0005}, SwappedPages: 3, MajorFaults: 5, Segments: 200, Retransmits: 4,
		Memory: result.Memory{Total: 1000 * bytesize.KB, Available: 600 * bytesize.KB, SwapUsed: 30 * bytesize.KB, Huge: 8 * bytesize.MB, HugeUsed: 6 * bytesize.MB},
		Nodes:  map[int]result.Allocations{1: {Local: 30, Remote: 10}},
		Disks:  map[string]result.DiskCounts{"sda": {Reads: 2, Writes: 5, ReadBytes: 8192, WrittenBytes: 20480, ReadMillis: 10, WriteMillis: 10, BusyMillis: 10}},
		NICs:   map[string]result.PacketCounts{"eth0": {ReceivedBytes: 500, SentBytes: 900, Received: 5, Sent: 9, Dropped: 6}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the sample is\n%+v, %v, not\n%+v", got, err, want)
	}
}

func TestTheTightestQuotaCounts(t *testing.T) {
	root := kerneltest.Tree(t, `
		proc/1/cgroup 0::/a/b
		sys/fs/cgroup/a/cpu.max 150000 100000
		sys/fs/cgroup/a/b/cpu.max max 100000
		proc/2/cgroup 4:memory:/m\n3:cpu,cpuacct:/old
		sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us 50000
		sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_period_us 100000
		proc/3/cgroup 0::/`)
	if got := fmt.Sprint(describe(root, 1, nil).Quota, describe(root, 2, nil).Quota, describe(root, 3, nil).Quota); got != "1.5 0.5 0" {
		t.Errorf("the quotas are %s", got)
	}
}

func TestAFamilyHasTheTimeOfItsChildrenAlone(t *testing.T) {
	start := func(script string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), "sh", "-c", script)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = command.Wait() })
		return command
	}
	// The child ends once its parent has.
	busy, idle := start(`sleep 0.1; (while [ -d /proc/$$ ]; do :; done) & wait`), start("exec sleep 600")
	working, resting := newFamily(busy.Process.Pid), newFamily(idle.Process.Pid)
	for used, deadline := 0.0, time.Now().Add(time.Minute); used < 0.2; used += working.next(true).Total() {
		if time.Sleep(20 * time.Millisecond); time.Now().After(deadline) {
			t.Fatalf("the busy child has %g s", used)
		}
	}
	if used := resting.next(true).Total(); used > 0.05 {
		t.Errorf("a sleeping process has %g s", used)
	}
	if _, _ = idle.Process.Kill(), idle.Wait(); resting.next(false) != nil {
		t.Error("a process that has ended still has a time")
	}
}

// large is a snapshot with 256 CPUs, 8 nodes, 32 disks, 8 NICs and 2,000 interrupts, some seconds after its boot.
func large(b *testing.B, seconds int) kernel.Root {
	lines := func(count int, line string) string {
		var all []string
		for i := range count {
			all = append(all, strings.NewReplacer("@", fmt.Sprint(i), "$", fmt.Sprint(seconds*37+i)).Replace(line))
		}
		return strings.Join(all, `\n`)
	}
	description := strings.Join([]string{"cpu/online 0-255", "cpu/cpu{0-255}/topology/core_id #", "sys/block/nvme{0-31}n1/size 1000000",
		"proc/stat " + lines(256, "cpu@ $ $ $ $ $ $ $ $ 0 0") + `\nintr 1` + strings.Repeat(" 123456", 2000) + `\nctxt 1`,
		"proc/meminfo " + lines(55, "Field@:  $ kB"), "proc/vmstat " + lines(180, "nr_field_@ $"), "node/node{0-7}/numastat " + lines(6, "field_@ $"),
		"proc/diskstats " + lines(32, "259 @ nvme@n1 $ 0 $ $ $ 0 $ $ 0 $ $ 0 0 0 0 0 0"), netHeading + lines(8, "eth@: $ $ 0 0 0 0 0 0 $ $ 0 0 0 0 0 0"),
		"proc/net/snmp " + lines(12, "Tcp: "+strings.Repeat("$ ", 15))}, "\n")
	for _, resource := range []string{"cpu", "memory", "io"} {
		description += "\nproc/pressure/" + resource + " some avg10=0.00 avg60=0.00 avg300=0.00 total=1"
	}
	for node := range 8 {
		description += fmt.Sprintf("\nnode/node%d/cpulist %d-%d", node, 32*node, 32*node+31)
	}
	return kerneltest.Tree(b, description)
}

// BenchmarkASecondOn256CPUs is all that dbdyno does for a machine each second: reading its counters and the clocks of
// 1,000 processes, passing the sample on, adding it up and storing it, and every fifth time storing the result.
func BenchmarkASecondOn256CPUs(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	earlier, err := openCounters(large(b, 1_000_000))
	check(err)
	root := large(b, 1_000_001)
	agent := &Agent{}
	agent.counters, err = openCounters(root)
	check(err)
	r, summary := &result.Result{Status: result.Running, Monitoring: &result.Monitoring{}}, result.NewSummary()
	r.Machine, err = knob.Survey(root)
	check(err)
	directory, err := result.Create(b.TempDir())
	check(err)
	defer directory.Close()
	for second := 0; b.Loop(); second++ {
		var sent, received result.Sample
		agent.counters.last = earlier.last
		check(agent.Sample(None{}, &sent))
		for range 1000 {
			_, err = kernel.ReadClocks(os.Getpid())
		}
		check(err)
		text, err := json.Marshal(sent)
		check(err)
		check(json.Unmarshal(text, &received))
		received.Source, received.Phase = result.ClientMachine, result.Measured
		summary.AddSample(&received)
		if check(directory.AppendSample(&received)); second%5 == 0 {
			summary.Fill(r)
			check(directory.Save(r))
		}
	}
	if m := r.Monitoring.Client; len(m.CPUs) != 256 || len(m.Disks) != 32 || len(m.NICs) != 8 || len(m.Nodes) != 8 {
		b.Fatalf("it saw %+v", m)
	}
	b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N), "%core")
}
