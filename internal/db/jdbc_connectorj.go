package db

import (
	"cmp"
	"regexp"
	"strings"
)

// This file translates the parameters of the drivers for MySQL's protocol, which all call themselves Connector/J.
// The type ConnectorJ says where they differ.

var connectorJUnsupported = []unsupportedParams{
	{names: "useCompression", allowed: "false no 0", effect: "compresses the protocol"},
	{names: "initSql", effect: "runs statements of its own on each connection"},
	{names: "maxRows", allowed: "0 -1", effect: "cuts results short"},
	{names: "tcpNoDelay", allowed: "true yes 1", effect: "holds small packets back"},
	{
		names: "socketFactory socksProxyHost pipe sharedMemory obProxySocket localSocketAddress tnsnamesPath" +
			" host port dbname",
		effect: "takes another way to the server",
	},
	{names: "dnsSrv", allowed: "false no 0", effect: "looks the hosts up in DNS"},
	{
		names:   "ha.loadBalanceStrategy haLoadBalanceStrategy loadBalanceStrategy",
		allowed: "random rotation",
		effect:  "prefers some hosts to others",
	},
	{names: "galeraAllowedState", effect: "chooses hosts by their state"},
	{
		names: "queryInterceptors statementInterceptors connectionLifecycleInterceptors propertiesTransform" +
			" credentialType",
		effect: "hands a part of the work to a Java class",
	},
	{names: "password2 password3", effect: "logs in with several factors"},
	{names: "restrictedAuth disabledAuthenticationPlugins", effect: "rules out ways to log in"},
	{names: "serverRSAPublicKeyFile serverRsaPublicKeyFile", effect: "pins the server's key"},
	{
		names:  "trustCertificateKeyStoreUrl trustStore",
		effect: "reads a Java trust store in place of a PEM file (serverSslCert)",
	},
	{
		names:  "clientCertificateKeyStoreUrl keyStore",
		effect: "reads a Java key store in place of PEM files (ssl-cert and ssl-key)",
	},
	{names: "fallbackToSystemTrustStore", allowed: "true yes 1", effect: "rules out the system's CAs"},
}

func (t *Target) translateConnectorJ(params *jdbcParams) {
	const millisecondsPerSecond = 1000

	t.translateSessionVariables(params)
	if socket := params.take("localSocket"); socket != "" {
		t.Hosts = []Host{{Name: socket}}
		t.InOrder = false
	}
	if name := params.driver.ConnectorJ.IsolationParameter; name != "" {
		t.setUnlessEmpty("tx_isolation", isolationVariable(params.take(name)))
	}
	t.Password = cmp.Or(t.Password, Secret(params.take("password1")))
	t.setUnlessEmpty("connect-timeout", params.takeSeconds("connectTimeout", millisecondsPerSecond))

	t.Statements = connectorJStatements(params)
	t.DriverStatements = AsText
	t.translateConnectorJTLS(params)
	params.refuseRest(connectorJUnsupported)
}

// sessionVariable finds NAME=VALUE in a list, where a value in quotes may hold commas.
var sessionVariable = regexp.MustCompile(
	`^\s*(?:@@)?(?:(?i)session\.)?(\w+)\s*=\s*(?:'([^']*)'|"([^"]*)"|([\w.-]+))\s*(?:[,;]|$)`)

func (t *Target) translateSessionVariables(params *jdbcParams) {
	const whole, name, singleQuoted, doubleQuoted, unquoted = 0, 1, 2, 3, 4

	list := params.take("sessionVariables")
	for list != "" {
		match := sessionVariable.FindStringSubmatch(list)
		if match == nil {
			params.errorf("sessionVariables must be a list of NAME=VALUE, each value a word, a number or quoted text")
			return
		}
		t.Params[match[name]] = cmp.Or(match[singleQuoted], match[doubleQuoted], match[unquoted])
		list = list[len(match[whole]):]
	}
}

// isolationVariable makes READ-COMMITTED of READ_COMMITTED, and of JDBC's TRANSACTION_READ_COMMITTED.
func isolationVariable(level string) string {
	level = strings.TrimPrefix(strings.ToUpper(level), "TRANSACTION_")
	return strings.NewReplacer("_", "-", " ", "-").Replace(level)
}

// connectorJStatements returns the form of statements, or the empty string if no parameter chooses it.
func connectorJStatements(params *jdbcParams) Form {
	traits := params.driver.ConnectorJ
	prepared, chosen := params.takeSwitch("useServerPrepStmts")
	if prepared && traits.TextSwitch != "" && params.takeOn(traits.TextSwitch) {
		return AsText
	}
	for _, name := range traits.PrepareSwitches {
		if params.takeOn(name) {
			prepared = true
		}
	}

	switch {
	case prepared:
		return Prepared
	case chosen:
		return AsText
	default:
		return ""
	}
}

func (t *Target) translateConnectorJTLS(params *jdbcParams) {
	t.setUnlessEmpty("ssl-ca", params.takeCA())
	t.setUnlessEmpty("ssl-cert", params.take("ssl-cert"))
	t.setUnlessEmpty("ssl-key", params.take("ssl-key"))

	namesCertificate := t.Params["ssl-ca"] != "" || t.Params["ssl-cert"] != ""
	word := connectorJTLSMode(params, namesCertificate)
	t.Params["ssl-mode"] = word

	versions := params.take("tlsVersions", "enabledTLSProtocols", "enabledSslProtocolSuites")
	if mode, _ := ParseTLSMode(word); mode == TLSDisabled {
		// Ciphers mean nothing without TLS, so they are not refused.
		params.take("tlsCiphersuites", "enabledSSLCipherSuites", "enabledSslCipherSuites")
		return
	}
	t.setUnlessEmpty("tls-version", versions)
}

// connectorJTLSMode returns the ssl-mode that does what the driver would do.
func connectorJTLSMode(params *jdbcParams, namesCertificate bool) string {
	prefersTLS := params.driver.ConnectorJ.PrefersTLS
	useSSLNames := []string{"useSSL", "useSsl"}
	if prefersTLS {
		useSSLNames = []string{"useSSL"}
	}

	// Each parameter is taken, also where another decides.
	mode := strings.ToLower(params.take("sslMode"))
	useSSL, useSSLGiven := params.takeSwitch(useSSLNames...)
	require := params.takeOn("requireSSL")
	verify := params.takeOn("verifyServerCertificate")
	trustAnyServer := params.takeOn("trustServerCertificate")
	trustAnyName := params.takeOn("disableSslHostnameVerification")

	switchedOn := useSSL && !prefersTLS
	verifiesByDefault := switchedOn && !trustAnyServer
	switch {
	case mode == "trust":
		return "required"
	case mode != "":
		return mode
	case useSSLGiven && !useSSL:
		return "disabled"
	case verify, verifiesByDefault && trustAnyName:
		return "verify-ca"
	case verifiesByDefault:
		return "verify-identity"
	case require, namesCertificate, switchedOn:
		return "required"
	case prefersTLS:
		return "preferred"
	default:
		return "disabled"
	}
}

// connectorJVerifies reports whether the driver itself would check the server against the CA in a parameter.
func connectorJVerifies(params *jdbcParams, caParameter string) (verifies bool, remedy string) {
	mode, hasMode := params.peek("sslMode")
	modeVerifies := strings.HasPrefix(strings.ToLower(mode), "verify")

	if params.driver.ConnectorJ.PrefersTLS {
		remedy = "name a trust store with trustCertificateKeyStoreUrl, and give sslMode=VERIFY_CA or VERIFY_IDENTITY"
		if caParameter != "trustCertificateKeyStoreUrl" {
			return false, remedy
		}
		if hasMode {
			return modeVerifies, remedy
		}
		return params.peekIs("verifyServerCertificate", "true") && !params.peekIs("useSSL", "false"), remedy
	}

	remedy = "name it with serverSslCert or trustStore, and give useSsl=true, and no trustServerCertificate"
	switch caParameter {
	case "serverSslCert", "trustStore", "trustCertificateKeyStoreUrl":
	default:
		return false, remedy
	}
	_, trustGiven := params.peek("trustServerCertificate")
	if trustGiven && !params.peekIs("trustServerCertificate", "false") {
		return false, remedy
	}
	// Before version 3, MariaDB's driver passes over sslMode, and so do the drivers that derive from it.
	switchedOn := params.peekIs("useSsl", "true") || params.peekIs("useSSL", "true")
	return switchedOn && (!hasMode || modeVerifies), remedy
}
