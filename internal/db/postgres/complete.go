package postgres

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// environmentParameters maps each of libpq's variables to the parameter that it stands for.
var environmentParameters = map[string]string{
	"PGSSLMODE":            "sslmode",
	"PGSSLROOTCERT":        "sslrootcert",
	"PGSSLCERT":            "sslcert",
	"PGSSLKEY":             "sslkey",
	"PGSSLPASSWORD":        "sslpassword",
	"PGSSLSNI":             "sslsni",
	"PGSSLNEGOTIATION":     "sslnegotiation",
	"PGCHANNELBINDING":     "channel_binding",
	"PGREQUIREAUTH":        "require_auth",
	"PGOPTIONS":            "options",
	"PGTZ":                 "timezone",
	"PGAPPNAME":            "application_name",
	"PGCONNECT_TIMEOUT":    "connect_timeout",
	"PGTARGETSESSIONATTRS": "target_session_attrs",
}

// Complete adds to a target what this machine's variables and files say, so that it means the same on another.
func Complete(target db.Target) (db.Target, error) {
	if target.Params["service"] != "" || os.Getenv("PGSERVICE") != "" {
		return target, errors.New("a service of pg_service.conf is not known on other machines;" +
			" put its settings in the URL")
	}

	params := defaultFileParams()
	for variable, name := range environmentParameters {
		if value := os.Getenv(variable); value != "" {
			params[name] = value
		}
	}
	maps.Copy(params, target.Params)
	keepTLSOptional(params, target)
	delete(params, "passfile")

	target.Hosts = slices.Clone(target.Hosts)
	for i, host := range target.Hosts {
		dialer, err := NewDialer(target, host)
		if err != nil {
			return target, err
		}
		config := dialer.config
		target.Hosts[i] = db.Host{Name: config.Host, Port: int(config.Port)}
		target.User = config.User
		target.Database = config.Database
		target.Password = db.Secret(config.Password)
	}
	target.Params = params
	return target, nil
}

// defaultFileParams returns parameters for the files in ~/.postgresql that libpq uses if they are there.
func defaultFileParams() map[string]string {
	params := map[string]string{}
	if ca, ok := findDefaultFile("root.crt"); ok {
		params["sslrootcert"] = ca
	}
	certificate, hasCertificate := findDefaultFile("postgresql.crt")
	key, hasKey := findDefaultFile("postgresql.key")
	if hasCertificate && hasKey {
		params["sslcert"] = certificate
		params["sslkey"] = key
	}
	return params
}

func findDefaultFile(name string) (path string, exists bool) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", false
	}
	path = filepath.Join(home, ".postgresql", name)
	_, err = os.Stat(path)
	return path, err == nil
}

// keepTLSOptional changes a URL's parameters after this machine's files and variables have been added to them. In a
// URL, a CA or a client's certificate insists on TLS, but one that merely lies in ~/.postgresql does not.
func keepTLSOptional(params map[string]string, target db.Target) {
	mode := params["sslmode"]
	namesCA := target.Params["sslrootcert"] != "" || (os.Getenv("PGSSLROOTCERT") != "" && !target.Managed)
	insistsOnTLS := mode == "require" || strings.HasPrefix(mode, "verify")
	if !namesCA && !insistsOnTLS && params["sslrootcert"] != "" {
		delete(params, "sslrootcert")
	}

	certificateWasAdded := target.Params["sslcert"] == "" && params["sslcert"] != ""
	if !certificateWasAdded {
		return
	}
	switch mode {
	case "disable":
		delete(params, "sslcert")
		delete(params, "sslkey")
	case "":
		params["sslmode"] = "prefer"
	}
}
