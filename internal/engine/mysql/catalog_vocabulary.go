package mysql

import "github.com/dbdyno/dbdyno/internal/config/catalog"

const (
	sharedSQLModes = `
		REAL_AS_FLOAT PIPES_AS_CONCAT ANSI_QUOTES IGNORE_SPACE ONLY_FULL_GROUP_BY NO_UNSIGNED_SUBTRACTION
		NO_DIR_IN_CREATE ANSI NO_AUTO_VALUE_ON_ZERO NO_BACKSLASH_ESCAPES STRICT_TRANS_TABLES STRICT_ALL_TABLES
		NO_ZERO_IN_DATE NO_ZERO_DATE ALLOW_INVALID_DATES ERROR_FOR_DIVISION_BY_ZERO TRADITIONAL HIGH_NOT_PRECEDENCE
		NO_ENGINE_SUBSTITUTION PAD_CHAR_TO_FULL_LENGTH`
	oldSQLModes = `
		NO_AUTO_CREATE_USER POSTGRESQL ORACLE MSSQL DB2 MAXDB NO_KEY_OPTIONS NO_TABLE_OPTIONS NO_FIELD_OPTIONS
		MYSQL323 MYSQL40`
	sharedOptimizerSwitches = `
		index_merge index_merge_union index_merge_sort_union index_merge_intersection engine_condition_pushdown
		index_condition_pushdown mrr mrr_cost_based materialization semijoin loosescan firstmatch derived_merge`
)

var mysqlVocabularies = []catalog.Vocabulary{
	{Name: "sql_mode", Kind: catalog.Set, Words: sharedSQLModes},
	{In: catalog.Before(8, 0), Name: "sql_mode", Kind: catalog.Set, Words: oldSQLModes},
	{In: catalog.Since(8, 0), Name: "sql_mode", Kind: catalog.Set, Words: "TIME_TRUNCATE_FRACTIONAL"},
	{In: catalog.Since(9, 6), Name: "sql_mode", Kind: catalog.Set, Words: "INTERPRET_UTF8_AS_UTF8MB4"},
	{Name: "optimizer_switch", Kind: catalog.Flags, Words: sharedOptimizerSwitches},
	{
		Name: "optimizer_switch",
		Kind: catalog.Flags,
		Words: `block_nested_loop batched_key_access duplicateweedout subquery_materialization_cost_based
			use_index_extensions condition_fanout_filter prefer_ordering_index`,
	},
	{
		In:   catalog.Since(8, 0),
		Name: "optimizer_switch",
		Kind: catalog.Flags,
		Words: `use_invisible_indexes skip_scan hash_join subquery_to_derived hypergraph_optimizer
			derived_condition_pushdown`,
	},
	{In: catalog.Since(8, 4), Name: "optimizer_switch", Kind: catalog.Flags, Words: "hash_set_operations"},
	{Name: "log_output", Kind: catalog.Set, Words: "NONE FILE TABLE"},
	{In: catalog.Before(8, 0), Name: "tls_version", Kind: catalog.Set, Words: "TLSv1 TLSv1.1 TLSv1.2"},
	{In: catalog.Since(8, 0), Name: "tls_version", Kind: catalog.Set, Words: "TLSv1.2 TLSv1.3"},
	{Name: "thread_handling", Kind: catalog.Enum, Words: "one-thread-per-connection no-threads"},
	{Name: gtidConsistency, Kind: catalog.Enum, Words: "OFF ON WARN"},
	{Name: "innodb_default_row_format", Kind: catalog.Enum, Words: "redundant compact dynamic"},
	{In: catalog.Since(8, 0), Name: "internal_tmp_mem_storage_engine", Kind: catalog.Enum, Words: "MEMORY TempTable"},
}

var mariaDBVocabularies = []catalog.Vocabulary{
	{Name: "sql_mode", Kind: catalog.Set, Words: sharedSQLModes},
	{Name: "sql_mode", Kind: catalog.Set, Words: oldSQLModes},
	{
		Name:  "sql_mode",
		Kind:  catalog.Set,
		Words: `IGNORE_BAD_TABLE_OPTIONS EMPTY_STRING_IS_NULL SIMULTANEOUS_ASSIGNMENT TIME_ROUND_FRACTIONAL`,
	},
	{Name: "optimizer_switch", Kind: catalog.Flags, Words: sharedOptimizerSwitches},
	{
		Name: "optimizer_switch",
		Kind: catalog.Flags,
		Words: `index_merge_sort_intersection derived_with_keys in_to_exists partial_match_rowid_merge
			partial_match_table_scan subquery_cache mrr_sort_keys outer_join_with_cache semijoin_with_cache
			join_cache_incremental join_cache_hashed join_cache_bka optimize_join_buffer_size table_elimination
			extended_keys exists_to_in orderby_uses_equalities condition_pushdown_for_derived split_materialized
			condition_pushdown_for_subquery rowid_filter condition_pushdown_from_having not_null_range_scan
			hash_join_cardinality cset_narrowing`,
	},
	{Name: "log_output", Kind: catalog.Set, Words: "NONE FILE TABLE"},
	{Name: "tls_version", Kind: catalog.Set, Words: "TLSv1.0 TLSv1.1 TLSv1.2 TLSv1.3"},
}
