package lint_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/engine/opengauss"
	"github.com/dbdyno/dbdyno/internal/engine/postgres"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

// The cases hold whatever is installed.
func TestAGuessCausesNoError(t *testing.T) {
	need.Slow(t)
	cases := []struct {
		engine db.Scheme
		text   string
		errors int
	}{
		{"", "[mysqld]\ngtid_mode = ON\n[mysqld-5.7]\nloose_group_replication_start_on_boot = OFF", 0},
		{"", "[mysqld]\ncharacter_set_server = utf8mb4\ncollation_server = utf8mb4_0900_ai_ci", 0},
		{"", "[mysqld]\noptimizer_switch = hash_join=off", 0},
		{"", "[mysqld]\nmysqlx = 0\nuserstat = 1\nthread_handling = pool-of-threads", 0},
		{"", "[mysqld]\ninnodb_doublewrite = DETECT_AND_RECOVER", 0},
		{
			mysql.Scheme,
			"[mysqld]\nquery_cache_size = 0\nsql_mode = NO_AUTO_CREATE_USER\ninnodb_undo_tablespaces = 0",
			0,
		},
		{mysql.MariaDBScheme, "[mysqld]\nbinlog_gtid_index = ON\noptimizer_switch = sargable_casefold=off", 0},
		{"", "checkpoint_segments = 64\nshared_buffers = 1GB", 0},
		{"", "wal_keep_segments = 64\nmax_wal_size = 2GB", 0},
		{postgres.Scheme, "io_method = io_uring\nlog_connections = 'authentication'", 0},

		// No guess helps these.
		{"", "checkpoint_segments = 64\nshared_bufers = 1GB", 1},
		{"", "wal_keep_segments = 64\nio_method = worker", 1},
		{postgres.Scheme, "checkpoint_segments = 64", 1},
		{"", "min_wal_size = 16MB", 1},
		{mysql.Scheme, "[mysqld]\ninnodb_flush_method = fast\ninnodb_write_io_threads = 161\nquery_cache_size = 0", 2},
		{"", "[mysqld]\ngtid_mode = ON\nenforce_gtid_consistency = ON\naria_block_size = 8192", 1},
		{"", "[mariadb]\nmax_conections = 10", 1},
		{"", "[mysqld]\nsql_mode = STRICT_TRANS_TABELS", 1},
	}
	for _, c := range cases {
		path := filepath.Join(t.TempDir(), "file.conf")
		writeFile(t, path, c.text)
		report := check(t, lint.Options{Engine: c.engine}, readFile(t, path))
		if len(report.Findings.Errors()) != c.errors {
			t.Errorf("%q, read for %s, has not %d errors but %v",
				c.text, report.Files[0].Engine, c.errors, report.Findings)
		}
	}
}

func TestWhatOnlySomeBuildsHave(t *testing.T) {
	need.Slow(t)
	options := optionsFor(mysql.Scheme, 9, 6)
	report := expect(t, options, "my.cnf", `[mysqld]
innodb_numa_interleave = ON
gtid_mode = OFF
enforce_gtid_consistency = WARN
group_replication_group_name = x
rpl_semi_sync_source_enabled = 1
clone = FORCE_PLUS_PERMANENT
thread_pool_algorithm = 1
wsrep_cluster_name = x
plugin_load_add = ha_example.so
example_ulong_var = 9
userstat = 1                       <- warning unknown_key
thread_handling = pool-of-threads  <- warning invalid_value`)
	expectTexts(t, report, "needs Percona Server")
	expect(t, optionsFor(postgres.Scheme, 16, 0), "postgresql.conf",
		"wal_compression = zstd\ndefault_toast_compression = lz4")
	expect(t, optionsFor(postgres.Scheme, 13, 0), "postgresql.conf", "wal_compression = lz4  <- error invalid_value")
	expect(t, optionsFor(mysql.MariaDBScheme, 11, 4), "my.cnf",
		"[mysqld]\nbinlog_space_limit = 1G\nmhnsw_ef_search = 20  <- error unknown_key")
}

func TestWhatStopsAStart(t *testing.T) {
	need.Slow(t)
	options := optionsFor(mysql.Scheme, 9, 6)
	report := expect(t, options, "my.cnf", `[mysqld]
sql_mode = STRICT_ALL_TABLES,NO_AUTO_CREATE_USER  <- error invalid_value
character_set_server = utf8mb4
collation_server = utf8_general_ci                <- error invalid_value
thread_handling = pool-of-threads                 <- error invalid_value
innodb_page_size = 5000                           <- error invalid_value
default_storage_engine = InoDB                    <- error invalid_value
default_time_zone = -14:00                        <- error invalid_value
innodb_data_file_path = ibdata1:1G;ibdata2        <- error invalid_value
innodb_temp_data_file_path = ibtmp1:12M:autoextend:max:5G
gtid_mode = ON
enforce_gtid_consistency = WARN                   <- error contradiction`)
	expectTexts(t, report, "NO_AUTO_CREATE_USER was removed in 8.0", "collation of utf8mb3")
	expect(t, optionsFor(mysql.Scheme, 5, 7), "my.cnf",
		"[mysqld]\nsql_mode = NO_AUTO_CREATE_USER\ncharacter_set_server = utf8\ncollation_server = utf8_bin")

	expect(t, optionsFor(mysql.Scheme, 9, 6), "my.cnf",
		"[mysqld]\ndefault_time_zone = '+14:00'\ndefault_storage_engine = RocksDB")
	expect(t, optionsFor(mysql.MariaDBScheme, 10, 11), "my.cnf",
		"[mysqld]\ndefault_time_zone = UTC  <- warning risk\nskip-innodb  <- error contradiction")

	// Another file may have the character set.
	const alone = "[mysqld]\ncollation_server = latin1_bin"
	expect(t, optionsFor(mysql.Scheme, 9, 6), "my.cnf", alone+"  <- error invalid_value")
	layered := optionsFor(mysql.Scheme, 9, 6)
	layered.Layered = true
	expect(t, layered, "my.cnf", alone+"  <- warning invalid_value")
}

func TestOpenGaussOfAKnownVersion(t *testing.T) {
	options := optionsFor(opengauss.Scheme, 6, 0)
	options.Machine = armMachine(64*bytesize.GB, 8)
	options.Machine.Architecture = "amd64"
	const text = `
wal_writer_cpu = 1                  <- error removed_key
xlog_idle_flushes_before_sleep = 1  <- error removed_key
enable_twophase_commit = off        <- error removed_key
minimum_pool_size = 200             <- error removed_key
enable_opfusoin = on                <- error misspelt_key
a_vendors_own = on                  <- warning unknown_key
numa_distribute_mode = 'all'        <- error invalid_value`
	expect(t, options, "postgresql.conf", text)

	options.OtherBrand = true // MogDB's versions are its own
	expect(t, options, "postgresql.conf", "minimum_pool_size = 200  <- warning removed_key")
}

func TestTheLocationOfAFile(t *testing.T) {
	data := t.TempDir()
	path := filepath.Join(data, "postgresql.conf")
	summarize := func() string {
		var summaries []string
		for _, found := range check(t, lint.Options{AsStored: true}, readFile(t, path)).Findings {
			if found.Severity != finding.Note {
				summaries = append(summaries, fmt.Sprint(found.Line, " ", found.Severity, " ", found.ID))
			}
		}
		return strings.Join(summaries, ", ")
	}

	writeFile(t, path,
		"\ufeff# saved on Windows\ninclude_dir '/etc/of-another-machine'\nmin_wal_size = 16MB\nwal_keep_segments = 1")
	if got := summarize(); got != "1 warning syntax, 2 warning include, 3 error out_of_range, 4 warning removed_key" {
		t.Error("a copy has", got)
	}

	writeFile(t, filepath.Join(data, "PG_VERSION"), "14\n")
	writeFile(t, filepath.Join(data, "pg_wal/000000010000000000000001"), strings.Repeat("0", 1<<20))
	if got := summarize(); got != "1 error syntax, 2 error include, 4 error removed_key" {
		t.Error("in a data directory with small segments it has", got)
	}
}
