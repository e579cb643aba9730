package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

const nodeMemory = 128 * bytesize.GB

// shape describes a machine to generate. Its NIC is on its last node with CPUs, and its node 99 has only memory.
type shape struct {
	nodes            idset.Set
	coresPerNode     int
	threadsPerCore   int
	adjacentSiblings bool // the threads of a core have consecutive ids
	offline          idset.Set
	hugePageSize     bytesize.Size
}

func (s shape) machine() *topology.Machine {
	m := &topology.Machine{
		Memory: topology.Memory{Total: bytesize.Size(len(s.nodes)) * nodeMemory, HugePageSize: s.hugePageSize},
		Knobs: map[string]string{
			"service:irqbalance": "running",
			"queues:eth0":        "48",
			"irq_affinity:eth0":  "0 0",
			"vm.swappiness":      "60",
			"net.core.somaxconn": "99999",
		},
	}
	for i, id := range s.nodes {
		s.addNode(m, id, i*s.coresPerNode)
	}
	slices.SortFunc(m.CPUs, func(a, b topology.CPU) int { return a.ID - b.ID })
	m.Nodes = append(m.Nodes, topology.Node{ID: 99, Memory: bytesize.GB})
	return m
}

func (s shape) addNode(m *topology.Machine, id, firstCore int) {
	node := topology.Node{ID: id, Memory: nodeMemory}
	for core := firstCore; core < firstCore+s.coresPerNode; core++ {
		siblings := s.onlineCPUs(core)
		for _, cpu := range siblings {
			m.CPUs = append(m.CPUs, topology.CPU{ID: cpu, Node: id, Core: core, Siblings: siblings})
			m.Knobs[fmt.Sprint("online:cpu", cpu)] = "1"
		}
		if len(siblings) > 0 {
			node.CPUs = node.CPUs.Union(siblings)
			m.Cores++
		}
	}

	m.Nodes = append(m.Nodes, node)
	m.Knobs[string(knob.HugePagesKey(id, s.hugePageSize))] = "0"
	if len(node.CPUs) > 0 {
		m.NICs = []topology.NIC{{Name: "eth0", Node: id, Queues: 48, MaxQueues: 48}}
	}
}

func (s shape) onlineCPUs(core int) idset.Set {
	var cpus idset.Set
	for thread := range s.threadsPerCore {
		if s.adjacentSiblings {
			cpus = append(cpus, core*s.threadsPerCore+thread)
		} else {
			cpus = append(cpus, thread*len(s.nodes)*s.coresPerNode+core)
		}
	}
	return cpus.Minus(s.offline)
}

var fourNodes = shape{
	nodes:          idset.Set{0, 1, 2, 3},
	coresPerNode:   32,
	threadsPerCore: 1,
	hugePageSize:   512 * bytesize.MB,
}

// plannedValue returns "" for a knob that the plan does not have.
func plannedValue(p *Plan, key knob.Key) string {
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		if change.Key == key {
			return change.To
		}
	}
	return ""
}

func mustMake(t *testing.T, m *topology.Machine, request Request) *Plan {
	t.Helper()
	p, err := Make(m, request)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func planFourNodes(t *testing.T) *Plan {
	t.Helper()
	request := Request{NIC: "eth0", IRQCPUs: new(12), Spread: AllNodes, HugePages: 200 * bytesize.GB, Gazelle: true}
	return mustMake(t, fourNodes.machine(), request)
}

func TestFourNodesOf32Cores(t *testing.T) {
	p := planFourNodes(t)
	if got := p.Placement.Interrupts.String(); got != "29-31,61-63,93-95,125-127" {
		t.Errorf("the interrupts are on %s", got)
	}

	wantDerived := &Derived{
		ServerFlags: []string{"--cpus", "0-28,32-60,64-92,96-124", "--numa-bind", "0-3", "--huge-pages"},
		OpenGauss:   Threads{ThreadPool: "345,4,(cpubind:1-28,32-60,64-92,96-124)", WALWriter: 0},
		Gazelle: GazelleSettings{
			CPUs:         "28,60,92,124",
			Wakeup:       "27,59,91,123",
			SocketMemory: "2048,2048,2048,2048",
			HugeDir:      "/run/dbdyno/hugetlbfs",
		},
	}
	if !reflect.DeepEqual(p.Derived, wantDerived) {
		t.Errorf("got  %+v\nwant %+v", p.Derived, wantDerived)
	}

	for key, want := range map[knob.Key]string{
		"queues:eth0":                 "12",
		"irq_affinity:eth0":           "29 61 93 125 30 62 94 126 31 63 95 127",
		"nr_hugepages:node3:524288kB": "114",
	} {
		if got := plannedValue(p, key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}

func TestRequestsBeyondTheMachineFail(t *testing.T) {
	m := fourNodes.machine()
	for want, request := range map[string]Request{
		"nodes with online CPUs": {Nodes: idset.Set{99}},
		"ask for fewer":          {Cores: 129},
		"[eth0]":                 {NIC: "eth1"},
		"would need":             {HugePages: 500 * bytesize.GB},
		"for the client":         {Role: Both, Cores: 128},
		"have 32 CPUs":           {NIC: "eth0", IRQCPUs: new(40)},
	} {
		if _, err := Make(m, request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", request, err, want)
		}
	}
}

func TestExport(t *testing.T) {
	files, err := planFourNodes(t).Export("/opt/100% mine/dbdyno")
	if err != nil {
		t.Fatal(err)
	}

	sysctls := files[0].Text
	if !strings.Contains(sysctls, "\nvm.swappiness = 1\n") || !strings.Contains(sysctls, "somaxconn") {
		t.Errorf("the sysctls are:\n%s", sysctls)
	}
	if _, err := Parse(files[1].Text); err != nil {
		t.Errorf("the exported plan does not read back: %v", err)
	}
	unit := files[2].Text
	if !strings.Contains(unit, `ExecStart="/opt/100%% mine/dbdyno" host apply --yes /etc/dbdyno/host-plan.json`) {
		t.Errorf("the unit is:\n%s", unit)
	}
}

func TestUserSysctls(t *testing.T) {
	m := shape{nodes: idset.Set{0, 1}, coresPerNode: 2, threadsPerCore: 1, hugePageSize: 2 * bytesize.MB}.machine()
	m.Nodes = m.Nodes[:2]
	m.Knobs["vm.dirty_background_ratio"] = "10"
	m.Knobs["vm.dirty_background_bytes"] = "0"
	p := mustMake(t, m, Request{
		Skip: []string{"vm.swappiness"},
		Sysctls: []Change{
			{Key: "vm.dirty_background_ratio", To: "5"},
			{Key: "vm.dirty_background_bytes", To: "0"},
			{Key: "vm.nr_hugepages", To: "101"},
			{Key: "kernel.modprobe", To: "x"},
		},
	})

	var got []string
	for _, change := range p.Changes {
		got = append(got, string(change.Key)+"="+change.To)
	}
	want := []string{"vm.dirty_background_ratio=5", "nr_hugepages:node0:2048kB=51", "nr_hugepages:node1:2048kB=50"}
	if !slices.Equal(got, want) {
		t.Errorf("the changes are %v, want %v", got, want)
	}
	if !strings.Contains(fmt.Sprint(p.Unavailable), "modprobe") {
		t.Errorf("kernel.modprobe is not among the unavailable knobs: %v", p.Unavailable)
	}
}
