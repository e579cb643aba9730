package plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// shape is a machine to generate. Its NIC is on its last node with CPUs.
type shape struct {
	nodes          idset.Set
	cores, threads int // for each node, and each core
	adjacent       bool
	offline        idset.Set
	hugePage       bytesize.Size
}

func (s shape) machine() *topology.Machine {
	m := &topology.Machine{Memory: topology.Memory{Total: bytesize.Size(len(s.nodes)) * 128 * bytesize.GB, HugePageSize: s.hugePage},
		Knobs: map[string]string{"service:irqbalance": "running", "queues:eth0": "48", "irq_affinity:eth0": "0 0", "vm.swappiness": "60", "net.core.somaxconn": "99999"}}
	all := len(s.nodes) * s.cores
	for i, id := range s.nodes {
		node := topology.Node{ID: id, Memory: 128 * bytesize.GB}
		for core := i * s.cores; core < (i+1)*s.cores; core++ {
			var siblings idset.Set
			for thread := range s.threads {
				siblings = append(siblings, map[bool]int{true: core*s.threads + thread, false: thread*all + core}[s.adjacent])
			}
			siblings = siblings.Minus(s.offline)
			for _, cpu := range siblings {
				m.CPUs, m.Knobs[fmt.Sprint("online:cpu", cpu)] = append(m.CPUs, topology.CPU{ID: cpu, Node: id, Core: core, Siblings: siblings}), "1"
			}
			node.CPUs, m.Cores = node.CPUs.Union(siblings), m.Cores+min(len(siblings), 1)
		}
		if m.Nodes, m.Knobs[string(knob.HugePagesKey(id, s.hugePage))] = append(m.Nodes, node), "0"; len(node.CPUs) > 0 {
			m.NICs = []topology.NIC{{Name: "eth0", Node: id, Queues: 48, MaxQueues: 48}}
		}
	}
	slices.SortFunc(m.CPUs, func(a, b topology.CPU) int { return a.ID - b.ID })
	m.Nodes = append(m.Nodes, topology.Node{ID: 99, Memory: bytesize.GB})
	return m
}

func (p *Plan) to(key knob.Key) string {
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		if change.Key == key {
			return change.To
		}
	}
	return ""
}

func TestAnyMachineIsDividedSoundly(t *testing.T) {
	random, made := rand.New(rand.NewPCG(5, 5)), 0
	some := func(most int) int { return random.IntN(2) * random.IntN(most+1) }
	for range 3000 {
		s := shape{cores: 1 + random.IntN(12), threads: 1 << random.IntN(3), adjacent: random.IntN(2) == 0, hugePage: 2 * bytesize.MB << (8 * random.IntN(2))}
		for range 1 + random.IntN(5) {
			s.nodes = s.nodes.Union(idset.Set{random.IntN(9)})
		}
		for range some(6) {
			s.offline = s.offline.Union(idset.Set{1 + random.IntN(24)})
		}
		m := s.machine()
		r := Request{Role: []Role{Server, Client, Both}[random.IntN(3)], NIC: []string{"", "eth0"}[random.IntN(2)], Spread: []Spread{"", AllNodes}[random.IntN(2)],
			Cores: some(m.Cores), Nodes: s.nodes[:some(len(s.nodes))], Offline: random.IntN(2) == 0}
		if r.Role != Client {
			r.HugePages = bytesize.Size(some(100)) * bytesize.GB
		}
		if random.IntN(2) == 0 {
			r.IRQCPUs = new(random.IntN(9))
		}
		p, err := Make(m, r)
		if err != nil {
			// With a core to spare for each use, there is no reason to refuse.
			if r.IRQCPUs == nil && r.Cores == 0 && s.cores >= 4 && len(s.offline) == 0 {
				t.Fatalf("%+v on %+v: %v", r, s, err)
			}
			continue
		}
		made++
		if fault := check(m, r, p); fault != "" {
			t.Fatalf("%+v on %+v: %s, in %+v", r, s, fault, p)
		}
	}
	if made < 2000 {
		t.Errorf("only %d plans were made", made)
	}
}

func check(m *topology.Machine, r Request, p *Plan) string {
	place := p.Placement
	main := map[bool]idset.Set{true: place.Client, false: place.Database}[r.Role == Client]
	parts := []idset.Set{place.Database, place.Interrupts, place.Client, place.Spare}
	var reserved bytesize.Size
	for _, cpu := range m.CPUs {
		pages, _ := strconv.Atoi(p.to(knob.HugePagesKey(cpu.Node, m.Memory.HugePageSize)))
		if cpu.ID == m.Node(cpu.Node).CPUs[0] {
			reserved += bytesize.Size(pages) * m.Memory.HugePageSize
		}
		switch {
		case !slices.ContainsFunc(parts, func(part idset.Set) bool { return len(cpu.Siblings.Minus(part)) == 0 }):
			return "siblings are apart"
		case main.Has(cpu.ID) && len(r.Nodes) > 0 && !r.Nodes.Has(cpu.Node):
			return "a CPU is on another node"
		case place.Interrupts.Has(cpu.ID) && r.NIC != "" && r.Spread == "" && cpu.Node != m.NICs[0].Node:
			return "an interrupt is away from its NIC"
		case (p.to(knob.Online.Key(fmt.Sprint("cpu", cpu.ID))) == "0") != (r.Offline && place.Spare.Has(cpu.ID)):
			return "the wrong CPUs go offline"
		case pages > 0 && len(m.Node(cpu.Node).CPUs.Intersect(place.Database)) == 0:
			return "huge pages are away from the database"
		}
	}
	pinned, _ := idset.Parse(strings.ReplaceAll(p.to("irq_affinity:eth0"), " ", ","))
	text, _ := json.Marshal(p)
	again, err := Parse(string(text))
	switch {
	case !slices.Equal(slices.Sorted(slices.Values(slices.Concat(parts...))), m.Online()):
		return "the online CPUs are not each in one part"
	case len(main) == 0 || (len(place.Client) > 0) != (r.Role != Server) || (len(place.Database) > 0) != (r.Role != Client):
		return "the parts are not the role's"
	case r.Cores > 0 && m.CoresOf(main) != r.Cores:
		return "the number of cores is another"
	case r.IRQCPUs != nil && (len(place.Interrupts) < *r.IRQCPUs || len(place.Interrupts) > *r.IRQCPUs+3):
		return "the number of CPUs for interrupts is another"
	case r.NIC != "" && (!slices.Equal(pinned, place.Interrupts) || (len(pinned) > 0 && p.Changes[0].Key != "service:irqbalance")):
		return "the interrupts are not on their CPUs, after irqbalance has stopped"
	case reserved < r.HugePages || reserved > r.HugePages*11/10+3*bytesize.GB:
		return "the huge pages do not match the cache"
	case p.to("net.core.somaxconn") != "" && p.to("net.core.somaxconn") != "99999":
		return "a limit is lowered"
	case err != nil || !reflect.DeepEqual(again.Changes, p.Changes):
		return fmt.Sprint("it does not read back: ", err)
	default:
		return ""
	}
}

func TestFourNodesOf32Cores(t *testing.T) {
	m := shape{nodes: idset.Set{0, 1, 2, 3}, cores: 32, threads: 1, hugePage: 512 * bytesize.MB}.machine()
	p, err := Make(m, Request{NIC: "eth0", IRQCPUs: new(12), Spread: AllNodes, HugePages: 200 * bytesize.GB, Gazelle: true})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(p.Placement.Interrupts, *p.Derived, p.to("queues:eth0"), p.to("irq_affinity:eth0"), p.to("nr_hugepages:node3:524288kB"))
	if want := "29-31,61-63,93-95,125-127 {[--cpus 0-28,32-60,64-92,96-124 --numa-bind 0-3 --huge-pages] {345,4,(cpubind:1-28,32-60,64-92,96-124) 0 0} " +
		"{28,60,92,124 27,59,91,123 2048,2048,2048,2048 /run/dbdyno/hugetlbfs}} 12 29 61 93 125 30 62 94 126 31 63 95 127 114\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	for want, request := range map[string]Request{
		"nodes with online CPUs": {Nodes: idset.Set{99}}, "ask for fewer": {Cores: 129}, "[eth0]": {NIC: "eth1"}, "would need": {HugePages: 500 * bytesize.GB},
		"for the client": {Role: Both, Cores: 128}, "have 32 CPUs": {NIC: "eth0", IRQCPUs: new(40)},
	} {
		if _, err := Make(m, request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", request, err)
		}
	}
	files, err := p.Export("/opt/100% mine/dbdyno")
	if _, parseErr := Parse(files[1].Text); err != nil || parseErr != nil || !strings.Contains(files[0].Text, "\nvm.swappiness = 1\n") ||
		!strings.Contains(files[0].Text, "somaxconn") || !strings.Contains(files[2].Text, `ExecStart="/opt/100%% mine/dbdyno" host apply --yes /etc/dbdyno/host-plan.json`) {
		t.Errorf("the export is %v: %v, %v", files, err, parseErr)
	}
}

func TestOwnSysctls(t *testing.T) {
	m := shape{nodes: idset.Set{0, 1}, cores: 2, threads: 1, hugePage: 2 * bytesize.MB}.machine()
	m.Nodes = m.Nodes[:2]
	m.Knobs["vm.dirty_background_ratio"], m.Knobs["vm.dirty_background_bytes"] = "10", "0"
	p, err := Make(m, Request{Skip: []string{"vm.swappiness"}, Sysctls: []Change{{Key: "vm.dirty_background_ratio", To: "5"}, {Key: "vm.dirty_background_bytes", To: "0"},
		{Key: "vm.nr_hugepages", To: "101"}, {Key: "kernel.modprobe", To: "x"}}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, change := range p.Changes {
		got = append(got, string(change.Key)+"="+change.To)
	}
	if want := "[vm.dirty_background_ratio=5 nr_hugepages:node0:2048kB=51 nr_hugepages:node1:2048kB=50]"; fmt.Sprint(got) != want || !strings.Contains(fmt.Sprint(p.Unavailable), "modprobe") {
		t.Errorf("got %v", got)
	}
}

func TestAnEditedPlanReachesOnlyKnownKnobs(t *testing.T) {
	for _, key := range []string{"/etc/passwd", "../../etc/passwd", "kernel.core_pattern", "kernel.modprobe", "vm.drop_caches", "vm/swappiness", "sysctl:vm.swappiness",
		"scheduler:../../x", "scheduler:..", "scheduler:vda/../vdb", "mount:/home", "mount:ext4", "service:sshd", "online:cpu1/../x", "cpuset:/a", "irq:1", "scheduler:vda\n", ""} {
		if text, _ := json.Marshal(Plan{Changes: []Change{{Key: knob.Key(key), To: "1"}}}); parseError(string(text)) == "" {
			t.Errorf("%q was taken", key)
		}
	}
	for text, want := range map[string]string{
		`{"changes": [{"key": "vm.swappiness", "to": "1\nkernel.x = 2"}]}`:                    "not a value",
		`{"changes": [{"key": "vm.swappiness"}]}`:                                             `no "to"`,
		`{"changes": [{"key": "vm.swappiness", "to": 1, "path": "/etc"}]}`:                    "unknown field",
		`{"changes": [{"key": "vm.swappiness", "to": 1}, {"key": "vm.swappiness", "to": 2}]}`: "twice",
		`{"changes": [], "unchanged": [{"key": "kernel.core_pattern", "to": "x"}]}`:           "not a knob",
		"{\"changes\": [\n{\"key\": \"vm.swappiness\", \"to\": 1},\n]}":                       "line 3",
		`{"format": 2, "new": 1}`: "newer", `{}`: `no "changes"`, `{"changes": []} {}`: "text after",
	} {
		if got := parseError(text); !strings.Contains(got, want) {
			t.Errorf("%s gave %q", text, got)
		}
	}
}

func parseError(text string) string {
	if _, err := Parse(text); err != nil {
		return err.Error()
	}
	return ""
}

func TestFormat1Reads(t *testing.T) {
	p, err := Read("testdata/format1.json")
	if err != nil || p.Placement.Database.String() != "0-1" || p.to("vm.swappiness") != "1" || p.Derived.OpenGauss.ThreadPool == "" {
		t.Errorf("got %+v, %v", p, err)
	}
}
