package knob

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// AffinityKey returns the key of a running process's CPUs. It holds the time at which the process began, so that a
// saved plan cannot reach a later process with the same id.
func AffinityKey(pid int) (Key, error) {
	process, err := kernel.FindProcess(pid)
	if err == nil && (pid == 1 || kernel.Live.Text(fmt.Sprintf("proc/%d/cmdline", pid)) == "") {
		err = fmt.Errorf("process %d is init or the kernel's own", pid)
	}
	return Affinity.Key(strconv.Itoa(pid), strconv.FormatUint(process.Started, 10)), err
}

// threadCPUs has the CPUs of some threads by their ids, and under "" those of all others.
type threadCPUs map[string]idset.Set

func parseThreadCPUs(value string) threadCPUs {
	sets := threadCPUs{}
	for field := range strings.FieldsSeq(value) {
		thread, cpus, namesThread := strings.Cut(field, "=")
		if !namesThread {
			thread, cpus = "", field
		}
		sets[thread], _ = idset.Parse(cpus) // the kernel refuses the empty set
	}
	return sets
}

func (t threadCPUs) of(thread int) idset.Set {
	if cpus, named := t[strconv.Itoa(thread)]; named {
		return cpus
	}
	return t[""]
}

// affinity covers every thread of a process and of its descendants. Its value is the CPUs of the process,
// and then those of each thread that has others, as in "0-7 4242=3".
func affinity(root kernel.Root, args []string) access {
	pid, _ := strconv.Atoi(args[0])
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
			return kernel.Confine(pid, true, parseThreadCPUs(value).of)
		},
		check: func(value string) error { return checkCPUs(root, strings.Fields(value)[0]) },
		// Threads come and go, and the kernel leaves offline CPUs out of a new mask.
		same: func(read, wanted string) bool {
			usable := root.Set(topology.CPUDirectory + "/online")
			has := parseThreadCPUs(read)
			wants := parseThreadCPUs(wanted)
			for thread := range kernel.Affinities(kernel.Family(pid)...) {
				if !slices.Equal(has.of(thread).Intersect(usable), wants.of(thread).Intersect(usable)) {
					return false
				}
			}
			return true
		},
	}
}
