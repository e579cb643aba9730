package monitor

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Search tells how to find a server's main process: by its id, or else by what the server says of itself.
type Search struct {
	PID int
	engine.Process
	Port int
}

// find never settles for a process that merely has the right name: the address may lead to a tunnel or a proxy.
func (s Search) find() (int, error) {
	if s.PID != 0 {
		return s.PID, nil
	}
	all, _ := procfs.AllProcs()
	named := map[int]procfs.ProcStat{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && slices.Contains(s.Names, stat.Comm) {
			named[p.PID] = stat
		}
	}
	now, _ := strconv.ParseFloat(strings.Fields(kernel.Live.Text("proc/uptime") + " 0")[0], 64)
	var found []int
	for pid, stat := range named {
		// A server starts its clock some time after its process began, and may count whole seconds.
		head := time.Duration((now-float64(stat.Starttime)/100)*float64(time.Second)) - s.Uptime
		slack := time.Second + s.Uptime/1000 // for a clock that has been set since
		if _, isChild := named[stat.PPID]; !isChild && head > -slack && head < time.Minute+slack && (s.Child == 0 || hasChild(named, pid, s.Child)) {
			found = append(found, pid)
		}
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(pid int) bool { return !s.listens(pid) })
	}
	if len(found) != 1 {
		return 0, errors.New("no process there is surely the server's")
	}
	return found[0], nil
}

// hasChild goes by a child's id within its container.
func hasChild(processes map[int]procfs.ProcStat, parent, child int) bool {
	for pid, stat := range processes {
		if stat.PPID == parent && (pid == child || strings.HasSuffix(kernel.Live.Fields(fmt.Sprintf("proc/%d/status", pid))["NSpid"], fmt.Sprint("\t", child))) {
			return true
		}
	}
	return false
}

// listens needs the right to see the process's files, unless its command line names the port.
func (s Search) listens(pid int) bool {
	const listening = 10
	p, _ := procfs.NewProc(pid)
	files, _ := p.FileDescriptorTargets()
	proc, _ := procfs.NewDefaultFS()
	v4, _ := proc.NetTCP()  //nolint:staticcheck // netlink is faster, but this is read once
	v6, _ := proc.NetTCP6() //nolint:staticcheck // as above
	for _, socket := range append(v4, v6...) {
		if socket.St == listening && int(socket.LocalPort) == s.Port && slices.Contains(files, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			return true
		}
	}
	args, _ := p.CmdLine()
	return slices.Contains(args, fmt.Sprint("--port=", s.Port))
}

// describe reads how much CPU a server may have.
func describe(root kernel.Root, pid int, family []int) *result.Processes {
	p := &result.Processes{PID: pid}
	for _, cpus := range kernel.Affinities(family...) {
		p.CPUs = p.CPUs.Union(cpus)
	}
	for _, directory := range root.ControlGroups(strconv.Itoa(pid), "cpu") {
		limit := root.Text(directory+"/cpu.max") + root.Text(directory+"/cpu.cfs_quota_us") + " " + root.Text(directory+"/cpu.cfs_period_us")
		var quota, period float64
		if _, err := fmt.Sscan(limit, &quota, &period); err == nil && min(quota, period) > 0 && (p.Quota == 0 || quota/period < p.Quota) {
			p.Quota = quota / period
		}
	}
	return p
}
