package db

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// errAmbiguousPassword quotes nothing of the URL, since any part of it may be the password.
var errAmbiguousPassword = errors.New("cannot tell where the password ends: write / ? @ % in it as %2F %3F %40 %25, " +
	"or leave it out of the URL and set DBDYNO_PASSWORD")

// ParseTarget reads a database URL. Its errors never hold the password.
func ParseTarget(raw string) (Target, error) { return Bridge{}.Parse(raw) }

// parseTarget does without net/url, which refuses lists of hosts and socket paths, and whose errors quote the URL.
func parseTarget(raw string, bridge Bridge) (Target, error) {
	scheme, rest, _ := strings.Cut(raw, ":")
	rest, hasSlashes := strings.CutPrefix(rest, "//")
	target := Target{Scheme: SchemeOf(scheme), Params: map[string]string{}}

	var err error
	switch {
	case target.Scheme == "jdbc" && !hasSlashes:
		err = target.parseJDBC(rest, bridge)
	case target.Scheme == SQLite:
		err = target.parseFile(rest)
	case !hasSlashes:
		err = errors.New("it must have the form " + urlForms())
	case slices.Contains(Servers(), target.Scheme):
		err = target.parseServer(rest)
	default:
		err = fmt.Errorf("unknown scheme %q; use %s", scheme, urlForms())
	}
	if err != nil {
		return Target{}, fmt.Errorf("database URL: %w", err)
	}
	return target, nil
}

// urlForms describes the URLs that dbdyno reads.
func urlForms() string {
	var names []string
	for _, server := range Servers() {
		for _, name := range WithBrands([]Scheme{server}) {
			names = append(names, string(name))
		}
	}
	return "sqlite:FILE, a jdbc: URL, or SCHEME://USER@HOST/DB with " + joinWithOr(names)
}

// joinWithOr returns "a, b or c".
func joinWithOr(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// parseFile reads FILE?PRAGMAS.
func (t *Target) parseFile(rest string) error {
	file, query, _ := strings.Cut(rest, "?")
	if file == "" || file == ":memory:" {
		return errors.New("name a file, as in sqlite:tpcc.db")
	}
	t.Database = file
	if err := t.parseParams(query); err != nil {
		return err
	}
	return checkPragmas(t.Params)
}

// parseServer reads USER:PASSWORD@HOSTS/DB?PARAMETERS.
func (t *Target) parseServer(rest string) error {
	rest, query, _ := strings.Cut(rest, "?")
	authority, database, _ := strings.Cut(rest, "/")
	if strings.Contains(database, "@") {
		return errAmbiguousPassword
	}
	if err := t.parseParams(query); err != nil {
		return err
	}

	account, hosts := "", authority
	if atSign := strings.LastIndex(authority, "@"); atSign >= 0 {
		account = authority[:atSign]
		hosts = authority[atSign+1:]
	}
	if err := t.parseAccountAndDatabase(account, database); err != nil {
		return err
	}

	switch t.takeParam(balancingParameter, "random") {
	case "disable":
		t.InOrder = true
	case "random":
	default:
		return errors.New(balancingParameter + " must be disable or random")
	}

	if err := t.parseHosts(hosts); err != nil {
		return err
	}
	return t.takeHostParams()
}

// parseAccountAndDatabase decodes USER:PASSWORD and a database's name. A parameter overrides each of the three.
func (t *Target) parseAccountAndDatabase(account, database string) error {
	user, password, _ := strings.Cut(account, ":")
	user, userErr := url.PathUnescape(user)
	password, passwordErr := url.PathUnescape(password)
	database, databaseErr := url.PathUnescape(database)
	if userErr != nil || passwordErr != nil || databaseErr != nil {
		return errors.New("a % is not followed by two hexadecimal digits; write % itself as %25")
	}
	t.User = t.takeParam("user", user)
	t.Password = Secret(t.takeParam("password", password))
	t.Database = t.takeParam("dbname", database)
	return nil
}

func (t *Target) parseParams(query string) error {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, value, hasEquals := strings.Cut(pair, "=")
		if strings.Contains(pair, "@") && name != "user" && name != "password" {
			return errAmbiguousPassword
		}
		name, nameErr := url.PathUnescape(name)
		value, valueErr := url.PathUnescape(value)
		if !hasEquals || name == "" || nameErr != nil || valueErr != nil {
			return errors.New("parameters must have the form ?key=value&key=value;" +
				" write & and % in a value as %26 and %25")
		}
		t.Params[name] = value
	}
	return nil
}

// takeParam removes a parameter and returns its value, or returns the fallback if there is no such parameter.
func (t *Target) takeParam(name, fallback string) string {
	value, found := t.Params[name]
	if !found {
		return fallback
	}
	delete(t.Params, name)
	return value
}

var (
	hostName   = regexp.MustCompile(`^[\pL\pN._:-]*$`)
	errBadHost = errors.New("a host is neither a name, an address nor a percent-encoded socket path")
)

func (t *Target) parseHosts(list string) error {
	entries := strings.Split(list, ",")
	if len(entries) > MaxHosts {
		return fmt.Errorf("it lists %d hosts, and the limit is %d", len(entries), MaxHosts)
	}
	for _, entry := range entries {
		host, err := parseHost(entry, len(entries) == 1)
		if err != nil {
			return err
		}
		t.Hosts = append(t.Hosts, host)
	}
	return nil
}

// parseHost reads one entry of a list of hosts. The name may be left out only if there is no other entry.
func parseHost(entry string, isOnlyEntry bool) (Host, error) {
	name, portText, err := splitHostPort(entry)
	if err != nil {
		return Host{}, errors.New("a host must have the form NAME, NAME:PORT or [IPv6]:PORT")
	}
	name, err = url.PathUnescape(name)
	if err != nil {
		return Host{}, errBadHost
	}
	if name == "" && !isOnlyEntry {
		return Host{}, errBadHost
	}
	if !strings.HasPrefix(name, "/") && !hostName.MatchString(name) {
		return Host{}, errBadHost
	}
	port, err := parsePort(portText)
	if err != nil {
		return Host{}, err
	}
	return Host{Name: ExpandShortIPv4(name), Port: port}, nil
}

// splitHostPort is net.SplitHostPort with an optional port.
func splitHostPort(entry string) (name, port string, err error) {
	hasPort := strings.LastIndex(entry, ":") > strings.LastIndex(entry, "]")
	if hasPort {
		return net.SplitHostPort(entry)
	}
	return strings.TrimSuffix(strings.TrimPrefix(entry, "["), "]"), "", nil
}

// takeHostParams lets parameters name the one host. libpq names a socket's directory with ?host=, and MySQL a socket
// with ?socket=.
func (t *Target) takeHostParams() error {
	name := t.takeParam("host", "")
	name = t.takeParam("socket", name)
	portText := t.takeParam("port", "")
	if name == "" && portText == "" {
		return nil
	}
	if len(t.Hosts) > 1 || strings.Contains(name, ",") {
		return errors.New("list several hosts before the database's name, as in HOST:PORT,HOST:PORT/DB")
	}

	if name != "" {
		t.Hosts[0].Name = name
	}
	if portText != "" {
		port, err := parsePort(portText)
		if err != nil {
			return err
		}
		t.Hosts[0].Port = port
	}
	return nil
}

func parsePort(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		// The text is not quoted: in USER:PASSWORD with the host forgotten, it is the password.
		return 0, errors.New("the port is not a number from 1 to 65535")
	}
	return int(port), nil
}

// ExpandShortIPv4 completes a short IPv4 address such as 127.1, which C and Java take and Go does not. The address's
// last number fills all the bytes that are left. Any other name stays as it is.
func ExpandShortIPv4(name string) string {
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
		number, err := strconv.ParseUint(part, 10, bits)
		if err != nil {
			return name
		}
		address = address<<bits | number
	}
	return net.IPv4(byte(address>>24), byte(address>>16), byte(address>>8), byte(address)).String()
}
