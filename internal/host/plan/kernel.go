package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
)

// raise plans a limit, field by field, and never lowers one.
func (p *planner) raise(key knob.Key, why string, least ...int64) {
	from, _ := p.value(key)
	fields := strings.Fields(from)
	fields = append(fields, make([]string, max(len(least)-len(fields), 0))...)
	for i, wanted := range least {
		if now, err := strconv.ParseUint(fields[i], 10, 64); err != nil || now < uint64(wanted) {
			fields[i] = strconv.FormatInt(wanted, 10)
		}
	}
	p.set(key, strings.Join(fields, " "), "%s", why)
}

func (p *planner) kernel() {
	cpus, memory := int64(len(p.m.CPUs)), p.m.Memory.Total
	p.set("kernel.numa_balancing", "0", "it moves the pages of placed processes, and stalls them to find out which")
	p.raise("net.core.netdev_max_backlog", "room for a burst of packets on each CPU", min(max(256*cpus, 4096), 65536))
	p.raise("fs.file-max", "a file for each connection and table", 1<<20)
	p.set("net.ipv4.tcp_slow_start_after_idle", "0", "a terminal that has waited sends at full speed")
	if p.Role != Server {
		p.set("net.ipv4.tcp_tw_reuse", "1", "trials in a row do not run out of ports")
	}
	if p.Role == Client {
		return
	}
	backlog := min(max(128*cpus, 4096), 65535)
	p.raise("net.core.somaxconn", "all terminals connect at once", backlog)
	p.raise("net.ipv4.tcp_max_syn_backlog", "all terminals connect at once", backlog)
	p.raise("fs.aio-max-nr", "InnoDB's and openGauss's asynchronous I/O", 1<<20)
	p.raise("vm.max_map_count", "each of thousands of threads has mappings of its own", min(max(8192*cpus, 262144), 1<<22))
	p.raise("kernel.sem", "PostgreSQL and openGauss take a semaphore for each connection", 250, 1024000, 100, 4096)
	if now, _ := p.value("vm.swappiness"); now != "0" {
		p.set("vm.swappiness", "1", "the kernel drops cached files before it swaps the database out")
	}
	p.set("vm.zone_reclaim_mode", "0", "a full node borrows from another, and keeps its cache")
	p.set(knob.Transparent.Key("enabled"), "never", "gathering them stalls a database; reserved huge pages do not")
	if memory > 0 {
		p.raise("vm.min_free_kbytes", "half a percent of the memory, so that interrupts find pages free", min(memory/200, 4*bytesize.GB).Units(bytesize.KB))
		early := min(max(memory/200/bytesize.MB*bytesize.MB, 32*bytesize.MB), bytesize.GB)
		p.set("vm.dirty_background_bytes", strconv.FormatInt(int64(early), 10), "writing starts at %s, so that a checkpoint's flush is short", early)
	}
	if _, has := p.value(knob.Feature.Key("STEAL")); has {
		p.set(knob.Feature.Key("STEAL"), "on", "an idle CPU takes work from a busy one sooner")
	} else {
		p.lack(knob.Feature.Key("STEAL"), "only openEuler's kernel has it, and shows it only to root")
	}
}

func (p *planner) hugePages() {
	if p.Tmpfs {
		p.set(knob.Mount.Key("tmpfs"), knob.Mounted, "at %s, with huge pages, for a copy of the server's program", knob.TmpfsPath)
	}
	if p.Hugetlbfs || p.Gazelle {
		p.set(knob.Mount.Key("hugetlbfs"), knob.Mounted, "at %s, for Gazelle and other users of DPDK", knob.HugetlbfsPath)
	}
	nodes, size := p.memoryNodes(), p.m.Memory.HugePageSize
	switch {
	case p.HugePages == 0 && !p.Gazelle:
		return
	case p.Role == Client:
		p.failf("--huge-pages and --gazelle are for the database's machine")
		return
	case size == 0 || len(nodes) == 0:
		p.lack(knob.Key(knob.HugePages), "the kernel has no huge pages, or the database's nodes have no memory")
		return
	}
	// A server's shared memory is some percent more than its page cache.
	each := (p.HugePages + p.HugePages/10) / bytesize.Size(len(nodes))
	pages, why := each.Units(size), "its share of "+p.HugePages.String()+" and a tenth more"
	if p.Gazelle {
		if pages, why = pages+gazelleMemory.Units(size), why+", and "+gazelleMemory.String()+" for Gazelle"; p.HugePages == 0 {
			why = gazelleMemory.String() + " for Gazelle"
		}
	}
	for _, id := range nodes {
		node, key := p.m.Node(id), knob.HugePagesKey(id, size)
		if need := bytesize.Size(pages) * size; need > node.Memory/100*knob.MaxHugeShare {
			p.failf("node %d would need %s in huge pages, and has %s; ask for less, or give the database more nodes", id, need, node.Memory)
			return
		}
		pool := node.HugePages.Of(size)
		p.set(key, strconv.FormatInt(max(pages, int64(pool.Pages)), 10), "%s, in pages of %s", why, size)
		if pool.Free < pool.Pages {
			p.advisef("On node %d, %d huge pages are in use. If that is not by the database, add their size to --huge-pages.", id, pool.Pages-pool.Free)
		}
	}
}

func (p *planner) disks() {
	for _, disk := range p.m.Disks {
		i := slices.IndexFunc(disk.Schedulers, func(name string) bool { return name == "none" || name == "noop" })
		if p.Role != Client && !disk.Rotational && len(disk.MadeOf) == 0 && i >= 0 {
			p.set(knob.Scheduler.Key(disk.Name), disk.Schedulers[i], "a solid-state drive gains nothing from sorted requests")
		}
	}
}

func (p *planner) ownSysctls() {
	for _, own := range p.Sysctls {
		value := knob.SysctlValue(own.To)
		k, err := knob.Open(kernel.Live, own.Key)
		switch {
		case own.Key == "vm.nr_hugepages":
			p.ownPool(own)
		case err != nil || own.Key.Kind() != knob.Sysctl:
			p.lack(own.Key, "it is not among the sysctls that dbdyno can safely set and put back")
		case k.Accepts(value) != nil:
			p.failf("%s: %w", own.Why, k.Accepts(value))
		case value == "0" && k.Holds() != "" && (strings.HasSuffix(string(own.Key), "bytes") || slices.ContainsFunc(p.Sysctls, func(c Change) bool { return c.Key == k.Holds() && c.To != "0" })):
			p.forget(own.Key) // as sysctl -a shows the twin that is not in use
		default:
			p.forget(k.Holds())
			p.set(own.Key, value, "%s", own.Why)
		}
	}
}

// ownPool spreads vm.nr_hugepages over the nodes as the kernel would, so that each pool has one knob.
func (p *planner) ownPool(own Change) {
	pages, err := strconv.Atoi(knob.SysctlValue(own.To))
	nodes := p.m.MemoryNodes()
	switch {
	case err != nil || p.HugePages > 0 || p.Gazelle:
		p.failf("%s: vm.nr_hugepages takes a number, and would undo --huge-pages and --gazelle; use one way", own.Why)
	case len(nodes) == 0:
		p.lack(own.Key, "no node shows its memory")
	default:
		for i, node := range nodes {
			p.set(knob.HugePagesKey(node, p.m.Memory.HugePageSize), strconv.Itoa((pages+len(nodes)-1-i)/len(nodes)), "its share of vm.nr_hugepages, %s", own.Why)
		}
	}
}
