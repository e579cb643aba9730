package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// UntilSignal returns a context that Ctrl-C and SIGTERM cancel.
func UntilSignal() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
}

// Command prepares a command that is killed, with its whole process group, when ctx ends.
func Command(ctx context.Context, directory string, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir = directory
	command.Env = append(os.Environ(),
		"DBDYNO_PASSWORD="+testbed.Password,
		"PGPASSWORD="+testbed.Password,
		"PGSSLMODE=disable",
	)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

// Run runs a command to its end. Its error has all that the command printed.
func Run(ctx context.Context, directory string, args []string) error {
	output, err := Command(ctx, directory, args).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(args[0]), err, output)
	}
	return nil
}

// Sleep waits for some time, or until ctx ends.
func Sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait):
		return nil
	}
}

// RunWatched runs a command, and meanwhile calls watch with its process id at every interval.
func RunWatched(command *exec.Cmd, interval time.Duration, watch func(pid int)) error {
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()

	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			watch(command.Process.Pid)
		case err := <-ended:
			return err
		}
	}
}

// ResolvePrograms makes the paths of tools absolute, and fails if one is not there.
func ResolvePrograms(paths ...*string) error {
	for _, path := range paths {
		if _, err := os.Stat(*path); err != nil {
			return fmt.Errorf("give the path of each tool, as -help lists them: %w", err)
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		*path = absolute
	}
	return nil
}

// Usage is what a process and its descendants have used so far.
type Usage struct {
	CPU time.Duration
	// PeakMB is the peak memory of the largest process. It is 0 if all have ended.
	PeakMB float64
}

// FamilyUsage reads the usage of a process and its descendants.
func FamilyUsage(pid int) Usage {
	var usage Usage
	for _, member := range kernel.Family(pid) {
		process, err := procfs.NewProc(member)
		if err != nil { // the process has ended
			continue
		}
		stat, _ := process.Stat()
		status, _ := process.NewStatus()
		usage.CPU += time.Duration(stat.CPUTime() * float64(time.Second))
		usage.PeakMB = max(usage.PeakMB, float64(status.VmHWM)/float64(bytesize.MB))
	}
	return usage
}

// openSockets returns the set of a process's sockets, by names such as socket:[4711].
func openSockets(pid int) (map[string]bool, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil, err
	}
	files, err := process.FileDescriptorTargets()
	sockets := map[string]bool{}
	for _, file := range files {
		if strings.HasPrefix(file, "socket:") {
			sockets[file] = true
		}
	}
	return sockets, err
}
