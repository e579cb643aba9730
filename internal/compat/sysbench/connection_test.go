package sysbench

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHosts(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", "s")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	socket, err := filepath.Abs("s")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("MYSQL_UNIX_PORT", "s")

	for _, test := range []struct {
		options, hosts string
		inOrder        bool
	}{
		{options: "--mysql-host=a,b --mysql-port=1,2", hosts: "a:1 a:2 b:1 b:2"},
		{options: "--mysql-host=a --mysql-socket=/s,/t", hosts: "/s:0 /t:0"},
		{options: "", hosts: socket + ":0"},
		{options: "--db-driver=pgsql --pgsql-host=a,b --pgsql-port=1,2", hosts: "a:1 b:2", inOrder: true},
		{options: "--mysql-port=3307", hosts: "localhost:3307"},
		{options: "--db-driver=pgsql --mysql-host=a", hosts: "localhost:5432"},
		{options: "--db=jdbc:postgresql://a:1/d", hosts: "a:1"},
		{options: "--db-driver=pgsql --pgsql-host=/run/pgs", hosts: "/run/pgs:5432"},
	} {
		target := mustParse(t, "oltp_delete run "+test.options).Target
		var hosts []string
		for _, host := range target.Hosts {
			hosts = append(hosts, fmt.Sprint(host.Name, ":", host.Port))
		}
		if strings.Join(hosts, " ") != test.hosts || target.InOrder != test.inOrder {
			t.Errorf("%s: %v, in order: %v", test.options, hosts, target.InOrder)
		}
	}
}

func TestOptionsForTLSAreFollowedOrRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("cacert.pem", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for options, want := range map[string]string{
		"--mysql-ssl-cipher=X": "map[ssl-mode:disabled]",
		"--mysql-ssl=on":       "map[ssl-ca:cacert.pem ssl-mode:required]",
		"--mysql-ssl=REQUIRED": "map[ssl-mode:REQUIRED]",
		"--mysql-ssl-ca=a.pem": "map[ssl-ca:a.pem ssl-mode:required]",
	} {
		if got := fmt.Sprint(mustParse(t, "oltp_insert run "+options).Target.Params); got != want {
			t.Errorf("%s: %s", options, got)
		}
	}
	expectRefusal(t, "oltp_insert run --mysql-ssl=off --mysql-ssl-ca=a", "--mysql-ssl is off")
	expectRefusal(t, "oltp_insert run --mysql-ssl=DISABLED --mysql-ssl-cert=a", "--mysql-ssl is off")
	expectRefusal(t, "oltp_insert run --mysql-ssl --mysql-ssl-cipher=X", "--mysql-ssl-cipher is not supported")
	expectRefusal(t, "oltp_insert run --db=mysql://h/d --mysql-ssl-ca=a", "belong in the URL")
	expectRefusal(t, "oltp_insert run --db-driver=pgsql --mysql-ssl-ca=a", "PGSSLROOTCERT")
}

func TestTooManyAddresses(t *testing.T) {
	hosts := strings.Repeat("h,", 5000)
	ports := strings.Repeat("1,", 20_000)
	const line, limit = "oltp_insert run ", "the limit is 1000"
	expectRefusal(t, line+"--mysql-host="+hosts+" --mysql-port="+ports, "100000000 addresses, and "+limit)
	expectRefusal(t, line+"--db-driver=pgsql --pgsql-host="+hosts+" --pgsql-port="+ports, limit)
	expectRefusal(t, line+"--mysql-socket="+hosts, limit)
	expectRefusal(t, line+"--db=jdbc:mysql://"+hosts+"h/d", limit)
}
