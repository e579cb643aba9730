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
