package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// advise names what would destroy data, cut a connection or need a reboot, where the machine shows a reason for it.
func (p *planner) advise() {
	m := p.m
	if m.Virtual {
		p.advisef("This is a virtual machine: its CPUs and nodes may not be the hardware's, and its neighbours take a share.")
	} else {
		p.adviseBIOS()
	}
	if m.Architecture == "arm64" && m.Memory.PageSize == 4*bytesize.KB && p.Role != Client {
		p.advisef("The kernel has pages of 4 kB. One with 64 kB pages misses the TLB less, and its huge pages are 512 MB; that takes another kernel and a reboot.")
	}
	if m.Architecture == "arm64" && !m.Virtual && !strings.Contains(m.BootFlags, "iommu.passthrough=1") {
		p.advisef("The boot flag iommu.passthrough=1, or the SMMU off in the BIOS, spares each packet and disk request a translation, at the cost of isolation.")
	}
	if _, has := p.value(knob.Feature.Key("STEAL")); has && len(m.Nodes) > 2 && !strings.Contains(m.BootFlags, "sched_steal_node_limit") {
		p.advisef("With %d nodes, some kernels ignore STEAL unless they are booted with sched_steal_node_limit=%[1]d.", len(m.Nodes))
	}
	if strings.Contains(m.BootFlags, "isolcpus=") {
		p.advisef("The boot flag isolcpus keeps the scheduler from spreading a server's threads over those CPUs; remove it, or leave them out of the placement.")
	}
	if len(m.Filters) > 0 {
		p.advisef("Packets may pass a firewall (%s), which costs CPU for each. dbdyno leaves it alone; on a private network, exempt the database's port from connection tracking.",
			strings.Join(m.Filters, ", "))
	}
	p.adviseNICs()
	if p.Role != Client {
		p.adviseDisks()
	}
}

func (p *planner) adviseBIOS() {
	m := p.m
	p.advisef("In the BIOS (%s), choose the performance power profile, and compare machines only with the same prefetch and SMT settings.", cmp.Or(m.BIOS, "version not known"))
	if m.Sockets > len(m.Nodes) && len(m.Offline) == 0 {
		p.advisef("%d sockets show as %d NUMA nodes: turn node interleaving off in the BIOS, so that memory can be placed.", m.Sockets, len(m.Nodes))
	}
	if strings.HasPrefix(m.Model, "Kunpeng 920") {
		const mostOnADie = 40
		p.advisef("On a Kunpeng 920, guides for databases turn CPU prefetching off in the BIOS; measure both ways.")
		if slices.ContainsFunc(m.Nodes, func(node topology.Node) bool { return m.CoresOf(node.CPUs) > mostOnADie }) {
			p.advisef("A node has the cores of more than one die: turn die interleaving off in the BIOS, so that each die is a node.")
		}
	}
	for _, node := range m.Nodes {
		if node.Memory == 0 && len(node.CPUs) > 0 && m.Memory.Total > 0 {
			p.advisef("Node %d has CPUs and shows no memory; if it has none, spread the modules over all channels.", node.ID)
		}
	}
}

func (p *planner) adviseNICs() {
	for _, nic := range p.nics {
		if nic.Firmware != "" {
			p.advisef("%s has the firmware %s; compare that with the vendor's latest. dbdyno updates no firmware.", nic.Name, nic.Firmware)
		}
		if nic.Speed > 0 && nic.Speed <= 1000 && len(p.m.CPUs) > 16 {
			p.advisef("%s runs at %d Mbit/s, which %d CPUs can fill; use a faster link.", nic.Name, nic.Speed, len(p.m.CPUs))
		}
		if len(p.Placement.Interrupts) == 0 {
			p.advisef("No CPU is kept for the interrupts of %s; --irq-cpus keeps some.", nic.Name)
		}
	}
	if p.Gazelle {
		p.advisef("Gazelle needs a NIC bound to DPDK, as by `dpdk-devbind -b vfio-pci`. That takes it from the kernel, with every connection on it, so do it yourself, from a console.")
	}
}

func (p *planner) adviseDisks() {
	var drives []string
	striped := false
	for _, disk := range p.m.Disks {
		if striped = striped || len(disk.MadeOf) > 1; strings.HasPrefix(disk.Name, "nvme") {
			drives = append(drives, disk.Name)
		}
		for _, mount := range disk.Mounts {
			if slices.Contains([]string{"ext3", "ext4", "xfs"}, mount.Type) && !slices.Contains(mount.Options, "noatime") && !strings.HasPrefix(mount.Path, "/boot") && !slices.Contains(mount.Options, "ro") {
				p.advisef("If the database is on %s, mount it with noatime.", mount.Path)
			}
			if slices.Contains(mount.Options, "nobarrier") || mount.Option("barrier") == "0" {
				p.advisef("%s is mounted without barriers, so a commit may not survive a power cut, whatever the database's settings.", mount.Path)
			}
		}
		if disk.Rotational && !p.m.Virtual && len(disk.MadeOf) == 0 {
			p.advisef("%s says that it spins; keep the log, at least, on a solid-state drive.", disk.Name)
		}
	}
	if len(drives) > 1 && !striped {
		p.advisef("There are %d NVMe drives and no stripe. Give the log one of its own with --log-dir, or stripe them; mkfs and mdadm destroy what is on them, so dbdyno runs neither.", len(drives))
	}
}
