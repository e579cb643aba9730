package lint_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func check(t *testing.T, file *conffile.File, options lint.Options) *lint.Report {
	t.Helper()
	report, err := lint.Check(t.Context(), []*conffile.File{file}, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func parse(engine db.Scheme, text string) *conffile.File {
	lines, _ := textfile.Split([]byte(text))
	return conffile.Parse("file", lines, catalog.SyntaxOf(engine))
}

func TestShippedFilesHaveNoError(t *testing.T) {
	var paths []string
	for _, pattern := range []string{"/etc/postgresql/*/*/postgresql.conf", "/usr/share/postgresql/*/postgresql.conf.sample", "/etc/mysql/my.cnf",
		"/etc/mysql/*.d/*.cnf", "/usr/share/mysql/*.cnf", "/etc/sysctl.conf", "/usr/lib/sysctl.d/*.conf"} {
		matches, _ := filepath.Glob(pattern)
		paths = append(paths, matches...)
	}
	testbed.EachServer(t, func(_ *testing.T, bed testbed.Bed) {
		if bed.Scheme == db.Postgres { // initdb's, which includes the tests' own settings
			paths = append(paths, filepath.Join(bed.Server.DataDirectory(), "postgresql.conf"))
		}
	})
	for _, path := range paths {
		if file, err := conffile.Read(path, ""); err != nil {
			t.Error(err)
		} else if errs := check(t, file, lint.Options{Machine: lint.MachineAt(kernel.Live)}).Findings.Errors(); len(errs) > 0 {
			t.Errorf("%s has %v", path, errs)
		}
	}
}

// The programs themselves say whether they take each line, and lint's own rules must agree.
func TestLintRefusesWhatTheProgramsDo(t *testing.T) {
	lines := map[bool]string{
		true: `work_mem = 64|work_mem = 63|work_mem = '1.5 GB'|work_mem = 1.5GB|work_mem = 4mb|work_mem 0x100|work_mem = 4 MB|work_mem = "4MB"|work_mem = 2TB|` +
			`fsync = of|fsync = o|fsync = 2|fsync = Y|wal_level = hot_standby|wal_level = rep|synchronous_commit = true|huge_pages = 1|wal_compression = on|` +
			`random_page_cost = 1e2|random_page_cost = -1|max_connections = 10s|checkpoint_timeout = 1h|checkpoint_timeout = 1m|log_file_mode = 0777|` +
			`sort_mem = 1MB|io_method = sync|vacuum_defer_cleanup_age = 0|a.b = 1|block_size = 8192|cluster_name = a/b|cluster_name = /a|fsync = on;|cluster_name = a.b|cluster_name = a.b.c|default_with_oids = false|` +
			`log_destination = 'stderr, jsonlog'|log_destination = file|wal_compression = zstd`,
		false: `max_connections = 1k|max_connections = 1.5|max_connections = 10 k|innodb_buffer_pool_size = 1GB|innodb-flush-method = O_DIRECT|innodb_flush_method = fast|` +
			`transaction_isolation = read-committed|transaction_isolation = READ COMMITTED|transaction_isolation = 1|skip-innodb-doublewrite|skip_name_resolve|` +
			`long_query_time = 0.1|sql_mode = ""|disable-log-bin|skip-external-locking|hot.key_buffer_size = 1M|binlog_format = row|binlog_format = rows|max_connections|` +
			`sql_mode = ansi,tradi|sql_mode = ANSI, TRADITIONAL|sql_mode = ORACLE|optimizer_switch = mrr=1|` +
			`optimizer_switch = hash_join=off|` +
			`tls_version = TLSv1.1|thread_handling = pool-of-threads|enforce_gtid_consistency = WARN|character_set_server = utf-8`,
	}
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		known, err := catalog.OfProgram(t.Context(), bed.Server.Program)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(testbed.OpenDirectory(t), "file.cnf")
		for line := range strings.SplitSeq(lines[bed.Scheme == db.Postgres], "|") {
			text, args := "[mysqld]\n"+line, []string{"--defaults-file=" + path, "--datadir=" + filepath.Dir(path), "--verbose", "--help"}
			if bed.Scheme == db.Postgres {
				text, args = line, []string{"-C", "fsync", "-D", bed.Server.DataDirectory(), "--config_file=" + path}
			}
			if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			output, err := exec.CommandContext(t.Context(), bed.Server.Path, args...).CombinedOutput()
			takes := err == nil && !strings.Contains(string(output), "[ERROR]")
			findings := lint.OwnErrors(parse(bed.Scheme, text), known)
			if takes != (len(findings) == 0) {
				t.Errorf("%s: the program takes it: %v; lint says %v", line, takes, findings)
			}
		}
	})
}

func TestRequestedAgainstEffective(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		live, err := lint.Ask(t.Context(), bed.NewDatabase(t))
		if err != nil {
			t.Fatal(err)
		}
		text, want := "[mysqld]\ninnodb_buffer_pool_size = 1024M\nskip-log-bin\nlocal-infile\ninnodb_write_io_threads = 161\nreport_password = hunter2", "true true true false <nil>"
		if bed.Scheme == db.Postgres {
			text, want = "shared_buffers = 32768\nfsync = false\nlock_timeout = 0\nwork_mem = 1GB\nprimary_conninfo = 'password=hunter2'", "true true true false <nil>"
		}
		report := check(t, parse(bed.Scheme, text), lint.Options{Server: live})
		var got []string
		for _, c := range report.Settings {
			if got = append(got, "<nil>"); c.Same != nil {
				got[len(got)-1] = fmt.Sprint(*c.Same)
			}
		}
		all := fmt.Sprint(report.Findings, report.Settings)
		if strings.Join(got, " ") != want || strings.Count(all, string(lint.TopicEffective)) != 1 || strings.Contains(all, "hunter2") ||
			(bed.Scheme != db.Postgres && !strings.Contains(all, "maximum of 64")) {
			t.Errorf("got %v in %s", got, all)
		}
		// The server's own file is in effect, line by line.
		own, err := conffile.Read(bed.Server.SettingsFile(), "")
		if err != nil {
			t.Fatal(err)
		}
		if report := check(t, own, lint.Options{Server: live}); len(report.Settings) < 5 || len(report.Findings.Errors()) > 0 || strings.Contains(fmt.Sprint(report.Findings), string(lint.TopicEffective)) {
			t.Errorf("its own file gave %v", report.Findings)
		}
	})
}

func TestAskingTheStandIns(t *testing.T) {
	for _, test := range []struct {
		bed        testbed.Bed
		text, want string
	}{
		{testbed.OpenGauss(t, opengauss.Options{Settings: map[string]string{"wal_level": "archive", "hot_standby": "off"}}),
			"wal_level = archive\nhot_standby = off\nxloginsert_locks = 0", "[3 out_of_range 3 not_effective]"},
		{testbed.YashanDB(t), "DATA_BUFFER_SIZE=256M\ncommit_wait=WAIT\nMAX_SESSIONS=2048\nNEW_IN_24=1", "[3 not_effective]"},
	} {
		live, err := lint.Ask(t.Context(), test.bed.NewDatabase(t))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		report := check(t, parse(test.bed.Scheme, test.text), lint.Options{Server: live})
		for _, finding := range report.Findings {
			got = append(got, fmt.Sprint(finding.Line, " ", finding.ID))
		}
		if fmt.Sprint(got) != test.want || len(report.Settings) == 0 || report.Settings[0].Same == nil || !*report.Settings[0].Same {
			t.Errorf("%s gives %v, and %+v", test.bed.Name, report.Findings, report.Settings)
		}
	}
	if _, err := lint.Ask(t.Context(), testbed.OceanBase(t, oceanbase.Options{}).NewDatabase(t)); !usage.Is(err) || !strings.Contains(err.Error(), "OceanBase has no such file") {
		t.Errorf("OceanBase gives %v", err)
	}
}
