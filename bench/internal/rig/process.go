package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/testbed"
)

// Command ends with its whole process group when ctx does.
func Command(ctx context.Context, directory string, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env = directory, append(os.Environ(), "DBDYNO_PASSWORD="+testbed.Password)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

// Programs makes the paths of the tools absolute, and fails if one is not there.
func Programs(paths ...*string) error {
	for _, path := range paths {
		if _, err := os.Stat(*path); err != nil {
			return fmt.Errorf("give the path of each tool, as -help lists them: %w", err)
		}
		var err error
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	return nil
}

// FamilyUsage is the CPU time of a process and its descendants, and the peak memory of the largest, in MB.
func FamilyUsage(pid int) (cpu time.Duration, memory float64) {
	const userTime, systemTime, tick = 11, 12, 10 * time.Millisecond
	if fields := testbed.Stat(pid); len(fields) > systemTime {
		user, _ := strconv.Atoi(fields[userTime])
		system, _ := strconv.Atoi(fields[systemTime])
		cpu = time.Duration(user+system) * tick
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &memory) // a process that has ended has none
	memory *= 1024 / 1e6
	for _, child := range testbed.Children(pid) {
		childCPU, childMemory := FamilyUsage(child)
		cpu, memory = cpu+childCPU, max(memory, childMemory)
	}
	return cpu, memory
}
