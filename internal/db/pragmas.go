package db

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

// pragmas lists SQLite's pragmas that set something for a connection or its file.
const pragmas = `
	analysis_limit application_id auto_vacuum automatic_index busy_timeout cache_size cache_spill case_sensitive_like
	cell_size_check checkpoint_fullfsync defer_foreign_keys encoding foreign_keys fullfsync hard_heap_limit
	ignore_check_constraints journal_mode journal_size_limit legacy_alter_table locking_mode max_page_count mmap_size
	page_size query_only read_uncommitted recursive_triggers reverse_unordered_selects secure_delete soft_heap_limit
	synchronous temp_store threads trusted_schema user_version wal_autocheckpoint`

// pragmaWords holds the values of the pragmas that take words.
var pragmaWords = map[string][]string{
	"synchronous":  {"off", "normal", "full", "extra", "0", "1", "2", "3"},
	"journal_mode": {"delete", "truncate", "persist", "memory", "wal", "off"},
	"locking_mode": {"normal", "exclusive"},
	"temp_store":   {"default", "file", "memory", "0", "1", "2"},
	"auto_vacuum":  {"none", "full", "incremental", "0", "1", "2"},
}

// checkPragmas refuses what SQLite would pass over in silence: a name or a word that it does not know.
func checkPragmas(params map[string]string) error {
	known := strings.Fields(pragmas)
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("on SQLite, parameters are pragmas, as in ?synchronous=off, and %q is none%s", name,
				spelling.Hint(name, known))
		}
		on, _ := ParseSwitch(params[name])
		if name == "foreign_keys" && !on {
			return errors.New("foreign_keys cannot be off: a run enforces the keys that the tables have," +
				" so load them without any")
		}
		words := pragmaWords[name]
		if words != nil && !slices.Contains(words, strings.ToLower(params[name])) {
			return fmt.Errorf("%s must be one of %s", name, strings.Join(words, ", "))
		}
	}
	return nil
}
