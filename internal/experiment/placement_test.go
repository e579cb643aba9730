package experiment

import (
	"fmt"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/server"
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
	m, err := knob.Survey(root)
	if err != nil {
		t.Fatal(err)
	}
	for share, want := range map[Share]string{
		{Cores: 2}:             "0-1  []",
		{Nodes: 1}:             "0-7 0 []",
		{Cores: 2, Hold: true}: "0-1  [frequency:policy0=2400000-2400000 cache_mask:L3:0=0x3]",
		{Cores: 8, Nodes: 2, Hold: true, Frequency: 1_000_000}: "0-3,8-11 0-1 [frequency:policy0=1000000-1000000 cache_mask:L3:0=0xf cache_mask:L3:1=0xf]",
	} {
		p, err := share.Of(m, root)
		var changes []string
		for _, change := range p.Changes {
			changes = append(changes, string(change.Key)+"="+change.To)
		}
		if got := fmt.Sprint(p.CPUs, " ", p.Nodes, " ", changes); got != want || err != nil || len(p.Unheld) > 0 {
			t.Errorf("%+v is %s, %v and %v, not %s", share, got, p.Unheld, err, want)
		}
	}
	for _, share := range []Share{{Cores: 17}, {Nodes: 3}, {Cores: 9, Nodes: 1}, {Cores: 1, Hold: true, Frequency: 9_000_000}} {
		if _, err := share.Of(m, root); err == nil {
			t.Errorf("%+v fits", share)
		}
	}
}

func TestEachChangeIsInOneGroup(t *testing.T) {
	whole := Tuning{Host: plan.Plan{Placement: plan.Placement{Database: idset.Set{0}, Interrupts: idset.Set{1}},
		Changes: []plan.Change{{Key: "net.core.somaxconn"}, {Key: "nr_hugepages:node0:2048kB"}, {Key: "irq_affinity:eth0"}}}}
	for _, key := range []string{"wal_buffers", "shared_buffers", "innodb-flush-log-at-trx-commit", "innodb_io_capacity", "timezone"} {
		whole.Settings = append(whole.Settings, server.Setting{Entry: conffile.Entry{Key: key}})
	}
	if got := fmt.Sprint(whole.Groups()); got != "[durability huge-pages interrupts log memory network other-settings placement storage]" {
		t.Fatalf("the groups are %s", got)
	}
	for _, name := range whole.Groups() {
		if rest, err := whole.Without(name); err != nil || len(rest.Settings)+len(rest.Host.Changes)+len(rest.Host.Placement.Database) != 8 {
			t.Errorf("without %s there is %+v, %v", name, rest, err)
		}
	}
}
