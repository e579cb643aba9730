package lint

import (
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// explainSysctl is careful with a name that is not in the list, since kernels and their modules differ.
func (s *subject) explainSysctl(t *setting, near string) bool {
	name, severity := t.key.Name, finding.Warning
	if t.Optional {
		severity = finding.Note
	}
	switch {
	case strings.ContainsAny(name, "*?[") || s.machine.hasSysctl(name):
		return false
	case longGone[name] != "":
		s.Findings.Addf(t.Entry, TopicRemoved, severity, "%s was removed in %s", t.Key, longGone[name])
	case near != "":
		if !t.Optional {
			severity = finding.Error
		}
		s.Findings.Addf(t.Entry, TopicMisspelt, severity, "%s is not a setting of the kernel; did you mean %s?", t.Key, near)
	default:
		s.Findings.Addf(t.Entry, TopicUnknown, severity, "%s is in no kernel that dbdyno knows; it may be a module's or a vendor's", t.Key)
	}
	return true
}

func (m *Machine) hasSysctl(name string) bool {
	return m.Root != "" && m.Root.Exists(kernel.SysctlPath(name))
}

func (s *subject) sysctl(all []*subject) {
	s.apply(
		rule{"net.ipv4.tcp_syncookies", "0", TopicSecurity, finding.Note, "turns off the defence against SYN floods"},
		rule{"net.ipv4.tcp_tw_recycle", "1", TopicRisk, finding.Warning, "drops connections from behind NAT"},
		rule{"vm.overcommit_memory", "1", TopicRisk, finding.Note, "refuses no allocation, so that too much memory use ends in the OOM killer"},
	)
	for _, t := range s.settings {
		if strings.Contains(t.key.Name, "nf_conntrack") {
			s.Findings.Addf(t.Entry, TopicRisk, finding.Note, "%s fails unless the module nf_conntrack is loaded", t.Key)
		} else if s.machine.Root != "" && t.key.Scope == "" && s.Has(t.key.Name) && !s.machine.hasSysctl(t.key.Name) {
			s.Findings.Addf(t.Entry, TopicUnknown, finding.Note, "%s is not in the kernel that runs here", t.Key)
		}
	}
	if s.number("vm.dirty_ratio") > 40 {
		s.sayf("vm.dirty_ratio", TopicRisk, finding.Warning, "lets that much of the memory wait to be written, which stalls commits when it is")
	}
	if s.number("vm.dirty_background_ratio") > 15 {
		s.sayf("vm.dirty_background_ratio", TopicRisk, finding.Warning, "lets that much of the memory gather before any is written")
	}
	for _, name := range []string{"vm.dirty", "vm.dirty_background"} {
		if s.number(name+"_ratio") > 0 && s.number(name+"_bytes") > 0 {
			s.sayf(name+"_bytes", TopicContradiction, finding.Warning, "and %s_ratio each set the other to 0; the last one wins", name)
		}
	}
	s.socketBuffers("rmem")
	s.socketBuffers("wmem")
	if s.machine.Memory.Total == 0 {
		s.skipf("memory against that of the machine; give it with --memory")
	} else {
		s.kernelMemory(all)
	}
}

func (s *subject) socketBuffers(kind string) {
	name, usual, most := "net.ipv4.tcp_"+kind, "net.core."+kind+"_default", "net.core."+kind+"_max"
	if s.sets(most) && s.number(usual) > s.number(most) {
		s.sayf(usual, TopicContradiction, finding.Warning, "is above %s", most)
	}
	var sizes []float64
	for field := range strings.FieldsSeq(s.value(name).Text) {
		if size, err := strconv.ParseUint(field, 0, 31); err == nil {
			sizes = append(sizes, float64(size))
		}
	}
	switch {
	case len(sizes) != 3 || sizes[0] > sizes[1] || sizes[1] > sizes[2]:
		s.sayf(name, TopicValue, finding.Error, "is not three rising numbers: the least, the default and the most")
	case sizes[2] < s.number(usual):
		s.sayf(name, TopicContradiction, finding.Warning, "stops TCP's buffers below %s, which therefore does nothing for TCP", usual)
	}
}

func (s *subject) kernelMemory(all []*subject) {
	const pages, reserve = "vm.nr_hugepages", "vm.min_free_kbytes"
	memory, pageSize := s.machine.Memory, s.machine.hugePageSize()
	pool := bytesize.Size(min(max(s.number(pages), 0), 1<<30)) * pageSize
	if memory.HugePageSize == 0 && pool > 0 {
		s.sayf(pages, TopicHugePages, finding.Note, "is %s with pages of 2 MB; on an ARM kernel with 64 kB pages they are 512 MB, and it is %s", pool, pool*256)
	}
	if pool > memory.Total*95/100 {
		s.sayf(pages, TopicMemory, finding.Error, "reserves %s in pages of %s, and the machine has %s", pool, pageSize, memory.Total)
	}
	var need bytesize.Size
	for _, other := range all {
		need += other.hugeNeed.total
	}
	if need > 0 && pool > need+need/10+bytesize.GB {
		s.sayf(pages, TopicHugePages, finding.Warning, "reserves %s, and the server's pools are %s: up to %s may stay idle, and nothing else can use them", pool, need, pool-need)
	} else if need == 0 && pool > 0 {
		s.skipf("the huge pages against what the server needs; lint its file together with this one")
	}
	if kept := bytesize.Size(min(s.number(reserve), 1<<40)) * bytesize.KB; kept > memory.Total/4 {
		s.sayf(reserve, TopicMemory, finding.Error, "keeps %s of the machine's %s from use, which can leave it out of memory", kept, memory.Total)
	} else if kept > memory.Total/20 {
		s.sayf(reserve, TopicMemory, finding.Warning, "keeps %s of the machine's %s from use", kept, memory.Total)
	}
	if ratio, _, known := s.machine.sysctl("vm.overcommit_ratio"); s.number("vm.overcommit_memory") == 2 {
		if !known {
			ratio = 50
		}
		limit := max(memory.Total-pool, 0)/100*bytesize.Size(min(ratio, 1000)) + memory.Swap
		s.sayf("vm.overcommit_memory", TopicMemory, finding.Warning, "refuses memory beyond %s in all, which is %d%% of what the huge pages leave, and the swap", limit, ratio)
	}
}
