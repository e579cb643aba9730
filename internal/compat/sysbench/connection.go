package sysbench

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// target returns the database that --db or the options of a driver name.
func (p *parser) target() db.Target {
	if option.Server.Given(p.own) {
		p.refuseTLSOptions("the server of --server is reached without TLS")
	}
	switch {
	case databaseURL.Get(p.given) != "":
		return p.targetOfURL()
	case dbDriver.Get(p.given) == "pgsql":
		return p.postgresTarget()
	default:
		return p.mysqlTarget()
	}
}

func (p *parser) namesMySQL() bool {
	return mysqlAccount.namesDatabase(p.given) || mysqlSocket.Given(p.given)
}

func (p *parser) targetOfURL() db.Target {
	target, err := job.BridgeOf(p.own).Parse(databaseURL.Get(p.given))
	if err == nil {
		err = target.CheckHiddenValues()
	}
	if err != nil {
		p.refuse("%v", err)
	}
	if note := target.DroppedNote(); note != "" {
		p.Remarks.Notef(p.places[databaseURL.Name], "%v: %s", databaseURL, note)
	}
	p.refuseTLSOptions("with --db, the settings for TLS belong in the URL")
	if p.namesMySQL() || pgsqlAccount.namesDatabase(p.given) {
		p.refuse("%v and a driver's options both name the database; give one or the other", databaseURL)
	}

	password := mysqlAccount.password
	if target.Scheme.Protocol() == db.Postgres {
		password = pgsqlAccount.password
	}
	target.Password = cmp.Or(target.Password, db.Secret(password.Get(p.given)))
	return target
}

// postgresTarget follows libpq, which pairs hosts with ports, and takes the first that answers.
func (p *parser) postgresTarget() db.Target {
	target := p.newTarget(db.Postgres, pgsqlAccount)
	hosts, portTexts := p.addressLists(pgsqlAccount)
	if p.withinLimit(pgsqlAccount, max(len(hosts), len(portTexts))) {
		ports := p.parsePorts(pgsqlAccount, portTexts)
		if len(ports) > 1 {
			target.Hosts = p.pairUp(hosts, ports)
		} else {
			target.Hosts = everyPortOfEveryHost(hosts, ports)
		}
		p.needAddress(pgsqlAccount, target)
		target.InOrder = len(hosts) > 1
	}

	if mode := pgsqlSSLMode.Get(p.given); mode != "" {
		target.Params["sslmode"] = mode
	}
	p.checkTLS(target, pgsqlSSLMode.Option)
	inFile := p.places[mysqlSSLCA.Name].File != "" // which may serve both drivers
	if mysqlSSLCA.Get(p.given) != "" && !inFile {
		p.refuse("%v is not for the driver pgsql; name the CA in PGSSLROOTCERT", mysqlSSLCA)
	}
	return target
}

// mysqlTarget follows sysbench's driver, which spreads its threads over every port of every host.
func (p *parser) mysqlTarget() db.Target {
	if !dbDriver.Given(p.given) && pgsqlAccount.namesDatabase(p.given) && !p.namesMySQL() {
		p.refuse("the options are PostgreSQL's, but the driver is mysql unless you add %s", dbDriver.Argument("pgsql"))
	}
	target := p.newTarget(db.MySQL, mysqlAccount)
	hosts, portTexts := p.addressLists(mysqlAccount)
	if p.withinLimit(mysqlAccount, len(hosts)*len(portTexts)) {
		target.Hosts = everyPortOfEveryHost(hosts, p.parsePorts(mysqlAccount, portTexts))
		p.needAddress(mysqlAccount, target)
	}
	p.secureMySQL(target)

	sockets := splitList(mysqlSocket.Get(p.given))
	switch {
	case len(sockets) > db.MaxHosts:
		p.refuseValue(mysqlSocket.Option, "%v lists %d sockets, and the limit is %d",
			mysqlSocket, len(sockets), db.MaxHosts)
	case len(sockets) > 0:
		target.Hosts = nil
		for _, path := range sockets {
			target.Hosts = append(target.Hosts, db.Host{Name: absolute(path)})
		}
	case mysqlAccount.hosts.Get(p.given) == "localhost":
		p.useLocalSocket(&target)
	}
	return target
}

// newTarget returns a target without hosts.
func (p *parser) newTarget(scheme db.Scheme, a account) db.Target {
	return db.Target{
		Scheme:   scheme,
		User:     a.user.Get(p.given),
		Password: db.Secret(a.password.Get(p.given)),
		Database: a.database.Get(p.given),
		Params:   map[string]string{},
	}
}

func (p *parser) addressLists(a account) (hosts, ports []string) {
	return splitList(cmp.Or(a.hosts.Get(p.given), "localhost")), splitList(a.ports.Get(p.given))
}

func (p *parser) withinLimit(a account, addresses int) bool {
	if addresses > db.MaxHosts {
		p.refuseValue(a.hosts.Option, "%v and %v make %d addresses, and the limit is %d",
			a.hosts, a.ports, addresses, db.MaxHosts)
	}
	return addresses <= db.MaxHosts
}

func (p *parser) needAddress(a account, target db.Target) {
	if len(target.Hosts) == 0 {
		p.refuseValue(a.ports.Option, "a list of hosts or of ports is empty")
	}
}

func (p *parser) parsePorts(a account, texts []string) []int {
	var ports []int
	for _, text := range texts {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			p.refuseValue(a.ports.Option, "the port %+q is not a number from 1 to 65535", text)
		}
		ports = append(ports, int(port))
	}
	return ports
}

func everyPortOfEveryHost(hosts []string, ports []int) []db.Host {
	var addresses []db.Host
	for _, host := range hosts {
		for _, port := range ports {
			addresses = append(addresses, db.Host{Name: db.ExpandShortIPv4(host), Port: port})
		}
	}
	return addresses
}

func (p *parser) pairUp(hosts []string, ports []int) []db.Host {
	if len(ports) != len(hosts) {
		p.refuseValue(pgsqlAccount.ports.Option, "%v: give one port, or one for each of the %d hosts",
			pgsqlAccount.ports, len(hosts))
	}
	var addresses []db.Host
	for i := range min(len(hosts), len(ports)) {
		addresses = append(addresses, db.Host{Name: db.ExpandShortIPv4(hosts[i]), Port: ports[i]})
	}
	return addresses
}

func absolute(path string) string {
	directory, err := os.Getwd()
	if err != nil || strings.HasPrefix(path, "/") {
		return path
	}
	return directory + "/" + path
}

// usualSockets is where distributions have MySQL's client library look.
var usualSockets = []string{"/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"}

// useLocalSocket follows MySQL's client library, for which localhost means its socket. The library then ignores
// the port, and so reaches another server than the one meant; here a port other than the usual one counts.
func (p *parser) useLocalSocket(target *db.Target) {
	candidates := append([]string{p.getenv("MYSQL_UNIX_PORT")}, usualSockets...)
	first := slices.IndexFunc(candidates, isSocket)
	if first < 0 {
		return
	}
	if slices.Equal(target.Hosts, []db.Host{{Name: "localhost", Port: 3306}}) {
		target.Hosts = []db.Host{{Name: absolute(candidates[first])}}
		return
	}
	p.Remarks.Notef(compat.CommandLine,
		"localhost is reached at the given port; sysbench would ignore that, and use the socket %s", candidates[first])
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}
