package kernel

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/dbdyno/dbdyno/internal/base/idset"
)

// blockSize is the unit of a file system's counts. Bsize is only the size that it likes best for writing.
func blockSize(space *syscall.Statfs_t) int64 { return space.Frsize }

// SetAffinity keeps a thread, or for 0 the calling one, to some CPUs. unix.CPUSet would end at 1,024 of them.
func SetAffinity(thread int, cpus idset.Set) error {
	mask := cpus.Mask()
	_, _, errno := unix.Syscall(unix.SYS_SCHED_SETAFFINITY,
		uintptr(thread), uintptr(8*len(mask)), uintptr(unsafe.Pointer(&mask[0])))
	if errno != 0 {
		return errno
	}
	return nil
}

// MountAt mounts a file system that has no device, on which no file can be a device or raise a user's rights.
func MountAt(path, kind, options string) error {
	return os.NewSyscallError("mount", unix.Mount(kind, path, kind, unix.MS_NOSUID|unix.MS_NODEV, options))
}

func ethtoolIoctl(nic string, words []uint32) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(&words[0])}
	if len(nic) >= unix.IFNAMSIZ {
		return unix.ENODEV
	}
	copy(request.name[:], nic)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return errno
	}
	return nil
}
