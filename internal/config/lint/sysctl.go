package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
)

const hugePagesSysctl = "vm.nr_hugepages"

// removedSysctls maps the sysctls that guides still have to the kernel that removed them.
var removedSysctls = map[string]string{
	"net.ipv4.tcp_tw_recycle":            "Linux 4.12",
	"kernel.sched_migration_cost_ns":     "Linux 5.13",
	"kernel.sched_latency_ns":            "Linux 5.13",
	"kernel.sched_min_granularity_ns":    "Linux 5.13",
	"kernel.sched_wakeup_granularity_ns": "Linux 5.13",
}

// reportUnknownSysctl reports a name that is not in the list, with care, since kernels and their modules differ.
// It returns false for a pattern, and for a name that this machine's kernel has.
func (c *Checker) reportUnknownSysctl(line *Line, nearest string) bool {
	name := line.Name()
	if strings.ContainsAny(name, "*?[") || c.Machine.kernelHas(name) {
		return false
	}

	var found *explanation
	version := removedIn(name)
	switch {
	case version != "":
		found = explainf(TopicRemoved, finding.Warning, "was removed in %s", version)
	case nearest != "":
		found = explainf(TopicMisspelt, finding.Error, "is not a setting of the kernel; did you mean %s?", nearest)
	default:
		found = explainf(TopicUnknown, finding.Warning,
			"is in no kernel that dbdyno knows; it may be a module's or a vendor's")
	}
	if line.Optional {
		found.severity = finding.Note
	}
	c.ReportAt(line.Entry, found.id, found.severity, "%s %s", line.Key, found.text)
	return true
}

// checkSysctls finds what is wrong with the kernel's settings together.
func checkSysctls(c *Checker) {
	c.Apply(
		NoteIf("net.ipv4.tcp_syncookies", "0", TopicSecurity, "turns off the defence against SYN floods"),
		WarnIf("net.ipv4.tcp_tw_recycle", "1", TopicRisk, "drops connections from behind NAT"),
		NoteIf("vm.overcommit_memory", "1", TopicRisk,
			"refuses no allocation, so that too much memory use ends in the OOM killer"),
	)
	checkSysctlsExist(c)
	checkDirtyPages(c)
	checkSocketBuffers(c, "rmem")
	checkSocketBuffers(c, "wmem")

	if c.Machine.Memory.Total == 0 {
		c.Skipf("memory against that of the machine; give it with --memory")
		return
	}
	pool := bytesize.Size(min(max(c.Number(hugePagesSysctl), 0), 1<<30)) * c.Machine.hugePageSize()
	checkHugePagePool(c, pool)
	checkFreeReserve(c)
	checkCommitLimit(c, pool)
}

func checkSysctlsExist(c *Checker) {
	for _, line := range c.Lines {
		name := line.Name()
		canLookUp := c.Machine.isThisOne() && line.resolved.Scope == "" && c.Has(name)
		switch {
		case strings.Contains(name, "nf_conntrack"):
			c.ReportAt(line.Entry, TopicRisk, finding.Note,
				"%s fails unless the module nf_conntrack is loaded", line.Key)
		case canLookUp && !c.Machine.kernelHas(name):
			c.ReportAt(line.Entry, TopicUnknown, finding.Note, "%s is not in the kernel that runs here", line.Key)
		}
	}
}

func checkDirtyPages(c *Checker) {
	if c.Number("vm.dirty_ratio") > 40 {
		c.Warnf("vm.dirty_ratio", TopicRisk,
			"lets that much of the memory wait to be written, which stalls commits when it is")
	}
	if c.Number("vm.dirty_background_ratio") > 15 {
		c.Warnf("vm.dirty_background_ratio", TopicRisk, "lets that much of the memory gather before any is written")
	}
	for _, limit := range []string{"vm.dirty", "vm.dirty_background"} {
		if c.Number(limit+"_ratio") > 0 && c.Number(limit+"_bytes") > 0 {
			c.Warnf(limit+"_bytes", TopicContradiction,
				"and %s_ratio each set the other to 0; the last one wins", limit)
		}
	}
}

// checkSocketBuffers checks the buffers of one direction, rmem or wmem.
func checkSocketBuffers(c *Checker, direction string) {
	defaultName := "net.core." + direction + "_default"
	maxName := "net.core." + direction + "_max"
	if c.Sets(maxName) && c.Number(defaultName) > c.Number(maxName) {
		c.Warnf(defaultName, TopicContradiction, "is above %s", maxName)
	}

	tcpName := "net.ipv4.tcp_" + direction
	var sizes []float64
	for field := range strings.FieldsSeq(c.Text(tcpName)) {
		if size, err := strconv.ParseUint(field, 0, 31); err == nil {
			sizes = append(sizes, float64(size))
		}
	}
	switch {
	case len(sizes) != 3 || !slices.IsSorted(sizes):
		c.Errorf(tcpName, TopicValue, "is not three rising numbers: the least, the default and the most")
	case sizes[2] < c.Number(defaultName):
		c.Warnf(tcpName, TopicContradiction,
			"stops TCP's buffers below %s, which therefore does nothing for TCP", defaultName)
	}
}

func checkHugePagePool(c *Checker, pool bytesize.Size) {
	memory := c.Machine.Memory
	if memory.HugePageSize == 0 && pool > 0 {
		c.Notef(hugePagesSysctl, TopicHugePages,
			"is %s with pages of 2 MB; on an ARM kernel with 64 kB pages they are 512 MB, and it is %s", pool, pool*256)
	}
	if pool > memory.Total*95/100 {
		c.Errorf(hugePagesSysctl, TopicMemory, "reserves %s in pages of %s, and the machine has %s",
			pool, c.Machine.hugePageSize(), memory.Total)
	}

	need := c.Machine.hugePagesNeeded
	switch {
	case need > 0 && pool > need+need/10+bytesize.GB:
		c.Warnf(hugePagesSysctl, TopicHugePages,
			"reserves %s, and the server's pools are %s: up to %s may stay idle, and nothing else can use them",
			pool, need, pool-need)
	case need == 0 && pool > 0:
		c.Skipf("the huge pages against what the server needs; lint its file together with this one")
	}
}

func checkFreeReserve(c *Checker) {
	const name = "vm.min_free_kbytes"
	total := c.Machine.Memory.Total
	reserve := bytesize.Size(min(c.Number(name), 1<<40)) * bytesize.KB
	switch {
	case reserve > total/4:
		c.Errorf(name, TopicMemory,
			"keeps %s of the machine's %s from use, which can leave it out of memory", reserve, total)
	case reserve > total/20:
		c.Warnf(name, TopicMemory, "keeps %s of the machine's %s from use", reserve, total)
	}
}

func checkCommitLimit(c *Checker, hugePagePool bytesize.Size) {
	const name, neverOvercommit, defaultRatio = "vm.overcommit_memory", 2, 50
	if c.Number(name) != neverOvercommit {
		return
	}
	ratio, _, known := c.Machine.Sysctl("vm.overcommit_ratio")
	if !known {
		ratio = defaultRatio
	}

	memory := c.Machine.Memory
	limit := max(memory.Total-hugePagePool, 0)/100*bytesize.Size(min(ratio, 1000)) + memory.Swap
	c.Warnf(name, TopicMemory,
		"refuses memory beyond %s in all, which is %d%% of what the huge pages leave, and the swap", limit, ratio)
}
