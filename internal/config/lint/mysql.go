package lint

import (
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (s *subject) mysql() {
	const loses, tears = "gives up durability: a power cut loses commits that were acknowledged", "gives up durability unless the storage writes whole pages atomically"
	s.apply(
		rule{"innodb_flush_log_at_trx_commit", "0", result.TopicDurability, finding.Warning, "gives up durability: any crash loses commits that were acknowledged"},
		rule{"innodb_flush_log_at_trx_commit", "2", result.TopicDurability, finding.Warning, loses},
		rule{"innodb_flush_method", "nosync", result.TopicDurability, finding.Warning, loses},
		rule{"innodb_flush_method", "littlesync", result.TopicDurability, finding.Warning, loses},
		rule{"innodb_doublewrite", catalog.Off, result.TopicDurability, finding.Warning, tears},
		rule{"innodb_doublewrite", "false", result.TopicDurability, finding.Warning, tears},
		rule{"innodb_doublewrite", "detect_only", result.TopicDurability, finding.Warning, tears},
		rule{"debug_no_sync", catalog.On, result.TopicDurability, finding.Warning, loses},
		rule{"performance_schema", catalog.Off, TopicDiagnosis, finding.Note, "hides the waits that explain a result"},
		rule{"user", "root", TopicSecurity, finding.Warning, "runs the server as root"},
		rule{"skip_grant_tables", catalog.On, TopicSecurity, finding.Warning, "lets anyone do anything"},
		rule{"ssl", catalog.Off, TopicSecurity, finding.Note, "turns TLS off"},
		rule{"general_log", catalog.On, TopicRisk, finding.Warning, "logs every statement of the benchmark"},
	)
	if s.Engine == db.MySQL && s.is("innodb_undo_log_truncate", catalog.Off) && s.number("innodb_purge_threads") == 1 {
		for _, name := range []string{"innodb_undo_log_truncate", "innodb_purge_threads"} {
			s.sayf(name, TopicRisk, finding.Warning, "lets undo pile up, with one purge thread and no truncation: a short run shows a speed that may not last")
		}
	}
	if s.sets("innodb_io_capacity") && s.number("innodb_io_capacity_max") < s.number("innodb_io_capacity") {
		s.sayf("innodb_io_capacity_max", TopicContradiction, finding.Error, "is below innodb_io_capacity; the server will lower that to match")
	}
	if most, from, known := s.machine.sysctl("net.core.somaxconn"); known && s.number("back_log") > float64(most) {
		s.sayf("back_log", TopicRange, finding.Warning, "is cut down to net.core.somaxconn, which is %d in %s", most, from)
	} else if s.number("back_log") > 128 && len(s.machine.sysctls) == 0 {
		s.sayf("back_log", TopicRange, finding.Note, "holds only where net.core.somaxconn is as high; before Linux 5.4 its default is 128")
	}
	s.mysqlStart()
	s.binaryLog()
	s.mysqlSizes()
}

func (s *subject) binaryLog() {
	logs := !s.is("log_bin", catalog.Off) && (s.sets("log_bin") || (s.Engine == db.MySQL && s.Version.AtLeast(8, 0, 0)))
	switch {
	case !logs && s.winners["log_bin"] != nil:
		s.sayf("sync_binlog", TopicNoEffect, finding.Warning, "does nothing, since %s turns the binary log off", s.winners["log_bin"].Key)
	case !logs:
		s.sayf("sync_binlog", TopicNoEffect, finding.Note, "does nothing without log_bin")
	case s.number("sync_binlog") != 1 && s.sets("sync_binlog"):
		s.sayf("sync_binlog", result.TopicDurability, finding.Warning, "gives up durability: recovery rolls back the commits that the binary log has lost")
	case s.number("sync_binlog") != 1:
		s.sayf("log_bin", result.TopicDurability, finding.Warning, "gives up durability without sync_binlog = 1")
	}
}

func (s *subject) mysqlSizes() {
	fixed := s.sum("innodb_buffer_pool_size", "innodb_log_buffer_size", "key_buffer_size")
	worst := fixed
	for _, name := range []string{"sort_buffer_size", "join_buffer_size", "read_buffer_size", "thread_stack"} {
		worst = s.plus(worst, name, "max_connections")
	}
	if s.checkMemory(fixed, worst); s.is("large_pages", catalog.On) {
		s.checkHugePages("large_pages", s.sum("innodb_buffer_pool_size"), finding.Error, "the server will quietly use ordinary pages")
	}
	name, files := "innodb_log_file_size", 1.0
	if s.Engine == db.MySQL {
		pool, step := s.size("innodb_buffer_pool_size"), s.size("innodb_buffer_pool_chunk_size")*bytesize.Size(s.number("innodb_buffer_pool_instances"))
		if s.sets("innodb_buffer_pool_instances") && pool >= bytesize.GB && step > 0 && pool > step && pool%step != 0 {
			s.sayf("innodb_buffer_pool_size", TopicRange, finding.Warning, "will be rounded up to %s, a multiple of innodb_buffer_pool_instances chunks", bytesize.Size(pool.Units(step))*step)
		}
		if files = s.number("innodb_log_files_in_group"); s.sets("innodb_redo_log_capacity") {
			s.sayf(name, TopicContradiction, finding.Warning, "does nothing beside innodb_redo_log_capacity")
			name, files = "innodb_redo_log_capacity", 1
		}
	}
	s.checkDisk(name, s.Settings[name].Bytes(s.number(name)*files), s.value("datadir").Text)
}
