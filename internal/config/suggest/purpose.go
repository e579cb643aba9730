package suggest

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// Purpose is what a setting is for. Only the owner of a server can decide those that are not for speed.
type Purpose string

// The purposes. Each but Speed completes the sentence "the setting is for ...".
const (
	Speed       Purpose = ""
	Replication Purpose = "replicas and backups"
	Limit       Purpose = "limiting what clients may use"
	Security    Purpose = "security"
)

func anyOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile("^(" + strings.Join(strings.Fields(patterns), "|") + ")$")
}

// purposes holds the names of all engines. The first pattern that matches decides.
var purposes = []struct {
	purpose Purpose
	names   *regexp.Regexp
}{
	{Speed, anyOf(`checkpoint_timeout incremental_checkpoint_timeout deadlock_timeout innodb_flush_log_at_timeout
		thread_pool_idle_timeout`)},
	{Replication, anyOf(`.*log_bin.* .*binlog.* expire_logs_days .*gtid.* server_id .*relay_log.* rpl_.* wsrep_.*
		.*slave.* .*replica.* (sync_)?(master|source)_.* (super_|default_transaction_)?read_only
		wal_level wal_log_hints wal_keep_.* wal_(sender|receiver)_.* max_wal_senders max_slot_wal_keep_size
		archive_.* restore_command recovery_.* hot_standby.* max_standby_.* synchronous_standby_names primary_.*
		track_commit_timestamp summarize_wal wal_summary_keep_time .*replconninfo.* enable_cbm_tracking most_available_sync`)},
	{Security, anyOf(`local_infile (admin_)?(ssl|tls)(_.*)? require_secure_transport require_ssl secure_.* skip_name_resolve
		skip_grant_tables skip_networking skip_show_database symbolic_links bind_address listen_addresses row_security
		.*password.* .*authentication.* .*audit.* .*encrypt.* .*keyring.* krb_.* gss_.* scram_.* failed_login_attempts`)},
	{Limit, anyOf(`.*_connections max_connect_errors max_prepared_stmt_count max_prepared_transactions max_allowed_packet
		max_locks_per_transaction max_files_per_process open_files_limit temp_file_limit max_execution_time max_statement_time
		.*_timeout max_process_memory max_session_mem_used enable_memory_limit use_workload_manager`)},
}

// PurposeOf takes a key in any spelling that the server does, such as skip-log-bin.
func PurposeOf(known *catalog.Catalog, key string) Purpose {
	name := known.Resolve(key).Name
	for _, group := range purposes {
		if group.names.MatchString(name) {
			return group.purpose
		}
	}
	return Speed
}

// ForAnyServer is For without the settings that would cut a server off from its replicas and backups, or change its
// security. It returns those apart, since they suit only a server that serves nothing but benchmarks.
func ForAnyServer(inputs Inputs) (settings, benchmarkOnly []Setting) {
	known := catalog.Nearest(inputs.Engine, inputs.Version)
	benchmarkOnly = []Setting{}
	for _, setting := range For(inputs) {
		switch PurposeOf(known, setting.Key) {
		case Replication, Security:
			benchmarkOnly = append(benchmarkOnly, setting)
		case Limit:
			setting.Why += "; a limit, so keep yours if the server has other work"
			settings = append(settings, setting)
		case Speed:
			settings = append(settings, setting)
		}
	}
	return settings, benchmarkOnly
}

// CommentedOut is the end of a file that offers the benchmark-only settings without turning them on.
func CommentedOut(inputs Inputs, benchmarkOnly []Setting) string {
	if len(benchmarkOnly) == 0 {
		return ""
	}
	text := "\n# These affect replicas, backups or security. Use them only on a server that serves nothing but benchmarks.\n"
	for _, setting := range benchmarkOnly {
		text += "# " + catalog.SyntaxOf(inputs.Engine).Line(setting.Entry(), setting.Why) + "\n"
	}
	return text
}

// FollowsFreeCapacity reports whether the suggestion for a key follows the free disk space or the exact amount of memory.
// Both move a little by themselves, the memory with each boot.
func FollowsFreeCapacity(key string) bool { return followingFreeRoom.MatchString(key) }

var followingFreeRoom = anyOf(`max_wal_size min_wal_size checkpoint_segments wal_buffers shared_buffers effective_cache_size
	maintenance_work_mem work_mem max_process_memory innodb_buffer_pool_size innodb_redo_log_capacity innodb_log_file_size
	innodb_log_buffer_size`)
