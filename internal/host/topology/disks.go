package topology

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Disk is a block device: a drive, or a volume that is made of others.
type Disk struct {
	Name       string        `json:"name"`
	Model      string        `json:"model,omitempty"`
	Size       bytesize.Size `json:"size_bytes"`
	Node       int           `json:"node"`
	Rotational bool          `json:"rotational"`
	Scheduler  string        `json:"scheduler"`
	Schedulers []string      `json:"schedulers"`
	MadeOf     []string      `json:"made_of,omitempty"`
	// Mounts is the file systems on it and on its partitions.
	Mounts []kernel.Mount `json:"mounts"`
}

func (m *Machine) readDisks(root kernel.Root) {
	const sector = 512
	m.Disks = []Disk{}
	mounts := root.Mounts()
	for _, name := range root.List("sys/block", "") {
		path := "sys/block/" + name + "/"
		disk := Disk{Name: name, Model: root.Text(path + "device/model"), Size: bytesize.Size(root.Int(path+"size", 0)) * sector,
			Node: onBus(devices(root, path+"device"), "numa_node").Int("numa_node", NoNode), Rotational: root.Text(path+"queue/rotational") == "1",
			MadeOf: root.List(path+"slaves", ""), Mounts: []kernel.Mount{}}
		if slices.ContainsFunc([]string{"loop", "ram", "zram", "sr", "fd", "nbd"}, func(kind string) bool { return strings.HasPrefix(name, kind) }) {
			continue
		}
		disk.Scheduler, disk.Schedulers = kernel.Chosen(root.Text(path + "queue/scheduler"))
		own := append(root.List(path, name), name, root.Text(path+"dm/name"))
		numbers := []string{root.Text(path + "dev")}
		for _, partition := range root.List(path, name) {
			numbers = append(numbers, root.Text(path+partition+"/dev"))
		}
		for _, mount := range mounts {
			// The kernel calls the device that it booted from /dev/root.
			isRoot := mount.Source == "/dev/root" && slices.Contains(numbers, rootDevice(root))
			if strings.HasPrefix(mount.Source, "/dev/") && (isRoot || slices.Contains(own, filepath.Base(mount.Source))) &&
				!slices.ContainsFunc(disk.Mounts, func(earlier kernel.Mount) bool { return earlier.Source == mount.Source }) {
				disk.Mounts = append(disk.Mounts, mount)
			}
		}
		m.Disks = append(m.Disks, disk)
	}
}

func rootDevice(root kernel.Root) string {
	for line := range strings.Lines(root.Text("proc/self/mountinfo")) {
		if fields := strings.Fields(line); len(fields) > 2 && slices.Contains(fields, "/dev/root") {
			return fields[2]
		}
	}
	return "none"
}
