package search

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/db"
)

var flushMethods = []string{"fsync", "o_dsync", "o_direct", "o_direct_no_fsync"}

// durable lists the safe values of each setting that durability rests on.
var durable = map[db.Scheme]map[string][]string{
	db.Postgres: {"fsync": {"on"}, "full_page_writes": {"on"}, "synchronous_commit": {"on", "local", "remote_write", "remote_apply"}},
	// Incremental checkpoints leave torn pages to the double write alone, and without them full_page_writes has to be on.
	db.OpenGauss: {"fsync": {"on"}, "enable_double_write": {"on"}, "enable_incremental_checkpoint": {"on"}, "full_page_writes": {"on"},
		"synchronous_commit": {"on", "local", "remote_receive", "remote_write", "remote_apply"}},
	db.MySQL: {"innodb_flush_log_at_trx_commit": {"1"}, "innodb_doublewrite": {"on", "true", "detect_and_recover"},
		"innodb_flush_method": flushMethods, "sync_binlog": {"1"}},
	// MariaDB does not flush its binary log by default, and takes any value of log_bin for the log's name.
	db.MariaDB: {"innodb_flush_log_at_trx_commit": {"1", "3"}, "innodb_doublewrite": {"on"},
		"innodb_flush_method": flushMethods, "sync_binlog": {"1"}, "debug_no_sync": {"off"}, "log_bin": {}},
}

// DecidesDurability reports whether a setting is there to turn durability on or off. How pages are flushed or
// checkpointed can weaken it too, but is a matter of speed among the safe choices.
func DecidesDurability(known *catalog.Catalog, key string) bool {
	name := known.Resolve(key).Name
	_, guarded := durable[known.Engine][name]
	return guarded && name != "innodb_flush_method" && name != "enable_incremental_checkpoint"
}

// weakens reports whether a setting can lose commits or tear pages. It errs towards yes: for a value that it cannot
// read, and for one that is harmless only beside another setting, as sync_binlog = 0 is without a binary log.
func weakens(known *catalog.Catalog, name, value string) bool {
	key := known.Resolve(strings.TrimPrefix(strings.TrimSpace(name), "--"))
	// MariaDB takes several prefixes in a row.
	for next := known.Resolve(key.Name); next.Name != key.Name; next = known.Resolve(key.Name) {
		if key.Name = next.Name; key.Implied != "OFF" {
			key.Implied = next.Implied
		}
	}
	switch value = strings.Trim(strings.TrimSpace(value), `'"`); {
	case key.Implied == "OFF" && value == "" && key.Name == "log_bin":
		return false
	case key.Implied == "OFF" && value == "":
		value = catalog.Off
	case key.Implied == "OFF":
		value = "?" // some values negate the prefix
	case value == "" && catalog.IsMySQL(known.Engine):
		value = catalog.On
	}
	for guarded, safe := range durable[known.Engine] {
		abbreviated := known.Engine == db.MariaDB && key.Name != "" && !known.Has(key.Name) && strings.HasPrefix(guarded, key.Name)
		if key.Name == guarded || abbreviated {
			setting := known.Settings[guarded]
			parsed, err := known.Parse(setting, value)
			if setting.Kind == catalog.Integer {
				parsed.Text = catalog.FormatNumber(parsed.Number)
			}
			return err != nil || !slices.Contains(safe, strings.ToLower(parsed.Text))
		}
	}
	return false
}
