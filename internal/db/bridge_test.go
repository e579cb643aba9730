package db

import (
	"cmp"
	"strings"
	"testing"
)

// anyJar is a bridge to a driver that dbdyno knows nothing of.
var anyJar = Bridge{Jars: []string{"driver.jar"}}

func TestURLsForADriver(t *testing.T) {
	withDialect := Bridge{Jars: anyJar.Jars, Dialect: "yashandb"}
	for _, test := range []struct {
		bridge Bridge
		url    string
		// forDriver and shown are empty where they are the same as url.
		forDriver, shown string
		host             string
		scheme           Scheme
	}{
		{
			url:       "yashandb://u:s3cret@h?failover=on",
			forDriver: "jdbc:yasdb://h:1688/yashandb?failover=on",
			shown:     "jdbc:yasdb://h:1688/yashandb?failover=on&user=u",
			host:      "h:1688",
			scheme:    "yashandb",
		},
		{url: "jdbc:yasdb://127.1/d", host: "127.0.0.1:1688", scheme: "yashandb"},
		{bridge: anyJar, url: "jdbc:yasdb:primary://a:1,b:2;c:3/d", host: "a:1", scheme: "yashandb"},
		{
			bridge: anyJar,
			url:    "jdbc:postgresql://h/d?password=s3cret&prepareThreshold=1&user=a@b",
			shown:  "jdbc:postgresql://h/d?prepareThreshold=1&user=a@b",
			host:   "h:5432",
			scheme: "postgres",
		},
		{
			bridge: anyJar,
			url:    "jdbc:mysql://h:1/d?user=u&password=s3&cret&trustStorePassword=s3cret",
			shown:  "jdbc:mysql://h:1/d?user=u",
			host:   "h:1",
			scheme: "mysql",
		},
		{
			bridge:    anyJar,
			url:       "jdbc:postgresql://u:s3@cret@h/d?ssl=true",
			forDriver: "jdbc:postgresql://h/d?ssl=true",
			shown:     "jdbc:postgresql://h/d?ssl=true&user=u",
			host:      "h:5432",
			scheme:    "postgres",
		},
		{
			bridge: withDialect,
			url:    "jdbc:h2:mem:x;USER=u;PASSWORD=s3cret;MODE=Oracle",
			shown:  "jdbc:h2:mem:x;USER=u;MODE=Oracle",
			host:   "localhost",
			scheme: "yashandb",
		},
		{
			bridge: withDialect,
			url:    "jdbc:x://h:9;pwd={s3;cret};a=b",
			shown:  "jdbc:x://h:9;a=***",
			host:   "h:9",
			scheme: "yashandb",
		},
		{
			bridge: withDialect,
			url:    "jdbc:oracle:thin:u/s3cret@h:1521/d",
			shown:  "jdbc:***@h:1521/d",
			host:   "h:1521",
			scheme: "yashandb",
		},
	} {
		target, err := test.bridge.Parse(test.url)
		if err != nil {
			t.Errorf("%s: %v", test.url, err)
			continue
		}
		if got := string(target.JDBC); got != cmp.Or(test.forDriver, test.url) {
			t.Errorf("%s reaches its driver as %s", test.url, got)
		}
		if target.String() != cmp.Or(test.shown, test.url) {
			t.Errorf("%s shows as %s", test.url, target)
		}
		if target.Hosts[0].String() != test.host || target.Scheme != test.scheme {
			t.Errorf("%s is %s on %v", test.url, target.Scheme, target.Hosts)
		}
		if said := target.Conceal("cannot use " + string(target.JDBC)); strings.Contains(said, "cret") {
			t.Errorf("the driver's message is shown as %q", said)
		}
	}
}

func TestAnUnknownDriverNeedsADialect(t *testing.T) {
	_, err := anyJar.Parse("jdbc:h2:mem:x")
	if err == nil || !strings.Contains(err.Error(), "--jdbc-dialect") {
		t.Errorf("an unknown driver gave %v", err)
	}
}

func TestADriverThatTakesAnothersURLsReadsThemInItsOwnWay(t *testing.T) {
	const url = "jdbc:mysql://h/d?useserverprepstmts=true"
	mariaDB := Bridge{Jars: []string{"/lib/mariadb-java-client.jar"}}
	if target, err := mariaDB.Parse(url); err != nil || target.Statements != Prepared {
		t.Errorf("MariaDB's driver gives %q, %v", target.Statements, err)
	}
	if target, err := anyJar.Parse(url); err != nil || target.Statements != "" {
		t.Errorf("MySQL's driver gives %q, %v", target.Statements, err)
	}
}
