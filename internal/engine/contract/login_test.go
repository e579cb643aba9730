package contract

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// tlsOutcome is what becomes of an attempt to connect.
type tlsOutcome string

const (
	plainText tlsOutcome = "plain text"
	encrypted tlsOutcome = "encrypted"
	refused   tlsOutcome = "refused"
)

// tlsCase is a way to connect. The server's certificate names 127.0.0.1, and not localhost.
type tlsCase struct {
	host, mode, ca string
	want           tlsOutcome
}

func TestTLS(t *testing.T) {
	certificate, _, err := testbed.NewCertificate()
	if err != nil {
		t.Fatal(err)
	}
	otherCA := filepath.Join(t.TempDir(), "other.crt")
	writeFile(t, otherCA, string(certificate))

	eachOwnServer(t, func(t *testing.T, bed testbed.Bed) {
		target := newFixture(t, bed, db.Pipelined).database.Target
		ca := bed.Server.Certificate
		for _, test := range []tlsCase{
			{host: "127.0.0.1", mode: "disable", want: plainText},
			{host: "127.0.0.1", want: encrypted},
			{host: "127.0.0.1", mode: "require", want: encrypted},
			{host: "127.0.0.1", mode: "verify-full", ca: ca, want: encrypted},
			{host: "localhost", mode: "verify-ca", ca: ca, want: encrypted},
			{host: "localhost", mode: "verify-full", ca: ca, want: refused},
			{host: "127.0.0.1", mode: "verify-ca", ca: otherCA, want: refused},
			{host: "127.0.0.1", mode: "verify-full", ca: otherCA, want: refused},
		} {
			test.expect(t, target, bed.Server.Port)
		}
	})
}

// expect connects to the database of a fixture, and sends a batch if it may.
func (c tlsCase) expect(t *testing.T, target db.Target, port int) {
	target.Hosts = []db.Host{{Name: c.host, Port: port}}
	target.Params = map[string]string{}
	if c.mode != "" {
		target.Params["sslmode"] = c.mode
	}
	if c.ca != "" {
		target.Params["sslrootcert"] = c.ca
	}

	database, err := engine.Open(t.Context(), target)
	if (err != nil) != (c.want == refused) {
		t.Errorf("%+v: opening gave %v", c, err)
	}
	if err != nil {
		return
	}

	f := &fixture{database: database}
	f.connect(t, db.Pipelined)
	isEncrypted, err := database.Inspector.Encrypted(t.Context(), f.conn)
	if err != nil || isEncrypted != (c.want == encrypted) {
		t.Errorf("%+v: encrypted is %t, %v", c, isEncrypted, err)
	}

	f.Begin()
	for id := range 50 {
		f.insertID(id).Expect(1)
	}
	if err := f.Rollback(); err != nil {
		t.Errorf("%+v: a batch gave %v", c, err)
	}
}

func TestUnixSocket(t *testing.T) {
	eachOwnServer(t, func(t *testing.T, bed testbed.Bed) {
		url := fmt.Sprintf("%s://%s:%s@/%s?host=%s&port=%d", bed.Scheme, testbed.User, db.Escape(testbed.Password),
			bed.NewTarget(t).Database, bed.Server.Socket(), bed.Server.Port)
		target, err := db.ParseTarget(url)
		if err != nil {
			t.Fatal(err)
		}

		database := testbed.Open(t, target)
		address := database.Addresses()[0]
		if !strings.HasPrefix(address, bed.Server.Directory) || database.Name != string(bed.Scheme) {
			t.Errorf("reached %s at %s", database.Name, address)
		}
	})
}

// passwordSources says where a protocol's own client finds a password.
type passwordSources struct {
	variable string
	// file is below the home directory, and content gives the tests' user its password there.
	file, content string
}

func passwordSourcesOf(protocol db.Scheme) passwordSources {
	if protocol == db.Postgres {
		return passwordSources{
			variable: "PGPASSWORD",
			file:     ".pgpass",
			content:  "*:*:*:bench:" + testbed.Password + "\n",
		}
	}
	return passwordSources{
		variable: "MYSQL_PWD",
		file:     ".my.cnf",
		content: "[mysqld]\r\npassword=other\r\n" +
			"[client]\r\nuser = bench\r\npassword = \"" + testbed.Password + "\" # mine\r\n",
	}
}

func TestPasswordSources(t *testing.T) {
	const wrong = "wrong-password"
	eachOwnServer(t, func(t *testing.T, bed testbed.Bed) {
		target := bed.NewTarget(t)
		target.Password = ""
		sources := passwordSourcesOf(bed.Scheme.Protocol())
		home := t.TempDir()
		t.Setenv("HOME", home)
		t.Setenv("PGPASSFILE", filepath.Join(home, ".pgpass"))

		t.Setenv(sources.variable, wrong)
		_, err := engine.Open(t.Context(), target)
		if err == nil || !strings.Contains(err.Error(), "DBDYNO_PASSWORD") || strings.Contains(err.Error(), wrong) {
			t.Errorf("a wrong password gave %v", err)
		}

		t.Setenv(sources.variable, testbed.Password)
		testbed.Open(t, target)

		t.Setenv(sources.variable, "")
		writeFile(t, filepath.Join(home, sources.file), sources.content)
		testbed.Open(t, target)
	})
}

func TestURLParametersReachTheSession(t *testing.T) {
	byProtocol := map[db.Scheme]struct{ name, value, query string }{
		db.Postgres: {name: "application_name", value: `it's \ mine`, query: "SHOW application_name"},
		db.MySQL:    {name: "default_storage_engine", value: "MEMORY", query: "SELECT @@default_storage_engine"},
		db.SQLite:   {name: "cache_size", value: "-123", query: "PRAGMA cache_size"},
	}
	eachOwnBed(t, func(t *testing.T, bed testbed.Bed) {
		parameter := byProtocol[bed.Scheme.Protocol()]
		target := bed.NewDatabase(t).Target
		target.Params = map[string]string{parameter.name: parameter.value}

		site := testbed.Connected(t, testbed.Open(t, target))
		if got := site.Query(parameter.query); got != parameter.value {
			t.Errorf("%s is %s, not %s", parameter.name, got, parameter.value)
		}
	})
}
