package knob

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// sysctlsByPrefix lists the sysctls that dbdyno sets. It leaves out any that names a program, acts when it is
// written, cannot be turned back, or changes others that dbdyno does not know. It also leaves out vm.nr_hugepages,
// which is the sum of other knobs.
var sysctlsByPrefix = map[string][]string{
	"fs.": {
		"aio-max-nr", "file-max", "nr_open",
	},
	"kernel.": {
		"core_uses_pid", "dmesg_restrict", "kptr_restrict", "msgmax", "msgmnb", "msgmni", "nmi_watchdog",
		"numa_balancing", "perf_event_paranoid", "pid_max", "sched_autogroup_enabled", "sched_latency_ns",
		"sched_migration_cost_ns", "sched_min_granularity_ns", "sched_wakeup_granularity_ns", "sem", "shmall",
		"shmmax", "shmmni", "sysrq", "threads-max", "timer_migration",
	},
	"net.core.": {
		"busy_poll", "busy_read", "default_qdisc", "dev_weight", "netdev_budget", "netdev_budget_usecs",
		"netdev_max_backlog", "optmem_max", "rmem_default", "rmem_max", "rps_sock_flow_entries", "somaxconn",
		"wmem_default", "wmem_max",
	},
	"net.ipv4.": {
		"icmp_echo_ignore_broadcasts", "icmp_ignore_bogus_error_responses", "ip_local_port_range",
		"ip_local_reserved_ports", "tcp_abort_on_overflow", "tcp_autocorking", "tcp_congestion_control",
		"tcp_fastopen", "tcp_fin_timeout", "tcp_keepalive_intvl", "tcp_keepalive_probes", "tcp_keepalive_time",
		"tcp_max_orphans", "tcp_max_syn_backlog", "tcp_max_tw_buckets", "tcp_mem", "tcp_moderate_rcvbuf",
		"tcp_mtu_probing", "tcp_no_metrics_save", "tcp_retries1", "tcp_retries2", "tcp_rmem", "tcp_sack",
		"tcp_slow_start_after_idle", "tcp_syn_retries", "tcp_synack_retries", "tcp_syncookies", "tcp_timestamps",
		"tcp_tw_reuse", "tcp_window_scaling", "tcp_wmem",
	},
	"net.ipv4.conf.all.": {
		"accept_redirects", "accept_source_route", "rp_filter", "secure_redirects", "send_redirects",
	},
	"net.ipv6.conf.all.": {
		"accept_redirects", "accept_source_route",
	},
	"net.netfilter.": {
		"nf_conntrack_max",
	},
	"vm.": {
		"compaction_proactiveness", "dirty_background_bytes", "dirty_background_ratio", "dirty_bytes",
		"dirty_expire_centisecs", "dirty_ratio", "dirty_writeback_centisecs", "extfrag_threshold",
		"hugetlb_shm_group", "max_map_count", "min_free_kbytes", "nr_overcommit_hugepages", "overcommit_kbytes",
		"overcommit_memory", "overcommit_ratio", "stat_interval", "swappiness", "vfs_cache_pressure",
		"watermark_scale_factor", "zone_reclaim_mode",
	},
}

// sysctls holds the full names, sorted.
var sysctls = fullSysctlNames()

func fullSysctlNames() []string {
	var names []string
	for prefix, suffixes := range sysctlsByPrefix {
		for _, suffix := range suffixes {
			names = append(names, prefix+suffix)
		}
	}
	slices.Sort(names)
	return names
}

// counterparts pairs the sysctls of which only one is in use: the kernel sets the other to 0.
var counterparts = map[Key]Key{
	"vm.dirty_ratio":            "vm.dirty_bytes",
	"vm.dirty_bytes":            "vm.dirty_ratio",
	"vm.dirty_background_ratio": "vm.dirty_background_bytes",
	"vm.dirty_background_bytes": "vm.dirty_background_ratio",
	"vm.overcommit_ratio":       "vm.overcommit_kbytes",
	"vm.overcommit_kbytes":      "vm.overcommit_ratio",
}

// minimums holds the limits below which no program might start any more, not even dbdyno's revert.
var minimums = map[Key]uint64{
	"fs.file-max":        16384,
	"fs.nr_open":         1024,
	"kernel.pid_max":     16384,
	"kernel.threads-max": 4096,
	"vm.max_map_count":   16384,
}

// maxFreeShare is the percentage of the memory that vm.min_free_kbytes may keep free.
const maxFreeShare = 25

const reservedPorts Key = "net.ipv4.ip_local_reserved_ports"

var wholeNumbers = regexp.MustCompile(`^-?\d+( -?\d+)*$`)

// SysctlValue returns a value as the kernel would show it, but with single blanks.
func SysctlValue(text string) string {
	fields := strings.Fields(text)
	for i, field := range fields {
		if n, err := strconv.ParseUint(field, 0, 64); err == nil {
			fields[i] = strconv.FormatUint(n, 10)
		}
	}
	return strings.Join(fields, " ")
}

func sysctl(root kernel.Root, args []string) access {
	key := Key(args[0])
	path := kernel.SysctlPath(args[0])

	a := plain(root, path)
	a.read = func() (string, error) {
		text, err := root.Read(path)
		return SysctlValue(text), err
	}
	a.same = func(read, wanted string) bool { return read == SysctlValue(wanted) }
	a.check = func(value string) error {
		return checkSysctl(root, key, SysctlValue(root.Text(path)), SysctlValue(value))
	}

	if key == reservedPorts {
		a.same = func(read, wanted string) bool { return slices.Equal(parsePorts(read), parsePorts(wanted)) }
	}
	if counterpart, ok := counterparts[key]; ok {
		a.holds = counterpart
		a.affects = func() []Key { return []Key{counterpart} }
	}
	return a
}

func checkSysctl(root kernel.Root, key Key, current, value string) error {
	if key != reservedPorts && !hasSameForm(current, value) {
		return fmt.Errorf("its value has the form %s", current)
	}
	count, _ := strconv.ParseUint(value, 10, 64) // a text that is no number counts as 0
	if count < minimums[key] {
		return fmt.Errorf("below %d, programs may fail to start", minimums[key])
	}
	if key == "vm.min_free_kbytes" {
		return checkShare(value, bytesize.KB, topology.ReadMemory(root).Total, maxFreeShare)
	}
	return nil
}

// hasSameForm reports whether a value has as many numbers as the current value. Anything may replace a word.
func hasSameForm(current, value string) bool {
	if !wholeNumbers.MatchString(current) {
		return true
	}
	return wholeNumbers.MatchString(value) && strings.Count(value, " ") == strings.Count(current, " ")
}

// parsePorts reads a list of ports and ranges. Its numbers go up to 65535, which is too high for idset.Parse.
func parsePorts(text string) []int {
	var ports []int
	for part := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(part, "-")
		first, err := strconv.ParseUint(from, 10, 16)
		if err != nil {
			continue
		}
		last, _ := strconv.ParseUint(to, 10, 16) // 0 for a single port
		for port := first; port <= max(first, last); port++ {
			ports = append(ports, int(port))
		}
	}
	return idset.Of(ports...)
}
