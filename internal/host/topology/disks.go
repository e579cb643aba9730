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

// notDisks begins the names of block devices that hold no database.
var notDisks = []string{"loop", "ram", "zram", "sr", "fd", "nbd"}

func (m *Machine) readDisks(root kernel.Root) {
	const sector = 512
	m.Disks = []Disk{}
	mounts := root.Mounts()
	for _, name := range root.List("sys/block", "") {
		if slices.ContainsFunc(notDisks, func(kind string) bool { return strings.HasPrefix(name, kind) }) {
			continue
		}
		path := "sys/block/" + name + "/"
		disk := Disk{
			Name:       name,
			Model:      root.Text(path + "device/model"),
			Size:       bytesize.Size(root.Int(path+"size", 0)) * sector,
			Node:       nearestWith(devices(root, path+"device"), "numa_node").Int("numa_node", NoNode),
			Rotational: root.Text(path+"queue/rotational") == "1",
			MadeOf:     root.List(path+"slaves", ""),
			Mounts:     mountsOn(root, name, mounts),
		}
		disk.Scheduler, disk.Schedulers = kernel.Chosen(root.Text(path + "queue/scheduler"))
		m.Disks = append(m.Disks, disk)
	}
}

// mountsOn returns the first mount of a disk, and of each of its partitions.
func mountsOn(root kernel.Root, disk string, all []kernel.Mount) []kernel.Mount {
	path := "sys/block/" + disk + "/"
	names := []string{disk, root.Text(path + "dm/name")}
	deviceNumbers := []string{root.Text(path + "dev")}
	for _, partition := range root.List(path, disk) {
		names = append(names, partition)
		deviceNumbers = append(deviceNumbers, root.Text(path+partition+"/dev"))
	}

	mounts := []kernel.Mount{}
	seen := map[string]bool{}
	for _, mount := range all {
		// The kernel calls the device that it booted from /dev/root.
		isRoot := mount.Source == "/dev/root" && slices.Contains(deviceNumbers, rootDevice(root))
		isNamed := strings.HasPrefix(mount.Source, "/dev/") && slices.Contains(names, filepath.Base(mount.Source))
		if (isRoot || isNamed) && !seen[mount.Source] {
			seen[mount.Source] = true
			mounts = append(mounts, mount)
		}
	}
	return mounts
}

func rootDevice(root kernel.Root) string {
	for line := range strings.Lines(root.Text("proc/self/mountinfo")) {
		if fields := strings.Fields(line); len(fields) > 2 && slices.Contains(fields, "/dev/root") {
			return fields[2]
		}
	}
	return "none"
}
