package suggest

import (
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
)

func (b *builder) mysql() {
	connections, why := b.connections()
	b.count("max_connections", connections, "%s", why)
	b.count("max_prepared_stmt_count", clamp(500*connections, 16382, 1<<20), "each connection prepares its own statements")
	b.count("table_open_cache", clamp(16*connections, 4000, 1<<19), "each connection opens every table")
	b.set("skip_name_resolve", "", "a login does not wait for DNS")
	b.set("local_infile", "ON", "lets a load use LOAD DATA")

	// MySQL rounds the pool up to a multiple of its instances times a chunk of 128 MB.
	const chunk = 128 * bytesize.MB
	instances := func(pool bytesize.Size) int { return clamp(min(b.CPUs/2, int(pool/bytesize.GB)), 1, 64) }
	pool, why := b.cache(60, func(pool bytesize.Size) bytesize.Size { return chunk * bytesize.Size(instances(pool)) })
	b.size("innodb_buffer_pool_size", pool, "%s", why)
	if b.Engine == db.MySQL {
		n := instances(pool)
		for pool%(chunk*bytesize.Size(n)) != 0 {
			n--
		}
		b.count("innodb_buffer_pool_instances", n, "spreads the pool's locks over the CPUs, in parts of 1 GB or more")
		b.set("skip_log_bin", "", "without replication, the binary log only flushes each commit a second time")
		b.set("innodb_adaptive_hash_index", "OFF", "its latch is contended under writes")
	}
	b.innodbLog(pool)

	b.set("innodb_flush_method", "O_DIRECT", "the kernel need not cache the pages again")
	b.count("innodb_io_capacity", clamp(500*b.CPUs, 2000, 20000), "assumes SSDs; lower it for disks that spin")
	b.count("innodb_io_capacity_max", 2*clamp(500*b.CPUs, 2000, 20000), "twice that, for when flushing falls behind")
	if b.CPUs > 16 {
		b.count("innodb_write_io_threads", clamp(b.CPUs/4, 4, 32), "one for every four CPUs, up to 32")
		b.count("innodb_read_io_threads", clamp(b.CPUs/4, 4, 32), "likewise")
		b.count("innodb_purge_threads", clamp(b.CPUs/8, 4, 16), "so that purge keeps up with %d CPUs", b.CPUs)
	}

	if b.Unsafe {
		b.count("innodb_flush_log_at_trx_commit", 0, "NOT DURABLE: a crash loses acknowledged commits")
		b.set("innodb_doublewrite", "OFF", "NOT DURABLE: a power cut can tear pages")
		return
	}
	b.count("innodb_flush_log_at_trx_commit", 1, "durable: a commit waits for its log")
	b.set("innodb_doublewrite", "ON", "durable: a torn page can be repaired")
}

func (b *builder) innodbLog(pool bytesize.Size) {
	log, why := b.log(512*bytesize.MB, clamp(2*pool, bytesize.GB, 64*bytesize.GB)) // it need not outgrow the pages that can be dirty
	switch {
	case b.Engine == db.MySQL && b.Version.AtLeast(8, 0, 30):
		b.size("innodb_redo_log_capacity", log, "%s", why)
	case b.Engine == db.MariaDB && b.Version.AtLeast(10, 5, 0):
		b.size("innodb_log_file_size", log, "%s", why)
	default:
		b.size("innodb_log_file_size", log/2, "each of two files: %s", why)
	}
	b.size("innodb_log_buffer_size", clamp(bytesize.Size(b.CPUs)*8*bytesize.MB, 16*bytesize.MB, clamp(min(pool, log)/16, 16*bytesize.MB, 512*bytesize.MB)),
		"holds what all CPUs log between two flushes")
	if b.Engine == db.MySQL && b.Version.AtLeast(8, 0, 22) && b.CPUs < 16 {
		b.set("innodb_log_writer_threads", "OFF", "with few CPUs, handing each commit to another thread costs more than it saves")
	}
}
