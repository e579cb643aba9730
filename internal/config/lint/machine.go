package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Machine is the one that the files are for. What is not known of it is zero.
type Machine struct {
	Memory topology.Memory
	CPUs   idset.Set
	Nodes  []topology.Node
	// Architecture is as Go names it.
	Architecture string
	// Root is set if it is this machine, whose kernel's settings and disks can be read.
	Root kernel.Root

	sysctls []*subject
}

// sysctl is a number from the last sysctl.conf that sets it, or else from the kernel. from says which.
func (m *Machine) sysctl(name string) (value int, from string, known bool) {
	for _, s := range slices.Backward(m.sysctls) {
		if s.sets(name) {
			return int(min(s.number(name), 1<<32)), s.winners[name].String(), true
		}
	}
	if m.Root == "" {
		return 0, "", false
	}
	value = m.Root.Int(kernel.SysctlPath(name), -1)
	return value, "this kernel", value >= 0
}

// hugePageSize is 2 MB unless the machine is known to have another.
func (m *Machine) hugePageSize() bytesize.Size {
	if m.Memory.HugePageSize > 0 {
		return m.Memory.HugePageSize
	}
	return 2 * bytesize.MB
}

// memoryUse is a sum, with the settings that make it.
type memoryUse struct {
	total   bytesize.Size
	parts   []string
	largest string // of the settings that the file has
	most    bytesize.Size
}

func (u memoryUse) String() string {
	return fmt.Sprintf("%s (%s)", u.total, strings.Join(u.parts, " + "))
}

func (s *subject) size(name string) bytesize.Size { return s.Settings[name].Bytes(s.number(name)) }

// plus adds a setting's size, times the number of another setting if that is named.
func (s *subject) plus(u memoryUse, name, times string) memoryUse {
	size, part := s.size(name), name
	if times != "" {
		size, part = bytesize.Size(min(float64(size)*max(s.number(times), 0), 1<<56)), times+" × "+name
	}
	if size == 0 {
		return u
	}
	u.total, u.parts = u.total+size, append(slices.Clone(u.parts), part+" "+size.String())
	for _, set := range []string{times, name} {
		if s.sets(set) && size >= u.most {
			u.largest, u.most = set, size
		}
	}
	return u
}

func (s *subject) sum(names ...string) (u memoryUse) {
	for _, name := range names {
		u = s.plus(u, name, "")
	}
	return u
}

// checkMemory compares what the server takes at its start, and what it may take at worst, with the machine.
func (s *subject) checkMemory(fixed, worst memoryUse) {
	memory, whose := s.machine.Memory.Usable(), "the machine's"
	if s.machine.Memory.Limit > 0 {
		whose = "this control group's limit of"
	}
	switch {
	case memory == 0:
		s.skipf("memory against that of the server's machine; give it with --memory")
	case fixed.total > memory:
		s.sayf(fixed.largest, TopicMemory, finding.Error, "makes the server need %s, which is more than %s %s", fixed, whose, memory)
	case worst.total > memory:
		s.sayf(worst.largest, TopicMemory, finding.Warning, "lets the server take %s, which is more than %s %s", worst, whose, memory)
	}
}

// checkHugePages compares what a setting puts in huge pages with their pool. otherwise is what the server does without them.
func (s *subject) checkHugePages(name string, need memoryUse, severity finding.Severity, otherwise string) {
	s.hugeNeed = need
	pages, from, known := s.machine.sysctl("vm.nr_hugepages")
	size := s.machine.hugePageSize()
	switch {
	case !s.sets(name):
	case !known:
		s.skipf("the pool of huge pages; lint the machine's sysctl.conf together with this file")
	case need.total.Units(size) > int64(pages):
		s.sayf(name, TopicHugePages, severity, "needs %d huge pages of %s for %s, but %s reserves %d; %s", need.total.Units(size), size, need, from, pages, otherwise)
	}
}

// checkDisk compares the log that a setting lets grow with the free space.
func (s *subject) checkDisk(name string, size bytesize.Size, directory string) {
	const notable = 16 * bytesize.GB
	free, err := kernel.FreeSpace(directory)
	switch here := s.machine.Root != "" && s.machine.Root.Exists(directory) && directory != "" && err == nil; {
	case here && size > free:
		s.sayf(name, TopicDisk, finding.Warning, "means up to %s of log, and %s has %s free", size, directory, free)
	case !here && size >= notable:
		s.sayf(name, TopicDisk, finding.Note, "means up to %s of log; make sure that its disk has the room", size)
	}
}

// MachineAt is the one below a root, as far as it can be read.
func MachineAt(root kernel.Root) Machine {
	m, err := topology.Read(root)
	if err != nil {
		return Machine{}
	}
	return Machine{Memory: m.Memory, CPUs: m.Online(), Nodes: m.Nodes, Architecture: m.Architecture, Root: root}
}
