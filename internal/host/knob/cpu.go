package knob

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

const cpusetDirectory = "sys/fs/cgroup/cpuset"

// When a CPU goes offline, the kernel takes it from interrupts and from cpusets of version 1, and forgets the share
// of a cache that has no CPU left. None of that comes back with the CPU.
func online(root kernel.Root, args []string) access {
	a := plain(root, topology.CPUDirectory+"/"+args[0]+"/online")
	a.affects = func() []Key {
		keys := confinedInterrupts(root)
		for _, nic := range root.List("sys/class/net", "") { // some drivers place theirs anew
			keys = append(keys, Interrupts.Key(nic))
		}
		return slices.Concat(keys, cpusets(root), cacheMasks(root))
	}
	return a
}

// confinedInterrupts lists the interrupts that are kept off some CPU that is online.
func confinedInterrupts(root kernel.Root) []Key {
	var keys []Key
	all := root.Set(topology.CPUDirectory + "/online")
	for _, irq := range root.Numbered("proc/irq", "") {
		cpus := root.Set(fmt.Sprintf("proc/irq/%d/smp_affinity_list", irq))
		if len(all.Minus(cpus)) > 0 {
			keys = append(keys, IRQ.Key(strconv.Itoa(irq)))
		}
	}
	return keys
}

// cpusets lists every cpuset but the top one, parents first.
func cpusets(root kernel.Root) []Key {
	var keys []Key
	top := root.Path(cpusetDirectory)
	_ = filepath.WalkDir(top+"/", func(name string, entry fs.DirEntry, err error) error {
		group := strings.TrimPrefix(filepath.Clean(name), top)
		if err == nil && entry.IsDir() && group != "" {
			keys = append(keys, Cpuset.Key(group))
		}
		return nil
	})
	return keys
}

func cpuset(root kernel.Root, args []string) access {
	a := plain(root, path.Join(cpusetDirectory, path.Clean(args[0]), "cpuset.cpus"))
	a.delay = time.Second
	return a
}

func governor(root kernel.Root, args []string) access {
	a := plain(root, topology.ClockDirectory(root, args[0])+"scaling_governor")
	a.affects = func() []Key { return []Key{Energy.Key(args[0])} }
	return a
}

func energy(root kernel.Root, args []string) access {
	return plain(root, topology.ClockDirectory(root, args[0])+"energy_performance_preference")
}

func frequency(root kernel.Root, args []string) access {
	directory := topology.ClockDirectory(root, args[0])
	return frequencyRange(root, directory+"scaling_%s_freq", directory+"cpuinfo_%s_freq")
}

func uncore(root kernel.Root, args []string) access {
	directory := topology.UncoreDirectory + "/" + args[0] + "/"
	return frequencyRange(root, directory+"%s_freq_khz", directory+"initial_%s_freq_khz")
}

// frequencyRange is a least and a highest frequency as one knob, as in 800000-2600000, since the order of writing
// them depends on both. The formats give the path of each, and of its bound, from "min" or "max".
func frequencyRange(root kernel.Root, format, boundFormat string) access {
	parse := func(value string) (least, most int) {
		_, _ = fmt.Sscanf(value, "%d-%d", &least, &most) // a zero is refused like any other number
		return least, most
	}
	minPath := fmt.Sprintf(format, "min")
	maxPath := fmt.Sprintf(format, "max")
	return access{
		read: func() (string, error) {
			least, minErr := root.Read(minPath)
			most, maxErr := root.Read(maxPath)
			return least + "-" + most, errors.Join(minErr, maxErr)
		},
		write: func(value string) error {
			least, most := parse(value)
			first := func() error { return root.Write(minPath, strconv.Itoa(least)) }
			second := func() error { return root.Write(maxPath, strconv.Itoa(most)) }
			if least > root.Int(maxPath, 0) { // the least may never be above the highest
				first, second = second, first
			}
			if err := first(); err != nil {
				return err
			}
			return second()
		},
		check: func(value string) error {
			lowest := root.Int(fmt.Sprintf(boundFormat, "min"), 0)
			highest := root.Int(fmt.Sprintf(boundFormat, "max"), 0)
			least, most := parse(value)
			if highest > 0 && (least < lowest || most < least || most > highest) {
				return fmt.Errorf("the hardware runs from %d to %d kHz", lowest, highest)
			}
			return nil
		},
		delay: 2 * time.Second, // cpufreq applies a limit some time after the write
	}
}

// feature is one of the scheduler's, whose file moved in Linux 5.13.
func feature(root kernel.Root, args []string) access {
	path := "sys/kernel/debug/sched/features"
	if !root.Exists(path) {
		path = "sys/kernel/debug/sched_features"
	}
	words := map[string]string{"on": args[0], "off": "NO_" + args[0]}
	return access{
		read: func() (string, error) {
			text, err := root.Read(path)
			for state, word := range words {
				if slices.Contains(strings.Fields(text), word) {
					return state, nil
				}
			}
			return "", errors.Join(err, fs.ErrNotExist)
		},
		write: func(value string) error { return root.Write(path, words[value]) },
	}
}

func checkCPUs(root kernel.Root, list string) error {
	cpus, err := idset.Parse(list)
	if err != nil {
		return err
	}
	present := root.Set(topology.CPUDirectory + "/present")
	if len(present) > 0 && len(cpus.Minus(present)) > 0 {
		return fmt.Errorf("the machine has the CPUs %s", present)
	}
	return nil
}
