package suggest

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/host/plan"
)

// poolFrom is the number of CPUs from which the log writer can have a core to itself.
const poolFrom = 8

func (b *builder) openGauss() {
	connections, why := b.connections()
	if threads := plan.PoolSize(b.CPUs); b.CPUs >= poolFrom && connections < threads {
		connections, why = threads, "the pool may not have more threads than this"
	}
	b.count("max_connections", connections, "%s", why)
	b.set("session_timeout", "0", "a connection that idles is not closed after ten minutes")
	buffers := b.postgresMemory(40, connections)
	b.set("cstore_buffers", "16MB", "the least, since no table is stored by columns")

	log, why := b.log(4*bytesize.GB, 128*bytesize.GB)
	b.count("checkpoint_segments", int(log/(32*bytesize.MB)), "twice as many files of 16 MB are kept: %s", why)
	b.processMemory(buffers+b.walBuffers(buffers), connections)
	b.set("wal_level", "archive", "logs nothing for queries on a standby")
	b.set("hot_standby", "off", "the server would not start with it at that level")
	b.set("enable_incremental_checkpoint", "on", "pages are written steadily, and never logged whole")
	b.count("pagewriter_thread_num", clamp(b.CPUs/16, 2, 8), "one for every 16 CPUs, from two to eight")
	b.set("pagewriter_sleep", "100ms", "keeps clean pages ready, where the default is to look every two seconds")
	b.size("max_io_capacity", clamp(bytesize.Size(b.CPUs)*16*bytesize.MB, 500*bytesize.MB, 2*bytesize.GB), "what they may write in a second; assumes SSDs")
	b.threads()

	b.set("random_page_cost", "1.1", "assumes SSDs, or data in memory")
	b.set("enable_codegen", "off", "no statement of a transaction runs long enough to repay compiling it")
	b.set("use_workload_manager", "off", "there is one workload, so nothing to share out")
	b.set("enable_stmt_track", "off", "slow statements are not written to a table during a run")
	b.set("track_activities", "on", "lets dbdyno see what the sessions wait for")
	b.count("instr_unique_sql_count", 10000, "lets dbdyno rank all statements")
	b.vacuum()
	b.commits("enable_double_write")
}

// processMemory sets the limit that the server keeps to, which it ignores unless that leaves 2 GB above its shared memory.
func (b *builder) processMemory(buffers bytesize.Size, connections int) {
	shared := buffers + buffers/16 + bytesize.GB + bytesize.Size(connections)*bytesize.MB/2 // with a guess at its own tables
	if limit := min(b.Memory/10*9, 2047*bytesize.GB); limit >= shared+2*bytesize.GB {
		b.size("max_process_memory", limit, "nine tenths of the memory, so that a statement fails before the kernel ends the server")
	} else {
		b.set("enable_memory_limit", "off", "max_process_memory would have to be 2 GB above the shared memory, and there is no room for that")
	}
}

func (b *builder) threads() {
	if b.Connections > 0 && b.Connections < plan.PoolSize(b.CPUs) {
		return // the pool may not have more threads than the server's own max_connections
	}
	if b.CPUs < poolFrom {
		b.set("enable_thread_pool", "off", "%d CPUs are too few to spare a core for the log writer and bind the rest by thread_pool_attr", b.CPUs)
		return
	}
	b.set("enable_thread_pool", "on", "many sessions share a few threads for each CPU")
	locks, why := clamp(b.CPUs/4, 8, 64), "lets %d CPUs add to the log at once"
	if b.Threads == nil {
		b.set("thread_pool_attr", fmt.Sprintf("%d,%d,(nobind)", plan.PoolSize(min(b.CPUs, 4096)), clamp(b.CPUs/32, 1, 64)),
			"unbound, since no CPUs of a known machine were chosen; a server takes them from --cpus, and config suggest from --plan or --root")
		b.count("xloginsert_locks", locks, why, b.CPUs)
		return
	}
	b.set("thread_pool_attr", b.Threads.ThreadPool, "threads, a group for each NUMA node, and the server's CPUs but for the log writer's core")
	for _, name := range []string{"wal_writer_cpu", "walwriter_cpu_bind"} {
		if b.Threads.WALWriter >= 0 && catalog.Nearest(b.Engine, b.Version).Has(name) {
			b.count(name, b.Threads.WALWriter, "the log writer spins, so it has a core to itself; start the server with that among its CPUs")
		}
	}
	if nodes := b.Threads.Nodes; nodes > 0 {
		b.set("numa_distribute_mode", "all", "each of the %d NUMA nodes holds its own threads' part of the shared memory", nodes)
		locks, why = (locks+nodes-1)/nodes*nodes, why+"; it must be a multiple of the nodes"
	} else {
		b.set("numa_distribute_mode", "none", "all needs an ARM machine, with the pool on each of several NUMA nodes")
	}
	b.count("xloginsert_locks", locks, why, b.CPUs)
}
