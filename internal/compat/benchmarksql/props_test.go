package benchmarksql

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

const clean = `db=postgres
driver=org.postgresql.Driver
conn=jdbc:postgresql://db1:6543/orders
user=ann
password=s3#cr=t
warehouses=12
terminals=30
runMins=7
runTxnsPerTerminal=0
terminalWarehouseFixed=true
`

func read(t *testing.T, content string, overrides ...string) (*Props, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("p", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read("p", overrides, Run, db.Bridge{})
}

func mustRead(t *testing.T, content string, overrides ...string) *Props {
	t.Helper()
	p, err := read(t, content, overrides...)
	if err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	return p
}

// meaning returns what a file asks for, without how it said so.
func meaning(p *Props) Props {
	bare := *p
	bare.Remarks = compat.Remarks{}
	bare.values = values{}
	return bare
}

// printedRemarks returns the remarks as the user sees them.
func printedRemarks(p *Props) string {
	var text strings.Builder
	p.Remarks.Print(func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) })
	return text.String()
}

// expectRefusal wants a usage error with all the texts. XYZ stands for a password, which the error must not have.
func expectRefusal(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !usage.Is(err) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "XYZ") {
			t.Errorf("no %q in\n%v", text, err)
		}
	}
}

func TestACleanFile(t *testing.T) {
	p := mustRead(t, clean)
	got := fmt.Sprintln(p.Target, string(p.Target.Password), p.Warehouses, p.Terminals, p.Duration, p.Home)
	if got != "postgres://ann@db1:6543/orders s3#cr=t 12 30 7m0s fixed\n" {
		t.Error(got)
	}
	if p.Mix != tpcc.DefaultMix() || p.Pacing != nil || printedRemarks(p) != "" {
		t.Errorf("%+v", p)
	}
}

func encode(t *testing.T, in encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := in.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// cleanWith returns the clean file with each old text replaced by the new one that follows it.
func cleanWith(oldAndNew ...string) string { return strings.NewReplacer(oldAndNew...).Replace(clean) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	littleEndian := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	bigEndian := unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	want := meaning(mustRead(t, clean))
	for name, content := range map[string]string{
		"byte-order mark":     "\ufeff" + clean,
		"CRLF":                cleanWith("\n", "\r\n"),
		"CR":                  cleanWith("\n", "\r"),
		"no last line end":    strings.TrimSpace(clean),
		"UTF-16":              encode(t, littleEndian, cleanWith("\n", " #注释\r\n")),
		"big-endian UTF-16":   encode(t, bigEndian, clean),
		"GBK, ending in 0x5c": encode(t, simplifiedchinese.GBK, cleanWith("\n", " #仓库數\n//注释淺\n#淺\n")),
		"GBK after a number":  encode(t, simplifiedchinese.GBK, cleanWith("=12", "=12#仓库")),
		"Latin-1 comments":    cleanWith("\n", " # gr\xf6\xdfer\n"),
		"blanks":              " \t" + cleanWith("\n", " \t\n\n  "),
		"no-break blanks":     cleanWith("s=", "s\u00a0=\u3000", "\n", "\u00a0\u200b\n\u00a0"),
		"other case":          cleanWith("runMins", "RUNMINS", "conn", "Conn", "true", "TRUE", "jdbc:", "JDBC:"),
		"inline comments":     cleanWith("\n", "  # so \\\n"),
		"inline //":           cleanWith("\n", "\t// so\n"),
		"comment on a number": cleanWith("=12", "=12#size"),
		"colons and blanks":   cleanWith("user=", "user:", "warehouses=", "warehouses ", "terminals=", "terminals : "),
		"continued, escaped":  cleanWith("/orders", "/or\\\n    ders", "ann", `\u0061\u006En`, "jdbc:", `jdbc\:`),
		"replaced":            "warehouses=1\n! warehouses=2\n" + clean,
	} {
		if got := meaning(mustRead(t, content)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestWhatIsNotTextIsRefusedWithItsCause(t *testing.T) {
	_, err := read(t, encode(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), clean))
	expectRefusal(t, err, "p:1: ", "UTF-16")
	_, err = read(t, clean+"password=XYZ\xe4")
	expectRefusal(t, err, "p:11: password: ", "UTF-8")
	_, err = read(t, clean+`password=XYZ\ud83d`) // half of a character
	expectRefusal(t, err, "p:11: password: ", "UTF-8")
	_, err = read(t, cleanWith("=12", "=12\xa0"))
	expectRefusal(t, err, "p:6: warehouses: ", "UTF-8")
	_, err = read(t, clean+"us\xe9r=a")
	expectRefusal(t, err, "p:11: ", "UTF-8")
	_, err = read(t, "\x7fELF\x02\x01\x01\x00and more")
	expectRefusal(t, err, "p:1: this is not text")
}

// The values are those that java.util.Properties gives.
func TestJavasSyntax(t *testing.T) {
	for text, want := range map[string]string{
		`password`:                  "",
		`password==a`:               "=a",
		`password :=a`:              "=a",
		`password a b`:              "a b",
		`password=#a`:               "#a",
		`password = #a`:             "#a",
		`password=a \#b`:            "a #b",
		`password=\ a\ `:            " a ",
		`password=a\\`:              `a\`,
		`password=\t\n\q\\n`:        "\t\nq\\n",
		`password=\ud83d\ude00`:     "😀",
		"password=\\u00\\\n 41b":    "Ab",
		`password="a"`:              `"a"`,
		"pass\\\n word=a\\\n #b":    "a#b",
		"password=a\\\n\nuser=b":    "a",
		"password=a\\":              "a",
		`password=\u00e4`:           "ä",
		"#\\\npassword=a\\\\\\\n b": `a\b`,
	} {
		if got := mustRead(t, clean+text).Target.Password; string(got) != want {
			t.Errorf("%q gives %q, want %q", text, string(got), want)
		}
	}
}

func TestMistakesAreNamedTogetherWithTheirLines(t *testing.T) {
	_, err := read(t, `conn=jdbc:mysql://h:x/d
warehouses=1O
terminals＝4
runMins=5
runTxnsPerTerminal=9
loadWorkers=–4
terminalWarehouseFixed=yes
–user=a
user=\u12
resultDirectory=a%tq
paymentWeight=99
RUNMINS=6
fileLocation=C:\
password=XYZ
`, "–mode", "warehouses")
	expectRefusal(t, err,
		"p:1: conn: the port",
		`p:2: warehouses: "1O"`,
		"p:3: terminals is followed by a full-width",
		"p:5: runTxnsPerTerminal and runMins (p:12)",
		"p:6: loadWorkers", "U+2013",
		"p:7: terminalWarehouseFixed",
		"p:8: the key begins with a pasted dash",
		`p:9: \u`,
		"p:10: resultDirectory",
		"p:11: the weights",
		"p:12: RUNMINS has another value",
		"p:13: a backslash makes line 14",
		"p: terminals is missing",
		`"–mode" begins with an en dash`,
		"warehouses has no value")

	_, err = read(t, clean+strings.Repeat("#", textfile.MaxSize))
	expectRefusal(t, err, "1 MB")
	_, err = read(t, "")
	expectRefusal(t, err, "conn is missing")
}

func TestRemarks(t *testing.T) {
	for _, test := range []struct{ added, want string }{
		{
			"wharehouses=3",
			"note: p:11: wharehouses is not a key of BenchmarkSQL, and is unused; the nearest is warehouses",
		},
		{"profPort=9", "note: p:11: profPort is not a key of BenchmarkSQL, and is unused\n"},
		{"osCollectorScript=./x.py", "note: p:11: osCollectorScript is not run"},
		{"a=1 #b\nloadWorkers=1 #c\ndb= #d", "note: p:12: what follows a blank"},
		{"XYZ", "note: p:11: this line sets no key"},
		{"limitTxnsPerMin=300", "warning: p:11: the run is capped at 300"},
		{"limitTxnsPerMin=29", "note: p:11: limitTxnsPerMin is less than one for each terminal"},
		{"warehouses=1000", "note: p:7: 30 fixed terminals use 30 of 1,000 warehouses"},
		{"newOrderWeight=40", "note: p:11: New-Order gets the 45%"},
	} {
		got := printedRemarks(mustRead(t, clean+test.added))
		if strings.Count(got, test.want) != 1 || strings.Contains(got, "XYZ") {
			t.Errorf("%q gives\n%s", test.added, got)
		}
	}
}

func TestLimitsWeightsAndOverrides(t *testing.T) {
	for limit, want := range map[string]float64{"0": 0, "29": 0, "600": 10, "1800000": 30000, "1000000000": 0} {
		if got := mustRead(t, clean, "LIMITTXNSPERMIN", limit).RateLimit; got != want {
			t.Errorf("a limit of %s gives %g a second, want %g", limit, got, want)
		}
	}

	p := mustRead(t, clean+"paymentWeight=40\ndeliveryWeight=10",
		"numWarehouses", "3", "runMins=0", "runTxnsPerTerminal", "5", "password", " a ")
	got := fmt.Sprintf("%v %d %v %d %q", p.Mix, p.Warehouses, p.Duration, p.PerTerminal, string(p.Target.Password))
	if got != `21,20,2,5,2 3 0s 5 " a "` {
		t.Error(got)
	}
}

func TestVersions(t *testing.T) {
	const common = "driver=x\nconn=jdbc:mariadb://h/d\nwarehouses=8\nrunMins=3\n"
	four := mustRead(t, common+"terminals=2")
	five := mustRead(t, common+"terminals=2\ndb=mysql")
	if four.Home != tpcc.FixedHome || five.Home != tpcc.RandomHome {
		t.Errorf("the homes are %s in version 4 and %s in 5", four.Home, five.Home)
	}

	six := mustRead(t, common+"sutThreads=5\nrampupMins=2\n"+
		"thinkTimeMultiplier=0.5\nterminalMultiplier=2\nuseWarehouseFrom=3\nuseWarehouseTo=5\n"+
		"paymentWeight=43.2\norderStatusWeight=4.2\ndeliveryWeight=4.2\nstockLevelWeight=4.2")
	pacing := result.Pacing{KeyingMultiplier: 1, ThinkMultiplier: 0.5, PerWarehouse: 20, FirstHome: 3, LastHome: 5}
	if *six.Pacing != pacing || six.Mix != tpcc.DefaultMix() {
		t.Errorf("%+v", six)
	}
	if six.Connections != 5 || six.Terminals != 60 || six.Warmup != 2*time.Minute {
		t.Errorf("%+v", six)
	}
}

func TestEachActionNeedsOnlyItsOwnKeys(t *testing.T) {
	for action, content := range map[Action]string{
		Destroy:  "conn=jdbc:mysql://h/d",
		Build:    "warehouses=1\nfileLocation=x",
		Defaults: "",
	} {
		path := filepath.Join(t.TempDir(), "p")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path, nil, action, db.Bridge{}); err != nil {
			t.Errorf("%s: %v", action, err)
		}
	}
}

func TestDatesAndNumbersAsJavaPrintsThem(t *testing.T) {
	got, err := expandDates("r_%tY-%tm-%td_%tH%tM%tS.%tL_%tk%tb", time.Date(2031, 4, 5, 6, 7, 8, 9e6, time.UTC))
	if err != nil || got != "r_2031-04-05_060708.009_6Apr" {
		t.Error(got, err)
	}
	for number, want := range map[float64]string{300: "300.0", 1.159: "1.15", 1.15: "1.15", 0.5: "0.5"} {
		if got := twoDecimals(number); got != want {
			t.Errorf("%g is printed as %s", number, got)
		}
	}
}

// Whatever a file holds, reading it ends, and the copy in a result directory reads back the same, less the password.
func FuzzProps(f *testing.F) {
	for _, seed := range []string{
		clean,
		clean + "sutThreads 1\\\n #x\nuser=\\ud83d\\u00a0 //",
		"\xff\xfea\x00=\x00\\\x00",
		"password = #a\r–x\\u",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		lines, err := textfile.Split(content)
		if err != nil {
			return
		}
		p := parse("p", lines, nil, Run, db.Bridge{})
		for _, remark := range p.Remarks.Findings {
			if remark.File != "p" || remark.Line > len(lines) {
				t.Fatalf("%+v is not in the file", remark)
			}
		}
		lines, err = textfile.Split([]byte(p.withoutSecrets()))
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range parseProperties("copy", lines, new(compat.Remarks)) {
			was := p.values.text(key(e.key))
			if e.key == string(keyPassword) || (e.value != was && !strings.Contains(e.value, "***")) {
				t.Fatalf("%s was %q, and is %q in the copy", e.key, was, e.value)
			}
		}
	})
}
