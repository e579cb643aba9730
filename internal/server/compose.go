package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Sources is where a server's settings come from, each overriding those before it. All may be left out.
type Sources struct {
	Suggested []suggest.Setting
	File      string
	Set       []string // each as KEY=VALUE
	// Root is the machine that they are for, if that is not this one.
	Root kernel.Root
}

// Suggested is suggestions as settings.
func Suggested(suggestions []suggest.Setting) (settings Settings) {
	for _, suggestion := range suggestions {
		settings = append(settings, Setting{suggestion.Entry(), suggestion.Why})
	}
	return settings
}

// Compose puts the sources together, and lints those of the user. What the server would refuse is a usage error.
// The findings are what else the user should know.
func Compose(ctx context.Context, program installed.Program, sources Sources) (Settings, conffile.Findings, error) {
	file := &conffile.File{Syntax: SyntaxOf(program.Engine)}
	if sources.File != "" {
		var err error
		if file, err = conffile.Read(sources.File, file.Syntax); err != nil {
			return nil, nil, usage.Mark(fmt.Errorf("--config: %w", err))
		}
	}
	var given Settings
	reader := &catalog.Catalog{Engine: program.Engine, Version: program.Version}
	for _, entry := range file.Entries {
		if reader.Reads(entry) {
			given = append(given, Setting{entry, "from " + entry.String()})
		}
	}
	for _, text := range sources.Set {
		setting, err := parseSetting(program.Engine, text)
		if err != nil {
			return nil, nil, usage.Mark(err)
		}
		given, file.Entries = append(given, setting), append(file.Entries, setting.Entry)
	}
	settings, findings := Suggested(sources.Suggested).merge(program, given)
	if len(file.Entries)+len(file.Findings) == 0 {
		return settings, nil, nil
	}
	linted, err := lintFor(ctx, program, file, cmp.Or(sources.Root, kernel.Live))
	if err != nil {
		return nil, nil, err
	}
	return settings, slices.Concat(findings, warningsOf(program, linted, findings)), refusalsOf(program, linted, findings)
}

// line tells the lines of a file apart, and also the settings of the command line, which all have one place.
type line struct {
	conffile.Place
	key string
}

func linesOf(findings conffile.Findings) map[line]bool {
	lines := map[line]bool{}
	for _, found := range findings {
		lines[line{found.Place, found.Key}] = true
	}
	return lines
}

// refusalsOf is a usage error for what dbdyno or the server would refuse. The lines that merge has left out do not count.
func refusalsOf(program installed.Program, linted, leftOut conffile.Findings) error {
	refused, left := leftOut.Errors(), linesOf(leftOut)
	for _, found := range linted {
		if lint.Refused(program.Engine, found) && !left[line{found.Place, found.Key}] {
			refused = append(refused, found)
		}
	}
	var refusals []error
	for _, found := range refused {
		refusals = append(refusals, fmt.Errorf("%s: %s", found.Place, found.Message))
	}
	return usage.Mark(errors.Join(refusals...))
}

// warningsOf is the first other finding of each line that is more than a note. To override is what --set is for.
func warningsOf(program installed.Program, linted, leftOut conffile.Findings) (warnings conffile.Findings) {
	reported := linesOf(leftOut)
	for _, found := range linted {
		at := line{found.Place, found.Key}
		overrides := found.File == setPlace && (found.ID == lint.TopicDuplicate || found.ID == lint.TopicContradiction)
		if found.Severity != finding.Note && !reported[at] && !overrides && !lint.Refused(program.Engine, found) {
			reported[at] = true
			found.Severity = finding.Warning
			warnings = append(warnings, found)
		}
	}
	return warnings
}

const setPlace = "--set"

func lintFor(ctx context.Context, program installed.Program, file *conffile.File, root kernel.Root) (conffile.Findings, error) {
	if program.Engine == db.OceanBase { // of which only the syntax is known
		return file.Findings, nil
	}
	file.Paths = append(file.Paths, setPlace)
	options := lint.Options{Program: &program, Machine: lint.MachineAt(root), Layered: true}
	if program.Path == "" { // which a dry run only assumes
		options = lint.Options{Engine: program.Engine, Version: program.Version, Layered: true}
		if program.Engine == db.OpenGauss { // it may be MogDB, or of another version, so the keys choose the list
			options.Version = installed.Version{}
		}
	}
	report, err := lint.Check(ctx, []*conffile.File{file}, options)
	if err != nil {
		return nil, err
	}
	return report.Findings, nil
}

// reserved is the settings that dbdyno decides, with the flag that stands for each. Taken from another server's
// file, they would make this one listen on that one's port, or write to its files.
func reserved(engine db.Scheme, name string) (flag string, is bool) {
	if engine == db.OceanBase {
		flag, is = map[string]string{"mysql_port": "--port", "rpc_port": "--port"}[name]
		return flag, is || slices.Contains(strings.Fields(`data_dir devname local_ip use_ipv6 zone cluster cluster_id rootservice_list
			all_server_list obconfig_url config_additional_dir ob_startup_mode`), name)
	}
	flag, is = map[string]string{"port": "--port", "listen_addresses": "--listen", "bind_address": "--listen", "user": "--user",
		"innodb_log_group_home_dir": "--log-dir", "innodb_directories": "--tablespace", "basedir": "--bin-dir"}[name]
	return flag, is || slices.Contains(strings.Fields(`data_directory config_file hba_file ident_file external_pid_file
		unix_socket_directories unix_socket_directory pgxc_node_name pooler_port logging_collector log_destination log_directory stats_temp_directory
		datadir socket pid_file tmpdir log_error init_file chroot daemonize skip_networking skip_grant_tables extra_port admin_address
		mysqlx require_secure_transport plugin_dir lc_messages_dir innodb_data_home_dir innodb_undo_directory innodb_doublewrite_dir innodb_temp_tablespaces_dir
		innodb_tmpdir aria_log_dir_path slave_load_tmpdir replica_load_tmpdir`), name)
}

// namesOwnFile reports whether a setting names a file that the server writes, which a bare name puts in the data directory.
func namesOwnFile(name string) bool {
	return slices.Contains(strings.Fields(`log_bin log_bin_index relay_log relay_log_index relay_log_info_file master_info_file general_log_file
		slow_query_log_file log_slow_query_file innodb_data_file_path innodb_temp_data_file_path innodb_buffer_pool_filename`), name)
}

// ties matches the settings that tie a server to others: to an archive, a standby, a cluster or a certificate.
var ties = regexp.MustCompile(`^(archive_(mode|command|library)|synchronous_standby_names|wsrep_(on|provider|cluster_address)|group_replication_.*|` +
	`(cross_cluster_)?replconninfo\d+|archive_dest|local_bind_address|enable_dcf|ss_enable_(dss|dms)|` +
	`rpl_semi_sync_\w+_enabled|(super_|default_transaction_)?read_only)$`)

// reachesOut reports whether a setting would have the server use what is another's. A library is only read.
func reachesOut(engine db.Scheme, name, value string) bool {
	isPath := strings.HasPrefix(value, "/") && !strings.Contains(name, "librar") && !strings.Contains(name, "plugin_load")
	return isPath || ties.MatchString(name) || (name == "ssl" && engine.Protocol() == db.Postgres)
}

const topicReserved finding.Topic = "managed"

// merge returns the settings with further ones, each in place of any that it overrides. It leaves out those
// that dbdyno decides: with a note if they are from a file, and otherwise with an error.
func (settings Settings) merge(program installed.Program, more Settings) (merged Settings, findings conffile.Findings) {
	known := catalogOf(program)
	var taken Settings
	for _, setting := range more {
		key, severity := known.Resolve(setting.Key), finding.Note
		if setting.Line == 0 {
			severity = finding.Error
		}
		if flag, is := reserved(program.Engine, key.Name); is {
			if flag != "" {
				flag = "; use " + flag
			}
			findings.Addf(setting.Entry, topicReserved, severity, "%s is not taken: dbdyno decides it for its servers%s", setting.Key, flag)
			continue
		}
		if namesOwnFile(key.Name) && strings.Contains(setting.Value, "/") {
			files := strings.Split(setting.Value, ";")
			for i, file := range files {
				files[i] = filepath.Base(file)
			}
			setting.Value = strings.Join(files, ";")
			findings.Addf(setting.Entry, topicReserved, finding.Note, "the file of %s goes in the server's data directory", setting.Key)
		}
		if setting.Line > 0 && reachesOut(program.Engine, key.Name, setting.Value) {
			findings.Addf(setting.Entry, topicReserved, finding.Note, "%s is not taken, since it may tie this server to another or to its files; --set gives it all the same", setting.Key)
			continue
		}
		taken = append(taken, setting)
	}
	return settings.With(known, taken), findings
}

// parseSetting reads a setting as a command line gives it: KEY=VALUE, or for MySQL and MariaDB also a bare KEY.
func parseSetting(engine db.Scheme, text string) (Setting, error) {
	key, value, hasValue := strings.Cut(text, "=")
	entry := conffile.Entry{Place: conffile.Place{File: setPlace}, Group: "mysqld", Key: strings.TrimSpace(key), Value: strings.TrimSpace(value), Bare: !hasValue}
	if n := len(entry.Value); n > 1 && entry.Value[0] == entry.Value[n-1] && strings.ContainsAny(entry.Value[:1], `'"`) && strings.Count(entry.Value, entry.Value[:1]) == 2 {
		entry.Value = entry.Value[1 : n-1]
	}
	if !conffile.IsKey(entry.Key) || (entry.Bare && !catalog.IsMySQL(engine)) {
		return Setting{}, errors.New("--set takes the name of a setting and its value, as in --set max_connections=500")
	}
	return Setting{entry, "from --set"}, nil
}
