package topology

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
)

func TestOddMachines(t *testing.T) {
	// Nodes 0, 2 and 5, the last without CPUs; CPU 3 is offline, and CPU 4 is on a node that is.
	// The lists end as in Linux 5.15.
	root := kerneltest.Tree(t, `
		cpu/online 0-2,4␀
		cpu/present 0-4
		cpu/cpu{0,1}/topology/physical_package_id 36
		cpu/cpu{0,1}/topology/core_id 7
		cpu/cpu{0,1}/topology/thread_siblings_list 0-1␀
		cpu/cpu2/topology/physical_package_id 8442
		cpu/cpu2/topology/thread_siblings 00000000,0000000c
		cpu/cpu4/node1 -> ../../node/node1
		cpu/cpu{0,1}/cache/index3/level 3
		cpu/cpu{0,1}/cache/index3/size 30720K
		cpu/cpu{0,1}/cache/index3/shared_cpu_list 0-1
		node/node0/cpulist 0-1
		node/node0/meminfo Node 0 MemTotal: 1048576 kB
		node/node0/distance 10 20 30
		node/node2/cpumap 0c
		node/node5/cpulist
		node/node5/meminfo Node 5 MemTotal: 2048 kB
		proc/meminfo Hugepagesize: 524288 kB
		proc/cpuinfo CPU implementer : 0x48\nCPU part : 0xd01
		proc/cmdline iommu.passthrough=1 rd.iscsi.password=hunter2`)
	m, err := Read(root)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(m.CPUs, m.Offline, m.Sockets, m.Cores,
		m.Nodes, m.MemoryNodes(),
		m.Caches, m.Memory.PageSize, m.Model, m.BootFlags)
	want := "[{0 0 36 7 0-1} {1 0 36 7 0-1} {2 2 8442 2 2} {4 1 0 4 4}] 3 3 3" +
		" [{0 0-1 1 GB [10 20 30] []} {2 2 0 bytes [] []} {5  2 MB [] []}] 0,5" +
		" [{3  30 MB 0 1}] 64 kB Kunpeng 920 iommu.passthrough=1 rd.iscsi.password=***\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestMachinesThatShowLittle(t *testing.T) {
	m, err := Read(kerneltest.Tree(t, "cpu/cpu{0,1}/uevent\ncpu/cpu2/online 0"))
	if err != nil || fmt.Sprint(m.Nodes[0].CPUs, m.Offline, m.Cores) != "0-1 2 2" {
		t.Errorf("a machine that shows next to nothing reads as %+v, %v", m, err)
	}
	if _, err := Read(kerneltest.Tree(t, "")); err == nil {
		t.Error("an empty directory was read as a machine")
	}
}

func TestInterruptsAreFoundByDeviceAndOrderedByQueue(t *testing.T) {
	for names, want := range map[string]string{
		"mlx5_async0@pci:0000:3b:00.0 mlx5_comp10@pci:0000:3b:00.0 mlx5_comp2@pci:0000:3b:00.0": "42:0 41:1",
		"hclge-misc hns3-0000:7d:00.0-TxRx-0 hns3-0000:7d:00.0-TxRx-2":                          "41:0 42:1",
		"virtio0-config virtio0-input.0 virtio0-output.0":                                       "41:0 42:0",
		"i40e-0000:60:00.0:misc i40e-eth1-TxRx-0 i40e-eth1-TxRx-1":                              "41:0 42:1",
		"eth1_rxq1 eth1_txq1 eth1_rxq0":                                                         "42:0 40:1 41:1",
		"eth1 other third":                                                                      "40:0 41:1 42:2",
	} {
		table := `CPU0\n 39: 5 PCI-MSI eth1-TxRx-0\n 43: 5 PCI-MSI eth10-TxRx-0`
		for i, name := range strings.Fields(names) {
			table += fmt.Sprintf(`\n %d: 1 PCI-MSI %s`, 40+i, name)
		}
		m, err := Read(kerneltest.Tree(t, `
			cpu/online 0
			sys/devices/pci0/0000:3b:00.0/msi_irqs/{40,41,42} msix
			sys/devices/pci0/0000:3b:00.0/numa_node 1
			sys/devices/pci0/0000:3b:00.0/virtio0/uevent
			sys/class/net/eth1/device -> ../../../devices/pci0/0000:3b:00.0/virtio0
			sys/class/net/lo/mtu 65536
			proc/interrupts `+table))
		if err != nil || len(m.NICs) != 1 || m.NICs[0].Node != 1 {
			t.Fatalf("got %+v, %v", m, err)
		}
		var got []string
		for _, interrupt := range m.NICs[0].Interrupts {
			got = append(got, fmt.Sprint(interrupt.Number, ":", interrupt.Queue))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gave %v", names, got)
		}
	}
}
