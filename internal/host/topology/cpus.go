package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Where the kernel describes CPUs and nodes.
const (
	CPUDirectory  = "sys/devices/system/cpu"
	NodeDirectory = "sys/devices/system/node"
)

// CPU is an online CPU, with the kernel's numbers. Those of cores repeat from socket to socket.
type CPU struct {
	ID     int `json:"id"`
	Node   int `json:"node"`
	Socket int `json:"socket"`
	Core   int `json:"core"`
	// Siblings is the online CPUs of its core, itself included.
	Siblings idset.Set `json:"siblings"`
}

// Node is a NUMA node.
type Node struct {
	ID     int           `json:"id"`
	CPUs   idset.Set     `json:"cpus"` // those that are online
	Memory bytesize.Size `json:"memory_bytes"`
	// Distances is to the nodes in the order of their ids.
	Distances []int `json:"distances"`
	HugePages Pools `json:"huge_pages"`
}

// Cache is a kind of cache, of which the machine has Count.
type Cache struct {
	Level int           `json:"level"`
	Type  string        `json:"type"`
	Size  bytesize.Size `json:"size_bytes"`
	Ways  int           `json:"ways,omitempty"`
	Count int           `json:"count"`
}

func cpuPath(id int, name string) string { return fmt.Sprintf("%s/cpu%d/%s", CPUDirectory, id, name) }

// readList prefers a list to the mask that older kernels have in its place.
func readList(root kernel.Root, list, mask string) idset.Set {
	if root.Exists(list) {
		return root.Set(list)
	}
	var ids []int
	digits := strings.ReplaceAll(root.Text(mask), ",", "")
	for i := range min(4*len(digits), idset.MaxID) {
		if digit, _ := strconv.ParseUint(digits[len(digits)-1-i/4:][:1], 16, 8); digit>>(i%4)&1 == 1 {
			ids = append(ids, i)
		}
	}
	return ids
}

func (m *Machine) readCPUs(root kernel.Root) {
	present, online := idset.Set(root.Numbered(CPUDirectory, "cpu")), root.Set(CPUDirectory+"/online")
	if len(online) == 0 {
		online = slices.DeleteFunc(slices.Clone(present), func(id int) bool { return root.Text(cpuPath(id, "online")) == "0" })
	}
	m.Offline = present.Union(root.Set(CPUDirectory + "/present")).Minus(online)
	m.readNodes(root, online)
	for _, id := range online {
		cpu := CPU{ID: id, Node: NoNode,
			Socket: max(root.Int(cpuPath(id, "topology/physical_package_id"), 0), 0), Core: root.Int(cpuPath(id, "topology/core_id"), id),
			Siblings: readList(root, cpuPath(id, "topology/thread_siblings_list"), cpuPath(id, "topology/thread_siblings")).Intersect(online)}
		if i := slices.IndexFunc(m.Nodes, func(node Node) bool { return node.CPUs.Has(id) }); i >= 0 {
			cpu.Node = m.Nodes[i].ID
		} else if links := root.Numbered(cpuPath(id, ""), "node"); len(links) == 1 { // to a node that is offline
			cpu.Node = links[0]
		}
		m.CPUs = append(m.CPUs, cpu)
	}
	for i, cpu := range m.CPUs {
		for _, other := range m.CPUs {
			if !cpu.Siblings.Has(cpu.ID) && other.Socket == cpu.Socket && other.Core == cpu.Core && other.Node == cpu.Node {
				m.CPUs[i].Siblings = m.CPUs[i].Siblings.Union(idset.Set{other.ID})
			}
		}
	}
}

func (m *Machine) readNodes(root kernel.Root, online idset.Set) {
	for _, id := range root.Numbered(NodeDirectory, "node") {
		path := fmt.Sprintf("%s/node%d/", NodeDirectory, id)
		node := Node{ID: id, CPUs: readList(root, path+"cpulist", path+"cpumap").Intersect(online), Distances: append([]int{}, numbers(root.Text(path+"distance"))...),
			Memory: size(root.Fields(path + "meminfo")[fmt.Sprintf("Node %d MemTotal", id)]), HugePages: readPools(root, path+"hugepages")}
		if !root.Exists(path+"cpulist") && !root.Exists(path+"cpumap") {
			node.CPUs = slices.DeleteFunc(slices.Clone(online), func(cpu int) bool { return !root.Exists(cpuPath(cpu, fmt.Sprint("node", id))) })
		}
		m.Nodes = append(m.Nodes, node)
	}
	if len(m.Nodes) == 0 { // a kernel without NUMA
		m.Nodes = []Node{{CPUs: online, Memory: m.Memory.Total, Distances: []int{}, HugePages: m.Memory.HugePages}}
	}
}

func (m *Machine) readCaches(root kernel.Root) {
	counts, seen := map[Cache]int{}, map[int]idset.Set{}
	for _, cpu := range m.CPUs {
		for _, index := range root.Numbered(cpuPath(cpu.ID, "cache"), "index") {
			if seen[index].Has(cpu.ID) {
				continue
			}
			path := cpuPath(cpu.ID, fmt.Sprintf("cache/index%d/", index))
			seen[index] = seen[index].Union(readList(root, path+"shared_cpu_list", path+"shared_cpu_map"))
			counts[Cache{Level: root.Int(path+"level", 0), Type: strings.ToLower(root.Text(path + "type")),
				Size: size(root.Text(path + "size")), Ways: root.Int(path+"ways_of_associativity", 0)}]++
		}
	}
	m.Caches = []Cache{}
	for cache, count := range counts {
		cache.Count = count
		m.Caches = append(m.Caches, cache)
	}
	slices.SortFunc(m.Caches, func(a, b Cache) int {
		return cmp.Or(a.Level-b.Level, strings.Compare(a.Type, b.Type), cmp.Compare(a.Size, b.Size), a.Ways-b.Ways)
	})
}
