package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// span is some versions of a product: those from since on, up to but without before. A zero Version is no limit.
type span struct {
	engine        db.Scheme
	since, before installed.Version
}

func always(engine db.Scheme) span { return span{engine: engine} }

func since(engine db.Scheme, major, minor int) span {
	return span{engine: engine, since: installed.Version{Major: major, Minor: minor}}
}

func before(engine db.Scheme, major, minor int) span {
	return span{engine: engine, before: installed.Version{Major: major, Minor: minor}}
}

func (s span) has(engine db.Scheme, version installed.Version) bool {
	open := s.before == installed.Version{}
	return engine == s.engine && version.Compare(s.since) >= 0 && (open || version.Compare(s.before) < 0)
}

// gtidConsistency shows as a switch in MySQL's help, and has a third value.
const gtidConsistency = "enforce_gtid_consistency"

const (
	commonModes = `REAL_AS_FLOAT PIPES_AS_CONCAT ANSI_QUOTES IGNORE_SPACE ONLY_FULL_GROUP_BY NO_UNSIGNED_SUBTRACTION NO_DIR_IN_CREATE
		ANSI NO_AUTO_VALUE_ON_ZERO NO_BACKSLASH_ESCAPES STRICT_TRANS_TABLES STRICT_ALL_TABLES NO_ZERO_IN_DATE NO_ZERO_DATE
		ALLOW_INVALID_DATES ERROR_FOR_DIVISION_BY_ZERO TRADITIONAL HIGH_NOT_PRECEDENCE NO_ENGINE_SUBSTITUTION PAD_CHAR_TO_FULL_LENGTH`
	oldModes = `NO_AUTO_CREATE_USER POSTGRESQL ORACLE MSSQL DB2 MAXDB NO_KEY_OPTIONS NO_TABLE_OPTIONS NO_FIELD_OPTIONS
		MYSQL323 MYSQL40`
	commonSwitches = `index_merge index_merge_union index_merge_sort_union index_merge_intersection engine_condition_pushdown
		index_condition_pushdown mrr mrr_cost_based materialization semijoin loosescan firstmatch derived_merge`
)

// vocabularies is the words of values that the servers list as free text. The rows of one setting add up.
var vocabularies = []struct {
	span
	name  string
	kind  Kind
	words string
}{
	{always(db.MySQL), "sql_mode", Set, commonModes},
	{before(db.MySQL, 8, 0), "sql_mode", Set, oldModes},
	{since(db.MySQL, 8, 0), "sql_mode", Set, "TIME_TRUNCATE_FRACTIONAL"},
	{since(db.MySQL, 9, 6), "sql_mode", Set, "INTERPRET_UTF8_AS_UTF8MB4"},
	{always(db.MariaDB), "sql_mode", Set, commonModes + " " + oldModes},
	{always(db.MariaDB), "sql_mode", Set,
		"IGNORE_BAD_TABLE_OPTIONS EMPTY_STRING_IS_NULL SIMULTANEOUS_ASSIGNMENT TIME_ROUND_FRACTIONAL"},

	{always(db.MySQL), "optimizer_switch", Flags, commonSwitches + ` block_nested_loop batched_key_access duplicateweedout
		subquery_materialization_cost_based use_index_extensions condition_fanout_filter prefer_ordering_index`},
	{since(db.MySQL, 8, 0), "optimizer_switch", Flags, `use_invisible_indexes skip_scan hash_join subquery_to_derived
		hypergraph_optimizer derived_condition_pushdown`},
	{since(db.MySQL, 8, 4), "optimizer_switch", Flags, "hash_set_operations"},
	{always(db.MariaDB), "optimizer_switch", Flags, commonSwitches + ` index_merge_sort_intersection derived_with_keys in_to_exists
		partial_match_rowid_merge partial_match_table_scan subquery_cache mrr_sort_keys outer_join_with_cache semijoin_with_cache
		join_cache_incremental join_cache_hashed join_cache_bka optimize_join_buffer_size table_elimination extended_keys
		exists_to_in orderby_uses_equalities condition_pushdown_for_derived split_materialized condition_pushdown_for_subquery
		rowid_filter condition_pushdown_from_having not_null_range_scan hash_join_cardinality cset_narrowing`},

	{always(db.MySQL), "log_output", Set, "NONE FILE TABLE"},
	{always(db.MariaDB), "log_output", Set, "NONE FILE TABLE"},
	{before(db.MySQL, 8, 0), "tls_version", Set, "TLSv1 TLSv1.1 TLSv1.2"},
	{since(db.MySQL, 8, 0), "tls_version", Set, "TLSv1.2 TLSv1.3"},
	{always(db.MariaDB), "tls_version", Set, "TLSv1.0 TLSv1.1 TLSv1.2 TLSv1.3"},

	{always(db.MySQL), "thread_handling", Enum, "one-thread-per-connection no-threads"},
	{always(db.MySQL), gtidConsistency, Enum, "OFF ON WARN"},
	{always(db.MySQL), "innodb_default_row_format", Enum, "redundant compact dynamic"},
	{since(db.MySQL, 8, 0), "internal_tmp_mem_storage_engine", Enum, "MEMORY TempTable"},

	{always(db.Postgres), "log_destination", Set, "stderr csvlog syslog"},
	{since(db.Postgres, 15, 0), "log_destination", Set, "jsonlog"},
}

func (c *Catalog) addVocabularies() {
	for _, row := range vocabularies {
		if setting, known := c.Settings[row.name]; known && row.has(c.Engine, c.Version) {
			setting.Kind = row.kind
			setting.addChoices(row.words)
			c.Settings[row.name] = setting
		}
	}
}

func (s *Setting) addChoices(words string) {
	for word := range strings.FieldsSeq(words) {
		if !slices.Contains(s.Choices, word) {
			s.Choices = append(slices.Clip(s.Choices), word)
		}
	}
}

// WordError is that of a list with a word that the setting does not have.
type WordError struct{ Word string }

func (e *WordError) Error() string { return fmt.Sprintf("it has no %q", e.Word) }

// parseList reads a Set or Flags, given in lower case.
func (c *Catalog) parseList(s Setting, text string) (Value, error) {
	_, err := strconv.ParseUint(text, 10, 64)
	isMask := err == nil && IsMySQL(c.Engine)
	isAll := text == "all" && c.Engine == db.MariaDB
	if text == "" || isMask || isAll {
		return Value{Text: text}, nil
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		if err := c.checkItem(s, item); err != nil {
			return Value{}, err
		}
	}
	return Value{Text: text}, nil
}

func (c *Catalog) checkItem(s Setting, item string) error {
	word := strings.Trim(item, ` "`)
	if IsMySQL(c.Engine) && strings.HasPrefix(item, " ") && s.Name != "tls_version" {
		return fmt.Errorf("take out the blank before %q", word)
	}
	if s.Kind == Flags {
		if word == "default" {
			return nil
		}
		var state string
		word, state, _ = strings.Cut(word, "=")
		if state != On && state != Off && state != "default" {
			return fmt.Errorf("write %s=on or %s=off", word, word)
		}
	}
	begun := 0
	for _, choice := range s.Choices {
		if strings.EqualFold(choice, word) {
			return nil
		}
		if word != "" && strings.HasPrefix(strings.ToLower(choice), word) {
			begun++
		}
	}
	if begun == 1 && s.Kind == Set && IsMySQL(c.Engine) { // which takes the start of a word for the whole
		return nil
	}
	return &WordError{Word: word}
}
