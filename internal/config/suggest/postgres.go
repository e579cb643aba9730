package suggest

import (
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
)

func (b *builder) postgres() {
	connections, why := b.connections()
	b.count("max_connections", connections, "%s", why)
	buffers := b.postgresMemory(25, connections)

	log, why := b.log(4*bytesize.GB, 128*bytesize.GB)
	b.size("max_wal_size", log, "%s", why)
	b.size("min_wal_size", log/4, "log files are used again, and not made while commits wait")
	b.walBuffers(buffers)
	b.set("checkpoint_timeout", "15min", "after each checkpoint, every page is logged whole once more")
	if !b.Version.AtLeast(14, 0, 0) {
		b.set("checkpoint_completion_target", "0.9", "spreads its writes, as later versions do by default")
	}

	b.set("random_page_cost", "1.1", "assumes SSDs, or data in memory")
	if b.Version.AtLeast(11, 0, 0) {
		b.set("jit", "off", "no statement of a transaction runs long enough to repay compiling it")
	}
	b.vacuum()
	b.commits("full_page_writes")
}

// postgresMemory returns the size of the page cache. Its share is small, since the kernel caches the pages a second time.
func (b *builder) postgresMemory(share bytesize.Size, connections int) bytesize.Size {
	if b.Data > 0 && b.Data < b.Memory/2 {
		share = 60
	}
	buffers, why := b.cache(share, func(bytesize.Size) bytesize.Size { return 128 * bytesize.MB })
	b.size("shared_buffers", buffers, "%s", why)
	b.size("effective_cache_size", b.Memory/4*3, "what its buffers and the kernel can cache together")
	b.size("maintenance_work_mem", clamp(b.Memory/64, 16*bytesize.MB, 2*bytesize.GB), "sorts an index in memory during a load")
	if each := (b.Memory - buffers) / 2 / bytesize.Size(connections); each < 4*bytesize.MB || b.Engine == db.OpenGauss { // whose default is 64 MB
		b.size("work_mem", min(each, 4*bytesize.MB), "so that all connections can sort at once")
	}
	return buffers
}

func (b *builder) walBuffers(buffers bytesize.Size) bytesize.Size {
	size := clamp(bytesize.Size(b.CPUs)*8*bytesize.MB, 16*bytesize.MB, clamp(buffers/16, 16*bytesize.MB, bytesize.GB))
	b.size("wal_buffers", size, "holds what all CPUs log between two flushes")
	return size
}

func (b *builder) vacuum() {
	b.count("autovacuum_max_workers", clamp(b.CPUs/8, 3, 12), "one for every eight CPUs, and three at least")
	b.count("autovacuum_vacuum_cost_limit", clamp(100*b.CPUs, 400, 10000), "lets vacuum keep up with the updates of %d CPUs", b.CPUs)
	b.set("autovacuum_naptime", "15s", "the small, hot tables bloat within a minute")
}

// commits takes the setting that guards against torn pages.
func (b *builder) commits(guard string) {
	if b.Unsafe {
		b.set("fsync", "off", "NOT DURABLE: a power cut can corrupt the database")
		b.set("synchronous_commit", "off", "NOT DURABLE: a crash loses acknowledged commits")
		b.set(guard, "off", "NOT DURABLE: a power cut can tear pages")
		return
	}
	b.set("fsync", "on", "durable: what is written reaches the disk")
	b.set("synchronous_commit", "on", "durable: a commit waits for its log")
	b.set(guard, "on", "durable: a torn page can be repaired")
}
