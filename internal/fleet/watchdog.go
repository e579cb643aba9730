package fleet

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript waits for the end of its input, runs its arguments, and then ends its process group.
const watchdogScript = `trap "" HUP; read -r nothing; "$@"; kill 0`

// cleanupWatchdog is a shell that waits for this process to die, and then cleans up in its place.
// It has a process group of its own, which no signal to this process's group reaches. Commands that join the
// watchdog's group end with the cleanup. The methods take a nil watchdog.
type cleanupWatchdog struct {
	shell *exec.Cmd
	// keepAlive is the writing end of the shell's input. The shell also waits for any command that inherits it.
	keepAlive *os.File
}

func startCleanupWatchdog(cleanupCommand []string) (*cleanupWatchdog, error) {
	input, keepAlive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = input.Close() }() // the shell has its own copy

	args := append([]string{"-c", watchdogScript, "dbdyno-watchdog"}, cleanupCommand...)
	shell := exec.CommandContext(context.Background(), "/bin/sh", args...)
	shell.Stdin = input
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	slog.Debug("starting the cleanup watchdog", "cleanup", cleanupCommand)
	if err := shell.Start(); err != nil {
		return nil, errors.Join(err, keepAlive.Close())
	}
	return &cleanupWatchdog{shell: shell, keepAlive: keepAlive}, nil
}

// processGroup returns the watchdog's group. Without a watchdog it returns 0, which asks for a new group.
func (w *cleanupWatchdog) processGroup() int {
	if w == nil {
		return 0
	}
	return w.shell.Process.Pid
}

// stop ends the watchdog without its cleanup.
func (w *cleanupWatchdog) stop() {
	if w == nil {
		return
	}
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait()
	_ = w.keepAlive.Close()
}
