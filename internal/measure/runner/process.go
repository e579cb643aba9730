package runner

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// clientProcess reads the client's use of the CPU: that of this process, and of its helper if it has one.
type clientProcess struct {
	helper    int           // a process id, or 0
	helperCPU time.Duration // the last reading, which stands once the helper has ended
}

// cpuTime returns the user and system time so far.
func (p *clientProcess) cpuTime() time.Duration {
	if p.helper != 0 {
		clocks, _ := kernel.ReadClocks(p.helper)
		p.helperCPU = max(p.helperCPU, time.Duration(clocks.Exact))
	}
	usage := ownUsage()
	return time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) + p.helperCPU
}

// cpuWait returns how long the threads have been ready to run and were not given a CPU, whether because of
// other processes or of a quota. It returns 0 on a system that does not tell.
func (p *clientProcess) cpuWait() time.Duration {
	var total time.Duration
	for _, directory := range procDirectories(p.helper) {
		threads, _ := os.ReadDir(directory + "/task")
		for _, thread := range threads {
			var running, waiting time.Duration
			text, _ := os.ReadFile(directory + "/task/" + thread.Name() + "/schedstat")
			if _, err := fmt.Sscan(string(text), &running, &waiting); err == nil {
				total += waiting
			}
		}
	}
	return total
}

// PeakRSS returns the peak memory of this process plus that of a helper, in bytes. The helper is a process id, or 0.
func PeakRSS(helper int) int64 {
	// /proc comes first, since on Linux getrusage also counts what the parent had when it started this process.
	var total int64
	for _, directory := range procDirectories(helper) {
		status, _ := os.ReadFile(directory + "/status")
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		var kilobytes int64
		_, _ = fmt.Sscan(line, &kilobytes)
		total += kilobytes << 10
	}

	switch {
	case total > 0:
		return total
	case runtime.GOOS == "darwin":
		return ownUsage().Maxrss
	default:
		return ownUsage().Maxrss << 10
	}
}

func procDirectories(helper int) []string {
	if helper == 0 {
		return []string{"/proc/self"}
	}
	return []string{"/proc/self", fmt.Sprint("/proc/", helper)}
}

func ownUsage() syscall.Rusage {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return usage
}
