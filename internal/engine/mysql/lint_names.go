package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/lint"
)

var removedOptions = map[string]string{
	"table_cache":                     "MySQL 5.5",
	"log_slow_queries":                "MySQL 5.6 and MariaDB 10.0",
	"thread_concurrency":              "MySQL 5.7",
	"innodb_additional_mem_pool_size": "MySQL 5.7 and MariaDB 10.2",
	"innodb_use_sys_malloc":           "MySQL 5.7 and MariaDB 10.2",
}

var optionSuccessors = map[string]string{
	"default_authentication_plugin": "authentication_policy",
	"expire_logs_days":              "binlog_expire_logs_seconds",
	"tx_isolation":                  "transaction_isolation",
	"innodb_log_file_size":          "innodb_redo_log_capacity",
	"innodb_log_files_in_group":     "innodb_redo_log_capacity",
	"table_cache":                   "table_open_cache",
}

// isOptionOfXPlugin matches the options of the X Protocol where that is a plugin, as it is before 8.0.
func isOptionOfXPlugin(c *lint.Checker, name string) bool {
	return strings.HasPrefix(name, "mysqlx") && !c.Has("mysqlx")
}

// pluginOptionName matches the options of the plugins that vendors ship.
// A server can load those without a line in its file.
var pluginOptionName = regexp.MustCompile(
	`^(rpl_semi_sync|group_replication|validate_password|server_audit|audit_log|clone|keyring|` +
		`file_key_management|hashicorp_key_management|aws_key_management|connection_control|` +
		`simple_password_check|cracklib|password_reuse_check|rocksdb|tokudb|spider|s3|connect|mroonga|oqgraph|` +
		`columnstore|sphinx|federated|archive|blackhole|provider|wsrep|pxc|thread_pool|ndb|ndbcluster|ndbinfo|mysqlx|` +
		`authentication_(ldap|kerberos|pam|fido|webauthn|openid_connect|windows)|` +
		`auth_socket|pam|gssapi|mysql_firewall|query_response_time|sql_error_log|rewriter|version_tokens|` +
		`daemon_memcached|mecab|handlersocket|feedback)(_|$)`)

var pluginLoadOptions = []string{"plugin_load", "plugin_load_add", "early_plugin_load"}

// matchPluginOptions matches the names that begin like that of a well-known plugin, or of one that the file loads.
func matchPluginOptions(c *lint.Checker) func(name string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune("_-.;=/:, ", r) }
	loadedWords := map[string]bool{}
	for _, line := range c.Lines {
		if !slices.Contains(pluginLoadOptions, line.Name()) {
			continue
		}
		for word := range strings.FieldsFuncSeq(strings.ToLower(line.Value), isSeparator) {
			loadedWords[word] = true
			loadedWords[strings.TrimPrefix(word, "lib")] = true
		}
	}

	return func(name string) bool {
		firstWord, _, _ := strings.Cut(name, "_")
		return pluginOptionName.MatchString(name) || loadedWords[firstWord]
	}
}

// groupsWithOwnInnoDB are those of other programs that take InnoDB's options.
var groupsWithOwnInnoDB = []string{"embedded", "mariabackup", "xtrabackup"}

// lintUnreadGroups finds the server's options in a group that it does not read, and reports the first of each group.
func lintUnreadGroups(c *lint.Checker) {
	reported := map[string]bool{}
	for _, entry := range c.File.Entries {
		if c.Reads(entry) || reported[entry.Group] {
			continue
		}
		name := c.Resolve(entry.Key).Name
		isServerOption := c.Has(name) && strings.HasPrefix(name, "innodb_")
		if !isServerOption || slices.Contains(groupsWithOwnInnoDB, entry.Group) {
			c.Skipf("the names and values in groups that are not the server's")
			continue
		}
		c.ReportAt(entry, lint.TopicNoEffect, finding.Warning,
			"%s is in the group [%s], which %s does not read; its own is [mysqld]", entry.Key, entry.Group, c.Catalog)
		reported[entry.Group] = true
	}
}

var sqlModeOfMySQL57 = sync.OnceValue(func() catalog.Setting {
	return catalog.Nearest(Scheme, installed.Version{Major: 5, Minor: 7}).Settings["sql_mode"]
})

func explainRemovedSQLMode(name, word string) string {
	if name != "sql_mode" || !sqlModeOfMySQL57().HasChoice(word) {
		return ""
	}
	return fmt.Sprintf("the mode %s was removed in 8.0", strings.ToUpper(word))
}
