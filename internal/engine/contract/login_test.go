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

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTLS(t *testing.T) {
	stranger, _, err := testbed.NewCertificate()
	if err != nil {
		t.Fatal(err)
	}
	otherCA := writeFile(t, filepath.Join(t.TempDir(), "other.crt"), string(stranger))
	eachOwnServer(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		base, ca := f.database.Target, bed.Server.Certificate
		for _, test := range []struct{ host, mode, ca, want string }{
			{"127.0.0.1", "disable", "", "plain"},
			{"127.0.0.1", "", "", "encrypted"},
			{"127.0.0.1", "require", "", "encrypted"},
			{"127.0.0.1", "verify-full", ca, "encrypted"},
			{"localhost", "verify-ca", ca, "encrypted"},
			{"localhost", "verify-full", ca, "refused"},
			{"127.0.0.1", "verify-ca", otherCA, "refused"},
			{"127.0.0.1", "verify-full", otherCA, "refused"},
		} {
			target := base
			target.Hosts, target.Params = []db.Host{{Name: test.host, Port: bed.Server.Port}}, map[string]string{}
			if test.mode != "" {
				target.Params["sslmode"] = test.mode
			}
			if test.ca != "" {
				target.Params["sslrootcert"] = test.ca
			}
			if f.database, err = engine.Open(t.Context(), target); err != nil {
				if test.want != "refused" {
					t.Errorf("%+v: %v", test, err)
				}
				continue
			}
			f.connect(t, db.Pipelined)
			if encrypted, err := f.database.Server.Encrypted(t.Context(), f.conn); err != nil || test.want == "refused" || encrypted != (test.want == "encrypted") {
				t.Errorf("%+v: encrypted is %v, %v", test, encrypted, err)
			}
			f.Begin()
			for id := range 50 {
				f.add(id).Expect(1)
			}
			if err := f.Rollback(); err != nil {
				t.Errorf("%+v: a batch gave %v", test, err)
			}
		}
	})
}

func TestUnixSocket(t *testing.T) {
	eachOwnServer(t, func(t *testing.T, bed testbed.Bed) {
		name := bed.NewDatabase(t).Target.Database
		target, err := db.ParseTarget(fmt.Sprintf("%s://%s:%s@/%s?host=%s&port=%d",
			bed.Scheme, testbed.User, db.Escape(testbed.Password), name, bed.Server.Socket(), bed.Server.Port))
		if err != nil {
			t.Fatal(err)
		}
		database := testbed.Open(t, target)
		if got := database.Addresses()[0]; !strings.HasPrefix(got, bed.Server.Directory) || database.Name != string(bed.Scheme) {
			t.Errorf("reached %s at %s", database.Name, got)
		}
	})
}

func TestPasswordSources(t *testing.T) {
	eachOwnServer(t, func(t *testing.T, bed testbed.Bed) {
		target, home := bed.NewDatabase(t).Target, t.TempDir()
		variable, file := "MYSQL_PWD", filepath.Join(home, ".my.cnf")
		saved := "[mysqld]\r\npassword=other\r\n[client]\r\nuser = bench\r\npassword = \"" + testbed.Password + "\" # mine\r\n"
		if bed.Scheme == db.Postgres {
			variable, file, saved = "PGPASSWORD", filepath.Join(home, ".pgpass"), "*:*:*:bench:"+testbed.Password+"\n"
			t.Setenv("PGPASSFILE", file)
		}
		t.Setenv("HOME", home)
		target.Password = ""

		t.Setenv(variable, "wrong-password")
		if _, err := engine.Open(t.Context(), target); err == nil || !strings.Contains(err.Error(), "DBDYNO_PASSWORD") || strings.Contains(err.Error(), "wrong-password") {
			t.Errorf("a wrong password gave %v", err)
		}
		t.Setenv(variable, testbed.Password)
		testbed.Open(t, target)
		t.Setenv(variable, "")
		writeFile(t, file, saved)
		testbed.Open(t, target)
	})
}

func TestURLParametersReachTheSession(t *testing.T) {
	eachOwn(t, func(t *testing.T, bed testbed.Bed) {
		target := bed.NewDatabase(t).Target
		key, value, query := "default_storage_engine", "MEMORY", "SELECT @@default_storage_engine"
		switch bed.Scheme {
		case db.Postgres:
			key, value, query = "application_name", `it's \ mine`, "SHOW application_name"
		case db.SQLite:
			key, value, query = "cache_size", "-123", "PRAGMA cache_size"
		default:
		}
		target.Params = map[string]string{key: value}
		if got := testbed.Query(t, testbed.Connect(t, testbed.Open(t, target), engine.Session{}), query); got != value {
			t.Errorf("%s is %s, not %s", key, got, value)
		}
	})
}
