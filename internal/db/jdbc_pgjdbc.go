package db

import (
	"cmp"
	"strconv"
	"strings"
)

// This file translates the parameters of pgJDBC, the driver for PostgreSQL's protocol. The drivers that derive from it
// also take its URLs, so their parameters are known here too.

var pgJDBCUnsupported = []unsupportedParams{
	{names: "autosave", allowed: "never", effect: "sets a savepoint before each statement"},
	{names: "readOnly", allowed: "false", effect: "makes every transaction read-only"},
	{names: "replication", allowed: "false off no 0", effect: "opens connections for replication"},
	{names: "queryTimeout", allowed: "0", effect: "cancels slow statements"},
	{names: "tcpNoDelay", allowed: "true", effect: "holds small packets back"},
	{names: "socketFactory localSocketAddress PGHOST PGPORT PGDBNAME", effect: "takes another way to the server"},
	{names: "gssEncMode", allowed: "disable allow prefer", effect: "encrypts with GSSAPI"},
	{names: "authenticationPluginClassName", effect: "gets the password from a Java class"},
	{names: "tlcp", allowed: "false", effect: "encrypts with TLCP"},
	{names: "enable_ce", allowed: "0", effect: "encrypts columns in the client"},
	{names: "priorityServers", effect: "prefers some hosts to others"},
	{
		names:   "enableStatementLoadBalance forceTargetServerSlave",
		allowed: "false",
		effect:  "sends statements to standbys",
	},
}

// libpqNames maps a parameter of pgJDBC to the parameter of libpq that takes the same values.
var libpqNames = map[string]string{
	"options":         "options",
	"currentSchema":   "search_path",
	"ApplicationName": "application_name",
	"service":         "service",
	"channelBinding":  "channel_binding",
	"requireAuth":     "require_auth",
	"sslcert":         "sslcert",
	"sslkey":          "sslkey",
	"sslpassword":     "sslpassword",
	"sslNegotiation":  "sslnegotiation",
}

func (t *Target) translatePgJDBC(params *jdbcParams) {
	for name, libpqName := range libpqNames {
		t.setUnlessEmpty(libpqName, params.take(name))
	}
	loginTimeout := params.takeSeconds("loginTimeout", 1)
	connectTimeout := params.takeSeconds("connectTimeout", 1)
	t.setUnlessEmpty("connect_timeout", cmp.Or(loginTimeout, connectTimeout))

	t.Statements = pgJDBCStatements(params)
	t.translatePgJDBCHosts(params)
	t.translatePgJDBCTLS(params)
	params.refuseRest(pgJDBCUnsupported)
}

// pgJDBCStatements returns the form of statements, or the empty string if no parameter chooses it.
func pgJDBCStatements(params *jdbcParams) Form {
	form := formByPrepareThreshold(params)
	switch params.take("preferQueryMode") {
	case "simple":
		return AsText
	case "", "extended", "extendedForPrepared", "extendedCacheEverything":
	default:
		params.errorf("preferQueryMode must be simple, extended, extendedForPrepared or extendedCacheEverything")
	}
	return form
}

func formByPrepareThreshold(params *jdbcParams) Form {
	// The driver prepares a statement once it has run so often. Past this number, that would happen in mid-run.
	const maxThreshold = 100

	text, given := params.lookUp("prepareThreshold")
	if !given {
		return ""
	}
	threshold, err := strconv.Atoi(text)
	switch {
	case err != nil:
		params.errorf("prepareThreshold is not a whole number")
		return ""
	case threshold > maxThreshold:
		params.errorf("prepareThreshold above %d changes the form of statements in mid-run;"+
			" give 0 for text, or 1 for prepared ones", maxThreshold)
		return ""
	case threshold == 0:
		return AsText
	default:
		return Prepared
	}
}

func (t *Target) translatePgJDBCHosts(params *jdbcParams) {
	if params.takeOn("loadBalanceHosts") {
		t.InOrder = false
	}

	switch params.take("autoBalance") {
	case "", "false":
	case "true", "balance", "roundrobin", "shuffle", "leastconn":
		t.InOrder = false
	default:
		params.errorf("autoBalance must be roundrobin, shuffle, leastconn or false;" +
			" dbdyno cannot prefer some hosts to others")
	}

	switch params.take("targetServerType") {
	case "", "any", "preferPrimary":
	case "primary", "master":
		t.Params["target_session_attrs"] = "primary"
	case "secondary", "slave":
		t.Params["target_session_attrs"] = "standby"
	default:
		params.errorf("targetServerType must be any, primary, preferPrimary or secondary;" +
			" dbdyno cannot merely prefer a standby")
	}
}

func (t *Target) translatePgJDBCTLS(params *jdbcParams) {
	t.setUnlessEmpty("sslrootcert", params.takeCA())
	params.take("sslResponseTimeout") // connect_timeout covers it

	factory := params.take("sslfactory")
	trustsAnyServer := strings.HasSuffix(factory, "NonValidatingFactory")
	if !trustsAnyServer && !isDefaultSSLFactory(factory) {
		params.errorf("sslfactory checks the server in a Java class, which dbdyno cannot do by itself;"+
			" name a CA's PEM file with sslrootcert, or run through the driver with %v", JDBCJarFlag)
	}

	mode := strings.ToLower(params.take("sslmode"))
	sslOn, sslGiven := params.takeSwitch("ssl")
	switch {
	case mode != "":
		t.Params["sslmode"] = mode
	case sslOn && trustsAnyServer:
		t.Params["sslmode"] = "require"
	case sslOn:
		t.Params["sslmode"] = "verify-full"
	case sslGiven && t.Params["sslrootcert"] != "":
		params.errorf("a CA is named, but ssl=false; leave out one of the two")
	}
}

func isDefaultSSLFactory(class string) bool {
	return class == "" || strings.HasSuffix(class, "LibPQFactory")
}

// pgJDBCVerifies reports whether the driver itself would check the server against the CA in a parameter.
func pgJDBCVerifies(params *jdbcParams, caParameter string) (verifies bool, remedy string) {
	remedy = "name it with sslrootcert, and give sslmode=verify-ca or verify-full, and no sslfactory"
	factory, _ := params.peek("sslfactory")
	if caParameter != "sslrootcert" || !isDefaultSSLFactory(factory) {
		return false, remedy
	}
	if mode, given := params.peek("sslmode"); given {
		return strings.HasPrefix(strings.ToLower(mode), "verify-"), remedy
	}
	ssl, given := params.peek("ssl")
	return given && (ssl == "" || strings.EqualFold(ssl, "true")), remedy
}
