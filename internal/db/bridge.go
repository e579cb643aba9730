package db

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

// Bridge says which JDBC driver reaches a database. Without jars, only the URLs of a JDBCOnly product lead to a driver.
type Bridge struct {
	Jars []string
	// Driver is the class to use if no jar lists one that takes the URL.
	Driver string
	// Dialect is the product whose SQL to speak, if that is not the product that the URL names.
	Dialect Scheme
}

// The options that make a Bridge, as errors name them.
var (
	JDBCJarFlag     = spelling.Flag{Name: "jdbc-jar"}
	JDBCDriverFlag  = spelling.Flag{Name: "jdbc-driver"}
	JDBCDialectFlag = spelling.Flag{Name: "jdbc-dialect"}
)

// Parse is ParseTarget for a URL that may be a driver's to read. It then only takes note of what it can make out.
func (b Bridge) Parse(raw string) (Target, error) {
	raw = strings.TrimSpace(raw)
	target, err := parseTarget(raw, b)

	subprotocol, isJDBC := jdbcSubprotocol(raw)
	if isJDBC && len(b.Jars) > 0 {
		understood := err == nil && target.Scheme != SQLite
		return b.forNamedDriver(raw, subprotocol, target, understood)
	}
	if err != nil {
		return Target{}, err
	}

	product, needsDriver := ProductAs[JDBCOnly](target.Scheme)
	switch {
	case !needsDriver:
		return target, nil
	case isJDBC:
		return b.route(target, withoutAccount(raw), driverOf(product))
	default:
		target.fillInHosts()
		return b.route(target, product.DriverURL(target), driverOf(product))
	}
}

// forNamedDriver returns the target of a JDBC URL for the driver in the bridge's jars. If dbdyno has not understood
// the URL, the parsed target is of no use.
func (b Bridge) forNamedDriver(raw, subprotocol string, parsed Target, understood bool) (Target, error) {
	d, known := findDriver(subprotocol)
	if !known && b.Dialect == "" {
		return Target{}, spelling.Errorf("database URL: dbdyno does not know that driver's database;"+
			" say with %v whose SQL it speaks", JDBCDialectFlag)
	}
	if understood {
		return b.route(parsed, withoutAccount(raw), d)
	}

	target := Target{Hosts: []Host{guessHost(raw)}}
	if d.scheme.Protocol() == MySQL {
		target.Statements = connectorJStatements(paramsAsWritten(raw, b.actualDriver(d)))
		target.DriverStatements = AsText
	}
	return b.route(target, raw, d)
}

// route makes a target one that is reached through a driver's URL.
func (b Bridge) route(target Target, driverURL string, d driver) (Target, error) {
	b.Driver = cmp.Or(b.Driver, d.Class)
	if err := checkDriverVerifies(driverURL, b.actualDriver(d)); err != nil {
		return Target{}, err
	}
	target.Scheme = cmp.Or(b.Dialect, d.scheme)
	target.JDBC = Secret(driverURL)
	target.Bridge = b
	// The driver reads all parameters, and chooses among the hosts.
	target.Dropped = nil
	target.InOrder = false
	return target, nil
}

// actualDriver returns the driver that will read a URL which is meant for another, if the bridge names such a driver.
func (b Bridge) actualDriver(meant driver) driver {
	names := strings.ToLower(b.Driver + " " + strings.Join(b.Jars, " "))
	isNamed := func(mark string) bool { return strings.Contains(names, mark) }
	for _, d := range drivers() {
		if d.AlsoReads == meant.scheme && slices.ContainsFunc(d.Marks, isNamed) {
			return d
		}
	}
	return meant
}

// withoutAccount removes USER:PASSWORD@ from a URL. Most drivers would look it up as a part of the host's name, and
// all get the user and the password apart from the URL.
func withoutAccount(raw string) string { return userAndPassword.ReplaceAllString(raw, "$1") }

// firstHost finds the first host and its port in the URLs of most drivers.
var firstHost = regexp.MustCompile(`(?:@|//)([\w.-]+|\[[\da-fA-F:]+\])(?::(\d{1,5}))?(?:[/:;?,]|$)`)

func guessHost(driverURL string) Host {
	match := firstHost.FindStringSubmatch(publicJDBCURL(driverURL))
	if match == nil {
		return Host{Name: "localhost"}
	}
	port, _ := strconv.Atoi(match[2])
	return Host{Name: strings.Trim(match[1], "[]"), Port: port}
}

// Bridged reports whether the database is reached through a JDBC driver.
func (t Target) Bridged() bool { return t.JDBC != "" }

// DriverSendsText reports whether the database is reached through a driver that prepares no statement on the server.
func (t Target) DriverSendsText() bool {
	return t.Bridged() && cmp.Or(t.Statements, t.DriverStatements) == AsText
}

// HowToPrepare says what the URL of a driver that sends text needs for prepared statements.
func (t Target) HowToPrepare() string {
	if t.DriverStatements == AsText {
		return "for prepared ones, give it useServerPrepStmts=true and no rewriteBatchedStatements"
	}
	return "for prepared ones, leave out prepareThreshold and preferQueryMode"
}

var userParameter = regexp.MustCompile(`(?i)[?&;]user=`)

// bridgedString returns the driver's URL, with the user where a driver that dbdyno knows would look for it.
func (t Target) bridgedString() string {
	public := publicJDBCURL(string(t.JDBC))
	subprotocol, _ := jdbcSubprotocol(public)
	_, known := findDriver(subprotocol)
	if !known || t.User == "" || userParameter.MatchString(public) {
		return public
	}
	if strings.Contains(public, "?") {
		return public + "&user=" + Escape(t.User)
	}
	return public + "?user=" + Escape(t.User)
}
