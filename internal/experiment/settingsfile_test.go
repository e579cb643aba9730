package experiment

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

func TestARecommendedFileKeepsTheUsersLines(t *testing.T) {
	for _, test := range []struct {
		engine                    db.Scheme
		key, file, want, withheld string
	}{
		{db.Postgres, "work_mem",
			"# ours\nport = 5433\nWork_Mem = 1MB # small\n" +
				"archive_command = 'cp %p /archive/%f'\ninclude_dir 'conf.d' # more\n" +
				"primary_conninfo = 'host=a password=s3cret'\n#primary_conninfo = 'password=s3cret'\n" +
				"restore_command = 'curl -u me:s3cret x'",
			"# ours\nport = 5433\n# replaced below: Work_Mem = 1MB # small\n" +
				"archive_command = 'cp %p /archive/%f'\ninclude_dir 'DIR/conf.d' # more\n" +
				"# primary_conninfo is left out, since it may hold a secret.\n" +
				"# A comment is left out here, since it may hold a password.\n" +
				"# restore_command is left out, since it may hold a secret.\nwork_mem = 9\n",
			"[primary_conninfo (DIR/own:6) restore_command (DIR/own:8)]"},
		{db.MySQL, "sort_buffer_size",
			"[mysqld]\nlog-bin = /logs/bin\nloose-sort-buffer-size = 1\n!include more.cnf\n[myisamchk]\nsort_buffer_size = 2",
			"[mysqld]\nlog-bin = /logs/bin\n# replaced below: loose-sort-buffer-size = 1\n!include DIR/more.cnf\n" +
				"[myisamchk]\nsort_buffer_size = 2\n" +
				"[mysqld]\nsort_buffer_size = 9\n",
			"[]"},
	} {
		directory := t.TempDir()
		path := filepath.Join(directory, "own")
		if err := os.WriteFile(path, []byte(test.file), 0o600); err != nil {
			t.Fatal(err)
		}
		file := &settingsFile{known: catalogOf(installed.Program{Engine: test.engine})}
		if err := file.copy(path); err != nil {
			t.Fatal(err)
		}
		file.set(server.Settings{{Entry: conffile.Entry{Key: test.key, Value: "9"}}})
		text := strings.ReplaceAll(file.text(), directory, "DIR")
		withheld := strings.ReplaceAll(fmt.Sprint(file.withheld()), directory, "DIR")
		if text != test.want || withheld != test.withheld {
			t.Errorf("on %s it withholds %s, and is\n%s", test.engine, withheld, text)
		}
	}
}
