package db

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

var jdbcURLs = map[string]string{
	"jdbc:postgresql://h/d?prepareThreshold=1&loggerLevel=off": "postgres://h:5432/d [loggerLevel]",
	"JDBC:PostgreSQL:d":                                                            "postgres://localhost:5432/d []",
	"jdbc:postgresql://a:1,b/d":                                                    "postgres://a:1,b:5432/d?load_balance_hosts=disable []",
	"jdbc:postgresql://a,b/d?loadBalanceHosts=true":                                "postgres://a:5432,b:5432/d []",
	"jdbc:postgresql://h/d?ssl=true&currentSchema=s&connectTimeout=7":              "postgres://h:5432/d?connect_timeout=7&search_path=s&sslmode=verify-full []",
	"jdbc:postgresql://h/d?ssl&sslfactory=org.postgresql.ssl.NonValidatingFactory": "postgres://h:5432/d?sslmode=require []",
	"jdbc:postgresql://h/d?options=-c+work_mem%3D1MB&user=u&password=p@ss&XYZ":     "postgres://u@h:5432/d?options=-c%20work_mem%3D1MB [those after the password]",
	"jdbc:mysql://h/d": "mysql://h:3306/d?ssl-mode=preferred []",
	"jdbc:mysql://h/d?useSSL=false&amp;connectTimeout=1500&useConfigs=maxPerformance":     "mysql://h:3306/d?connect-timeout=2&ssl-mode=disabled [useConfigs]",
	"jdbc:mysql://h/d?useSSL=true&requireSSL=true":                                        "mysql://h:3306/d?ssl-mode=required []",
	"jdbc:mysql://h/d?sslMode=VERIFY_IDENTITY&useSSL=false":                               "mysql://h:3306/d?ssl-mode=verify_identity []",
	"jdbc:mysql:loadbalance://a:1,b:2/d?useSSL=false":                                     "mysql://a:1,b:2/d?ssl-mode=disabled []",
	"jdbc:mysql:replication://a,b/d?useSSL=false":                                         "mysql://a:3306,b:3306/d?ssl-mode=disabled&load_balance_hosts=disable []",
	"jdbc:mariadb://h/d?sessionVariables=sql_mode='A,B',@@tx_isolation='READ-COMMITTED'":  "mariadb://h:3306/d?sql_mode=A%2CB&ssl-mode=disabled&tx_isolation=READ-COMMITTED []",
	"jdbc:mariadb://h/d?useSsl=true&serverSslCert=/ca.pem":                                "mariadb://h:3306/d?ssl-ca=%2Fca.pem&ssl-mode=verify-identity []",
	"jdbc:mariadb://h/d?sslMode=trust&localSocket=/s":                                     "mariadb://%2Fs/d?ssl-mode=required []",
	"jdbc:oceanbase://10.1.258:2883/d":                                                    "oceanbase://10.1.1.2:2883/d?ssl-mode=disabled []",
	"jdbc:mariadb://h/d?sessionVariables=sql_mode=''&transactionIsolation=READ_COMMITTED": "mariadb://h:3306/d?sql_mode=&ssl-mode=disabled&tx_isolation=READ-COMMITTED []",
	"jdbc:postgresql://h/d?targetServerType=primary":                                      "postgres://h:5432/d?target_session_attrs=primary []",
	"jdbc:sqlite:x.db": "sqlite:x.db []",
}

func TestJDBCURLsAreTranslated(t *testing.T) {
	for url, want := range jdbcURLs {
		if target, err := ParseTarget(url); err != nil || fmt.Sprint(target, " ", target.Dropped) != want {
			t.Errorf("%s gives %v %v, %v; want %s", url, target, target.Dropped, err, want)
		}
	}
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
		if _, err := ParseTarget(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "XYZ") {
			t.Errorf("%s gives %v; want a message with %q", url, err, want)
		}
	}
}

// What a result stores of any URL leads to the same place again.
func FuzzParseTarget(f *testing.F) {
	for url := range jdbcURLs {
		f.Add(url)
	}
	f.Add("postgres://u:p@[::1]:2,%2Fs/d?a=b&load_balance_hosts=disable")
	f.Fuzz(func(t *testing.T, url string) {
		_ = Redact(url)
		target, err := ParseTarget(url)
		if err != nil || (target.Scheme != Postgres && target.Scheme != MySQL && target.Scheme != MariaDB) {
			return
		}
		again, err := ParseTarget(target.String())
		if err != nil || again.Password != "" || again.User != target.User || again.Database != target.Database || !reflect.DeepEqual(again.Hosts, target.Hosts) {
			t.Errorf("%q gives %#v, which prints as %q, which gives %#v, %v", url, target, target, again, err)
		}
	})
}

func TestSecretsAmongArguments(t *testing.T) {
	args := []string{"--mysql-password=a&b=c", "password", "XYZ", "--password-file", "file", "conn", "jdbc:mysql://h/d?password=XYZ&a=b"}
	for i, want := range []string{"a&b=c", "", "XYZ", "", "", "", "XYZ"} {
		got := ""
		if spans := SecretSpansOf(args, i); len(spans) > 0 {
			got = args[i][spans[0][0]:spans[0][1]]
		}
		if got != want {
			t.Errorf("in %q it hides %q, not %q", args[i], got, want)
		}
	}
}
