package topology

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Where the kernel keeps frequencies and the shares of the cache.
const (
	FrequencyDirectory = CPUDirectory + "/cpufreq"
	UncoreDirectory    = CPUDirectory + "/intel_uncore_frequency"
	ResctrlDirectory   = "sys/fs/resctrl"
)

// Clock is CPUs, or a part of the uncore, that share a frequency. All frequencies are in kHz.
type Clock struct {
	Name string    `json:"name"`
	CPUs idset.Set `json:"cpus,omitempty"`
	// Min and Max are what the hardware can do. Steps is empty if it can do all between them.
	Min       int      `json:"min_khz"`
	Max       int      `json:"max_khz"`
	Steps     []int    `json:"steps_khz,omitempty"`
	Driver    string   `json:"driver,omitempty"`
	Governors []string `json:"governors,omitempty"`
}

// LastLevel is the last-level caches, and how resctrl can divide each.
type LastLevel struct {
	// Domains is the CPUs of each cache, by its id.
	Domains map[int]idset.Set `json:"domains"`
	// Ways is 0 if the kernel cannot divide it.
	Ways    int `json:"ways"`
	MinWays int `json:"min_ways"`
	// Resources is L3, or L3CODE and L3DATA where those are set apart.
	Resources []string `json:"resources,omitempty"`
}

func numbers(text string) (all []int) {
	for field := range strings.FieldsSeq(text) {
		if n, err := strconv.Atoi(field); err == nil {
			all = append(all, n)
		}
	}
	return all
}

// ClockDirectory is that of a cpufreq policy, which before Linux 4.3 only its CPU has.
func ClockDirectory(root kernel.Root, policy string) string {
	if path := FrequencyDirectory + "/" + policy; root.Exists(path) {
		return path + "/"
	}
	return CPUDirectory + "/cpu" + strings.TrimPrefix(policy, "policy") + "/cpufreq/"
}

func (m *Machine) readClocks(root kernel.Root) {
	m.Clocks, m.Uncore = []Clock{}, []Clock{}
	var covered idset.Set
	for _, id := range m.Online().Union(m.Offline) {
		name := fmt.Sprint("policy", id)
		if path := ClockDirectory(root, name); !covered.Has(id) && root.Int(path+"cpuinfo_max_freq", 0) > 0 {
			clock := Clock{Name: name, CPUs: idset.Of(append(numbers(root.Text(path+"related_cpus")), id)...).Intersect(m.Online()),
				Min: root.Int(path+"cpuinfo_min_freq", 0), Max: root.Int(path+"cpuinfo_max_freq", 0), Steps: idset.Of(numbers(root.Text(path + "scaling_available_frequencies"))...),
				Driver: root.Text(path + "scaling_driver"), Governors: strings.Fields(root.Text(path + "scaling_available_governors"))}
			m.Clocks, covered = append(m.Clocks, clock), covered.Union(clock.CPUs)
		}
	}
	// A write to a package would overwrite each of its parts, where it has those.
	names := root.List(UncoreDirectory, "uncore")
	if len(names) == 0 {
		names = root.List(UncoreDirectory, "package_")
	}
	for _, name := range names {
		path := UncoreDirectory + "/" + name + "/initial_"
		m.Uncore = append(m.Uncore, Clock{Name: name, Min: root.Int(path+"min_freq_khz", 0), Max: root.Int(path+"max_freq_khz", 0)})
	}
}

func (m *Machine) readLastLevel(root kernel.Root) {
	last := LastLevel{Domains: map[int]idset.Set{}, MinWays: 1}
	var covered idset.Set
	for _, cpu := range m.CPUs {
		// Where the kernel gives a cache no id, resctrl counts them in order.
		if path := cpuPath(cpu.ID, "cache/index3/"); root.Text(path+"level") == "3" && !covered.Has(cpu.ID) {
			id, shared := root.Int(path+"id", len(last.Domains)), readList(root, path+"shared_cpu_list", path+"shared_cpu_map").Union(idset.Set{cpu.ID})
			last.Domains[id], covered = last.Domains[id].Union(shared.Intersect(m.Online())), covered.Union(shared)
		}
	}
	for _, name := range root.List(ResctrlDirectory+"/info", "L3") {
		path := ResctrlDirectory + "/info/" + name
		if mask, err := strconv.ParseUint(root.Text(path+"/cbm_mask"), 16, 64); err == nil {
			last.Resources, last.Ways, last.MinWays = append(last.Resources, name), bits.OnesCount64(mask), max(root.Int(path+"/min_cbm_bits", 1), 1)
		}
	}
	// Until resctrl is mounted, the ways of the cache stand for the bits of its mask.
	if i := slices.IndexFunc(m.Caches, func(c Cache) bool { return c.Level == 3 }); i >= 0 && !root.Exists(ResctrlDirectory+"/info") && m.HasFileSystem("resctrl") &&
		(m.Architecture != "amd64" || slices.Contains(strings.Fields(root.Fields("proc/cpuinfo")["flags"]), "cat_l3")) {
		last.Resources, last.Ways = []string{"L3"}, min(m.Caches[i].Ways, 32)
	}
	m.LastLevel = last
}
