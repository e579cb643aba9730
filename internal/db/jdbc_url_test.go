package db

import (
	"slices"
	"strings"
	"testing"
)

// jdbcTranslations has JDBC URLs, the native URL for each, and the parameter that is left out.
var jdbcTranslations = []struct{ jdbc, native, dropped string }{
	{
		jdbc:    "jdbc:postgresql://h/d?prepareThreshold=1&loggerLevel=off",
		native:  "postgres://h:5432/d",
		dropped: "loggerLevel",
	},
	{jdbc: "JDBC:PostgreSQL:d", native: "postgres://localhost:5432/d"},
	{jdbc: "jdbc:postgresql://a:1,b/d", native: "postgres://a:1,b:5432/d?load_balance_hosts=disable"},
	{jdbc: "jdbc:postgresql://a,b/d?loadBalanceHosts=true", native: "postgres://a:5432,b:5432/d"},
	{
		jdbc:   "jdbc:postgresql://h/d?ssl=true&currentSchema=s&connectTimeout=7",
		native: "postgres://h:5432/d?connect_timeout=7&search_path=s&sslmode=verify-full",
	},
	{
		jdbc:   "jdbc:postgresql://h/d?ssl&sslfactory=org.postgresql.ssl.NonValidatingFactory",
		native: "postgres://h:5432/d?sslmode=require",
	},
	{
		jdbc:    "jdbc:postgresql://h/d?options=-c+work_mem%3D1MB&user=u&password=p@ss&XYZ",
		native:  "postgres://u@h:5432/d?options=-c%20work_mem%3D1MB",
		dropped: "those after the password",
	},
	{
		jdbc:   "jdbc:postgresql://h/d?targetServerType=primary",
		native: "postgres://h:5432/d?target_session_attrs=primary",
	},
	{jdbc: "jdbc:mysql://h/d", native: "mysql://h:3306/d?ssl-mode=preferred"},
	{
		jdbc:    "jdbc:mysql://h/d?useSSL=false&amp;connectTimeout=1500&useConfigs=maxPerformance",
		native:  "mysql://h:3306/d?connect-timeout=2&ssl-mode=disabled",
		dropped: "useConfigs",
	},
	{jdbc: "jdbc:mysql://h/d?useSSL=true&requireSSL=true", native: "mysql://h:3306/d?ssl-mode=required"},
	{
		jdbc:   "jdbc:mysql://h/d?sslMode=VERIFY_IDENTITY&useSSL=false",
		native: "mysql://h:3306/d?ssl-mode=verify_identity",
	},
	{jdbc: "jdbc:mysql:loadbalance://a:1,b:2/d?useSSL=false", native: "mysql://a:1,b:2/d?ssl-mode=disabled"},
	{
		jdbc:   "jdbc:mysql:replication://a,b/d?useSSL=false",
		native: "mysql://a:3306,b:3306/d?ssl-mode=disabled&load_balance_hosts=disable",
	},
	{
		jdbc:   "jdbc:mariadb://h/d?sessionVariables=sql_mode='A,B',@@tx_isolation='READ-COMMITTED'",
		native: "mariadb://h:3306/d?sql_mode=A%2CB&ssl-mode=disabled&tx_isolation=READ-COMMITTED",
	},
	{
		jdbc:   "jdbc:mariadb://h/d?sessionVariables=sql_mode=''&transactionIsolation=READ_COMMITTED",
		native: "mariadb://h:3306/d?sql_mode=&ssl-mode=disabled&tx_isolation=READ-COMMITTED",
	},
	{
		jdbc:   "jdbc:mariadb://h/d?useSsl=true&serverSslCert=/ca.pem",
		native: "mariadb://h:3306/d?ssl-ca=%2Fca.pem&ssl-mode=verify-identity",
	},
	{jdbc: "jdbc:mariadb://h/d?sslMode=trust&localSocket=/s", native: "mariadb://%2Fs/d?ssl-mode=required"},
	{jdbc: "jdbc:oceanbase://10.1.258:2883/d", native: "oceanbase://10.1.1.2:2883/d?ssl-mode=disabled"},
	{jdbc: "jdbc:sqlite:x.db", native: "sqlite:x.db"},
}

func TestJDBCURLsAreTranslated(t *testing.T) {
	for _, test := range jdbcTranslations {
		target, err := ParseTarget(test.jdbc)
		if err != nil || target.String() != test.native {
			t.Errorf("%s gives %v, %v; want %s", test.jdbc, target, err, test.native)
		}
		if dropped := strings.Join(target.Dropped, ", "); dropped != test.dropped {
			t.Errorf("%s leaves out %q; want %q", test.jdbc, dropped, test.dropped)
		}
	}
}

func TestMistakesInJDBCURLsAreNamed(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:oracle:thin:scott/XYZ@h:1521:x":          "must begin with",
		"jdbc:mysql://h/d?useSSL=true;requireSSL=true": "useSSL is neither",
		"jdbc:mysql://h/d?sslMode=on":                  "sslMode: use",
		"jdbc:postgresql://h/d?sslmode=required":       "sslMode: use",
		"jdbc:mysql:loadbalence://a,b/d":               "use loadbalance",
		"jdbc:mysql:h/d":                               "jdbc:mysql://HOST",
		"jdbc:mysql://h:port/d":                        "port",
		"jdbc:mysql://h/d?connectTimeout=soon":         "connectTimeout",
		"jdbc:mysql://h/d?sessionVariables=a=(select)": "sessionVariables",
		"jdbc:mysql://u:1?XYZ@h/d":                     "where the password ends",
		"jdbc:postgresql://h/d?password=100%XYZ":       "%25",
	} {
		expectRefusedURL(t, url, want)
	}
}

// What a result stores of any URL leads to the same place again.
func FuzzParseTarget(f *testing.F) {
	for _, test := range jdbcTranslations {
		f.Add(test.jdbc)
	}
	f.Add("postgres://u:p@[::1]:2,%2Fs/d?a=b&load_balance_hosts=disable")

	f.Fuzz(func(t *testing.T, url string) {
		_ = Redact(url)
		target, err := ParseTarget(url)
		if err != nil || target.Bridged() || target.Scheme.IsEmbedded() {
			return
		}
		again, err := ParseTarget(target.String())
		samePlace := again.Database == target.Database && slices.Equal(again.Hosts, target.Hosts)
		if err != nil || !samePlace || again.User != target.User || again.Password != "" {
			t.Errorf("%q gives %#v, which prints as %q, which gives %#v, %v", url, target, target, again, err)
		}
	})
}
