package knob

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
	a.affects = func() (keys []Key) {
		all := root.Set(topology.CPUDirectory + "/online")
		for _, irq := range root.Numbered("proc/irq", "") {
			if cpus := root.Set(fmt.Sprintf("proc/irq/%d/smp_affinity_list", irq)); len(all.Minus(cpus)) > 0 {
				keys = append(keys, IRQ.Key(strconv.Itoa(irq)))
			}
		}
		for _, nic := range root.List("sys/class/net", "") { // some drivers place theirs anew
			keys = append(keys, Interrupts.Key(nic))
		}
		top := root.Path(cpusetDirectory)
		_ = filepath.WalkDir(top+"/", func(name string, entry fs.DirEntry, err error) error {
			if group := strings.TrimPrefix(filepath.Clean(name), top); err == nil && entry.IsDir() && group != "" {
				keys = append(keys, Cpuset.Key(group))
			}
			return nil
		})
		return append(keys, cacheMasks(root)...)
	}
	return a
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
	return span(root, directory+"scaling_%s_freq", directory+"cpuinfo_%s_freq")
}

func uncore(root kernel.Root, args []string) access {
	directory := topology.UncoreDirectory + "/" + args[0] + "/"
	return span(root, directory+"%s_freq_khz", directory+"initial_%s_freq_khz")
}

// span is a least and a highest frequency as one knob, as in 800000-2600000, since the order of writing them
// depends on both. The formats give the path of each, and of its bound, from "min" or "max".
func span(root kernel.Root, format, boundFormat string) access {
	parse := func(value string) (least, most int) {
		_, _ = fmt.Sscanf(value, "%d-%d", &least, &most) // a zero is refused like any other number
		return least, most
	}
	minPath, maxPath := fmt.Sprintf(format, "min"), fmt.Sprintf(format, "max")
	return access{
		read: func() (string, error) {
			least, minErr := root.Read(minPath)
			most, maxErr := root.Read(maxPath)
			return least + "-" + most, errors.Join(minErr, maxErr)
		},
		write: func(value string) error {
			least, most := parse(value)
			steps := [][2]string{{minPath, strconv.Itoa(least)}, {maxPath, strconv.Itoa(most)}}
			if least > root.Int(maxPath, 0) {
				slices.Reverse(steps)
			}
			if err := root.Write(steps[0][0], steps[0][1]); err != nil {
				return err
			}
			return root.Write(steps[1][0], steps[1][1])
		},
		check: func(value string) error {
			lowest, highest := root.Int(fmt.Sprintf(boundFormat, "min"), 0), root.Int(fmt.Sprintf(boundFormat, "max"), 0)
			if least, most := parse(value); highest > 0 && (least < lowest || most < least || most > highest) {
				return fmt.Errorf("the hardware runs from %d to %d kHz", lowest, highest)
			}
			return nil
		},
		delay: 2 * time.Second, // cpufreq applies a limit some time after the write
	}
}

const schemataFile = topology.ResctrlDirectory + "/schemata"

// readMasks returns those of resctrl's default group, which holds every task that is in no other.
func readMasks(root kernel.Root) map[Key]string {
	masks := map[Key]string{}
	for line := range strings.Lines(root.Text(schemataFile)) {
		resource, domains, _ := strings.Cut(strings.TrimSpace(line), ":")
		for domain := range strings.SplitSeq(domains, ";") {
			id, text, _ := strings.Cut(domain, "=")
			if mask, err := strconv.ParseUint(strings.TrimSpace(text), 16, 64); err == nil && slices.Contains([]string{"L3", "L3CODE", "L3DATA"}, resource) {
				masks[CacheMask.Key(resource, id)] = fmt.Sprintf("%#x", mask)
			}
		}
	}
	return masks
}

func cacheMasks(root kernel.Root) []Key { return slices.Sorted(maps.Keys(readMasks(root))) }

func cacheMask(root kernel.Root, args []string) access {
	key := CacheMask.Key(args...)
	return access{
		holds: Mount.Key("resctrl"),
		read: func() (string, error) {
			if mask, ok := readMasks(root)[key]; ok {
				return mask, nil
			}
			return "", fs.ErrNotExist
		},
		write: func(value string) error {
			masks := readMasks(root)
			masks[key] = value
			lines := map[string][]string{}
			for _, each := range slices.Sorted(maps.Keys(masks)) {
				parts := strings.Split(string(each), ":")
				lines[parts[1]] = append(lines[parts[1]], parts[2]+"="+strings.TrimPrefix(masks[each], "0x"))
			}
			var text []string
			for _, resource := range slices.Sorted(maps.Keys(lines)) {
				text = append(text, resource+":"+strings.Join(lines[resource], ";"))
			}
			if err := root.Write(schemataFile, strings.Join(text, "\n")); err != nil {
				return fmt.Errorf("resctrl refuses it: %s (%v)", root.Text(topology.ResctrlDirectory+"/info/last_cmd_status"), err) //nolint:errorlint // Set would keep only that
			}
			return nil
		},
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

// AffinityKey is that of a running process. It holds the time at which that began, so that a saved plan cannot
// reach a later process with the same id.
func AffinityKey(pid int) (Key, error) {
	process, err := kernel.FindProcess(pid)
	if err == nil && (pid == 1 || kernel.Live.Text(fmt.Sprintf("proc/%d/cmdline", pid)) == "") {
		err = fmt.Errorf("process %d is init or the kernel's own", pid)
	}
	return Affinity.Key(strconv.Itoa(pid), strconv.FormatUint(process.Started, 10)), err
}

// affinity is that of every thread of a process and of its descendants. Its value is the CPUs of the process,
// and then those of each thread that has others, as in "0-7 4242=3".
func affinity(root kernel.Root, args []string) access {
	pid, _ := strconv.Atoi(args[0])
	parse := func(value string) func(thread int) idset.Set {
		sets := map[string]idset.Set{}
		for field := range strings.FieldsSeq(value) {
			thread, cpus, own := strings.Cut(field, "=")
			if !own {
				thread, cpus = "", field
			}
			sets[thread], _ = idset.Parse(cpus) // the kernel refuses the empty set
		}
		return func(thread int) idset.Set {
			if cpus, own := sets[strconv.Itoa(thread)]; own {
				return cpus
			}
			return sets[""]
		}
	}
	exists := func() bool {
		key, err := AffinityKey(pid)
		return root == kernel.Live && err == nil && key == Affinity.Key(args...)
	}
	return access{
		read: func() (string, error) {
			threads := kernel.Affinities(kernel.Family(pid)...)
			if !exists() || threads[pid] == nil {
				return "", fs.ErrNotExist
			}
			value := threads[pid].String()
			for _, thread := range slices.Sorted(maps.Keys(threads)) {
				if !slices.Equal(threads[thread], threads[pid]) {
					value += fmt.Sprintf(" %d=%s", thread, threads[thread])
				}
			}
			return value, nil
		},
		write: func(value string) error {
			if !exists() {
				return fs.ErrNotExist
			}
			return kernel.Confine(pid, true, parse(value))
		},
		check: func(value string) error { return checkCPUs(root, strings.Fields(value)[0]) },
		// Threads come and go, and the kernel leaves offline CPUs out of a new mask.
		same: func(read, wanted string) bool {
			usable, has, wants := root.Set(topology.CPUDirectory+"/online"), parse(read), parse(wanted)
			for thread := range kernel.Affinities(kernel.Family(pid)...) {
				if !slices.Equal(has(thread).Intersect(usable), wants(thread).Intersect(usable)) {
					return false
				}
			}
			return true
		},
	}
}

func checkCPUs(root kernel.Root, list string) error {
	cpus, err := idset.Parse(list)
	if present := root.Set(topology.CPUDirectory + "/present"); err == nil && len(present) > 0 && len(cpus.Minus(present)) > 0 {
		return fmt.Errorf("the machine has the CPUs %s", present)
	}
	return err
}
