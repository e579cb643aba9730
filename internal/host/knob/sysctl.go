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

// sysctls is those that dbdyno sets. Left out are all that name a program, that act when they are written, that
// cannot be turned back, or that change others which it does not know. vm.nr_hugepages is the sum of other knobs.
var sysctls = func() (names []string) {
	for prefix, rest := range map[string]string{
		"fs.": `aio-max-nr file-max nr_open`,
		"kernel.": `core_uses_pid dmesg_restrict kptr_restrict msgmax msgmnb msgmni nmi_watchdog numa_balancing perf_event_paranoid pid_max
			sched_autogroup_enabled sched_latency_ns sched_migration_cost_ns sched_min_granularity_ns sched_wakeup_granularity_ns
			sem shmall shmmax shmmni sysrq threads-max timer_migration`,
		"net.core.": `busy_poll busy_read default_qdisc dev_weight netdev_budget netdev_budget_usecs netdev_max_backlog optmem_max
			rmem_default rmem_max rps_sock_flow_entries somaxconn wmem_default wmem_max`,
		"net.ipv4.": `icmp_echo_ignore_broadcasts icmp_ignore_bogus_error_responses ip_local_port_range ip_local_reserved_ports
			tcp_abort_on_overflow tcp_autocorking tcp_congestion_control tcp_fastopen tcp_fin_timeout tcp_keepalive_intvl tcp_keepalive_probes
			tcp_keepalive_time tcp_max_orphans tcp_max_syn_backlog tcp_max_tw_buckets tcp_mem tcp_moderate_rcvbuf tcp_mtu_probing
			tcp_no_metrics_save tcp_retries1 tcp_retries2 tcp_rmem tcp_sack tcp_slow_start_after_idle tcp_syn_retries tcp_synack_retries
			tcp_syncookies tcp_timestamps tcp_tw_reuse tcp_window_scaling tcp_wmem`,
		"net.ipv4.conf.all.": `accept_redirects accept_source_route rp_filter secure_redirects send_redirects`,
		"net.ipv6.conf.all.": `accept_redirects accept_source_route`,
		"net.netfilter.":     `nf_conntrack_max`,
		"vm.": `compaction_proactiveness dirty_background_bytes dirty_background_ratio dirty_bytes dirty_expire_centisecs dirty_ratio
			dirty_writeback_centisecs extfrag_threshold hugetlb_shm_group max_map_count min_free_kbytes nr_overcommit_hugepages
			overcommit_kbytes overcommit_memory overcommit_ratio stat_interval swappiness vfs_cache_pressure watermark_scale_factor zone_reclaim_mode`,
	} {
		for name := range strings.FieldsSeq(rest) {
			names = append(names, prefix+name)
		}
	}
	slices.Sort(names)
	return names
}()

// twins are pairs of which the kernel keeps one at 0.
var twins = [][2]Key{{"vm.dirty_ratio", "vm.dirty_bytes"}, {"vm.dirty_background_ratio", "vm.dirty_background_bytes"}, {"vm.overcommit_ratio", "vm.overcommit_kbytes"}}

// SysctlValue is a value as the kernel would show it, but with single blanks.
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
	key, path := Key(args[0]), kernel.SysctlPath(args[0])
	a := plain(root, path)
	a.read = func() (string, error) {
		text, err := root.Read(path)
		return SysctlValue(text), err
	}
	a.same = func(read, wanted string) bool { return read == SysctlValue(wanted) }
	for _, pair := range twins {
		if i := slices.Index(pair[:], key); i >= 0 {
			a.holds, a.affects = pair[1-i], func() []Key { return []Key{pair[1-i]} }
		}
	}
	a.check = func(value string) error {
		return checkSysctl(root, key, SysctlValue(root.Text(path)), SysctlValue(value))
	}
	if key == reservedPorts {
		a.same = func(read, wanted string) bool { return slices.Equal(ports(read), ports(wanted)) }
	}
	return a
}

const reservedPorts Key = "net.ipv4.ip_local_reserved_ports"

var wholeNumbers = regexp.MustCompile(`^-?\d+( -?\d+)*$`)

// floors are limits below which no program might start any more, dbdyno's revert among them.
var floors = map[Key]uint64{"vm.max_map_count": 16384, "kernel.pid_max": 16384, "kernel.threads-max": 4096, "fs.file-max": 16384, "fs.nr_open": 1024}

func checkSysctl(root kernel.Root, key Key, now, value string) error {
	switch count, _ := strconv.ParseUint(value, 10, 64); {
	case key != reservedPorts && wholeNumbers.MatchString(now) && (!wholeNumbers.MatchString(value) || strings.Count(value, " ") != strings.Count(now, " ")):
		return fmt.Errorf("its value has the form %s", now)
	case count < floors[key]:
		return fmt.Errorf("below %d, programs may fail to start", floors[key])
	case key == "vm.min_free_kbytes":
		return checkShare(value, bytesize.KB, topology.ReadMemory(root).Total, 25)
	default:
		return nil
	}
}

// ports reads a list in which, unlike in one of CPUs, numbers go up to 65535.
func ports(text string) []int {
	var all []int
	for part := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(part, "-")
		first, err := strconv.ParseUint(from, 10, 16)
		last, _ := strconv.ParseUint(to, 10, 16)
		for port := first; err == nil && port <= max(first, last); port++ {
			all = append(all, int(port))
		}
	}
	return idset.Of(all...)
}
