package knob

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// The values of a service.
const (
	Running = "running"
	Stopped = "stopped"
)

// irqbalance is stopped through systemd where that runs it. Any other is paused, which needs no knowledge of how
// it was started, and can be undone exactly.
func irqbalance(root kernel.Root, _ []string) access {
	const program = "irqbalance"
	systemctl := func(verb string) error {
		if !root.Exists("run/systemd/system") {
			return errors.New("there is no systemd to " + verb + " it")
		}
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
		defer cancel()
		slog.Debug("run systemctl", "verb", verb, "service", program)
		output, err := exec.CommandContext(ctx, "systemctl", verb, program+".service").CombinedOutput()
		if err != nil {
			return fmt.Errorf("systemctl %s: %w: %s", verb, err, strings.TrimSpace(string(output)))
		}
		return nil
	}
	return access{
		read: func() (string, error) {
			for _, paused := range root.Named(program) {
				if !paused {
					return Running, nil
				}
			}
			return Stopped, nil
		},
		write: func(value string) (err error) {
			signal := syscall.SIGCONT
			switch {
			case root != kernel.Live:
				return errors.ErrUnsupported
			case value == Stopped && systemctl("is-active") == nil:
				return systemctl("stop")
			case value == Stopped:
				signal = syscall.SIGSTOP
			case len(root.Named(program)) == 0:
				return systemctl("start")
			}
			for pid := range root.Named(program) {
				err = errors.Join(err, syscall.Kill(pid, signal))
			}
			return err
		},
		delay: 10 * time.Second,
	}
}
