package conffile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// summarize returns a file's entries and findings, as in "1 a=b; 2 !syntax".
func summarize(file *File) string {
	var parts []string
	for _, entry := range file.Entries {
		part := fmt.Sprintf("%d %s", entry.Line, entry.Key)
		if !entry.Bare {
			part += "=" + entry.Value
		}
		parts = append(parts, part)
	}
	for _, found := range file.Findings {
		parts = append(parts, fmt.Sprintf("%d !%s", found.Line, found.ID))
	}
	return strings.Join(parts, "; ")
}

func parse(syntax Syntax, text string) *File {
	lines, _ := textfile.Split([]byte(text))
	return Parse("/nonexistent/file", lines, syntax)
}

var syntaxCases = []struct {
	syntax     Syntax
	text, want string
}{
	{
		syntax: Postgres,
		text:   "a = 1 # one\nb 2MB\n  c='it''s # \\'x\\101'\n#d=4\ne.f = on",
		want:   "1 a=1; 2 b=2MB; 3 c=it's # 'xA; 5 e.f=on",
	},
	{
		syntax: Postgres,
		text:   "a = 1 GB\nb = 1.5GB\nc = \"x\"\nd = 'x\ne =\nf = /a/b\ng = on;\nSet all of these:",
		want:   "1 !syntax; 2 !syntax; 3 !syntax; 4 !syntax; 5 !syntax; 6 !syntax; 7 !syntax; 8 !syntax",
	},
	{
		syntax: Postgres,
		text:   "a = ‘x’\nb\u00a0= –1\nc = '–' # ‘fine’\nd＝4",
		want:   "1 a=x; 2 b=-1; 3 c=–; 4 d=4; 1 !pasted_text; 2 !pasted_text; 4 !pasted_text",
	},
	{
		syntax: MySQL,
		text:   "[MySQLd] # c\nskip-log-bin\na = \"x # y\" # z\n; c\nb=x\\sy#z\nc=",
		want:   "2 skip-log-bin; 3 a=x # y; 5 b=x y; 6 c=",
	},
	{
		syntax: MySQL,
		text:   "a=1\n[mysqld\n--b=2\nlog-=x\nsome prose here\nskip–ssl",
		want:   "1 a=1; 3 b=2; 6 skip-ssl; 1 !syntax; 2 !syntax; 3 !syntax; 4 !pasted_text; 5 !syntax; 6 !pasted_text",
	},
	{
		syntax: MySQL,
		text:   "[client]\npassword=a–b",
		want:   "2 password=a–b",
	},
	{
		syntax: Sysctl,
		text:   "; c\n-vm.a = 1\nnet.b = 1 2\t3   #注释\nkernel.core_pattern = a#b\n-net.*.c\nsysctl -p",
		want:   "2 vm.a=1; 3 net.b=1 2\t3; 4 kernel.core_pattern=a#b; 3 !inline_comment; 6 !syntax",
	},
	{
		syntax: Yashan,
		text:   "A=('?/x', '?/y')\nB = hh24:mi # c\nSQL> select",
		want:   "1 A=('?/x', '?/y'); 2 B=hh24:mi; 3 !syntax",
	},
}

func TestSyntaxHoweverItWasSaved(t *testing.T) {
	for _, c := range syntaxCases {
		windows := strings.ReplaceAll(c.text, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, text := range []string{c.text, "\ufeff" + windows + "\r\n\x1a", utf16} {
			if got := summarize(parse(c.syntax, text)); got != c.want {
				t.Errorf("%q:\n got %s\nwant %s", text, got, c.want)
			}
		}
	}
}

// gbk is a word in GBK, which is not valid UTF-8.
const gbk = "\xd7\xa2\xca\xcd"

func TestACommentInAnyEncodingDoesNoHarm(t *testing.T) {
	cases := []struct {
		syntax     Syntax
		text, want string
	}{
		{Postgres, "#GBK\na = 1 # GBK\nb = 'it''s' # caf\xe9", "2 a=1; 3 b=it's"},
		{MySQL, "[mysqld] GBK\n;GBK\na = 1 #GBK", "3 a=1"},
		{Yashan, "#GBK\nA = 1 # GBK", "2 A=1"},
		{Sysctl, ";GBK\nvm.a = 1 # GBK", "2 vm.a=1; 2 !inline_comment"},
	}
	for _, c := range cases {
		if got := summarize(parse(c.syntax, strings.ReplaceAll(c.text, "GBK", gbk))); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestBytesThatAreNotTextAreNamedOnce(t *testing.T) {
	cases := []struct {
		syntax Syntax
		text   string
	}{
		{Postgres, "\na = 'GBK'"},
		{Postgres, "\na = caf\xe9"},
		{Postgres, "\na\xa0= 1"},
		{MySQL, "[mysqld]\na = GBK"},
		{Yashan, "\nA = GBK"},
		{Sysctl, "\nkernel.hostname = GBK"},
	}
	for _, c := range cases {
		findings := parse(c.syntax, strings.ReplaceAll(c.text, "GBK", gbk)).Findings
		if len(findings) != 1 || findings[0].Line != 2 || !strings.Contains(findings[0].Message, "not UTF-8") {
			t.Errorf("%q gave %v", c.text, findings)
		}
	}
}

func TestAPasswordInAnotherEncodingKeepsItsBytes(t *testing.T) {
	entries := parse(MySQL, "[client]\npassword = "+gbk).Entries
	if len(entries) != 1 || entries[0].Value != gbk {
		t.Errorf("got %+v", entries)
	}
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func mustRead(t *testing.T, name string, syntax Syntax) *File {
	t.Helper()
	file, err := Read(name, syntax)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestIncludesAreReadInOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{
		"order.conf": "a=1\ninclude_dir 'd'\ninclude_if_exists = 'none'\na=4",
		"d/2.conf":   "a=3",
		"d/1.conf":   "\na=2",
		"d/.0.conf":  "a=0",
		"d/3.txt":    "a=0",
		"my.cnf":     "[mysqld]\n!include d/c.cnf\nb=2",
		"d/c.cnf":    "[client]\nb=1",
	})

	const want = "1 a=1; 2 a=2; 1 a=3; 4 a=4; 3 !include"
	file := mustRead(t, "order.conf", "")
	if summarize(file) != want || file.Entries[1].File != "d/1.conf" || len(file.Findings.Errors()) > 0 {
		t.Errorf("got %s", summarize(file))
	}

	entries := mustRead(t, "my.cnf", "").Entries
	if len(entries) != 2 || entries[0].Group != "client" || entries[1].Group != "mysqld" {
		t.Errorf("got %v", entries)
	}
}

func TestIncludesThatCannotBeRead(t *testing.T) {
	t.Chdir(t.TempDir())
	files := map[string]string{
		"loop.conf":    "include 'loop.conf'",
		"missing.conf": "include 'none'",
		"pipe.conf":    "include 'pipe'",
		"large.conf":   "include 'large'",
		"large":        strings.Repeat("#\n", textfile.MaxSize),
	}
	for i := range 30 { // read whole, these would be a billion files
		files[fmt.Sprint(i, ".conf")] = strings.Repeat(fmt.Sprintf("include '%d.conf'\n", i+1), 2)
	}
	writeFiles(t, files)
	if err := syscall.Mkfifo("pipe", 0o600); err != nil {
		t.Fatal(err)
	}

	causes := map[string]string{
		"loop.conf":    "itself",
		"missing.conf": "no such file",
		"pipe.conf":    "not a regular file",
		"large.conf":   "larger than",
		"0.conf":       "10 deep",
	}
	for name, want := range causes {
		file := mustRead(t, name, "")
		if !strings.Contains(fmt.Sprint(file.Findings.Errors()), want) || len(file.Paths) > maxFiles {
			t.Errorf("%s gave %v", name, file.Findings)
		}
	}
}

func TestIncludesEndAtTheirLimit(t *testing.T) {
	t.Chdir(t.TempDir())
	files := map[string]string{"absent.conf": strings.Repeat("include 'none'\n", 20_000)}
	for i := range 20 { // each of them includes all of them, many times
		files[fmt.Sprintf("d/%d.conf", i)] = strings.Repeat("include_dir '.'\n", 500)
	}
	writeFiles(t, files)

	for _, name := range []string{"absent.conf", "d/0.conf"} {
		findings := mustRead(t, name, Postgres).Findings
		last := findings[len(findings)-1]
		if len(findings) > maxIncludes+1 || !strings.Contains(last.Message, "all later includes") {
			t.Errorf("%s gave %d findings, and last %s", name, len(findings), last)
		}
	}
}

func TestKindByDirectoryContentAndName(t *testing.T) {
	cases := []struct {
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
	}
	for _, c := range cases {
		lines, _ := textfile.Split([]byte(c.text))
		if got := detectSyntax(c.path, lines, c.likely); got != c.want {
			t.Errorf("%s with %q was taken for %q", c.path, c.text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range syntaxCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := textfile.Split([]byte(text))
		mayNameAnyFile := strings.Contains(strings.ToLower(fmt.Sprint(lines)), "include")
		if err != nil || mayNameAnyFile {
			return
		}
		for _, syntax := range Syntaxes() {
			for _, entry := range Parse("file", lines, syntax).Entries {
				if entry.Line < 1 || entry.Line > len(lines) {
					t.Fatalf("%+v is on no line", entry)
				}
			}
		}
	})
}

func FuzzAValueReadsBackAsWritten(f *testing.F) {
	seeds := []string{
		"", "1.5", "1.5GB", "a.b", "it's \"so\" \\ # no", "x\ninclude 'y'", " padded ", "–", `ends with \`, `\' – \" –`,
	}
	for _, value := range seeds {
		f.Add(value)
	}
	headers := map[Syntax]string{Postgres: "\n", MySQL: "[mysqld]\n"}
	f.Fuzz(func(t *testing.T, value string) {
		if textfile.CheckEncoding(value) != nil || strings.ContainsRune(value, 0) {
			return
		}
		for syntax, header := range headers {
			line := syntax.Line(Entry{Key: "key", Value: value}, "why\nnot")
			file := parse(syntax, header+line)
			if len(file.Findings) > 0 || len(file.Entries) != 1 || file.Entries[0].Value != value {
				t.Fatalf("%q was written as %s, and read as %s", value, line, summarize(file))
			}
		}
	})
}
