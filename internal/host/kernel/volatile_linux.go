package kernel

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// VolatileStorage names the file system or device that keeps a path in memory alone, such as tmpfs.
// It returns "" for a disk.
func VolatileStorage(path string) (string, error) {
	var system unix.Statfs_t
	if err := unix.Statfs(path, &system); err != nil {
		return "", err
	}
	switch uint32(system.Type) {
	case unix.TMPFS_MAGIC:
		return "tmpfs", nil
	case unix.RAMFS_MAGIC:
		return "ramfs", nil
	}
	var file unix.Stat_t
	if err := unix.Stat(path, &file); err != nil {
		return "", err
	}
	// A file system without a block device has no such link.
	link, _ := os.Readlink(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(file.Dev), unix.Minor(file.Dev)))
	if device := filepath.Base(link); strings.HasPrefix(device, "ram") || strings.HasPrefix(device, "zram") {
		return "RAM disk", nil
	}
	return "", nil
}
