package mysql

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
)

var (
	numaBuild            = catalog.UsualExtra("a build with NUMA support")
	openSSLBuild         = catalog.UsualExtra("a build with OpenSSL")
	perconaBuild         = catalog.Extra{Needs: "Percona Server"}
	windowsBuild         = catalog.Extra{Needs: "a build for Windows"}
	optionOfLaterRelease = catalog.Extra{Needs: "a later release of its series", Usual: true, OptionOnly: true}
)

var mysql8Series = catalog.Versions{Since: installed.Version{Major: 8}, Before: installed.Version{Major: 9}}

func laterMariaDB(major, minor int) catalog.Extra {
	return catalog.Extra{
		Needs:       fmt.Sprintf("MariaDB %d.%d or later", major, minor),
		OtherSeries: catalog.Since(major, minor),
	}
}

func beforeMariaDB10(minor int) catalog.Extra {
	return catalog.Extra{
		Needs:       fmt.Sprintf("a MariaDB before 10.%d", minor),
		OtherSeries: catalog.Before(10, minor),
	}
}

var mysqlExtraSettings = []catalog.ExtraSettings{
	{Extra: numaBuild, Kind: catalog.Bool, Names: "innodb_numa_interleave"},
	{
		In:    catalog.Before(8, 0),
		Extra: openSSLBuild,
		Kind:  catalog.Bool,
		Names: "auto_generate_certs sha256_password_auto_generate_rsa_keys",
	},
	{
		In:    catalog.Before(8, 0),
		Extra: openSSLBuild,
		Names: "sha256_password_private_key_path sha256_password_public_key_path",
	},
	{
		In:    catalog.Before(8, 0),
		Extra: catalog.UsualExtra("a later release of 5.7"),
		Names: `binlog_transaction_dependency_tracking binlog_transaction_dependency_history_size
			show_create_table_verbosity replication_optimize_for_static_plugin_config
			replication_sender_observe_commit_only`,
	},
	{In: mysql8Series, Extra: optionOfLaterRelease, Names: "check_table_functions"},
	{Extra: windowsBuild, Names: "named_pipe named_pipe_full_access_group shared_memory shared_memory_base_name"},
	{
		Extra: perconaBuild,
		Names: `binlog_skip_flush_commands binlog_space_limit csv_mode encrypt_tmp_files enforce_storage_engine
			expand_fast_index_creation ft_query_extra_word_chars innodb_cleaner_lsn_age_factor
			innodb_compressed_columns_threshold innodb_compressed_columns_zip_level innodb_corrupt_table_action
			innodb_empty_free_list_algorithm innodb_encrypt_online_alter_logs
			innodb_force_index_records_in_range innodb_ft_ignore_stopwords innodb_print_lock_wait_timeout_info
			innodb_records_in_range innodb_sched_priority_master innodb_show_locks_held
			innodb_temp_tablespace_encrypt jemalloc_profiling kill_idle_transaction log_slow_filter
			log_slow_rate_limit log_slow_rate_type log_slow_sp_statements log_slow_verbosity max_slowlog_files
			max_slowlog_size net_buffer_shrink_interval proxy_protocol_networks secure_log_path
			slow_query_log_always_write_time slow_query_log_use_global_control thread_pool_high_prio_mode
			thread_pool_high_prio_tickets thread_pool_idle_timeout thread_pool_max_threads
			thread_pool_oversubscribe thread_statistics userstat utility_user utility_user_dynamic_privileges
			utility_user_password utility_user_privileges utility_user_schema_access version_suffix`,
	},
	{
		In:    catalog.Before(8, 4),
		Extra: perconaBuild,
		Names: `innodb_default_encryption_key_id innodb_encryption_rotation_iops innodb_encryption_threads
			innodb_max_bitmap_file_size innodb_max_changed_pages innodb_parallel_dblwr_encrypt
			innodb_parallel_doublewrite_path innodb_sys_tablespace_encrypt innodb_track_changed_pages`,
	},
	{
		In:    catalog.Before(8, 0),
		Extra: perconaBuild,
		Names: `encrypt_binlog extra_max_connections extra_port innodb_encrypt_tables innodb_kill_idle_transaction
			innodb_scrub_log innodb_scrub_log_speed innodb_show_verbose_locks
			innodb_use_global_flush_log_at_trx_commit log_warnings_suppress max_binlog_files
			query_cache_strip_comments`,
	},
}

var mysqlExtraValues = []catalog.ExtraValues{
	{Extra: perconaBuild, Name: "thread_handling", Words: "pool-of-threads"},
	{Extra: perconaBuild, Name: "optimizer_switch", Words: "favor_range_scan"},
	{In: catalog.Since(8, 0), Extra: windowsBuild, Name: "innodb_flush_method", Words: "unbuffered normal"},
}

var mariaDBExtraSettings = []catalog.ExtraSettings{
	{Extra: numaBuild, Kind: catalog.Bool, Names: "innodb_numa_interleave"},
	{
		Extra: catalog.UsualExtra("a build with both io_uring and libaio"),
		Kind:  catalog.Enum,
		Names: "innodb_linux_aio",
	},
	{
		Extra: windowsBuild,
		Names: "named_pipe shared_memory shared_memory_base_name thread_pool_min_threads thread_pool_mode",
	},
	{
		Extra: beforeMariaDB10(3),
		Names: `innodb_buffer_pool_populate innodb_file_format_check innodb_file_format_max innodb_file_io_threads
			innodb_mtflush_threads innodb_safe_truncate innodb_support_xa innodb_use_fallocate
			innodb_use_mtflush innodb_use_trim`,
	},
	{Extra: beforeMariaDB10(5), Names: "innodb_checksums thread_concurrency"},
	{Extra: beforeMariaDB10(7), Names: "wsrep_replicate_myisam wsrep_strict_ddl"},
	{
		Extra: laterMariaDB(11, 0),
		Names: `innodb_data_file_buffering innodb_data_file_write_through innodb_log_file_write_through
			optimizer_disk_read_cost optimizer_disk_read_ratio optimizer_index_block_copy_cost
			optimizer_key_compare_cost optimizer_key_copy_cost optimizer_key_lookup_cost
			optimizer_key_next_find_cost optimizer_row_copy_cost optimizer_row_lookup_cost
			optimizer_row_next_find_cost optimizer_rowid_compare_cost optimizer_rowid_copy_cost
			optimizer_scan_setup_cost optimizer_where_cost`,
	},
	{Extra: laterMariaDB(11, 2), Names: "block_encryption_mode character_set_collations"},
	{Extra: laterMariaDB(11, 3), Names: "innodb_truncate_temporary_tablespace_now redirect_url"},
	{
		Extra: laterMariaDB(11, 4),
		Names: `binlog_gtid_index binlog_gtid_index_page_size binlog_gtid_index_span_min binlog_legacy_event_pos
			binlog_space_limit max_binlog_total_size new_mode slave_connections_needed_for_purge`,
	},
	{Extra: laterMariaDB(11, 5), Names: "max_tmp_session_space_usage max_tmp_total_space_usage"},
	{
		Extra: laterMariaDB(11, 7),
		Names: `binlog_large_commit_threshold log_slow_always_query_time mhnsw_default_distance mhnsw_default_m
			mhnsw_ef_search mhnsw_max_cache_size slave_abort_blocking_timeout`,
	},
	{Extra: laterMariaDB(12, 0), Names: "create_tmp_table_binlog_formats max_open_cursors ssl_passphrase"},
	{Extra: laterMariaDB(12, 1), Names: "aria_pagecache_segments metadata_locks_instances optimizer_record_context"},
	{
		Extra: laterMariaDB(12, 3),
		Names: `binlog_directory binlog_row_event_fragment_threshold binlog_storage_engine
			innodb_binlog_state_interval`,
	},
}

var mariaDBExtraValues = []catalog.ExtraValues{
	{Extra: windowsBuild, Name: "innodb_flush_method", Words: "unbuffered async_unbuffered normal"},
	{Extra: laterMariaDB(11, 3), Name: "optimizer_switch", Words: "sargable_casefold"},
	{Extra: laterMariaDB(12, 0), Name: "optimizer_switch", Words: "duplicateweedout reorder_outer_joins"},
	{Extra: beforeMariaDB10(6), Name: "innodb_checksum_algorithm", Words: "innodb strict_innodb none strict_none"},
}
