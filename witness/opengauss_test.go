package witness

import (
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	vendor "gitee.com/opengauss/openGauss-connector-go-pq"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// The tests of internal/db/postgres log in to the stand-in in the same ways, with dbdyno's own client.
func TestTheVendorsDriverLogsInToTheStandIn(t *testing.T) {
	for _, test := range []struct {
		name    string
		options opengauss.Options
		method  string
	}{
		{name: "sha256", method: "sha256"},
		{name: "other iterations", options: opengauss.Options{Iterations: 2049}, method: "sha256"},
		{name: "both stored", options: opengauss.Options{Stored: opengauss.Both}, method: "sha256"},
		{name: "sm3", options: opengauss.Options{HBA: opengauss.SM3, Stored: opengauss.SM3}, method: "sm3"},
		{name: "md5_sha256", options: opengauss.Options{HBA: opengauss.MD5}, method: "md5_sha256"},
		{name: "md5", options: opengauss.Options{HBA: opengauss.MD5, Stored: opengauss.MD5}, method: "md5"},
	} {
		t.Run(test.name, func(t *testing.T) {
			bed := testbed.SharedServer(t, testbed.Postgres15())
			test.options.TLS = bed.Server.TLS(t)
			standIn, target := bed.BehindOpenGauss(t, test.options)

			if test.method != "md5_sha256" { // see TestMD5SHA256AsFarAsTheVendorsDriverGoes
				expectLogin(t, standIn, target, test.method, "sslmode=disable")
				expectLogin(t, standIn, target, test.method, "sslmode=prefer")
				expectLogin(t, standIn, target, test.method, "sslmode=verify-full sslrootcert="+bed.Server.Certificate)
			}

			target.Password = "wrong"
			_, err := connect(t, target, "sslmode=prefer")
			if err == nil || !strings.Contains(err.Error(), "Invalid username/password") {
				t.Errorf("a wrong password gives %v", err)
			}
		})
	}
}

func connect(t *testing.T, target db.Target, tlsOptions string) (driver.Conn, error) {
	t.Helper()
	host := target.Hosts[0]
	connector, err := vendor.NewConnector(fmt.Sprintf("host=%s port=%d user=%s password=%s dbname=%s %s",
		host.Name, host.Port, target.User, string(target.Password), target.Database, tlsOptions))
	if err != nil {
		t.Fatal(err)
	}
	return connector.Connect(t.Context())
}

// expectLogin expects the driver to get in at its first attempt, and to prepare a statement.
func expectLogin(t *testing.T, standIn *opengauss.StandIn, target db.Target, method, tlsOptions string) {
	t.Helper()
	earlier := len(standIn.Logins())
	conn, err := connect(t, target, tlsOptions)
	if err != nil {
		t.Fatalf("with %s: %v", tlsOptions, err)
	}
	defer func() { _ = conn.Close() }()

	statement, err := conn.Prepare("SELECT version()")
	if err != nil || statement.NumInput() != 0 {
		t.Errorf("with %s, preparing gives %v, %v", tlsOptions, statement, err)
	}

	encrypted := tlsOptions != "sslmode=disable"
	want := opengauss.Login{Protocol: 51, Method: method, TLS: encrypted, Answered: true, Accepted: true}
	if logins := standIn.Logins()[earlier:]; len(logins) != 1 || logins[0] != want {
		t.Errorf("with %s, the logins are %+v", tlsOptions, logins)
	}
}

// The driver can log in to no server by md5_sha256: it cuts the digest's 32 digits to 16, and encodes those again.
// The half that is left is the known answer with which internal/db/postgres tests dbdyno's own proof.
// The password is one whose keys have no byte below 16, because the driver pads such a byte on the wrong side.
func TestMD5SHA256AsFarAsTheVendorsDriverGoes(t *testing.T) {
	const (
		password = "witness18"
		salt     = "3458fe51abe962f7b6011a1d73fc14edf50539fae89fb9dda75fbb642d9859bf"
		md5Salt  = "\x01\x7f\x80\xff"
		want     = "bd4a4e18de6bb786"
	)
	half, err := hex.DecodeString(string(vendor.Md5Sha256encode(password, salt, []byte(md5Salt))))
	if err != nil || string(half) != want {
		t.Errorf("the driver gives %q, %v", half, err)
	}
}
