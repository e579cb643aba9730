package sysbench

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
)

// connection is the options of sysbench's two drivers.
type connection struct {
	url, driver        string
	mysql, pgsql       account
	sockets            string
	ignoredErrors      string
	mysqlTLS, pgsqlTLS string
	// noUsualFiles is true for sysbench 1.1, which reads no file for TLS that is not named.
	noUsualFiles bool
	bridge       *db.Bridge // which dbdyno's own flags fill in
}

type account struct{ hosts, ports, user, password, database string }

func (a *account) register(f *pflag.FlagSet, prefix, port string) {
	f.StringVar(&a.hosts, prefix+"-host", "localhost", "`hosts`, with commas")
	f.StringVar(&a.ports, prefix+"-port", port, "`ports`, with commas")
	f.StringVar(&a.user, prefix+"-user", "sbtest", "the `user`")
	f.StringVar(&a.password, prefix+"-password", "", "the `password` (or $DBDYNO_PASSWORD)")
	f.StringVar(&a.database, prefix+"-db", "sbtest", "the `database`")
}

func (c *connection) register(f *pflag.FlagSet) {
	c.driver = "mysql"
	flagtype.Choose(f, &c.driver, "db-driver", "the protocol", "mysql", "pgsql")
	c.mysql.register(f, "mysql", "3306")
	f.StringVar(&c.sockets, "mysql-socket", "", "`sockets`, in place of hosts")
	f.StringVar(&c.mysqlTLS, "mysql-ssl", "off", "off, on, or a `mode` of the mysql client")
	f.Lookup("mysql-ssl").NoOptDefVal = "on"
	f.String("mysql-ssl-ca", "", "a `FILE` (default cacert.pem, if there is one)")
	f.String("mysql-ssl-cert", "", "a `FILE` (default client-cert.pem, likewise)")
	f.String("mysql-ssl-key", "", "a `FILE` (default client-key.pem, likewise)")
	f.String("mysql-ssl-cipher", "", "must be empty with TLS")
	f.StringVar(&c.ignoredErrors, "mysql-ignore-errors", strings.Join(alwaysRetried, ","),
		"`codes` of errors to retry after, or all")
	c.pgsql.register(f, "pgsql", "5432")
	f.StringVar(&c.pgsqlTLS, "pgsql-sslmode", "", "libpq's `sslmode`")
	f.StringVar(&c.url, "db", "", "a dbdyno `URL`, in place of the drivers' options")
}

func (p *parser) target(getenv func(string) string) db.Target {
	c, flags, remarks := &p.connection, p.flags, &p.Remarks
	given := func(prefix string) bool {
		return slices.ContainsFunc([]string{"-host", "-port", "-socket", "-user", "-db"}, func(name string) bool { return flags.Changed(prefix + name) })
	}
	if flags.Changed("server") {
		p.refuseTLSOptions("the server of --server is reached without TLS")
	}
	switch {
	case c.url != "":
		target, err := c.bridge.Parse(c.url)
		if err = cmp.Or(err, target.CheckHiddenValues()); err != nil {
			remarks.Errorf(compat.Place{}, "%v", err)
		}
		if note := target.DroppedNote(); note != "" {
			remarks.Notef(p.places["db"], "--db: %s", note)
		}
		p.refuseTLSOptions("with --db, the settings for TLS belong in the URL")
		password := c.mysql.password
		if target.Scheme.Protocol() == db.Postgres {
			password = c.pgsql.password
		}
		target.Password = cmp.Or(target.Password, db.Secret(password))
		if given("mysql") || given("pgsql") {
			remarks.Errorf(compat.Place{}, "--db and a driver's options both name the database; give one or the other")
		}
		return target
	case c.driver == "pgsql":
		target := p.reach(db.Postgres, "pgsql", c.pgsql)
		if c.pgsqlTLS != "" {
			target.Params["sslmode"] = c.pgsqlTLS
		}
		p.checkTLS(target, "pgsql-sslmode")
		if at := p.places["mysql-ssl-ca"]; p.text("mysql-ssl-ca") != "" && at.File == "" { // a file may serve both drivers
			remarks.Errorf(at, "--mysql-ssl-ca is not for the driver pgsql; name the CA in PGSSLROOTCERT")
		}
		return target
	case !flags.Changed("db-driver") && given("pgsql") && !given("mysql"):
		remarks.Errorf(compat.Place{}, "the options are PostgreSQL's, but the driver is mysql unless you add --db-driver=pgsql")
	}
	target := p.reach(db.MySQL, "mysql", c.mysql)
	p.secureMySQL(target)
	if sockets := list(c.sockets); len(sockets) > db.MaxHosts {
		remarks.Errorf(p.places["mysql-socket"], "--mysql-socket lists %d sockets, and the limit is %d", len(sockets),
			db.MaxHosts)
	} else if len(sockets) > 0 {
		target.Hosts = nil
		for _, path := range sockets {
			target.Hosts = append(target.Hosts, db.Host{Name: absolute(path)})
		}
	} else if c.mysql.hosts == "localhost" {
		localSocket(&target, remarks, getenv)
	}
	return target
}

func absolute(path string) string {
	if directory, err := os.Getwd(); err == nil && !strings.HasPrefix(path, "/") {
		return directory + "/" + path
	}
	return path
}

// reach reads lists as the drivers do. MySQL's spreads its threads over every port of every host. libpq
// pairs hosts with ports, and takes the first that answers.
func (p *parser) reach(scheme db.Scheme, prefix string, a account) db.Target {
	target := db.Target{Scheme: scheme, User: a.user, Password: db.Secret(a.password), Database: a.database, Params: map[string]string{}}
	hosts, at := list(cmp.Or(a.hosts, "localhost")), p.places[prefix+"-port"]
	portTexts := list(a.ports)
	addresses := len(hosts) * len(portTexts)
	if scheme == db.Postgres {
		addresses = max(len(hosts), len(portTexts))
	}
	if addresses > db.MaxHosts {
		p.Remarks.Errorf(p.places[prefix+"-host"], "--%s-host and --%[1]s-port make %d addresses, and the limit is %d", prefix,
			addresses, db.MaxHosts)
		return target
	}
	var ports []int
	for _, text := range portTexts {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			p.Remarks.Errorf(at, "the port %+q is not a number from 1 to 65535", text)
		}
		ports = append(ports, int(port))
	}
	paired := scheme == db.Postgres && len(ports) > 1
	if paired && len(ports) != len(hosts) {
		p.Remarks.Errorf(at, "--pgsql-port: give one port, or one for each of the %d hosts", len(hosts))
	}
	for i, host := range hosts {
		for j, port := range ports {
			if !paired || i == j {
				target.Hosts = append(target.Hosts, db.Host{Name: db.SpellOut(host), Port: port})
			}
		}
	}
	if len(target.Hosts) == 0 {
		p.Remarks.Errorf(at, "a list of hosts or of ports is empty")
	}
	target.InOrder = scheme == db.Postgres && len(hosts) > 1
	return target
}

// localSocket follows MySQL's client library, for which localhost means its socket. The library then ignores
// the port, and so reaches another server than the one meant; here a port other than the usual one counts.
func localSocket(target *db.Target, remarks *compat.Remarks, getenv func(string) string) {
	for _, path := range []string{getenv("MYSQL_UNIX_PORT"), "/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"} {
		if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
			continue
		}
		if slices.Equal(target.Hosts, []db.Host{{Name: "localhost", Port: 3306}}) {
			target.Hosts = []db.Host{{Name: absolute(path)}}
		} else {
			remarks.Notef(compat.Place{}, "localhost is reached at the given port; sysbench would ignore that, and use the socket %s", path)
		}
		return
	}
}
