package mysql

import (
	"regexp"
	"strconv"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/server"
)

// ServerClientsQuery is server.LoginTraits.ClientsQuery for a product that speaks MySQL's protocol.
const ServerClientsQuery = "SELECT user, db FROM information_schema.processlist" +
	" WHERE id <> CONNECTION_ID() AND user NOT IN ('system user', 'event_scheduler')"

var serverLog = server.LogTraits{
	Aftermath: regexp.MustCompile(`\] (\[\S+\] )*Aborting$`),
	Ending:    regexp.MustCompile(`Normal shutdown|Received SHUTDOWN`),
}

var serverSettings = server.SettingsTraits{
	File:          "my.cnf",
	Syntax:        conffile.MySQL,
	Group:         conffile.ServerGroup,
	TakesBareKeys: true,
	Reserved: []string{
		"datadir", "socket", "pid_file", "tmpdir", "log_error", "init_file", "chroot", "daemonize",
		"skip_networking", "skip_grant_tables", "extra_port", "admin_address", "mysqlx", "require_secure_transport",
		"plugin_dir", "lc_messages_dir", "aria_log_dir_path", "slave_load_tmpdir", "replica_load_tmpdir",
		"innodb_data_home_dir", "innodb_undo_directory", "innodb_doublewrite_dir", "innodb_temp_tablespaces_dir",
		"innodb_tmpdir",
	},
	ReservedForFlags: map[string]string{
		"port":                      "--port",
		"bind_address":              "--listen",
		"user":                      "--user",
		"innodb_log_group_home_dir": "--log-dir",
		"innodb_directories":        "--tablespace",
		"basedir":                   "--bin-dir",
	},
	FileNames: []string{
		"log_bin", "log_bin_index", "relay_log", "relay_log_index", "relay_log_info_file", "master_info_file",
		"general_log_file", "slow_query_log_file", "log_slow_query_file",
		"innodb_data_file_path", "innodb_temp_data_file_path", "innodb_buffer_pool_filename",
	},
	DataPaths: []string{
		"innodb_data_home_dir", "innodb_data_file_path", "innodb_undo_directory", "innodb_doublewrite_dir",
		"innodb_log_group_home_dir", "log_bin", "aria_log_dir_path",
	},
	Ties: regexp.MustCompile(`^(wsrep_(on|provider|cluster_address)|group_replication_.*|` +
		`rpl_semi_sync_\w+_enabled|(super_)?read_only)$`),
	PageCache: bufferPoolOf,
	LogSpace:  redoLogSpace,
}

// Traits implements server.Driver.
func (d serverDriver) Traits() server.Traits {
	return server.Traits{
		Login: server.LoginTraits{
			User:         server.User,
			Database:     "mysql",
			MaxRefusals:  10,
			ClientsQuery: ServerClientsQuery,
		},
		Network: server.NetworkTraits{Socket: "socket"},
		Process: server.ProcessTraits{
			ShutdownSignal: syscall.SIGTERM,
			KillSignal:     syscall.SIGKILL,
			Names:          []string{"mysqld"},
		},
		Files: server.FileTraits{
			ForbiddenCharacters: ":",
			Locks:               []string{fallbackSocket + ".lock", privateSocket + ".lock"},
			LinkExtension:       ".isl", // MariaDB leaves such a file for a table with a DATA DIRECTORY
		},
		Settings:                  serverSettings,
		Log:                       serverLog,
		TablespacesAreDirectories: d.mariaDB,
	}
}

func bufferPoolOf(settings server.Settings) bytesize.Size {
	return innoDBSizeOf(settings, "innodb_buffer_pool_size")
}

// redoLogSpace does not depend on the data, since InnoDB has all its log from the start.
func redoLogSpace(settings server.Settings, _ bytesize.Size) (empty, loaded bytesize.Size) {
	size := innoDBSizeOf(settings, "innodb_redo_log_capacity", "innodb_log_file_size")
	return size, size
}

// innoDBSizeOf is server.Settings.Size that takes a bare number for bytes.
func innoDBSizeOf(settings server.Settings, names ...string) bytesize.Size {
	if bytes, err := strconv.ParseInt(settings.LastOf(names...), 10, 64); err == nil {
		return bytesize.Size(bytes)
	}
	return settings.Size(names...)
}
