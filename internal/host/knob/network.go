package knob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// A driver makes its interrupts anew for a new number of queues.
func queues(root kernel.Root, args []string) access {
	return access{
		read: func() (string, error) {
			adapter, err := root.Adapter(args[0])
			if adapter.MaxChannels == 0 {
				return "", cmp.Or(err, fs.ErrNotExist)
			}
			return strconv.Itoa(adapter.Channels), nil
		},
		write: func(value string) error {
			count, err := strconv.Atoi(value)
			if err != nil {
				return err
			}
			return root.SetChannels(args[0], count)
		},
		check: func(value string) error {
			adapter, err := root.Adapter(args[0])
			if count, _ := strconv.Atoi(value); err == nil && count > adapter.MaxChannels {
				err = fmt.Errorf("it has at most %d", adapter.MaxChannels)
			}
			return err
		},
		affects: func() []Key { return []Key{Interrupts.Key(args[0])} },
	}
}

func offload(root kernel.Root, args []string) access {
	read := func() (string, error) {
		adapter, err := root.Adapter(args[0])
		if state, ok := adapter.Offloads[args[1]]; ok {
			return onOff(state.On), nil
		}
		return "", cmp.Or(err, fs.ErrNotExist)
	}
	return access{
		read: read,
		write: func(value string) error {
			on := value == "on"
			if err := root.SetOffload(args[0], args[1], on); err != nil {
				return err
			}
			if now, err := read(); err != nil || now == value {
				return err
			}
			// The kernel would remember the wish, and grant it whenever it can.
			return errors.Join(errors.New("the driver will not have it"), root.SetOffload(args[0], args[1], !on))
		},
		affects: func() (keys []Key) {
			for _, other := range kernel.Offloads() {
				keys = append(keys, Offload.Key(args[0], other))
			}
			return keys
		},
	}
}

// interrupts is all of a NIC's as one knob, since their numbers change with the number of queues. Its value has
// the CPUs of each queue in turn, as in "8 9 10-11", and starts over if there are more queues. A queue whose
// interrupts differ has a list for each, with a slash between them.
func interrupts(root kernel.Root, args []string) access {
	byQueue := func() (all [][]topology.Interrupt) {
		for _, interrupt := range topology.ReadInterrupts(root, args[0]) {
			if interrupt.Managed || len(interrupt.CPUs) == 0 {
				continue
			}
			if n := len(all); n == 0 || all[n-1][0].Queue != interrupt.Queue {
				all = append(all, nil)
			}
			all[len(all)-1] = append(all[len(all)-1], interrupt)
		}
		return all
	}
	nth := func(text, separator string, i int) string {
		items := strings.Split(text, separator)
		return items[i%len(items)]
	}
	return access{
		read: func() (string, error) {
			var items []string
			for _, queue := range byQueue() {
				var lists []string
				for _, interrupt := range queue {
					lists = append(lists, interrupt.CPUs.String())
				}
				if len(slices.Compact(slices.Clone(lists))) == 1 {
					lists = lists[:1]
				}
				items = append(items, strings.Join(lists, "/"))
			}
			if len(items) == 0 {
				return "", fs.ErrNotExist
			}
			return strings.Join(items, " "), nil
		},
		write: func(value string) (err error) {
			for i, queue := range byQueue() {
				for j, interrupt := range queue {
					if cpus := nth(nth(value, " ", i), "/", j); !sameSet(interrupt.CPUs.String(), cpus) {
						err = errors.Join(err, root.Write(fmt.Sprintf("proc/irq/%d/smp_affinity_list", interrupt.Number), cpus))
					}
				}
			}
			return err
		},
		check: func(value string) error {
			return checkCPUs(root, strings.NewReplacer(" ", ",", "/", ",").Replace(value))
		},
		same: func(read, wanted string) bool {
			for i, item := range strings.Fields(read) {
				if !sameSet(item, nth(wanted, " ", i)) {
					return false
				}
			}
			return true
		},
	}
}

func sameSet(a, b string) bool {
	first, firstErr := idset.Parse(a)
	second, secondErr := idset.Parse(b)
	return a == b || (firstErr == nil && secondErr == nil && slices.Equal(first, second))
}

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
		if output, err := exec.CommandContext(ctx, "systemctl", verb, program+".service").CombinedOutput(); err != nil {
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
