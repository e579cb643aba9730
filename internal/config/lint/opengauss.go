package lint

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (s *subject) openGauss() {
	const segment = 16 * bytesize.MB
	s.postgresFamily()
	const old = "is an early name: a later openGauss refuses it, and has "
	s.sayf("wal_writer_cpu", TopicRemoved, finding.Note, old+"walwriter_cpu_bind")
	s.sayf("xlog_idle_flushes_before_sleep", TopicRemoved, finding.Note, old+"walwriter_sleep_threshold")
	s.apply(
		rule{"enable_page_lsn_check", catalog.Off, result.TopicDurability, finding.Warning, "lets recovery apply the log to a page that has lost a write"},
		rule{"audit_enabled", catalog.Off, TopicSecurity, finding.Note, "turns auditing off, which production has on"},
	)
	// With incremental checkpoints the double write alone guards against torn pages, and without them full_page_writes does.
	if (s.is("enable_incremental_checkpoint", catalog.On) && s.is("enable_double_write", catalog.Off)) ||
		(s.is("enable_incremental_checkpoint", catalog.Off) && s.is("full_page_writes", catalog.Off)) {
		for _, name := range []string{"enable_double_write", "full_page_writes"} {
			s.apply(rule{name, catalog.Off, result.TopicDurability, finding.Warning, "gives up durability: nothing repairs a page that a power cut has torn"})
		}
	}
	shared := s.sum("shared_buffers", "wal_buffers", "cstore_buffers")
	s.checkMemory(shared, shared)
	if limit := s.size("max_process_memory"); s.is("enable_memory_limit", catalog.On) && shared.total+2*bytesize.GB > limit {
		for _, name := range []string{shared.largest, "max_process_memory"} {
			s.sayf(name, TopicMemory, finding.Error, "cannot hold: the buffers take %s, and max_process_memory is %s; "+
				"unless it is 2 GB above them, the server turns its memory protection off", shared, limit)
		}
	}
	if s.is("enable_huge_pages", catalog.On) {
		s.checkHugePages("enable_huge_pages", shared, finding.Error, "the server will not start")
	}
	s.needSenders("wal_keep_segments", (bytesize.Size(s.number("wal_keep_segments")) * segment).String())
	s.checkDisk("checkpoint_segments", bytesize.Size(s.number("checkpoint_segments"))*segment, s.dataDirectory())
	if s.is("hot_standby", catalog.On) && s.is("wal_level", "minimal", "archive") {
		s.sayf("hot_standby", TopicContradiction, finding.Error, "needs wal_level = hot_standby, or the server will not start")
	}
	if s.is("enable_incremental_checkpoint", catalog.On) {
		s.sayf("checkpoint_timeout", TopicNoEffect, finding.Note, "does nothing with incremental checkpoints, which go by incremental_checkpoint_timeout")
	}
	s.apply(rule{"default_transaction_isolation", "serializable", TopicNoEffect, finding.Warning, "gives repeatable read, since openGauss has no serializable isolation"})
	if s.number("instr_unique_sql_count") == 0 || s.is("enable_resource_track", catalog.Off) {
		for _, name := range []string{"instr_unique_sql_count", "enable_resource_track"} {
			s.sayf(name, TopicDiagnosis, finding.Note, "leaves statements unranked, unless the count is above 0 and the tracking on")
		}
	}
	s.threadPool()
	s.distribution()
}

// distribution checks the spreading of shared memory over the NUMA nodes.
func (s *subject) distribution() {
	const name = "numa_distribute_mode"
	locks, nodes := int(s.number("xloginsert_locks")), len(s.machine.Nodes)
	switch {
	case !s.sets(name) || s.is(name, "none"):
	case !s.is(name, "all"):
		s.sayf(name, TopicValue, finding.Error, "is neither none nor all, in small letters")
	case s.machine.Architecture == "":
		s.skipf("numa_distribute_mode against the machine: it needs ARM, and xloginsert_locks that is a multiple of the nodes")
	case s.machine.Architecture != "arm64":
		id, severity := TopicCPUs, finding.Warning // the file may be for another machine
		if s.certain {
			id, severity = TopicValue, finding.Error
		}
		s.sayf(name, id, severity, "is only in builds for ARM, and this machine is %s: the server will not start here",
			s.machine.Architecture)
	case nodes > 1 && locks%nodes != 0:
		s.sayf(name, TopicCPUs, finding.Error, "needs xloginsert_locks, which is %d, to be a multiple of the %d NUMA nodes, or the server will not start", locks, nodes)
	}
}

var threadPool = regexp.MustCompile(`^(\d{1,9})(?:,(\d{1,9})(?:,\((?:nobind|allbind|(cpubind|nodebind|numabind):([\d,-]+))\))?)?$`)

func (s *subject) threadPool() {
	const name = "thread_pool_attr"
	if !s.sets(name) {
		return
	}
	match := append(threadPool.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(s.value(name).Text, " ", ""))), "", "", "", "", "")
	threads, _ := strconv.Atoi(match[1])
	groups, _ := strconv.Atoi(match[2])
	cpus, err := idset.Parse(match[4])
	switch {
	case match[0] == "" || err != nil || threads > 4096 || groups > 64:
		s.sayf(name, TopicValue, finding.Error, "is not up to 4096 threads, up to 64 groups and a binding, as in '345,4,(cpubind:1-28,32-60)'")
		return
	case s.is("enable_thread_pool", catalog.Off):
		s.sayf(name, TopicNoEffect, finding.Warning, "does nothing unless enable_thread_pool is on")
	}
	if most := int(s.number("max_connections")); threads > most && s.sets("max_connections") {
		s.sayf(name, TopicNoEffect, finding.Warning, "has %d threads, which the server cuts to the %d of max_connections", threads, most)
	}
	if match[3] != "cpubind" {
		return
	}
	if threads%len(cpus) != 0 {
		s.sayf(name, TopicCPUs, finding.Warning, "has %d threads for a list of %d CPUs, which is not the same number for each; is the list the one that was meant?", threads, len(cpus))
	}
	for _, writer := range []string{"wal_writer_cpu", "walwriter_cpu_bind"} {
		if cpu := int(s.number(writer)); cpus.Has(cpu) {
			s.sayf(writer, TopicCPUs, finding.Warning, "is among the thread pool's CPUs, so the log writer will have to share it")
		} else if cpu >= 0 {
			s.sayf(writer, TopicCPUs, finding.Note, "is outside the thread pool's CPUs; the list that the server is started under must have it too")
		}
	}
	nodes := len(slices.DeleteFunc(slices.Clone(s.machine.Nodes), func(node topology.Node) bool { return len(node.CPUs.Intersect(cpus)) == 0 }))
	switch missing := cpus.Minus(s.machine.CPUs); {
	case len(s.machine.CPUs) == 0:
		s.skipf("the thread pool's CPUs against the machine's; give them with --cpus")
	case len(missing) > 0:
		s.sayf(name, TopicCPUs, finding.Error, "names the CPUs %s, and the machine has %s: the server will not start", missing, s.machine.CPUs)
	case nodes > 0 && groups != 0 && groups != nodes:
		s.sayf(name, TopicCPUs, finding.Warning, "has %d groups for CPUs on %d NUMA nodes: the server will then bind no thread", groups, nodes)
	case len(cpus) <= len(s.machine.CPUs)/2:
		s.sayf(name, TopicCPUs, finding.Warning, "uses %d of the machine's %d CPUs; is it the value for a smaller machine?", len(cpus), len(s.machine.CPUs))
	}
}
