package tuning

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

func TestARecommendedFileKeepsTheUsersLines(t *testing.T) {
	for _, test := range []struct {
		engine   db.Scheme
		tunedKey string
		own      []string
		want     []string
		withheld string
	}{
		{
			engine:   db.Postgres,
			tunedKey: "work_mem",
			own: []string{
				"# ours",
				"port = 5433",
				"Work_Mem = 1MB # small",
				"archive_command = 'cp %p /archive/%f'",
				"include_dir 'conf.d' # more",
				"primary_conninfo = 'host=a password=s3cret'",
				"#primary_conninfo = 'password=s3cret'",
				"restore_command = 'curl -u me:s3cret x'",
			},
			want: []string{
				"# ours",
				"port = 5433",
				"# replaced below: Work_Mem = 1MB # small",
				"archive_command = 'cp %p /archive/%f'",
				"include_dir 'DIR/conf.d' # more",
				"# primary_conninfo is left out, since it may hold a secret.",
				"# A comment is left out here, since it may hold a password.",
				"# restore_command is left out, since it may hold a secret.",
				"work_mem = 9",
			},
			withheld: "[primary_conninfo (DIR/own:6) restore_command (DIR/own:8)]",
		},
		{
			engine:   db.MySQL,
			tunedKey: "sort_buffer_size",
			own: []string{
				"[mysqld]",
				"log-bin = /logs/bin",
				"loose-sort-buffer-size = 1",
				"!include more.cnf",
				"[myisamchk]",
				"sort_buffer_size = 2",
			},
			want: []string{
				"[mysqld]",
				"log-bin = /logs/bin",
				"# replaced below: loose-sort-buffer-size = 1",
				"!include DIR/more.cnf",
				"[myisamchk]",
				"sort_buffer_size = 2",
				"[mysqld]",
				"sort_buffer_size = 9",
			},
			withheld: "[]",
		},
	} {
		directory := t.TempDir()
		path := filepath.Join(directory, "own")
		if err := os.WriteFile(path, []byte(strings.Join(test.own, "\n")), 0o600); err != nil {
			t.Fatal(err)
		}

		file := &settingsFile{known: catalog.Nearest(test.engine, installed.Version{})}
		if err := file.addFile(path); err != nil {
			t.Fatal(err)
		}
		file.addSettings(server.Settings{{Entry: conffile.Entry{Key: test.tunedKey, Value: "9"}}})

		text := strings.ReplaceAll(file.text(), directory, "DIR")
		withheld := strings.ReplaceAll(fmt.Sprint(file.withheld()), directory, "DIR")
		if text != strings.Join(test.want, "\n")+"\n" || withheld != test.withheld {
			t.Errorf("on %s it withholds %s, and is\n%s", test.engine, withheld, text)
		}
	}
}
