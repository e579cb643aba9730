package sysbench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/compat"
)

// writeConfig makes the file c, in a new working directory.
func writeConfig(t *testing.T, lineEnd string, lines ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("c", []byte(strings.Join(lines, lineEnd)+lineEnd), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAConfigFileAsPeopleWriteIt(t *testing.T) {
	writeConfig(t, "\r\n",
		"\ufeff# for all",
		"MySQL_Host = a, b\u00a0",
		"mysql-password='x, #y' # so",
		"threads=4 ; a",
		"time=5 // b",
		"tables=2 # \xb1\xed, in GBK",
		"scale=9",
		"threds=1",
		"#rate=1")
	p := mustParse(t, "--threads=2 --tables=3 --config-file=c --time=6 oltp_read_only run")
	got := fmt.Sprintln(len(p.Target.Hosts), string(p.Target.Password),
		p.settings.Terminals, p.Run.Duration, p.settings.Tables, p.settings.Rate)
	if got != "2 x, #y 4 6s 3 0\n" {
		t.Error(got)
	}
	if p.remarks() != `c:8: "threds" is not an option, and is unused; the nearest is threads` {
		t.Error(p.remarks())
	}
}

func TestMistakesInAConfigFileHaveTheirLines(t *testing.T) {
	writeConfig(t, "\n",
		"threads=x",
		"–time=1",
		"mysql-password=XYZ XYZ",
		"mysql-db='d",
		"mysql-port=0",
		"mysql-password XYZ==",
		"pgsql-password=XYZ\xe4")
	expectRefusal(t, "--config-file=c oltp_read_only run",
		`c:1: --threads="x"`,
		"c:2: the name begins with a pasted dash",
		"c:3: mysql-password has several",
		"c:4: mysql-db: a quote",
		"c:5: the port",
		"c:6: mysql-password must be followed",
		"c:7: "+textfile.CheckEncoding("\xe4").Error())
}

func FuzzConfig(f *testing.F) {
	f.Add([]byte("a='b',c #d\n--e=\"\n–\n=\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		lines, _ := textfile.Split(content)
		var remarks compat.Remarks
		settings := parseConfig("c", lines, &remarks)
		if len(settings)+len(remarks.Findings) > len(lines) {
			t.Errorf("%d lines give %v and %v", len(lines), settings, remarks)
		}
	})
}
