package knob

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Where dbdyno mounts file systems. A plan cannot choose another place.
const (
	mountDirectory = "/run/dbdyno"
	HugetlbfsPath  = mountDirectory + "/hugetlbfs"
	TmpfsPath      = mountDirectory + "/tmpfs"
)

// The values of a mount.
const (
	Mounted   = "mounted"
	Unmounted = "none"
)

// mountPoint returns where and with which options a kind of file system is mounted.
func mountPoint(kind string) (path, options string) {
	switch kind {
	case "hugetlbfs":
		return HugetlbfsPath, "mode=1777"
	case "tmpfs":
		return TmpfsPath, "mode=1777,huge=always"
	default:
		return "/" + topology.ResctrlDirectory, ""
	}
}

func mount(root kernel.Root, args []string) access {
	kind := args[0]
	path, options := mountPoint(kind)
	isOwnDirectory := filepath.Dir(path) == mountDirectory
	return access{
		read: func() (string, error) {
			for _, mounted := range root.Mounts() {
				if mounted.Path == path && mounted.Type == kind {
					return Mounted, nil
				}
			}
			return Unmounted, nil
		},
		write: func(value string) error {
			switch {
			case root != kernel.Live:
				return errors.ErrUnsupported
			case value == Mounted && isOwnDirectory:
				return mountInOwnDirectory(path, kind, options)
			case value == Mounted:
				return kernel.MountAt(path, kind, options)
			case isOwnDirectory:
				return unmountOwnDirectory(path)
			default:
				return unmountResctrl(path)
			}
		},
	}
}

func mountInOwnDirectory(path, kind, options string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	if err := os.Chmod(mountDirectory, 0o755); err != nil { // whatever the umask is
		return err
	}
	return kernel.MountAt(path, kind, options)
}

func unmountOwnDirectory(path string) error {
	if err := unmount(path); err != nil {
		return err
	}
	_ = os.Remove(path)
	_ = os.Remove(mountDirectory) // it stays while it holds another mount
	return nil
}

func unmountResctrl(path string) error {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains([]string{"info", "mon_data", "mon_groups"}, entry.Name()) {
			return errors.New("someone has made a group in " + path + ", which unmounting would remove")
		}
	}
	return unmount(path)
}

func unmount(path string) error {
	err := syscall.Unmount(path, 0)
	if errors.Is(err, syscall.EBUSY) {
		return errors.New(path + " is in use; stop the server that uses it")
	}
	return err
}
