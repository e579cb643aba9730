package sysbench

import (
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// tlsFile is an option that names a file.
type tlsFile struct {
	option.Of[string]
	// parameter is the one of dbdyno's URL that it becomes, and usual the file that sysbench 1.0 reads without it.
	parameter, usual string
}

func tlsFiles() []tlsFile {
	return []tlsFile{
		{Of: mysqlSSLCA, parameter: "ssl-ca", usual: "cacert.pem"},
		{Of: mysqlSSLCert, parameter: "ssl-cert", usual: "client-cert.pem"},
		{Of: mysqlSSLKey, parameter: "ssl-key", usual: "client-key.pem"},
	}
}

// mysqlTLSMode returns --mysql-ssl as a word of the mysql client. Left out, it is off unless a file is named for it.
func (p *parser) mysqlTLSMode() string {
	text := mysqlSSL.Get(p.given)
	on, err := option.ParseOnOff(text)
	namesFile := slices.ContainsFunc(tlsFiles(), func(file tlsFile) bool { return file.Get(p.given) != "" })
	switch {
	case err != nil:
		return text
	case on, namesFile && !mysqlSSL.Given(p.given):
		return "required"
	default:
		return "disabled"
	}
}

// usesMySQLTLS is also true of a mode that is wrong, which checkTLS reports.
func (p *parser) usesMySQLTLS() bool {
	mode, _ := db.ParseTLSMode(p.mysqlTLSMode())
	return mode != db.TLSDisabled
}

// secureMySQL turns the options for TLS into a target's parameters.
func (p *parser) secureMySQL(target db.Target) {
	target.Params["ssl-mode"] = p.mysqlTLSMode()
	usesTLS := p.usesMySQLTLS()
	for _, file := range tlsFiles() {
		path := file.Get(p.given)
		switch {
		case path != "" && !usesTLS:
			p.refuseValue(file.Option, "%v names a file for TLS, but %v is off; leave out one of the two",
				file.Option, mysqlSSL)
		case path != "":
			target.Params[file.parameter] = path
		case usesTLS && !p.isFor11 && isFile(file.usual):
			target.Params[file.parameter] = file.usual
		}
	}
	if mysqlSSLCipher.Get(p.given) != "" && usesTLS {
		p.refuseValue(mysqlSSLCipher.Option, "%v is not supported, and the cipher changes what is measured;"+
			" choose it on the server, with ssl_cipher", mysqlSSLCipher)
	}
	p.checkTLS(target, mysqlSSL.Option)
}

func (p *parser) checkTLS(target db.Target, modeOption *option.Option) {
	if err := target.CheckTLSMode(); err != nil {
		p.refuseValue(modeOption, "%v: %v", modeOption, err)
	}
}

// refuseTLSOptions is for a connection that the drivers' options for TLS do not reach.
func (p *parser) refuseTLSOptions(reason string) {
	refuse := func(o *option.Option) { p.refuseValue(o, "%v would have no effect: %s", o, reason) }
	if mysqlSSL.Given(p.given) && p.usesMySQLTLS() {
		refuse(mysqlSSL.Option)
	}
	for _, file := range tlsFiles() {
		if file.Get(p.given) != "" {
			refuse(file.Option)
		}
	}
	modesWithoutTLS := []string{"", "disable", "allow", "prefer"}
	if !slices.Contains(modesWithoutTLS, pgsqlSSLMode.Get(p.given)) {
		refuse(pgsqlSSLMode.Option)
	}
}
