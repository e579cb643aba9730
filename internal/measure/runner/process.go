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

func ownUsage() (usage syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return usage
}

// process is the client: this process, and perhaps a helper.
type process struct {
	helper    int
	helperCPU time.Duration // at the last reading, which stands once it has ended
}

func directories(helper int) []string {
	if helper == 0 {
		return []string{"/proc/self"}
	}
	return []string{"/proc/self", fmt.Sprint("/proc/", helper)}
}

// cpuTime is the user and system time so far.
func (p *process) cpuTime() time.Duration {
	if p.helper != 0 {
		clocks, _ := kernel.ReadClocks(p.helper)
		p.helperCPU = max(p.helperCPU, time.Duration(clocks.Exact))
	}
	usage := ownUsage()
	return time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) + p.helperCPU
}

// cpuWait is how long the threads have been ready to run and were not given a CPU, whether for
// other processes or for a quota. It is 0 on a system that does not tell.
func (p *process) cpuWait() (total time.Duration) {
	for _, directory := range directories(p.helper) {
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

// PeakRSS adds the most memory that this process and a helper, if there is one, have each had, in bytes.
func PeakRSS(helper int) (total int64) {
	// On Linux, getrusage also counts what the parent had when it started this process.
	for _, directory := range directories(helper) {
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
