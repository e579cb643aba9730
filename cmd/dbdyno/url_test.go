package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// These tests are about settings in a URL, a props file or sysbench's options. dbdyno must follow each or refuse it.

// placeholdersFor fills in ADDRESS, JDBC and DRIVER with three ways to name a database.
func placeholdersFor(target db.Target) *strings.Replacer {
	address := fmt.Sprintf("127.0.0.1:%d/%s", target.Hosts[0].Port, target.Database)
	return strings.NewReplacer(
		"ADDRESS", testbed.User+"@"+address,
		"JDBC", address+"?user="+testbed.User,
		"DRIVER", sysbenchDriverOptions(target),
	)
}

// connectBy begins a command that does little more than connect to the URL that follows.
const connectBy = "drop oltp_insert --db "

// tlsCase is a way to connect that names ca.pem as its CA.
type tlsCase struct {
	// The case has a URL, or else a whole command line.
	url, line string
	// It may also need a variable, and a file in the home directory.
	variable, file, content string
	// refusal is a part of the message, for a case that contradicts itself or asks for a check that is not made.
	refusal string
}

const noPasswordVariable = "DBDYNO_PASSWORD="

var postgresTLSCases = []tlsCase{
	{url: "postgres://ADDRESS?sslrootcert=ca.pem"},
	{url: "postgres://ADDRESS?sslrootcert=ca.pem&sslmode=allow"},
	{url: "postgres://ADDRESS?sslrootcert=ca.pem", variable: "PGSSLMODE=prefer"},
	{url: "postgres://ADDRESS", variable: "PGSSLROOTCERT=ca.pem"},
	{url: "postgres://ADDRESS?service=s", file: ".pg_service.conf", content: "[s]\nsslrootcert=ca.pem\n"},
	{url: "jdbc:postgresql://JDBC&ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory&sslRootCert=ca.pem"},
	{line: "benchmarksql destroy props", file: "props", content: "conn=jdbc:postgresql://JDBC&sslrootcert=ca.pem"},
	{line: "sysbench oltp_insert cleanup DRIVER", variable: "PGSSLROOTCERT=ca.pem"},

	{url: "postgres://ADDRESS?sslrootcert=ca.pem&sslmode=disable", refusal: "TLS is switched off"},
	{url: "postgres://ADDRESS?sslmode=disable", variable: "PGSSLROOTCERT=ca.pem", refusal: "PGSSLROOTCERT"},
	{url: "postgres://ADDRESS?sslrootcert=ca.pem", variable: "PGSSLMODE=disable", refusal: "PGSSLMODE"},
	{url: "postgres://ADDRESS?sslrootcert=ca.pem", variable: "PGSSLCRL=revoked.pem", refusal: "PGSSLCRL"},
	{url: "postgres://ADDRESS?sslrootcert=ca.pem", file: ".postgresql/root.crl", refusal: "root.crl"},
	{url: "postgres://ADDRESS?ssl-ca=ca.pem", refusal: "ssl-ca in the URL"},
	{url: "postgres://ADDRESS?sslcert=ca.pem&sslkey=ca.pem&sslmode=disable", refusal: "TLS is switched off"},
	{url: "postgres://u@/d?host=/nonexistent&sslrootcert=ca.pem", refusal: "Unix socket"},
	{url: "jdbc:postgresql://JDBC&sslrootcert=ca.pem&ssl=false", refusal: "ssl=false"},
}

var mysqlTLSCases = []tlsCase{
	{url: "mysql://ADDRESS?ssl-ca=ca.pem&ssl-mode=required"},
	{url: "mysql://ADDRESS?sslrootcert=ca.pem&sslmode=prefer"},
	{url: "mysql://ADDRESS?ssl_ca=ca.pem&tls=skip-verify"},
	{url: "jdbc:mariadb://JDBC&serverSslCert=ca.pem"},
	{url: "jdbc:mariadb://JDBC&serverSslCert=ca.pem&sslMode=trust"},
	{
		line: "drop --props props",
		file: "props", content: "conn=jdbc:mysql://JDBC&serverSslCert=ca.pem&enabledTLSProtocols=TLSv1.2",
	},
	{
		url: "mysql://ADDRESS", variable: noPasswordVariable,
		file: ".my.cnf", content: "[client]\nssl_ca=ca.pem\npassword='" + testbed.Password + "'\n",
	},
	{line: "sysbench oltp_insert cleanup --mysql-ssl-ca=ca.pem DRIVER"},
	{line: "sysbench oltp_insert cleanup --mysql-ssl=preferred --mysql-ssl-ca=ca.pem DRIVER"},

	{url: "mysql://ADDRESS?ssl-ca=ca.pem&ssl-mode=disabled", refusal: "TLS is switched off"},
	{url: "mysql://ADDRESS?ssl-cert=ca.pem&ssl-mode=disabled", refusal: "TLS is switched off"},
	{url: "mysql://ADDRESS?ssl-mode=verify-ca&tls=false", refusal: "contradicts"},
	{url: "mysql://ADDRESS?ssl-ca=ca.pem&ssl_crl=revoked.pem", refusal: "ssl_crl"},
	{url: "jdbc:mariadb://JDBC&serverSslCert=ca.pem&useSsl=false", refusal: "TLS is switched off"},
	{
		url: "mysql://ADDRESS", variable: noPasswordVariable,
		file: ".my.cnf", content: "[client]\nssl-capath=/x\n",
		refusal: "my.cnf",
	},
}

// start starts the case's command for a new user, who has the given CA.
func (c tlsCase) start(t *testing.T, target db.Target, ca []byte) *process {
	t.Helper()
	placeholders := placeholdersFor(target)
	u := newUser(t)
	u = u.withEnv("HOME="+u.directory, passwordVariable)
	if c.variable != "" {
		u = u.withEnv(c.variable)
	}
	u.write("ca.pem", string(ca))
	if c.file != "" {
		u.write(c.file, placeholders.Replace(c.content))
		must(t, os.Chmod(u.path(c.file), 0o600))
	}

	line := c.line
	if c.url != "" {
		line = connectBy + c.url
	}
	return u.start(placeholders.Replace(line))
}

// The servers take plain connections too, so any fallback would get in.
func TestANamedCAIsAlwaysVerified(t *testing.T) {
	slowAndParallel(t)
	otherCA, _, err := testbed.NewCertificate()
	must(t, err)

	for product, cases := range map[testbed.Product][]tlsCase{
		testbed.Postgres15(): postgresTLSCases,
		testbed.MariaDB():    mysqlTLSCases,
	} {
		t.Run(product.Name, func(t *testing.T) {
			bed := testbed.SharedServer(t, product)
			target := bed.NewTarget(t)
			serversCA, err := os.ReadFile(bed.Server.Certificate)
			must(t, err)

			for _, c := range cases {
				if c.refusal != "" {
					c.start(t, target, serversCA).finish(exitUsage, c.refusal)
					continue
				}
				c.start(t, target, serversCA).finish(exitOK)
				c.start(t, target, otherCA).finish(exitFailure, "x509")
			}
		})
	}
}

func TestAURLChoosesStatementsAndIsolation(t *testing.T) {
	slowAndParallel(t)
	for product, url := range map[testbed.Product]string{
		testbed.Postgres15(): "jdbc:postgresql://JDBC&prepareThreshold=0" +
			"&options=-c%20default_transaction_isolation%3Dserializable&code=s3cr",
		testbed.MariaDB(): "jdbc:mariadb://JDBC&useServerPrepStmts=false&transactionIsolation=SERIALIZABLE&code=s3cr",
	} {
		t.Run(product.Name, func(t *testing.T) {
			url := placeholdersFor(testbed.SharedServer(t, product).NewTarget(t)).Replace(url)
			u := newUser(t).withEnv(passwordVariable)
			expectSettings := func(p *process, statements, isolation string) {
				t.Helper()
				settings := p.result().Settings
				expectEqual(t, "the statements", settings.Statements, statements)
				expectEqual(t, "the isolation", settings.Isolation, isolation)
			}

			bench := "bench oltp_read_only --table-size 100" + briefTrials + "--json --db " + url
			expectSettings(u.succeeds(bench, "left out: code"), "text", "serializable")

			const overrides = " --statements prepared --isolation read-committed"
			expectSettings(u.succeeds(bench+overrides, "left out: code"), "prepared", "read-committed")

			const sysbench = "sysbench oltp_read_only run --table-size=100 --events=5 --json --db="
			expectSettings(u.succeeds(sysbench+url), "text", "serializable")
		})
	}
}
