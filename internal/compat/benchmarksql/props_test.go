package benchmarksql

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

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

func meaning(p *Props) Props {
	bare := *p
	bare.Remarks, bare.values = nil, values{}
	return bare
}

func TestACleanFile(t *testing.T) {
	p := mustRead(t, clean)
	if p.Target.String() != "postgres://ann@db1:6543/orders" || p.Target.Password != "s3#cr=t" || p.Warehouses != 12 || p.Terminals != 30 ||
		p.Duration != 7*time.Minute || p.Home != tpcc.FixedHome || p.Mix != tpcc.DefaultMix() || p.Pacing != nil || len(p.Remarks) > 0 {
		t.Errorf("%+v", p)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	encode := func(text string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	each := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	gbk := simplifiedchinese.GBK.NewEncoder()
	want := meaning(mustRead(t, clean))
	for name, content := range map[string]string{
		"byte-order mark":      "\ufeff" + clean,
		"CRLF":                 each("\n", "\r\n"),
		"CR":                   each("\n", "\r"),
		"no last line end":     strings.TrimSpace(clean),
		"UTF-16":               encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(each("\n", " #注释\r\n"))),
		"big-endian UTF-16":    encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"unmarked UTF-16":      encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(clean)),
		"GBK, ending in 0x5c":  encode(gbk.String(each("\n", " #仓库數\n//注释淺\n#淺\n"))),
		"blanks":               " \t" + each("\n", " \t\n\n  "),
		"no-break blanks":      strings.NewReplacer("s=", "s\u00a0=\u3000", "\n", "\u00a0\u200b\n\u00a0").Replace(clean),
		"Latin-1 no-break":     each("\n", "\xa0\n"),
		"other case":           strings.NewReplacer("runMins", "RUNMINS", "conn", "Conn", "true", "TRUE", "jdbc:", "JDBC:").Replace(clean),
		"inline comments":      each("\n", "  # so \\\n"),
		"inline //":            each("\n", "\t// so\n"),
		"comment on a number":  each("=12", "=12#size"),
		"colons and blanks":    strings.NewReplacer("user=", "user:", "warehouses=", "warehouses ", "terminals=", "terminals : ").Replace(clean),
		"continued and quoted": strings.NewReplacer("/orders", "/or\\\n    ders", "ann", `\u0061\u006En`, "jdbc:", `jdbc\:`).Replace(clean),
		"replaced":             "warehouses=1\n! warehouses=2\n" + clean,
	} {
		if got := meaning(mustRead(t, content)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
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
		`password=\ud83dab`:         "\ufffdab",
		`password="a"`:              `"a"`,
		"pass\\\n word=a\\\n #b":    "a#b",
		"password=a\\\n\nuser=b":    "a",
		"password=a\\":              "a",
		"password=\xe4":             "ä",
		"#\\\npassword=a\\\\\\\n b": `a\b`,
	} {
		if got := mustRead(t, clean+text).Target.Password; string(got) != want {
			t.Errorf("%q gives %q, want %q", text, string(got), want)
		}
	}
}

func TestMistakesAreNamedTogetherWithTheirLines(t *testing.T) {
	_, err := read(t, "conn=jdbc:mysql://h:x/d\nwarehouses=1O\nterminals＝4\nrunMins=5\nrunTxnsPerTerminal=9\nloadWorkers=–4\n"+
		"terminalWarehouseFixed=yes\n–user=a\nuser=\\u12\nresultDirectory=a%tq\npaymentWeight=99\nRUNMINS=6\nfileLocation=C:\\\npassword=XYZ\n", "–mode", "warehouses")
	for _, want := range []string{
		"p:1: conn: the port", `p:2: warehouses: "1O"`, "p:3: terminals is followed by a full-width", "p:5: runTxnsPerTerminal and runMins (p:12)",
		"p:6: loadWorkers", "U+2013", "p:7: terminalWarehouseFixed", "p:8: the key begins with a pasted dash", `p:9: \u`, "p:10: resultDirectory",
		"p:11: the weights", "p:12: RUNMINS has another value", "p:13: a backslash makes line 14", "p: terminals is missing",
		`"–mode" begins with an en dash`, "warehouses has no value",
	} {
		if !usage.Is(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "XYZ") {
			t.Errorf("no %q in\n%v", want, err)
		}
	}
	for content, want := range map[string]string{clean + strings.Repeat("#", textfile.MaxSize): "1 MB", "\x7fELF\x02\x01\x01\x00and more": "p:1: this is not text", "": "conn is missing"} {
		if _, err := read(t, content); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRemarks(t *testing.T) {
	for added, want := range map[string]string{
		"wharehouses=3":                    "note p:11: wharehouses is not a key of BenchmarkSQL, and is unused; the nearest is warehouses",
		"osCollectorScript=./x.py":         "note p:11: osCollectorScript is not run",
		"a=1 #b\nloadWorkers=1 #c\ndb= #d": "note p:12: what follows a blank",
		"XYZ":                              "note p:11: this line sets no key",
		"limitTxnsPerMin=300":              "warning p:11: the run is capped at 300",
		"limitTxnsPerMin=29":               "note p:11: limitTxnsPerMin is less than one for each terminal",
		"warehouses=1000":                  "note p:7: 30 fixed terminals use 30 of 1,000 warehouses",
		"newOrderWeight=40":                "note p:11: New-Order gets the 45%",
	} {
		var got strings.Builder
		for _, remark := range mustRead(t, clean+added).Remarks {
			fmt.Fprintln(&got, remark.Severity, remark)
		}
		if strings.Count(got.String(), want) != 1 || strings.Contains(got.String(), "XYZ") {
			t.Errorf("%q gives\n%s", added, &got)
		}
	}
}

func TestLimitsWeightsAndOverrides(t *testing.T) {
	for limit, want := range map[string]float64{"0": 0, "29": 0, "600": 10, "1800000": 30000, "1000000000": 0} {
		if got := mustRead(t, clean, "LIMITTXNSPERMIN", limit).RateLimit; got != want {
			t.Errorf("a limit of %s gives %g a second, want %g", limit, got, want)
		}
	}
	p := mustRead(t, clean+"paymentWeight=40\ndeliveryWeight=10", "numWarehouses", "3", "runMins=0", "runTxnsPerTerminal", "5", "password", " a ")
	if p.Mix != (tpcc.Mix{21, 20, 2, 5, 2}) || p.Warehouses != 3 || p.Duration != 0 || p.PerTerminal != 5 || p.Target.Password != " a " {
		t.Errorf("%+v", p)
	}
}

func TestVersions(t *testing.T) {
	const common = "driver=x\nconn=jdbc:mariadb://h/d\nwarehouses=8\nrunMins=3\n"
	if four, five := mustRead(t, common+"terminals=2"), mustRead(t, common+"terminals=2\ndb=mysql"); four.Home != tpcc.FixedHome || five.Home != tpcc.RandomHome {
		t.Errorf("the homes are %s in version 4 and %s in 5", four.Home, five.Home)
	}
	six := mustRead(t, common+"sutThreads=5\nrampupMins=2\nthinkTimeMultiplier=0.5\nterminalMultiplier=2\nuseWarehouseFrom=3\nuseWarehouseTo=5\n"+
		"paymentWeight=43.2\norderStatusWeight=4.2\ndeliveryWeight=4.2\nstockLevelWeight=4.2")
	if *six.Pacing != (result.Pacing{KeyingMultiplier: 1, ThinkMultiplier: 0.5, PerWarehouse: 20, FirstHome: 3, LastHome: 5}) ||
		six.Connections != 5 || six.Terminals != 60 || six.Warmup != 2*time.Minute || six.Mix != tpcc.DefaultMix() {
		t.Errorf("%+v", six)
	}
}

func TestEachActionNeedsOnlyItsOwnKeys(t *testing.T) {
	for action, content := range map[Action]string{Destroy: "conn=jdbc:mysql://h/d", Build: "warehouses=1\nfileLocation=x", Defaults: ""} {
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
	if got := fmt.Sprint(cut(300), " ", cut(1.159), " ", cut(1.15), " ", cut(0.5)); got != "300.0 1.15 1.15 0.5" {
		t.Error(got)
	}
}

// Whatever a file holds, reading it ends, and the copy in a result directory reads back the same, less the password.
func FuzzProps(f *testing.F) {
	for _, seed := range []string{clean, clean + "sutThreads 1\\\n #x\nuser=\\ud83d\\u00a0 //", "\xff\xfea\x00=\x00\\\x00", "password = #a\r–x\\u"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		lines, err := textfile.Split(content)
		if err != nil {
			return
		}
		p := parse("p", lines, nil, Run, db.Bridge{})
		for _, remark := range p.Remarks {
			if remark.File != "p" || remark.Line > len(lines) {
				t.Fatalf("%+v is not in the file", remark)
			}
		}
		if lines, err = textfile.Split([]byte(p.withoutSecrets())); err != nil {
			t.Fatal(err)
		}
		for _, e := range parseProperties("copy", lines, new(compat.Remarks)) {
			if was := p.values.text(key(e.key)); e.key == string(keyPassword) || (e.value != was && !strings.Contains(e.value, "***")) {
				t.Fatalf("%s was %q, and is %q in the copy", e.key, was, e.value)
			}
		}
	})
}
