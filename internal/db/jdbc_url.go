package db

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

const jdbcPrefix = "jdbc:"

// driver is the JDBC driver of a product. The zero driver is one that dbdyno does not know.
type driver struct {
	JDBCDriver
	scheme Scheme
}

func driverOf(product JDBCProvider) driver {
	return driver{JDBCDriver: product.JDBCDriver(), scheme: product.Identity().Scheme}
}

func drivers() []driver {
	var all []driver
	for _, product := range ProductsAs[JDBCProvider]() {
		all = append(all, driverOf(product))
	}
	return all
}

func findDriver(subprotocol string) (driver, bool) {
	for _, d := range drivers() {
		if slices.Contains(d.Subprotocols, subprotocol) {
			return d, true
		}
	}
	return driver{}, false
}

// jdbcSubprotocol returns the word after jdbc:, in lower case.
func jdbcSubprotocol(raw string) (subprotocol string, isJDBC bool) {
	rest, isJDBC := strings.CutPrefix(strings.ToLower(raw), jdbcPrefix)
	subprotocol, _, _ = strings.Cut(rest, ":")
	return subprotocol, isJDBC
}

func unknownDriverError() error {
	var prefixes []string
	for _, d := range drivers() {
		prefixes = append(prefixes, jdbcPrefix+d.Subprotocols[0])
	}
	prefixes = append(prefixes, jdbcPrefix+string(SQLite))
	return spelling.Errorf("a JDBC URL must begin with %s, unless %v names its driver",
		joinWithOr(prefixes), JDBCJarFlag)
}

// parseJDBC reads what follows "jdbc:". No parameter reaches the server unless it is translated. A parameter that
// changes the work and cannot be translated is refused, unless the driver itself is going to read it.
func (t *Target) parseJDBC(rest string, bridge Bridge) error {
	subprotocol, rest, _ := strings.Cut(rest, ":")
	subprotocol = strings.ToLower(subprotocol)
	if subprotocol == string(SQLite) {
		t.Scheme = SQLite
		return t.parseFile(rest)
	}
	d, known := findDriver(subprotocol)
	if !known {
		return unknownDriverError()
	}

	t.Scheme = d.scheme
	address, query, _ := strings.Cut(rest, "?")
	if err := t.parseJDBCAddress(address, subprotocol, d); err != nil {
		return err
	}
	params, err := readJDBCParams(query, bridge.actualDriver(d))
	if err != nil {
		return err
	}
	t.translateJDBCParams(params)
	if len(bridge.Jars) > 0 {
		return nil
	}

	if err := t.CheckTLSMode(); err != nil {
		params.errorf("sslMode: %w", err)
	}
	t.Dropped = params.dropped()
	return errors.Join(params.errs...)
}

func (t *Target) translateJDBCParams(params *jdbcParams) {
	t.User = cmp.Or(params.take("user"), t.User)
	t.Password = cmp.Or(Secret(params.take("password")), t.Password)
	switch t.Scheme.Protocol() {
	case Postgres:
		t.translatePgJDBC(params)
	case MySQL:
		t.translateConnectorJ(params)
	default:
	}
}

// hostPolicy finds the word in jdbc:mysql:loadbalance:// and its like.
var hostPolicy = regexp.MustCompile(`^([A-Za-z-]+)://`)

var (
	// spreadingPolicies spread connections over the hosts. MariaDB's driver does so under "failover" too.
	spreadingPolicies = []string{"loadbalance", "load-balance", "failover"}
	// orderedPolicies keep to the first host.
	orderedPolicies = []string{
		"", "replication", "sequential", "aurora", "load-balance-read", "primary", "standby",
		"primaryloadbalance", "standbyloadbalance",
	}
)

// parseJDBCAddress reads what stands between the subprotocol and the parameters.
func (t *Target) parseJDBCAddress(address, subprotocol string, d driver) error {
	policy := ""
	if match := hostPolicy.FindStringSubmatch(address); match != nil {
		policy = strings.ToLower(match[1])
		address = strings.TrimPrefix(address, match[1]+":")
	}

	address, hasSlashes := strings.CutPrefix(address, "//")
	if !hasSlashes {
		if !d.TakesBareDatabase || strings.ContainsAny(address, ":/") {
			return fmt.Errorf("it must have the form jdbc:%s://HOST:PORT/DB", subprotocol)
		}
		address = "/" + address
	}
	if err := t.parseServer(address); err != nil {
		return err
	}
	t.fillInHosts()

	spreads := slices.Contains(spreadingPolicies, policy)
	if !spreads && !slices.Contains(orderedPolicies, policy) {
		return fmt.Errorf("%s is not a way to choose among hosts; use loadbalance, failover, replication or sequential",
			policy)
	}
	t.InOrder = len(t.Hosts) > 1 && !spreads
	return nil
}

// setUnlessEmpty sets a parameter if the value is not empty.
func (t *Target) setUnlessEmpty(name, value string) {
	if value != "" {
		t.Params[name] = value
	}
}

// DroppedNote tells which parameters of a JDBC URL have no effect. It is empty if all have one.
func (t Target) DroppedNote() string {
	if len(t.Dropped) == 0 {
		return ""
	}
	return "these parameters are for the JDBC driver, and are left out: " + strings.Join(t.Dropped, ", ")
}

// The keys of the parameters with which drivers and clients name what they trust.
var (
	caFileParameters     = []string{"sslrootcert", "sslca", "serversslcert"}
	trustStoreParameters = []string{"truststore", "trustcertificatekeystoreurl"}
)

// checkDriverVerifies refuses a URL that names a CA which its driver would not use.
func checkDriverVerifies(driverURL string, d driver) error {
	var verifies func(params *jdbcParams, caParameter string) (verifies bool, remedy string)
	switch d.scheme.Protocol() {
	case Postgres:
		verifies = pgJDBCVerifies
	case MySQL:
		verifies = connectorJVerifies
	default:
		return nil
	}

	params := paramsAsWritten(driverURL, d)
	for _, param := range params.list {
		if param.value == "" {
			continue
		}
		key := ParameterKey(strings.TrimPrefix(param.name, "amp;"))
		if strings.HasPrefix(key, "sslcrl") {
			return fmt.Errorf("database URL: the driver would pass over %s, and not check the certificate against it",
				param.name)
		}
		if !slices.Contains(caFileParameters, key) && !slices.Contains(trustStoreParameters, key) {
			continue
		}
		if ok, remedy := verifies(params, param.name); !ok {
			return fmt.Errorf("database URL: %s names a CA, but the driver would not check the server against it; %s",
				param.name, remedy)
		}
	}
	return nil
}
