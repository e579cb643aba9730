//go:build !linux

package kernel

import (
	"errors"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/idset"
)

func blockSize(space *syscall.Statfs_t) int64 { return int64(space.Bsize) }

// SetAffinity works only on Linux.
func SetAffinity(int, idset.Set) error { return errors.ErrUnsupported }

// MountAt works only on Linux.
func MountAt(_, _, _ string) error { return errors.ErrUnsupported }

func ethtoolIoctl(string, []uint32) error { return errors.ErrUnsupported }
