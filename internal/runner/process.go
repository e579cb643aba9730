package runner

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
)

func ownUsage() (usage syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return usage
}

// cpuTime is the user and system time of this process so far.
func cpuTime() time.Duration {
	usage := ownUsage()
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cpuWait is how long this process's threads have been ready to run and were not given a CPU, whether for
// other processes or for a quota. It is 0 on a system that does not tell.
func cpuWait() (total time.Duration) {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		var running, waiting time.Duration
		text, _ := os.ReadFile("/proc/self/task/" + thread.Name() + "/schedstat")
		if _, err := fmt.Sscan(string(text), &running, &waiting); err == nil {
			total += waiting
		}
	}
	return total
}

// PeakRSS is the most memory that this process has had, in bytes.
func PeakRSS() int64 {
	// On Linux, getrusage also counts what the parent had when it started this process.
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	if _, err := fmt.Sscan(line, &kilobytes); err == nil {
		return kilobytes << 10
	}
	if runtime.GOOS == "darwin" {
		return ownUsage().Maxrss
	}
	return ownUsage().Maxrss << 10
}
