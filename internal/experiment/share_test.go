package experiment

import (
	"fmt"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
	"github.com/dbdyno/dbdyno/internal/host/knob"
)

func TestSharesOfAMachine(t *testing.T) {
	root := kerneltest.Tree(t, `
		cpu/online 0-15
		node/node0/cpulist 0-7
		node/node1/cpulist 8-15
		node/node{0-1}/meminfo Node # MemTotal: 1000000 kB
		cpu/cpu{0-15}/cache/index3/level 3
		cpu/cpu{0-7}/cache/index3/id 0
		cpu/cpu{8-15}/cache/index3/id 1
		cpu/cpufreq/policy0/related_cpus 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
		cpu/cpufreq/policy0/cpuinfo_min_freq 800000
		cpu/cpufreq/policy0/cpuinfo_max_freq 3500000
		cpu/cpufreq/policy0/base_frequency 2400000
		cpu/cpufreq/policy0/scaling_min_freq 800000
		cpu/cpufreq/policy0/scaling_max_freq 3500000
		sys/fs/resctrl/info/L3/cbm_mask ff
		sys/fs/resctrl/schemata L3:0=ff;1=ff
		proc/sys/vm/swappiness 60`)
	machine, err := knob.Survey(root)
	if err != nil {
		t.Fatal(err)
	}

	for asked, want := range map[share]string{
		{cores: 2}:             "0-1  []",
		{nodes: 1}:             "0-7 0 []",
		{cores: 2, hold: true}: "0-1  [frequency:policy0=2400000-2400000 cache_mask:L3:0=0x3]",
		{cores: 8, nodes: 2, hold: true, frequency: 1_000_000}: "0-3,8-11 0-1 " +
			"[frequency:policy0=1000000-1000000 cache_mask:L3:0=0xf cache_mask:L3:1=0xf]",
	} {
		allocated, err := asked.allocate(machine, root)
		var changes []string
		for _, change := range allocated.changes {
			changes = append(changes, string(change.Key)+"="+change.To)
		}
		got := fmt.Sprint(allocated.cpus, " ", allocated.nodes, " ", changes)
		if got != want || err != nil || len(allocated.caveats) > 0 {
			t.Errorf("%+v is %s, %v and %v, not %s", asked, got, allocated.caveats, err, want)
		}
	}

	for _, asked := range []share{
		{cores: 17},
		{nodes: 3},
		{cores: 9, nodes: 1},
		{cores: 1, hold: true, frequency: 9_000_000},
	} {
		if _, err := asked.allocate(machine, root); err == nil {
			t.Errorf("%+v fits", asked)
		}
	}
}
