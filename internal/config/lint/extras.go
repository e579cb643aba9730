package lint

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// extraOf tells what has a line's setting or value, if only some builds or series do.
func (s *subject) extraOf(t *setting) (catalog.Extra, bool) {
	if extra, found := s.Extra(t.key.Name); found {
		return extra, true
	}
	_, err := s.Parse(s.Settings[t.key.Name], t.Value)
	if unknown, ok := errors.AsType[*catalog.WordError](err); ok {
		return s.ExtraValue(t.key.Name, unknown.Word)
	}
	return s.ExtraValue(t.key.Name, t.Value)
}

// severityOfExtra is that of a setting or value which the catalog lacks and other builds or series have. It is an error
// only if the file's server is known to be without it. ok is true if that server is known to have it.
func (s *subject) severityOfExtra(extra catalog.Extra) (severity finding.Severity, ok bool) {
	switch {
	case s.named || (extra.OfOtherSeries() && s.certain):
		return finding.Error, false
	case extra.OfOtherSeries() && s.asked.Major > 0 && !extra.In(s.asked):
		return finding.Error, false
	default:
		return finding.Warning, extra.OfOtherSeries() && s.asked.Major > 0
	}
}

// explainExtraValue reports a value that only other builds or series take. It returns false for any other value.
func (s *subject) explainExtraValue(t *setting) bool {
	extra, found := s.extraOf(t)
	if _, isSetting := s.Extra(t.key.Name); !found || isSetting {
		return false
	}
	severity, ok := s.severityOfExtra(extra)
	if extra.Needs == catalog.Percona {
		ok = s.Has("thread_pool_high_prio_mode") // which shows that the catalog is that fork's
		if len(s.candidates) < 2 && !s.hasPerconaKeys() {
			severity = finding.Error // --engine mysql is Oracle's, unless something shows otherwise
		}
	}
	if !ok {
		s.Findings.Addf(t.Entry, TopicValue, severity,
			"%s is not a value that %s takes; it needs %s", t.shown(), s.Catalog, extra.Needs)
	}
	return true
}

func (s *subject) hasPerconaKeys() bool {
	if s.perconaKeys == nil {
		s.perconaKeys = new(false)
		for _, entry := range s.Entries {
			if extra, _ := s.Extra(s.Resolve(entry.Key).Name); extra.Needs == catalog.Percona {
				*s.perconaKeys = true
			}
		}
	}
	return *s.perconaKeys
}

// pluginName matches the settings of the plugins that vendors ship. A server can load them without a line in its file.
var pluginName = regexp.MustCompile(`^(rpl_semi_sync|group_replication|validate_password|server_audit|audit_log|clone|keyring|` +
	`file_key_management|hashicorp_key_management|aws_key_management|connection_control|simple_password_check|cracklib|` +
	`password_reuse_check|rocksdb|tokudb|spider|s3|connect|mroonga|oqgraph|columnstore|sphinx|federated|archive|` +
	`blackhole|provider|wsrep|pxc|thread_pool|ndb|ndbcluster|ndbinfo|mysqlx|` +
	`authentication_(ldap|kerberos|pam|fido|webauthn|openid_connect|windows)|` +
	`auth_socket|pam|gssapi|mysql_firewall|query_response_time|sql_error_log|rewriter|version_tokens|daemon_memcached|mecab|` +
	`handlersocket|feedback)(_|$)`)

// mayBeOfPlugin is true for a name that begins like that of a well-known plugin, or of one that the file loads.
func (s *subject) mayBeOfPlugin(name string) bool {
	word, _, _ := strings.Cut(name, "_")
	return catalog.IsMySQL(s.Engine) && (pluginName.MatchString(name) || s.pluginWords[word])
}

// findPluginWords notes the words in the names of the plugins that the file loads.
func (s *subject) findPluginWords() {
	isSeparator := func(r rune) bool { return strings.ContainsRune("_-.;=/:, ", r) }
	s.pluginWords = map[string]bool{}
	for _, t := range s.settings {
		if slices.Contains([]string{"plugin_load", "plugin_load_add", "early_plugin_load"}, t.key.Name) {
			for word := range strings.FieldsFuncSeq(strings.ToLower(t.Value), isSeparator) {
				s.pluginWords[word] = true
				s.pluginWords[strings.TrimPrefix(word, "lib")] = true
			}
		}
	}
}
