package conffile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// digest is a file's entries and findings, as in "1 a=b; 2 !syntax".
func digest(file *File) string {
	var parts []string
	for _, entry := range file.Entries {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%d %s=%s", entry.Line, entry.Key, entry.Value), map[bool]string{true: "="}[entry.Bare]))
	}
	for _, finding := range file.Findings {
		parts = append(parts, fmt.Sprintf("%d !%s", finding.Line, finding.ID))
	}
	return strings.Join(parts, "; ")
}

func parse(syntax Syntax, text string) *File {
	lines, _ := textfile.Split([]byte(text))
	return Parse("/nonexistent/file", lines, syntax)
}

var cases = []struct {
	syntax     Syntax
	text, want string
}{
	{Postgres, "a = 1 # one\nb 2MB\n  c='it''s # \\'x\\101'\n#d=4\ne.f = on", "1 a=1; 2 b=2MB; 3 c=it's # 'xA; 5 e.f=on"},
	{Postgres, "a = 1 GB\nb = 1.5GB\nc = \"x\"\nd = 'x\ne =\nf = /a/b\ng = on;\nSet all of these:", "1 !syntax; 2 !syntax; 3 !syntax; 4 !syntax; 5 !syntax; 6 !syntax; 7 !syntax; 8 !syntax"},
	{Postgres, "a = ‘x’\nb\u00a0= –1\nc = '–' # ‘fine’\nd＝4", "1 a=x; 2 b=-1; 3 c=–; 4 d=4; 1 !pasted_text; 2 !pasted_text; 4 !pasted_text"},
	{MySQL, "[MySQLd] # c\nskip-log-bin\na = \"x # y\" # z\n; c\nb=x\\sy#z\nc=", "2 skip-log-bin; 3 a=x # y; 5 b=x y; 6 c="},
	{MySQL, "a=1\n[mysqld\n--b=2\nlog-=x\nsome prose here\nskip–ssl", "1 a=1; 3 b=2; 6 skip-ssl; 1 !syntax; 2 !syntax; 3 !syntax; 4 !pasted_text; 5 !syntax; 6 !pasted_text"},
	{MySQL, "[client]\npassword=a–b", "2 password=a–b"},
	{Sysctl, "; c\n-vm.a = 1\nnet.b = 1 2\t3   #注释\nkernel.core_pattern = a#b\n-net.*.c\nsysctl -p", "2 vm.a=1; 3 net.b=1 2\t3; 4 kernel.core_pattern=a#b; 3 !inline_comment; 6 !syntax"},
	{Yashan, "A=('?/x', '?/y')\nB = hh24:mi # c\nSQL> select", "1 A=('?/x', '?/y'); 2 B=hh24:mi; 3 !syntax"},
}

func TestSyntaxHoweverItWasSaved(t *testing.T) {
	for _, c := range cases {
		windows := strings.ReplaceAll(c.text, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, text := range []string{c.text, "\ufeff" + windows + "\r\n\x1a", wide} {
			if got := digest(parse(c.syntax, text)); got != c.want {
				t.Errorf("%q:\n got %s\nwant %s", text, got, c.want)
			}
		}
	}
}

func write(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", name, err)
		}
	}
}

func TestIncludes(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, map[string]string{
		"order.conf": "a=1\ninclude_dir 'd'\ninclude_if_exists = 'none'\na=4", "d/2.conf": "a=3", "d/1.conf": "\na=2", "d/.0.conf": "a=0", "d/3.txt": "a=0",
		"my.cnf": "[mysqld]\n!include d/c.cnf\nb=2", "d/c.cnf": "[client]\nb=1",
		"loop.conf": "include 'loop.conf'", "missing.conf": "include 'none'", "pipe.conf": "include 'pipe'",
		"large.conf": "include 'large'", "large": strings.Repeat("#\n", textfile.MaxSize),
	})
	for i := range 30 { // read whole, these would be a billion files
		write(t, map[string]string{fmt.Sprint(i, ".conf"): strings.Repeat(fmt.Sprintf("include '%d.conf'\n", i+1), 2)})
	}
	if err := syscall.Mkfifo("pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	read := func(name string) *File {
		file, err := Read(name, "")
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	if file := read("order.conf"); digest(file) != "1 a=1; 2 a=2; 1 a=3; 4 a=4; 3 !include" || file.Entries[1].File != "d/1.conf" || len(file.Findings.Errors()) > 0 {
		t.Errorf("got %s", digest(file))
	}
	if entries := read("my.cnf").Entries; len(entries) != 2 || entries[0].Group != "client" || entries[1].Group != "mysqld" {
		t.Errorf("got %v", entries)
	}
	for name, want := range map[string]string{"loop.conf": "itself", "missing.conf": "no such file", "pipe.conf": "not a regular file", "large.conf": "larger than", "0.conf": "10 deep"} {
		if file := read(name); !strings.Contains(fmt.Sprint(file.Findings.Errors()), want) || len(file.Paths) > maxFiles {
			t.Errorf("%s gave %v", name, file.Findings)
		}
	}
}

func TestIncludesEndAtTheirLimit(t *testing.T) {
	t.Chdir(t.TempDir())
	files := map[string]string{"absent.conf": strings.Repeat("include 'none'\n", 20_000)}
	for i := range 20 { // each of which includes all of them, many times
		files[fmt.Sprintf("d/%d.conf", i)] = strings.Repeat("include_dir '.'\n", 500)
	}
	write(t, files)
	for _, name := range []string{"absent.conf", "d/0.conf"} {
		file, err := Read(name, Postgres)
		if err != nil {
			t.Fatal(err)
		}
		if n := len(file.Findings); n > maxIncludes+1 || !strings.Contains(file.Findings[n-1].Message, "all later includes") {
			t.Errorf("%s gave %d findings, and last %s", name, n, file.Findings[n-1])
		}
	}
}

func TestKindByPlaceContentAndName(t *testing.T) {
	for _, c := range []struct {
		path, text   string
		likely, want Syntax
	}{
		{"postgresql.conf.bak", "", "", Postgres},
		{"50-server.cnf", "max_connections = 1", "", MySQL},
		{"99-sysctl.conf", "", "", Sysctl},
		{"yasdb.ini", "", "", Yashan},
		{"a.conf", "[mysqld]\nmax_connections=1\nwal=1", "", MySQL},
		{"a.conf", "vm.swappiness=1", "", Sysctl},
		{"a.txt", "shared_buffers = 1GB", "", Postgres},
		{"a.ini", "DATA_BUFFER_SIZE=1G", "", Yashan},
		{"a.txt", "hello", "", ""},
		{"sysctl.d/postgresql.conf", "# nothing yet", Postgres, Sysctl},
		{"40-postgresql.conf", "#shared_buffers\n#work_mem\nvm.swappiness = 1", Postgres, Sysctl},
		{"60-mysql.cnf", "vm.swappiness = 1", "", Sysctl},
		{"yashan.conf", "fs.file-max = 1", "", Sysctl},
		{"conf.d/like-sysctl.conf", "work_mem = 1MB", "", Postgres},
		{"conf.d/from-mysql.conf", "work_mem = 1MB", "", Postgres},
		{"conf.d/like-postgres.conf", "[mysqld]\nmax_connections = 1", "", MySQL},
		{"postgresql.conf", "work_mem = 1MB\nnet.ttl = 1\nport = 1", MySQL, Postgres},
		{"tuning.conf", "max_connections = 1", MySQL, MySQL},
	} {
		lines, _ := textfile.Split([]byte(c.text))
		if got := detect(c.path, lines, c.likely); got != c.want {
			t.Errorf("%s with %q was taken for %q", c.path, c.text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := textfile.Split([]byte(text))
		if err != nil || strings.Contains(strings.ToLower(fmt.Sprint(lines)), "include") { // which could name any file
			return
		}
		for _, syntax := range []Syntax{Postgres, MySQL, Sysctl, Yashan} {
			for _, entry := range Parse("file", lines, syntax).Entries {
				if entry.Line < 1 || entry.Line > len(lines) {
					t.Fatalf("%+v is on no line", entry)
				}
			}
		}
	})
}

func FuzzAValueReadsBackAsWritten(f *testing.F) {
	for _, value := range []string{"", "1.5", "1.5GB", "a.b", "it's \"so\" \\ # no", "x\ninclude 'y'", " padded ", "–", `ends with \`, `\' – \" –`} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return
		}
		for syntax, head := range map[Syntax]string{Postgres: "\n", MySQL: "[mysqld]\n"} {
			line := syntax.Line(Entry{Key: "key", Value: value}, "why\nnot")
			if file := parse(syntax, head+line); len(file.Findings) > 0 || len(file.Entries) != 1 || file.Entries[0].Value != value {
				t.Fatalf("%q was written as %s, and read as %s", value, line, digest(file))
			}
		}
	})
}
