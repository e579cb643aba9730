package mysql

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
)

var _ suggest.Provider = Product{}

// Suggestions implements suggest.Provider.
func (p Product) Suggestions() *suggest.Rules {
	return &suggest.Rules{
		Derive:   p.suggestSettings,
		Purposes: []suggest.Purposes{settingPurposes},
		FollowFreeCapacity: []string{
			"innodb_buffer_pool_size", "innodb_redo_log_capacity", "innodb_log_file_size", "innodb_log_buffer_size",
		},
	}
}

var settingPurposes = suggest.Purposes{
	suggest.Speed: suggest.AnyOf(`innodb_flush_log_at_timeout thread_pool_idle_timeout`),
	suggest.Replication: suggest.AnyOf(`.*log_bin.* .*binlog.* expire_logs_days .*gtid.* server_id .*relay_log.*
		rpl_.* wsrep_.*`),
	suggest.Security: suggest.AnyOf(`local_infile require_secure_transport skip_name_resolve skip_grant_tables
		skip_networking skip_show_database symbolic_links bind_address`),
	suggest.Limit: suggest.AnyOf(`max_connect_errors max_prepared_stmt_count max_allowed_packet open_files_limit
		max_execution_time max_statement_time max_session_mem_used`),
}

func (p Product) suggestSettings(b *suggest.Builder) {
	suggestConnections(b)
	pool := p.suggestBufferPool(b)
	if !p.MariaDB {
		b.Set("skip_log_bin", "", "without replication, the binary log only flushes each commit a second time")
		b.Set("innodb_adaptive_hash_index", "OFF", "its latch is contended under writes")
	}
	p.suggestRedoLog(b, pool)
	suggestPageFlushing(b)
	suggestDurability(b)
}

func suggestConnections(b *suggest.Builder) {
	connections, why := b.ConnectionLimit()
	b.SetCount("max_connections", connections, why)
	b.SetCount("max_prepared_stmt_count", suggest.Clamp(500*connections, 16382, 1<<20),
		"each connection prepares its own statements")
	b.SetCount("table_open_cache", suggest.Clamp(16*connections, 4000, 1<<19), "each connection opens every table")
	b.Set("skip_name_resolve", "", "a login does not wait for DNS")
	b.Set("local_infile", "ON", "lets a load use LOAD DATA")
}

// suggestBufferPool returns the size of the pool. MySQL rounds that up to a multiple of its instances times a chunk.
func (p Product) suggestBufferPool(b *suggest.Builder) bytesize.Size {
	const chunk = 128 * bytesize.MB
	instancesFor := func(pool bytesize.Size) int {
		return suggest.Clamp(min(b.CPUs/2, int(pool/bytesize.GB)), 1, 64)
	}
	step := func(pool bytesize.Size) bytesize.Size { return chunk * bytesize.Size(instancesFor(pool)) }

	pool, why := b.CacheSize(60, step)
	b.SetSize("innodb_buffer_pool_size", pool, why)
	if p.MariaDB {
		return pool
	}

	instances := instancesFor(pool)
	for pool%(chunk*bytesize.Size(instances)) != 0 {
		instances--
	}
	b.SetCount("innodb_buffer_pool_instances", instances,
		"spreads the pool's locks over the CPUs, in parts of 1 GB or more")
	return pool
}

func (p Product) suggestRedoLog(b *suggest.Builder, pool bytesize.Size) {
	most := suggest.Clamp(2*pool, bytesize.GB, 64*bytesize.GB) // the log need not outgrow the pages that can be dirty
	log, why := b.LogSize(512*bytesize.MB, most)
	switch {
	case !p.MariaDB && b.Version.AtLeast(8, 0, 30):
		b.SetSize("innodb_redo_log_capacity", log, why)
	case p.MariaDB && b.Version.AtLeast(10, 5, 0):
		b.SetSize("innodb_log_file_size", log, why)
	default:
		b.SetSize("innodb_log_file_size", log/2, "each of two files: "+why)
	}

	buffer, why := b.LogBufferSize(min(pool/16, log/16, 512*bytesize.MB))
	b.SetSize("innodb_log_buffer_size", buffer, why)
	if !p.MariaDB && b.Version.AtLeast(8, 0, 22) && b.CPUs < 16 {
		b.Set("innodb_log_writer_threads", "OFF",
			"with few CPUs, handing each commit to another thread costs more than it saves")
	}
}

func suggestPageFlushing(b *suggest.Builder) {
	capacity := suggest.Clamp(500*b.CPUs, 2000, 20000)
	b.Set("innodb_flush_method", "O_DIRECT", "the kernel need not cache the pages again")
	b.SetCount("innodb_io_capacity", capacity, "assumes SSDs; lower it for disks that spin")
	b.SetCount("innodb_io_capacity_max", 2*capacity, "twice that, for when flushing falls behind")
	if b.CPUs <= 16 {
		return
	}

	threads := suggest.Clamp(b.CPUs/4, 4, 32)
	b.SetCount("innodb_write_io_threads", threads, "one for every four CPUs, up to 32")
	b.SetCount("innodb_read_io_threads", threads, "likewise")
	b.SetCount("innodb_purge_threads", suggest.Clamp(b.CPUs/8, 4, 16),
		fmt.Sprintf("so that purge keeps up with %d CPUs", b.CPUs))
}

func suggestDurability(b *suggest.Builder) {
	if b.Unsafe {
		b.SetCount("innodb_flush_log_at_trx_commit", 0, "NOT DURABLE: a crash loses acknowledged commits")
		b.Set("innodb_doublewrite", "OFF", "NOT DURABLE: a power cut can tear pages")
		return
	}
	b.SetCount("innodb_flush_log_at_trx_commit", 1, "durable: a commit waits for its log")
	b.Set("innodb_doublewrite", "ON", "durable: a torn page can be repaired")
}
