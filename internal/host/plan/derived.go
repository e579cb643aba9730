package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Derived is the placement in the words of each program that has to keep to it.
type Derived struct {
	// ServerFlags are for `dbdyno server`.
	ServerFlags []string `json:"server_flags"`
	OpenGauss   Threads  `json:"opengauss"`
	Gazelle     struct {
		CPUs         string `json:"num_cpus"`
		Wakeup       string `json:"num_wakeup"`
		SocketMemory string `json:"socket_mem"`
		HugeDir      string `json:"huge_dir"`
	} `json:"gazelle"`
}

// Threads is where openGauss's threads go.
type Threads struct {
	ThreadPool string `json:"thread_pool_attr"`
	// WALWriter is also the value of walwriter_cpu_bind, its later name.
	WALWriter int `json:"wal_writer_cpu"`
	// Nodes is the number of NUMA nodes if the server can spread its shared memory over them, and otherwise 0.
	// That takes a build for ARM, and some of the pool on every node.
	Nodes int `json:"numa_distribute_nodes,omitempty"`
}

// ThreadsOn places them on some CPUs of a machine.
func ThreadsOn(m *topology.Machine, cpus idset.Set) Threads {
	// The log writer spins, so it has a core to itself. It stays among the server's CPUs, or it could not move there.
	p, pool, threads := &planner{m: m}, cpus, Threads{WALWriter: -1}
	if p.m.CoresOf(cpus) > 1 {
		threads.WALWriter, pool = cpus[0], cpus.Minus(p.siblings(cpus[0]))
	}
	nodes := len(p.nodesOf(pool))
	threads.ThreadPool = fmt.Sprintf("%d,%d,(cpubind:%s)", PoolSize(len(pool)), min(max(nodes, 1), 64), pool)
	if m.Architecture == "arm64" && nodes > 1 && nodes == len(m.Nodes) {
		threads.Nodes = nodes
	}
	return threads
}

// PoolSize is the number of threads in openGauss's pool for so many CPUs.
func PoolSize(cpus int) int { return max(min(3, 4096/cpus), 1) * cpus }

// gazelleMemory is what Gazelle gets in huge pages on each of the database's nodes.
const gazelleMemory = 2 * bytesize.GB

func (p *planner) derive() {
	cpus := p.Placement.Database
	if len(cpus) == 0 {
		return
	}
	d := &Derived{ServerFlags: []string{"--cpus", cpus.String()}}
	p.Derived = d
	if nodes := p.memoryNodes(); len(nodes) > 0 && len(nodes) < len(p.m.MemoryNodes()) {
		d.ServerFlags = append(d.ServerFlags, "--numa-bind", nodes.String())
	}
	if p.HugePages > 0 {
		d.ServerFlags = append(d.ServerFlags, "--huge-pages")
	}
	if p.Tmpfs {
		d.ServerFlags = append(d.ServerFlags, "--run-from", knob.TmpfsPath)
	}

	d.OpenGauss = ThreadsOn(p.m, cpus)

	// One thread of the stack on each node's last core, and the one that wakes others on the core before that.
	var stack, wakeup, memory []string
	for _, node := range p.nodesOf(cpus) {
		own := slices.DeleteFunc(node.CPUs.Intersect(cpus), func(id int) bool { return p.siblings(id)[0] != id })
		if len(own) > 0 && node.Memory > 0 {
			stack, wakeup = append(stack, strconv.Itoa(own[len(own)-1])), append(wakeup, strconv.Itoa(own[max(len(own)-2, 0)]))
			memory = append(append(memory, slices.Repeat([]string{"0"}, node.ID-len(memory))...), fmt.Sprint(gazelleMemory.Units(bytesize.MB)))
		}
	}
	d.Gazelle.CPUs, d.Gazelle.Wakeup, d.Gazelle.SocketMemory, d.Gazelle.HugeDir = strings.Join(stack, ","), strings.Join(wakeup, ","), strings.Join(memory, ","), knob.HugetlbfsPath
}

func (p *planner) siblings(id int) idset.Set {
	for _, cpu := range p.m.CPUs {
		if cpu.ID == id {
			return cpu.Siblings
		}
	}
	return idset.Set{id}
}

// memoryNodes is the database's nodes that have memory.
func (p *planner) memoryNodes() (ids idset.Set) {
	for _, node := range p.nodesOf(p.Placement.Database) {
		ids = append(ids, node.ID)
	}
	return ids.Intersect(p.m.MemoryNodes())
}
