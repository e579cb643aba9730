package sysbench

import (
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/db"
)

// tlsFiles is the options that name a file, each with the parameter that it becomes and the file that sysbench 1.0 reads.
var tlsFiles = []struct{ option, parameter, usual string }{
	{"mysql-ssl-ca", "ssl-ca", "cacert.pem"},
	{"mysql-ssl-cert", "ssl-cert", "client-cert.pem"},
	{"mysql-ssl-key", "ssl-key", "client-key.pem"},
}

func (p *parser) text(name string) string { return p.flags.Lookup(name).Value.String() }

// mysqlTLSMode is --mysql-ssl as a word of the mysql client. It is off unless a file is named for it.
func (p *parser) mysqlTLSMode() string {
	on, notSwitch := flagtype.ParseSwitch(p.connection.mysqlTLS)
	switch {
	case notSwitch != nil:
		return p.connection.mysqlTLS
	case bool(on):
		return "required"
	case !p.flags.Changed("mysql-ssl") && p.text("mysql-ssl-ca")+p.text("mysql-ssl-cert")+p.text("mysql-ssl-key") != "":
		return "required"
	default:
		return "disabled"
	}
}

// secureMySQL turns the options for TLS into a target's parameters.
func (p *parser) secureMySQL(target db.Target) {
	target.Params["ssl-mode"] = p.mysqlTLSMode()
	mode, _ := db.ParseTLSMode(target.Params["ssl-mode"]) // checkTLS reports a wrong one
	for _, file := range tlsFiles {
		switch path := p.text(file.option); {
		case path != "" && mode == db.TLSDisabled:
			p.Remarks.Errorf(p.places[file.option],
				"--%s names a file for TLS, but --mysql-ssl is off; leave out one of the two", file.option)
		case path != "":
			target.Params[file.parameter] = path
		case mode != db.TLSDisabled && !p.connection.noUsualFiles && isFile(file.usual):
			target.Params[file.parameter] = file.usual
		}
	}
	if p.text("mysql-ssl-cipher") != "" && mode != db.TLSDisabled {
		p.Remarks.Errorf(p.places["mysql-ssl-cipher"],
			"--mysql-ssl-cipher is not supported, and the cipher changes what is measured;"+
				" choose it on the server, with ssl_cipher")
	}
	p.checkTLS(target, "mysql-ssl")
}

func (p *parser) checkTLS(target db.Target, name string) {
	if err := target.CheckTLSMode(); err != nil {
		p.Remarks.Errorf(p.places[name], "--%s: %v", name, err)
	}
}

// refuseTLSOptions is for a connection that the drivers' options for TLS do not reach.
func (p *parser) refuseTLSOptions(reason string) {
	var asking []string
	if mode, _ := db.ParseTLSMode(p.mysqlTLSMode()); mode != db.TLSDisabled && p.flags.Changed("mysql-ssl") {
		asking = append(asking, "mysql-ssl")
	}
	for _, file := range tlsFiles {
		if p.text(file.option) != "" {
			asking = append(asking, file.option)
		}
	}
	if mode := p.connection.pgsqlTLS; mode != "" && mode != "disable" && mode != "allow" && mode != "prefer" {
		asking = append(asking, "pgsql-sslmode")
	}
	for _, name := range asking {
		p.Remarks.Errorf(p.places[name], "--%s would have no effect: %s", name, reason)
	}
}
