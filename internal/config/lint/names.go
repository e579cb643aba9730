package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// longGone is settings that guides still have, and that went before the oldest built-in list.
var longGone = map[string]string{
	"checkpoint_segments": "PostgreSQL 9.5", "unix_socket_directory": "PostgreSQL 9.3", "silent_mode": "PostgreSQL 9.2",
	"sql_inheritance": "PostgreSQL 10", "krb_srvname": "PostgreSQL 9.4", "replication_timeout": "PostgreSQL 9.3",
	"max_fsm_pages": "PostgreSQL 8.4", "min_parallel_relation_size": "PostgreSQL 10", "replacement_sort_tuples": "PostgreSQL 11",
	"innodb_additional_mem_pool_size": "MySQL 5.7 and MariaDB 10.2", "innodb_use_sys_malloc": "MySQL 5.7 and MariaDB 10.2",
	"thread_concurrency": "MySQL 5.7", "table_cache": "MySQL 5.5", "log_slow_queries": "MySQL 5.6 and MariaDB 10.0",
	"net.ipv4.tcp_tw_recycle": "Linux 4.12", "kernel.sched_migration_cost_ns": "Linux 5.13", "kernel.sched_latency_ns": "Linux 5.13",
	"kernel.sched_min_granularity_ns": "Linux 5.13", "kernel.sched_wakeup_granularity_ns": "Linux 5.13",
}

// unlisted is settings that PostgreSQL takes and never lists.
var unlisted = []string{"default_with_oids", "ssl_renegotiation_limit", "seed"}

var successors = map[string]string{
	"checkpoint_segments": "max_wal_size", "wal_keep_segments": "wal_keep_size", "force_parallel_mode": "debug_parallel_query",
	"default_authentication_plugin": "authentication_policy", "expire_logs_days": "binlog_expire_logs_seconds", "tx_isolation": "transaction_isolation",
	"innodb_log_file_size": "innodb_redo_log_capacity", "innodb_log_files_in_group": "innodb_redo_log_capacity", "table_cache": "table_open_cache",
	"wal_writer_cpu": "walwriter_cpu_bind", "xlog_idle_flushes_before_sleep": "walwriter_sleep_threshold", "max_wal_size": "checkpoint_segments",
	"huge_pages": "enable_huge_pages", "lock_timeout": "lockwait_timeout",
}

// maxGuesses bounds the work of looking for the nearest names, for a file that is not of its kind at all.
const maxGuesses = 1000

// read finds what each line means to the server, and all that is wrong with lines by themselves.
func (s *subject) read() {
	var unknown []*setting
	names := s.Names()
	last := map[catalog.Key]*setting{}
	for _, entry := range s.Entries {
		if !s.Reads(entry) {
			continue
		}
		t := &setting{Entry: entry, key: s.Resolve(entry.Key)}
		s.expandPrefix(t, names)
		t.kind, t.ofKernel = s.Settings[t.key.Name].Kind, s.Engine == catalog.Linux
		if spec, known := s.Settings[t.key.Name]; known {
			s.checkValue(t, spec)
		} else {
			t.value, t.valid, unknown = catalog.Value{Text: t.Value}, true, append(unknown, t)
		}
		if s.settings, last[t.key.Identity()] = append(s.settings, t), t; t.key.Scope == "" {
			s.winners[t.key.Name] = t
		}
	}
	for _, t := range s.settings {
		if winner := last[t.key.Identity()]; winner != t && !catalog.Accumulates(t.key.Name) {
			s.duplicate(t, winner)
		}
	}
	if !s.trial {
		s.checkGroups()
		s.checkUnknown(unknown, names)
	}
}

// expandPrefix takes the start of a name for the whole, as MariaDB does if only one begins so.
func (s *subject) expandPrefix(t *setting, names []string) {
	if s.Engine != db.MariaDB || s.Has(t.key.Name) {
		return
	}
	var whole []string
	first, _ := slices.BinarySearch(names, t.key.Name)
	for _, name := range names[first:] {
		if !strings.HasPrefix(name, t.key.Name) || len(whole) > 1 {
			break
		}
		if s.Settings[name].Listed {
			whole = append(whole, name)
		}
	}
	if len(whole) == 1 {
		t.key.Name = whole[0]
		s.Findings.Addf(t.Entry, TopicMisspelt, finding.Warning, "%s is only the start of %s, and may stop working; write that in full", t.Key, whole[0])
	}
}

// where names another line, for a message on this one.
func (t *setting) where(other *setting) string {
	if other.File == t.File && other.Line > 0 {
		return fmt.Sprint("line ", other.Line)
	}
	return other.String()
}

// duplicate reports on the line that wins. To override a value is what an included file is for.
func (s *subject) duplicate(loser, winner *setting) {
	id, severity, verb := TopicDuplicate, finding.Error, "overrides"
	switch {
	case loser.value == winner.value:
		severity, verb = finding.Note, "repeats"
	case loser.File != winner.File:
		severity = finding.Warning
	}
	if loser.value != winner.value && loser.key.Implied != winner.key.Implied {
		id, verb = TopicContradiction, "contradicts"
	}
	s.Findings.Addf(winner.Entry, id, severity, "%s %s %s on %s; the last one wins", winner.shown(), verb, loser.shown(), winner.where(loser))
}

// checkGroups finds the server's options in a group that it does not read.
func (s *subject) checkGroups() {
	seen := map[string]bool{}
	for _, entry := range s.Entries {
		name := s.Resolve(entry.Key).Name
		switch own := s.Has(name) && strings.HasPrefix(name, "innodb_"); {
		case s.Reads(entry) || seen[entry.Group]:
		case own && !slices.Contains([]string{"embedded", "mariabackup", "xtrabackup"}, entry.Group):
			s.Findings.Addf(entry, TopicNoEffect, finding.Warning, "%s is in the group [%s], which %s does not read; its own is [mysqld]", entry.Key, entry.Group, s.Catalog)
			seen[entry.Group] = true
		default:
			s.skipf("the names and values in groups that are not the server's")
		}
	}
}

func (s *subject) checkUnknown(unknown []*setting, names []string) {
	if len(unknown) == 0 {
		return
	}
	s.findPluginWords()
	lists := otherLists{versions: catalog.Builtin(s.Engine), postgres: catalog.Nearest(db.Postgres, installed.Version{})}
	var unchecked []string
	for i, t := range unknown {
		near := ""
		if i < maxGuesses {
			near = spelling.Closest(t.key.Name, names)
		}
		if !s.explain(t, near, lists) {
			unchecked = append(unchecked, t.Key)
		}
	}
	if n := len(unchecked); n > 0 {
		if n > 6 {
			unchecked = append(unchecked[:5], fmt.Sprintf("%d more", n-5))
		}
		s.skipf("keys that are a plugin's or are not in dbdyno's list for %s: %s", s.Catalog, strings.Join(unchecked, ", "))
	}
}

// otherLists is where a key that the catalog lacks may be from.
type otherLists struct {
	versions []*catalog.Catalog
	postgres *catalog.Catalog
}

// explain says why the server lacks a key. It returns false if it cannot tell that the server does.
func (s *subject) explain(t *setting, near string, lists otherLists) bool {
	name, severity := t.key.Name, finding.Error
	extra, isExtra := s.Extra(name)
	hasExtra := false
	switch {
	case t.key.Loose || t.Optional:
		severity = finding.Note
	case isExtra:
		severity, hasExtra = s.severityOfExtra(extra)
	case s.Engine == db.OpenGauss && !s.certain:
		severity = finding.Warning
	case s.asked.Major > 0 && s.Borrowed && s.Source == catalog.BuiltinSource && s.asked.Compare(s.Version) < 0:
		severity = finding.Warning // the file is for a version before the oldest list
	}
	sayf := func(id finding.Topic, format string, args ...any) bool {
		s.Findings.Addf(t.Entry, id, severity, "%s %s", t.Key, fmt.Sprintf(format, args...))
		t.valid = false
		return true
	}
	having := slices.DeleteFunc(slices.Clone(lists.versions), func(c *catalog.Catalog) bool { return !c.Has(name) })
	instead := ""
	if s.Has(successors[name]) {
		instead = "; use " + successors[name]
	}
	switch {
	case s.Engine == catalog.Linux:
		return s.explainSysctl(t, near)
	case s.Partial:
		severity = finding.Warning
		return near != "" && len(having) == 0 && sayf(TopicMisspelt, "may be a misspelling of %s", near)
	case s.Engine == db.Postgres && slices.Contains(unlisted, name):
		return false
	case isExtra:
		return !hasExtra && sayf(TopicUnknown, "is not in %s; it needs %s", s.described(), extra.Needs)
	case s.Engine == db.MySQL && strings.HasPrefix(name, "mysqlx") && !s.Has("mysqlx"): // a plugin before 8.0
		return false
	case strings.Contains(name, ".") || (near == "" && len(having) == 0 && (s.derived || s.mayBeOfPlugin(name))):
		return false
	case len(having) > 0 && having[0].Version.Compare(s.Version) > 0:
		if s.Borrowed && s.Source == catalog.BuiltinSource && severity == finding.Error {
			severity = finding.Warning
		}
		return sayf(TopicUnknown, "is not in %s, which would refuse it; %s has it", s.Catalog, having[0])
	case len(having) > 0:
		return sayf(TopicRemoved, "has been removed: %s had it, and %s does not%s", having[len(having)-1], s.Catalog, instead)
	case s.Engine == db.OpenGauss && lists.postgres.Has(name):
		return sayf(TopicUnknown, "is PostgreSQL's, and not a setting of %s%s", s.Catalog, instead)
	case longGone[name] != "":
		return sayf(TopicRemoved, "was removed in %s%s", longGone[name], instead)
	case near != "":
		return sayf(TopicMisspelt, "is not a setting of %s; did you mean %s?", s.Catalog, near)
	case severity == finding.Error && s.Source == catalog.BuiltinSource && (s.Borrowed || s.Engine == db.OpenGauss):
		severity = finding.Warning // the list is of another series, or from source that vendors add to
	}
	return sayf(TopicUnknown, "is not a setting of %s", s.Catalog)
}

// described names the catalog, and its source where other builds would give another.
func (s *subject) described() string {
	if s.Source == catalog.BuiltinSource {
		return s.String()
	}
	return "this build of " + s.String()
}
