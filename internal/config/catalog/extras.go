package catalog

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Extra is a setting or a value that only some builds or releases of a product have. The lists come from one build
// of one release each, so they cannot tell.
type Extra struct {
	// Needs names what has it, as in "a build with NUMA support".
	Needs string
	// Usual is true if the vendor's current packages for Linux have it. Then the built-in catalogs do too.
	Usual bool
	// optionOnly is true for an option that a running server does not show.
	optionOnly bool
	// versions is set if only other series than the catalog's have it.
	versions span
}

// Percona is what the settings of that fork need.
const Percona = "Percona Server"

// OfOtherSeries reports whether it is the series that decides, and not the build.
func (e Extra) OfOtherSeries() bool { return e.versions.engine != "" }

// In reports whether a version is among the other series that have it.
func (e Extra) In(version installed.Version) bool { return e.versions.has(e.versions.engine, version) }

func usual(needs string) Extra { return Extra{Needs: needs, Usual: true} }

func laterMariaDB(major, minor int) Extra {
	versions := since(db.MariaDB, major, minor)
	return Extra{Needs: "MariaDB " + versions.since.Series(db.MariaDB) + " or later", versions: versions}
}

func beforeMariaDB10(minor int) Extra {
	versions := before(db.MariaDB, 10, minor)
	return Extra{Needs: "a MariaDB before " + versions.before.Series(db.MariaDB), versions: versions}
}

var (
	numa        = usual("a build with NUMA support")
	laterOption = Extra{Needs: "a later release of its series", Usual: true, optionOnly: true}
	percona     = Extra{Needs: Percona}
	windows     = Extra{Needs: "a build for Windows"}
)

// extraSettings has the names between blanks. Their kind matters only for the usual ones.
var extraSettings = []struct {
	span
	Extra
	kind  Kind
	names string
}{
	{always(db.MySQL), numa, Bool, "innodb_numa_interleave"},
	{always(db.MariaDB), numa, Bool, "innodb_numa_interleave"},
	{always(db.MariaDB), usual("a build with both io_uring and libaio"), Enum, "innodb_linux_aio"},
	{before(db.MySQL, 8, 0), usual("a build with OpenSSL"), Bool, "auto_generate_certs sha256_password_auto_generate_rsa_keys"},
	{before(db.MySQL, 8, 0), usual("a build with OpenSSL"), Text,
		"sha256_password_private_key_path sha256_password_public_key_path"},
	{before(db.MySQL, 8, 0), usual("a later release of 5.7"), Text, `binlog_transaction_dependency_tracking
		binlog_transaction_dependency_history_size show_create_table_verbosity replication_optimize_for_static_plugin_config
		replication_sender_observe_commit_only`},
	{span{db.MySQL, installed.Version{Major: 8}, installed.Version{Major: 9}}, laterOption, Text,
		"check_table_functions"},
	{always(db.Postgres), Extra{Needs: "a build of Debian's or Ubuntu's"}, Text, "extension_destdir"},

	{always(db.MySQL), windows, Text, "named_pipe named_pipe_full_access_group shared_memory shared_memory_base_name"},
	{always(db.MariaDB), windows, Text, "named_pipe shared_memory shared_memory_base_name thread_pool_min_threads thread_pool_mode"},

	{always(db.MySQL), percona, Text, `binlog_skip_flush_commands binlog_space_limit csv_mode encrypt_tmp_files
		enforce_storage_engine
		expand_fast_index_creation ft_query_extra_word_chars innodb_cleaner_lsn_age_factor innodb_compressed_columns_threshold
		innodb_compressed_columns_zip_level innodb_corrupt_table_action innodb_empty_free_list_algorithm
		innodb_encrypt_online_alter_logs innodb_force_index_records_in_range innodb_ft_ignore_stopwords
		innodb_print_lock_wait_timeout_info innodb_records_in_range innodb_sched_priority_master innodb_show_locks_held
		innodb_temp_tablespace_encrypt jemalloc_profiling kill_idle_transaction log_slow_filter log_slow_rate_limit
		log_slow_rate_type log_slow_sp_statements log_slow_verbosity max_slowlog_files max_slowlog_size net_buffer_shrink_interval
		proxy_protocol_networks secure_log_path slow_query_log_always_write_time slow_query_log_use_global_control
		thread_pool_high_prio_mode thread_pool_high_prio_tickets thread_pool_idle_timeout thread_pool_max_threads
		thread_pool_oversubscribe thread_statistics userstat utility_user utility_user_dynamic_privileges utility_user_password
		utility_user_privileges utility_user_schema_access version_suffix`},
	{before(db.MySQL, 8, 4), percona, Text, `innodb_default_encryption_key_id innodb_encryption_rotation_iops
		innodb_encryption_threads innodb_max_bitmap_file_size innodb_max_changed_pages innodb_parallel_dblwr_encrypt
		innodb_parallel_doublewrite_path innodb_sys_tablespace_encrypt innodb_track_changed_pages`},
	{before(db.MySQL, 8, 0), percona, Text, `encrypt_binlog extra_max_connections extra_port innodb_encrypt_tables
		innodb_kill_idle_transaction innodb_scrub_log innodb_scrub_log_speed innodb_show_verbose_locks
		innodb_use_global_flush_log_at_trx_commit log_warnings_suppress max_binlog_files query_cache_strip_comments`},

	{always(db.MariaDB), beforeMariaDB10(3), Text, `innodb_buffer_pool_populate innodb_file_format_check innodb_file_format_max
		innodb_file_io_threads innodb_mtflush_threads innodb_safe_truncate innodb_support_xa innodb_use_fallocate
		innodb_use_mtflush innodb_use_trim`},
	{always(db.MariaDB), beforeMariaDB10(5), Text, "innodb_checksums thread_concurrency"},
	{always(db.MariaDB), beforeMariaDB10(7), Text, "wsrep_replicate_myisam wsrep_strict_ddl"},
	{always(db.MariaDB), laterMariaDB(11, 0), Text, `innodb_data_file_buffering innodb_data_file_write_through
		innodb_log_file_write_through optimizer_disk_read_cost optimizer_disk_read_ratio optimizer_index_block_copy_cost
		optimizer_key_compare_cost optimizer_key_copy_cost optimizer_key_lookup_cost optimizer_key_next_find_cost
		optimizer_row_copy_cost optimizer_row_lookup_cost optimizer_row_next_find_cost optimizer_rowid_compare_cost
		optimizer_rowid_copy_cost optimizer_scan_setup_cost optimizer_where_cost`},
	{always(db.MariaDB), laterMariaDB(11, 2), Text, "block_encryption_mode character_set_collations"},
	{always(db.MariaDB), laterMariaDB(11, 3), Text, "innodb_truncate_temporary_tablespace_now redirect_url"},
	{always(db.MariaDB), laterMariaDB(11, 4), Text, `binlog_gtid_index binlog_gtid_index_page_size binlog_gtid_index_span_min
		binlog_legacy_event_pos binlog_space_limit max_binlog_total_size new_mode slave_connections_needed_for_purge`},
	{always(db.MariaDB), laterMariaDB(11, 5), Text, "max_tmp_session_space_usage max_tmp_total_space_usage"},
	{always(db.MariaDB), laterMariaDB(11, 7), Text, `binlog_large_commit_threshold log_slow_always_query_time mhnsw_default_distance
		mhnsw_default_m mhnsw_ef_search mhnsw_max_cache_size slave_abort_blocking_timeout`},
	{always(db.MariaDB), laterMariaDB(12, 0), Text, "create_tmp_table_binlog_formats max_open_cursors ssl_passphrase"},
	{always(db.MariaDB), laterMariaDB(12, 1), Text, "aria_pagecache_segments metadata_locks_instances optimizer_record_context"},
	{always(db.MariaDB), laterMariaDB(12, 3), Text, `binlog_directory binlog_row_event_fragment_threshold binlog_storage_engine
		innodb_binlog_state_interval`},
}

// extraValues has the words in lower case, between blanks.
var extraValues = []struct {
	span
	Extra
	name, words string
}{
	{since(db.Postgres, 14, 0), usual("a build with LZ4"), "default_toast_compression", "lz4"},
	{since(db.Postgres, 15, 0), usual("a build with LZ4"), "wal_compression", "lz4"},
	{since(db.Postgres, 15, 0), usual("a build with Zstandard"), "wal_compression", "zstd"},
	{since(db.Postgres, 18, 0), usual("a build with liburing"), "io_method", "io_uring"},
	{since(db.Postgres, 18, 0), usual("a build with copy_file_range"), "file_copy_method", "clone"},
	{always(db.Postgres), usual("a build with OpenSSL"), "ssl", "on true yes 1"},
	{always(db.Postgres), windows, "dynamic_shared_memory_type", "windows"},
	{always(db.Postgres), windows, "shared_memory_type", "windows"},
	{always(db.Postgres), windows, "log_destination", "eventlog"},
	{always(db.Postgres), Extra{Needs: "a build for macOS or Windows"}, "wal_sync_method", "fsync_writethrough"},

	{always(db.MySQL), percona, "thread_handling", "pool-of-threads"},
	{always(db.MySQL), percona, "optimizer_switch", "favor_range_scan"},
	{since(db.MySQL, 8, 0), windows, "innodb_flush_method", "unbuffered normal"},
	{always(db.MariaDB), windows, "innodb_flush_method", "unbuffered async_unbuffered normal"},
	{always(db.MariaDB), laterMariaDB(11, 3), "optimizer_switch", "sargable_casefold"},
	{always(db.MariaDB), laterMariaDB(12, 0), "optimizer_switch", "duplicateweedout reorder_outer_joins"},
	{always(db.MariaDB), beforeMariaDB10(6), "innodb_checksum_algorithm", "innodb strict_innodb none strict_none"},
}

// extraRows finds the rows of extraSettings by name.
var extraRows = func() map[string][]int {
	rows := map[string][]int{}
	for i, row := range extraSettings {
		for name := range strings.FieldsSeq(row.names) {
			rows[name] = append(rows[name], i)
		}
	}
	return rows
}()

// Extra tells what has a setting, if only some builds or series do.
func (c *Catalog) Extra(name string) (Extra, bool) {
	for _, i := range extraRows[name] {
		if row := extraSettings[i]; row.has(c.Engine, c.Version) {
			return row.Extra, true
		}
	}
	return Extra{}, false
}

// ExtraValue tells what has a value of a setting, or a word of that value, if only some builds or series do.
func (c *Catalog) ExtraValue(name, word string) (Extra, bool) {
	for _, row := range extraValues {
		if row.name == name && row.has(c.Engine, c.Version) && slices.Contains(strings.Fields(row.words), strings.ToLower(word)) {
			return row.Extra, true
		}
	}
	return Extra{}, false
}

func (c *Catalog) addUsualExtras() {
	for _, row := range extraSettings {
		for name := range strings.FieldsSeq(row.names) {
			if row.Usual && row.has(c.Engine, c.Version) && !c.Has(name) {
				c.Settings[name] = Setting{Name: name, Kind: row.kind, Listed: true}
			}
		}
	}
	for _, row := range extraValues {
		if setting := c.Settings[row.name]; row.Usual && row.has(c.Engine, c.Version) && setting.Kind == Enum {
			setting.addChoices(row.words)
			c.Settings[row.name] = setting
		}
	}
}
