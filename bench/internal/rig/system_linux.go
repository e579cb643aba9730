package rig

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// CountRequests returns how many segments with data a process has sent on the TCP connections that it has open.
// A short request that waits for its answer is one segment. So this counts the queries of any tool on any server, at
// any moment, and costs neither of them anything.
func CountRequests(pid int) (float64, error) {
	isOpen, err := openSockets(pid)
	if err != nil {
		return 0, err
	}
	sockets, err := netlink.SocketDiagTCPInfo(unix.AF_INET)
	if err != nil {
		return 0, fmt.Errorf("list the TCP connections: %w", err)
	}
	var segments float64
	for _, socket := range sockets {
		if socket.TCPInfo != nil && isOpen[fmt.Sprintf("socket:[%d]", socket.InetDiagMsg.INode)] {
			segments += float64(socket.TCPInfo.Data_segs_out)
		}
	}
	return segments, nil
}

// awaitStop waits until a child has stopped or ended. It leaves the child for its Wait.
func awaitStop(pid int) {
	for {
		err := unix.Waitid(unix.P_PID, pid, nil, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
