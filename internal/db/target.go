package db

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Scheme is the part of a database URL before the colon.
type Scheme string

// The schemes that dbdyno knows.
const (
	SQLite    Scheme = "sqlite"
	Postgres  Scheme = "postgres"
	MySQL     Scheme = "mysql"
	MariaDB   Scheme = "mariadb"
	OpenGauss Scheme = "opengauss"
	OceanBase Scheme = "oceanbase"
	YashanDB  Scheme = "yashandb"
)

// Host is where a server listens. An empty name or a port of 0 stands for the protocol's default.
type Host struct {
	Name string // a host, or the absolute path of a Unix socket or its directory
	Port int
}

// IsSocket reports whether the host is a path.
func (h Host) IsSocket() bool { return strings.HasPrefix(h.Name, "/") }

func (h Host) String() string {
	name := h.Name
	if h.IsSocket() {
		name = url.PathEscape(name)
	} else if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	if h.Port != 0 {
		name += ":" + strconv.Itoa(h.Port)
	}
	return name
}

// Secret is a password. It prints as stars, whatever the verb or encoder.
type Secret string

const stars = "***"

func (Secret) String() string { return stars }

// GoString hides the secret from %#v.
func (Secret) GoString() string { return stars }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(stars), nil }

// Target is a parsed database URL.
type Target struct {
	Scheme   Scheme
	Hosts    []Host // at least one, except on SQLite
	User     string
	Password Secret
	Database string // on SQLite, the file
	Params   map[string]string
	// InOrder keeps all terminals on the first host that will do, and the others as stand-ins.
	InOrder bool
	// Dropped names the parameters of a JDBC URL that mean nothing without its driver.
	Dropped []string
	// Statements is the form that the parameters of a JDBC URL choose, if they do. DriverStatements is the form that
	// its driver uses where they do not, unless that is Prepared.
	Statements, DriverStatements Form
	// Managed is true of a server that dbdyno made. What the environment says of TLS is meant for others.
	Managed bool
	// JDBC is the URL for a driver, if the Bridge to one is taken. It may hold a password.
	JDBC   Secret
	Bridge Bridge
}

// balancing is libpq's parameter for how to choose among hosts.
const balancing = "load_balance_hosts"

// MaxHosts bounds the addresses of one database.
const MaxHosts = 1000

// String is the URL without any password, and with stars for each value that is not known to be harmless.
func (t Target) String() string {
	if t.Bridged() {
		return t.bridgedString()
	}
	return t.url(canShow)
}

// Key tells targets apart that String may not. It can hold secrets, so it must be neither shown nor stored.
func (t Target) Key() string {
	return t.url(func(string, string) bool { return true }) + " " + string(t.JDBC)
}

func (t Target) url(show func(name, value string) bool) string {
	var params []string
	for _, key := range slices.Sorted(maps.Keys(t.Params)) {
		switch value := t.Params[key]; {
		case strings.Contains(strings.ToLower(key), "password"):
		case show(key, value):
			params = append(params, Escape(key)+"="+Escape(value))
		default:
			params = append(params, Escape(key)+"="+stars)
		}
	}
	if t.InOrder {
		params = append(params, balancing+"=disable")
	}
	query := ""
	if len(params) > 0 {
		query = "?" + strings.Join(params, "&")
	}
	if t.Scheme == SQLite {
		return "sqlite:" + t.Database + query
	}
	hosts := make([]string, len(t.Hosts))
	for i, host := range t.Hosts {
		hosts[i] = host.String()
	}
	user := ""
	if t.User != "" {
		user = Escape(t.User) + "@"
	}
	return string(t.Scheme) + "://" + user + strings.Join(hosts, ",") + "/" + Escape(t.Database) + query
}

// Escape percent-encodes text for any part of a database URL, where + is never a space.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// errAmbiguous quotes nothing of the URL, since any part of it may be the password.
var errAmbiguous = errors.New("cannot tell where the password ends: write / ? @ % in it as %2F %3F %40 %25, " +
	"or leave it out of the URL and set DBDYNO_PASSWORD")

// ParseTarget reads a database URL. Its errors never hold the password.
func ParseTarget(raw string) (Target, error) { return Bridge{}.Parse(raw) }

// parseTarget does without net/url, which refuses lists of hosts and socket paths, and whose errors quote the whole URL.
func parseTarget(raw string, bridge Bridge) (Target, error) {
	const forms = "sqlite:FILE, a jdbc: URL, or SCHEME://USER@HOST/DB with postgres, mysql, mariadb, opengauss, mogdb, oceanbase or yashandb"
	scheme, rest, _ := strings.Cut(raw, ":")
	target := Target{Scheme: SchemeOf(scheme), Params: map[string]string{}}
	rest, slashes := strings.CutPrefix(rest, "//")
	var err error
	switch {
	case target.Scheme == "jdbc" && !slashes:
		err = target.parseJDBC(rest, bridge)
	case target.Scheme == SQLite:
		err = target.parseFile(rest)
	case !slashes:
		err = errors.New("it must have the form " + forms)
	case slices.Contains(Servers(), target.Scheme):
		err = target.parseServer(rest)
	default:
		err = fmt.Errorf("unknown scheme %q; use %s", scheme, forms)
	}
	if err != nil {
		return Target{}, fmt.Errorf("database URL: %w", err)
	}
	return target, nil
}

func (t *Target) parseFile(rest string) error {
	var query string
	t.Database, query, _ = strings.Cut(rest, "?")
	if t.Database == "" || t.Database == ":memory:" {
		return errors.New("name a file, as in sqlite:tpcc.db")
	}
	if err := t.parseParams(query); err != nil {
		return err
	}
	return checkPragmas(t.Params)
}

func (t *Target) parseServer(rest string) error {
	rest, query, _ := strings.Cut(rest, "?")
	authority, database, _ := strings.Cut(rest, "/")
	if strings.Contains(database, "@") {
		return errAmbiguous
	}
	if err := t.parseParams(query); err != nil {
		return err
	}
	var user, password string
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		user, password, _ = strings.Cut(authority[:at], ":")
		authority = authority[at+1:]
	}
	var errs [3]error
	t.User, errs[0] = url.PathUnescape(user)
	password, errs[1] = url.PathUnescape(password)
	t.Database, errs[2] = url.PathUnescape(database)
	if errors.Join(errs[:]...) != nil {
		return errors.New("a % is not followed by two hexadecimal digits; write % itself as %25")
	}
	t.User, t.Database = t.takeParam("user", t.User), t.takeParam("dbname", t.Database)
	t.Password = Secret(t.takeParam("password", password))
	choice := t.takeParam(balancing, "random")
	if t.InOrder = choice == "disable"; !t.InOrder && choice != "random" {
		return errors.New(balancing + " must be disable or random")
	}
	return t.parseHosts(authority)
}

func (t *Target) parseParams(query string) error {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		key, value, found := strings.Cut(pair, "=")
		if strings.Contains(pair, "@") && key != "user" && key != "password" {
			return errAmbiguous
		}
		key, keyErr := url.PathUnescape(key)
		value, valueErr := url.PathUnescape(value)
		if !found || key == "" || keyErr != nil || valueErr != nil {
			return errors.New("parameters must have the form ?key=value&key=value; write & and % in a value as %26 and %25")
		}
		t.Params[key] = value
	}
	return nil
}

func (t *Target) takeParam(key, otherwise string) string {
	value, found := t.Params[key]
	if !found {
		return otherwise
	}
	delete(t.Params, key)
	return value
}

func (t *Target) parseHosts(list string) error {
	if count := strings.Count(list, ",") + 1; count > MaxHosts {
		return fmt.Errorf("it lists %d hosts, and the limit is %d", count, MaxHosts)
	}
	for entry := range strings.SplitSeq(list, ",") {
		name, port := strings.TrimSuffix(strings.TrimPrefix(entry, "["), "]"), ""
		if strings.LastIndex(entry, ":") > strings.LastIndex(entry, "]") {
			var err error
			if name, port, err = net.SplitHostPort(entry); err != nil {
				return errors.New("a host must have the form NAME, NAME:PORT or [IPv6]:PORT")
			}
		}
		name, err := url.PathUnescape(name)
		if err != nil || (name == "" && entry != list) || (!strings.HasPrefix(name, "/") && !hostName.MatchString(name)) {
			return errors.New("a host is neither a name, an address nor a percent-encoded socket path")
		}
		host := Host{Name: SpellOut(name)}
		if host.Port, err = parsePort(port); err != nil {
			return err
		}
		t.Hosts = append(t.Hosts, host)
	}
	// libpq's way to name a socket directory is ?host=, and MySQL's is ?socket=.
	name, port := t.takeParam("socket", t.takeParam("host", "")), t.takeParam("port", "")
	if name == "" && port == "" {
		return nil
	}
	if len(t.Hosts) > 1 || strings.Contains(name, ",") {
		return errors.New("list several hosts before the database's name, as in HOST:PORT,HOST:PORT/DB")
	}
	if name != "" {
		t.Hosts[0].Name = name
	}
	var err error
	if port != "" {
		t.Hosts[0].Port, err = parsePort(port)
	}
	return err
}

var hostName = regexp.MustCompile(`^[\pL\pN._:-]*$`)

// SpellOut completes a short IPv4 address such as 127.1, which C and Java take and Go does not. Its last
// number fills all the bytes that are left.
func SpellOut(name string) string {
	parts := strings.Split(name, ".")
	if len(parts) != 2 && len(parts) != 3 {
		return name
	}
	var address uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, 10, bits)
		if err != nil {
			return name
		}
		address = address<<bits | n
	}
	return net.IPv4(byte(address>>24), byte(address>>16), byte(address>>8), byte(address)).String()
}

func parsePort(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		// Not quoted: in USER:PASSWORD with the host forgotten, this is the password.
		return 0, errors.New("the port is not a number from 1 to 65535")
	}
	return int(port), nil
}
