package postgres_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/postgres"
	opengaussengine "github.com/dbdyno/dbdyno/internal/engine/opengauss"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
)

// The module in witness has the vendor's own driver log in to the same stand-in.

func TestMain(m *testing.M) { testbed.Main(m) }

// startStandIn returns a stand-in for openGauss that offers TLS, and a target that would verify it.
func startStandIn(t *testing.T, options opengauss.Options) (*opengauss.StandIn, db.Target) {
	t.Helper()
	bed := testbed.SharedServer(t, testbed.Postgres15())
	options.TLS = bed.Server.TLS(t)
	standIn, target := bed.BehindOpenGauss(t, options)
	target.Params["sslrootcert"] = bed.Server.Certificate
	return standIn, target
}

func newDialer(t *testing.T, target db.Target) *postgres.Dialer {
	t.Helper()
	dialer, err := postgres.NewDialer(target, target.Hosts[0])
	if err != nil {
		t.Fatal(err)
	}
	return dialer
}

func ping(t *testing.T, dialer *postgres.Dialer) error {
	conn, err := dialer.Dial(t.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
	return db.Exec(t.Context(), conn, "SELECT 1")
}

// failedLogins counts the wrong answers, which bring an account closer to being locked.
func failedLogins(standIn *opengauss.StandIn) (count int) {
	for _, login := range standIn.Logins() {
		if login.Answered && !login.Accepted {
			count++
		}
	}
	return count
}

func lastAcceptedLogin(standIn *opengauss.StandIn) opengauss.Login {
	for _, login := range slices.Backward(standIn.Logins()) {
		if login.Accepted {
			return login
		}
	}
	return opengauss.Login{}
}

func TestOpenGaussLogins(t *testing.T) {
	for _, test := range []struct {
		name    string
		options opengauss.Options
		// The server chooses the method by the protocol that the client speaks.
		asOpenGauss, asPostgres string
	}{
		{"sha256", opengauss.Options{}, "sha256", "sha256"},
		{"other iterations", opengauss.Options{Iterations: 2049}, "sha256", "sha256"},
		{"both stored", opengauss.Options{Stored: opengauss.Both}, "sha256", "md5"},
		{"sm3", opengauss.Options{HBA: opengauss.SM3, Stored: opengauss.SM3}, "sm3", "sm3"},
		{"md5_sha256", opengauss.Options{HBA: opengauss.MD5}, "md5_sha256", "md5_sha256"},
		{"md5", opengauss.Options{HBA: opengauss.MD5, Stored: opengauss.MD5}, "md5", "md5"},
	} {
		t.Run(test.name, func(t *testing.T) {
			standIn, target := startStandIn(t, test.options)
			expectLogins(t, standIn, target, test.asOpenGauss)
			target.Scheme = db.Postgres
			expectLogins(t, standIn, target, test.asPostgres)
			if count := failedLogins(standIn); count > 0 {
				t.Errorf("the right password failed %d times", count)
			}

			attempts := 1
			if test.asOpenGauss == "md5_sha256" { // the client tries both ways in which the password may be stored
				attempts = 2
			}
			target.Password = "wrong"
			target.Params = map[string]string{"sslmode": "prefer"}
			refusal, _ := errors.AsType[*db.ServerError](ping(t, newDialer(t, target)))
			if refusal == nil || refusal.Code != "28P01" || failedLogins(standIn) != attempts {
				t.Errorf("a wrong password gives %v, and %d failures", refusal, failedLogins(standIn))
			}
		})
	}
}

// expectLogins logs in without TLS, with it, and with a verified certificate.
func expectLogins(t *testing.T, standIn *opengauss.StandIn, target db.Target, method string) {
	t.Helper()
	// A CA would contradict "disable", and would make "prefer" verify.
	for _, params := range []map[string]string{
		{"sslmode": "disable"},
		{"sslmode": "prefer"},
		{"sslmode": "verify-full", "sslrootcert": target.Params["sslrootcert"]},
	} {
		target.Params = params
		err := ping(t, newDialer(t, target))
		login := lastAcceptedLogin(standIn)
		encrypted := params["sslmode"] != "disable"
		if err != nil || login.Method != method || login.TLS != encrypted {
			t.Errorf("%s gives %+v, %v", target, login, err)
		}
	}
}

func TestManyTerminalsDoNotLockTheAccount(t *testing.T) {
	for _, test := range []struct {
		options  opengauss.Options
		failures int
	}{
		{failures: 0},
		{options: opengauss.Options{HBA: opengauss.MD5, Stored: opengauss.Bare}, failures: 1},
	} {
		standIn, target := startStandIn(t, test.options)
		target.Scheme = db.Postgres
		dialer := newDialer(t, target)
		var terminals sync.WaitGroup
		for range 15 {
			terminals.Go(func() {
				if err := ping(t, dialer); err != nil {
					t.Error(err)
				}
			})
		}
		terminals.Wait()

		// By now the dialer knows the way in, and takes it first.
		earlier := len(standIn.Logins())
		err := ping(t, dialer)
		if err != nil || failedLogins(standIn) != test.failures || !standIn.Logins()[earlier].Accepted {
			t.Errorf("%v, after %+v", err, standIn.Logins())
		}
	}
}

func TestLoginsThatAreNotAttempted(t *testing.T) {
	t.Setenv("PGPASSFILE", os.DevNull)
	for _, test := range []struct {
		message    string
		noPassword bool
		params     map[string]string
		options    opengauss.Options
	}{
		{message: "none was given", noPassword: true},
		{message: "channel_binding", params: map[string]string{"channel_binding": "require"}},
		{message: "require_auth", params: map[string]string{"require_auth": "scram-sha-256"}},
		{message: "auth_iteration_count", options: opengauss.Options{Iterations: 134217728}},
	} {
		standIn, target := startStandIn(t, test.options)
		maps.Copy(target.Params, test.params)
		if test.noPassword {
			target.Password = ""
		}

		err := ping(t, newDialer(t, target))
		if err == nil || !strings.Contains(err.Error(), test.message) {
			t.Errorf("the error lacks %q: %v", test.message, err)
		}
		standIn.Close()
		if logins := standIn.Logins(); len(logins) != 1 || logins[0].Answered {
			t.Errorf("for %q, the logins are %+v", test.message, logins)
		}
	}
}

func TestPostgreSQLKeepsItsOwnLogin(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.Postgres18()} {
		target := testbed.SharedServer(t, product).NewDatabase(t).Target
		target.Params = map[string]string{"sslmode": "require", "channel_binding": "require"}
		for _, scheme := range []db.Scheme{db.Postgres, opengaussengine.Scheme} {
			target.Scheme = scheme
			if name := testbed.Open(t, target).Name; name != string(db.Postgres) {
				t.Errorf("%s is taken for %s", target, name)
			}
		}
	}
}

func TestAServerThatGoesOnAfterAnErrorIsOutOfStep(t *testing.T) {
	for _, faulty := range []bool{false, true} {
		_, target := startStandIn(t, opengauss.Options{GoOnAfterError: faulty})
		conn, err := newDialer(t, target).Dial(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		catalog := db.NewCatalog(db.Controls{Begin: "BEGIN", BeginRead: "BEGIN"})
		divide := catalog.Read("divide", "SELECT 1 / ?::integer")
		if err := conn.Prepare(t.Context(), catalog); err != nil {
			t.Fatal(err)
		}

		session := db.NewSession(conn, catalog, db.Pipelined)
		session.Begin()
		session.Do(divide, db.Int(0))
		err = session.Commit()
		if err == nil || db.IsLost(err) != faulty || strings.Contains(err.Error(), "went on after") != faulty {
			t.Errorf("with the fault %t: %v", faulty, err)
		}
	}
}
