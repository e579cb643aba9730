package topology

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// NIC is a network interface that has a device.
type NIC struct {
	Name     string `json:"name"`
	Up       bool   `json:"up"`
	Node     int    `json:"node"`
	Address  string `json:"bus_address,omitempty"`
	Driver   string `json:"driver,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	Speed    int    `json:"speed_mbit,omitempty"`
	MTU      int    `json:"mtu,omitempty"`
	// Master is the bond or the bridge that it is part of.
	Master string `json:"master,omitempty"`
	Queues int    `json:"queues"`
	// MaxQueues is 0 if their number cannot be set.
	MaxQueues  int                       `json:"max_queues"`
	Interrupts []Interrupt               `json:"interrupts"`
	Offloads   map[string]kernel.Offload `json:"offloads"`
}

// Interrupt is one that carries a NIC's traffic.
type Interrupt struct {
	Number int    `json:"irq"`
	Name   string `json:"name"`
	// Queue counts from 0 without gaps. A queue may have one interrupt for each direction.
	Queue int       `json:"queue"`
	CPUs  idset.Set `json:"cpus"`
	// Managed is true if the kernel places it, and no one else may.
	Managed bool `json:"managed,omitempty"`
}

const netDirectory = "sys/class/net/"

func linkName(root kernel.Root, path string) string {
	if target, err := os.Readlink(root.Path(path)); err == nil {
		return filepath.Base(target)
	}
	return ""
}

// devices lists the directory of a device and those of its parents, among which is the one on the PCI bus.
func devices(root kernel.Root, link string) (chain []kernel.Root) {
	path, err := filepath.EvalSymlinks(root.Path(link))
	for ; err == nil && filepath.Base(path) != "devices" && filepath.Base(path) != "sys" && path != filepath.Dir(path); path = filepath.Dir(path) {
		chain = append(chain, kernel.Root(path))
	}
	return chain
}

// onBus is the nearest of those that has a file.
func onBus(chain []kernel.Root, file string) kernel.Root {
	if i := slices.IndexFunc(chain, func(device kernel.Root) bool { return device.Exists(file) }); i >= 0 {
		return chain[i]
	}
	return os.DevNull
}

func (m *Machine) readNICs(root kernel.Root) {
	m.NICs = []NIC{}
	for _, name := range root.List(netDirectory, "") {
		path := netDirectory + name + "/"
		if !root.Exists(path + "device") {
			continue
		}
		adapter, _ := root.Adapter(name) // what it does not say stays empty
		bus := onBus(devices(root, path+"device"), "numa_node")
		nic := NIC{Name: name, Up: slices.Contains([]string{"up", "unknown"}, root.Text(path+"operstate")), Node: bus.Int("numa_node", NoNode),
			Driver: cmp.Or(adapter.Driver, linkName(root, path+"device/driver")), Firmware: adapter.Firmware, Master: linkName(root, path+"master"),
			Speed: max(root.Int(path+"speed", 0), 0), MTU: root.Int(path+"mtu", 0), MaxQueues: adapter.MaxChannels,
			Queues: cmp.Or(adapter.Channels, len(root.Numbered(path+"queues", "rx-"))), Interrupts: ReadInterrupts(root, name), Offloads: adapter.Offloads}
		if bus.Exists("numa_node") {
			nic.Address = filepath.Base(string(bus))
		}
		m.NICs = append(m.NICs, nic)
	}
}

// queueInterrupt matches the names of virtio, mlx5, hns3, hinic, i40e, ice, ixgbe, bnxt and ena, with the queue's number.
var queueInterrupt = regexp.MustCompile(`(?i)(?:(?:in|out)put\.|_comp|[-_](?:txrx|tx-rx|rx|tx|rxq|txq|qp|fp)-?)(\d+)(?:@.*)?$`)

// ReadInterrupts finds a NIC's by its device, since their names need not hold that of the interface, and may
// hold that of another. They are in the order of their queues.
func ReadInterrupts(root kernel.Root, nic string) []Interrupt {
	chain := devices(root, netDirectory+nic+"/device")
	chain = chain[:min(len(chain), 2)] // a bridge further up has interrupts of its own
	numbers := idset.Set(onBus(chain, "msi_irqs").Numbered("msi_irqs", ""))
	all, queued := []Interrupt{}, []Interrupt{}
	for line := range strings.Lines(root.Text("proc/interrupts")) {
		label, rest, _ := strings.Cut(line, ":")
		number, err := strconv.Atoi(strings.TrimSpace(label))
		fields := strings.Fields(rest)
		if err != nil || len(fields) == 0 {
			continue
		}
		name := fields[len(fields)-1]
		// Without MSI, or on a bus that has none, only a name tells.
		named := name == nic || strings.HasPrefix(name, nic+"-") || (len(chain) > 0 && strings.HasPrefix(name, filepath.Base(string(chain[0]))+"-"))
		if !numbers.Has(number) && (len(numbers) > 0 || !named) {
			continue
		}
		path := fmt.Sprintf("proc/irq/%d/smp_affinity_list", number)
		info, err := os.Stat(root.Path(path))
		interrupt := Interrupt{Number: number, Name: name, Queue: len(all), CPUs: root.Set(path), Managed: err == nil && info.Mode().Perm()&0o200 == 0}
		if all = append(all, interrupt); queueInterrupt.MatchString(name) {
			interrupt.Queue, _ = strconv.Atoi(queueInterrupt.FindStringSubmatch(name)[1])
			queued = append(queued, interrupt)
		}
	}
	if len(queued) == 0 {
		return all
	}
	slices.SortStableFunc(queued, func(a, b Interrupt) int { return a.Queue - b.Queue })
	rank := map[int]int{}
	for i, interrupt := range queued { // hns3 counts in twos
		if _, seen := rank[interrupt.Queue]; !seen {
			rank[interrupt.Queue] = len(rank)
		}
		queued[i].Queue = rank[interrupt.Queue]
	}
	return queued
}

// defaultRoute is the interface that it leaves by.
func defaultRoute(root kernel.Root) string {
	for line := range strings.Lines(root.Text("proc/net/route")) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[1] == "00000000" {
			return fields[0]
		}
	}
	return ""
}
