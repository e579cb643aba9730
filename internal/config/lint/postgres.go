package lint

import (
	"cmp"
	"path/filepath"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (s *subject) postgres() {
	s.postgresFamily()
	s.postgresStart()
	s.apply(
		rule{"full_page_writes", catalog.Off, result.TopicDurability, finding.Warning, "gives up durability unless the storage writes whole pages atomically: a power cut can tear them"},
	)
	shared := s.sum("shared_buffers", "wal_buffers")
	s.checkMemory(shared, s.plus(s.plus(shared, "work_mem", "max_connections"), "maintenance_work_mem", "autovacuum_max_workers"))
	if s.is("huge_pages", catalog.On) {
		s.checkHugePages("huge_pages", shared, finding.Error, "the server will not start")
	} else if s.is("huge_pages", "try") {
		s.checkHugePages("huge_pages", shared, finding.Note, "the server will do without them")
	}
	s.checkDisk("max_wal_size", s.size("max_wal_size"), s.dataDirectory())
	if s.number("min_wal_size") > s.number("max_wal_size") {
		s.sayf("min_wal_size", TopicContradiction, finding.Warning, "is above max_wal_size, which is %s", s.size("max_wal_size"))
	}
	s.needSenders("wal_keep_size", s.size("wal_keep_size").String())
}

// dataDirectory is where the file says that the data is, or the directory that it is in if that is one.
func (s *subject) dataDirectory() string {
	directory := ""
	if version, found := s.beside("PG_VERSION"); found {
		directory = filepath.Dir(version)
	}
	return cmp.Or(s.value("data_directory").Text, directory)
}

func (s *subject) needSenders(name, amount string) {
	if s.sets("max_wal_senders") && s.number("max_wal_senders") == 0 && s.number(name) > 16 {
		s.sayf(name, TopicNoEffect, finding.Warning, "keeps %s of log for standbys, but with max_wal_senders = 0 there can be none", amount)
	}
}

// postgresFamily is what openGauss has in common with PostgreSQL.
func (s *subject) postgresFamily() {
	const hides = "hides what is needed to explain a result"
	s.apply(
		rule{"fsync", catalog.Off, result.TopicDurability, finding.Warning, "gives up durability: a power cut can corrupt the database"},
		rule{"synchronous_commit", catalog.Off, result.TopicDurability, finding.Warning, "gives up durability: a crash loses commits that were acknowledged"},
		rule{"enable_indexscan", catalog.Off, TopicPlanner, finding.Error, "breaks the workloads, which find nearly every row by an index"},
		rule{"autovacuum", catalog.Off, TopicRisk, finding.Warning, "lets dead rows pile up, so that a short run shows a speed that will not last"},
		rule{"log_min_messages", "fatal", TopicDiagnosis, finding.Warning, "keeps errors and warnings out of the log"},
		rule{"log_min_messages", "panic", TopicDiagnosis, finding.Warning, "keeps errors and warnings out of the log"},
		rule{"log_statement", "all", TopicRisk, finding.Warning, "logs every statement of the benchmark"},
		rule{"track_activities", catalog.Off, TopicDiagnosis, finding.Note, hides},
		rule{"enable_instr_track_wait", catalog.Off, TopicDiagnosis, finding.Note, hides},
	)
	if s.is("autovacuum", catalog.On) {
		s.apply(rule{"track_counts", catalog.Off, TopicContradiction, finding.Warning, "stops autovacuum, which is on"})
	}
	if s.is("enable_hashjoin", catalog.Off) && s.is("enable_mergejoin", catalog.Off) && s.is("enable_nestloop", catalog.Off) {
		for _, name := range []string{"enable_hashjoin", "enable_mergejoin", "enable_nestloop"} {
			s.sayf(name, TopicPlanner, finding.Warning,
				"with the other two forbids every way to join, so the planner must use a forbidden one for Stock-Level")
		}
	} else {
		s.apply(rule{"enable_nestloop", catalog.Off, TopicPlanner, finding.Warning, "makes Stock-Level join whole ranges where a few lookups would do"})
	}
	for _, name := range []string{"transaction_isolation", "transaction_read_only", "transaction_deferrable"} {
		s.sayf(name, TopicNoEffect, finding.Warning, "is a setting of one transaction, and does nothing in a file; use default_%s", name)
	}
	if s.is("wal_level", "minimal") && s.number("max_wal_senders") > 0 {
		s.sayf("wal_level", TopicContradiction, s.severityWith("max_wal_senders"),
			"needs max_wal_senders = 0, or the server will not start")
	}
	if s.is("wal_level", "minimal") && s.is("archive_mode", catalog.On, "always") {
		s.sayf("archive_mode", TopicContradiction, finding.Error, "does not go with wal_level = minimal: the server will not start")
	}
}
