package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgservicefile"

	"github.com/dbdyno/dbdyno/internal/db"
)

// tlsVariables maps each of libpq's variables for the safety of a connection to the parameter that it stands for.
var tlsVariables = map[string]string{
	"PGSSLMODE":               "sslmode",
	"PGSSLROOTCERT":           "sslrootcert",
	"PGSSLCRL":                "sslcrl",
	"PGSSLCRLDIR":             "sslcrldir",
	"PGSSLMINPROTOCOLVERSION": "ssl_min_protocol_version",
	"PGSSLMAXPROTOCOLVERSION": "ssl_max_protocol_version",
	"PGGSSENCMODE":            "gssencmode",
	"PGREQUIREPEER":           "requirepeer",
	"PGREQUIRESSL":            "requiressl",
}

// supportedTLS lists the parameters for TLS that pgconn acts on. It would send any other to the server, after the
// password.
var supportedTLS = []string{
	"sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslcertmode", "sslsni", "sslnegotiation",
}

// satisfiedValues lists the values with which an unsupported parameter asks for nothing more than dbdyno does.
var satisfiedValues = map[string][]string{
	"gssencmode":               {"disable", "prefer"},
	"requiressl":               {"0"},
	"sslcompression":           {"0"},
	"ssl_min_protocol_version": {"TLSv1", "TLSv1.1", "TLSv1.2"},
	"ssl_max_protocol_version": {"TLSv1.3"},
}

// sourcedValue is a parameter's value, and where the user gave it.
type sourcedValue struct{ value, source string }

// enforceTLS changes the settings for pgconn so that a CA is verified, with no way back to plain text, wherever the CA
// was named. It refuses a setting that asks for a check that dbdyno cannot make.
func enforceTLS(settings map[string]string, managed bool) error {
	if managed && settings["sslmode"] == "disable" && settings["sslrootcert"] == "" {
		settings["sslrootcert"] = "" // overrides a CA from the environment
		return nil
	}
	effective := effectiveSettings(settings)
	if err := dropUnsupportedTLS(settings, effective); err != nil {
		return err
	}

	mode := effective["sslmode"]
	ca := effective["sslrootcert"]
	hasCA := ca.value != ""
	hasCertificate := settings["sslcert"] != "" && effective["sslcertmode"].value != "disable"
	allowsPlainText := mode.value == "" || mode.value == "allow" || mode.value == "prefer"
	switch {
	case hasCA && mode.value == "disable":
		return fmt.Errorf("%w: %s, and %s. Leave out one of the two;"+
			" an empty sslrootcert= in the URL overrides a CA from elsewhere",
			db.ErrCAWithoutTLS, ca.source, mode.source)
	case hasCertificate && mode.value == "disable":
		return errors.New("sslcert names a client's certificate, but TLS is switched off; leave out one of the two")
	case hasCA && allowsPlainText:
		settings["sslmode"] = "verify-ca"
	case hasCertificate && mode.value == "":
		settings["sslmode"] = "require"
	}

	if hasCA || strings.HasPrefix(mode.value, "verify") {
		return checkNoDefaultCRL(effective)
	}
	return nil
}

// dropUnsupportedTLS removes the unsupported parameters for TLS from the settings, and fails if one asks for anything.
func dropUnsupportedTLS(settings map[string]string, effective map[string]sourcedValue) error {
	for _, name := range slices.Sorted(maps.Keys(effective)) {
		if !isForTLS(name) || slices.Contains(supportedTLS, name) {
			continue
		}
		given := effective[name]
		if given.value != "" && !slices.Contains(satisfiedValues[name], given.value) {
			return fmt.Errorf("%s asks for a check or a kind of encryption that dbdyno does not have; it has %s",
				given.source, strings.Join(supportedTLS, ", "))
		}
		delete(settings, name)
	}
	return nil
}

func isForTLS(name string) bool {
	lower := strings.ToLower(name)
	return strings.Contains(lower, "ssl") || strings.HasPrefix(lower, "tls") ||
		name == "gssencmode" || name == "requirepeer"
}

// effectiveSettings merges settings as libpq does: the URL's override a service's, which override the environment's.
func effectiveSettings(inURL map[string]string) map[string]sourcedValue {
	effective := map[string]sourcedValue{}
	for variable, name := range tlsVariables {
		if value := os.Getenv(variable); value != "" {
			effective[name] = sourcedValue{value: value, source: variable + " in the environment"}
		}
	}
	for name, value := range serviceSettings(inURL) {
		effective[name] = sourcedValue{value: value, source: name + " in the service file"}
	}
	for name, value := range inURL {
		effective[name] = sourcedValue{value: value, source: name + " in the URL"}
	}
	return effective
}

// serviceSettings returns nil if there is no such service, which pgconn then reports.
func serviceSettings(inURL map[string]string) map[string]string {
	name := cmp.Or(inURL["service"], os.Getenv("PGSERVICE"))
	if name == "" {
		return nil
	}
	home, _ := os.UserHomeDir()
	path := cmp.Or(inURL["servicefile"], os.Getenv("PGSERVICEFILE"), filepath.Join(home, ".pg_service.conf"))
	file, err := pgservicefile.ReadServicefile(path)
	if err != nil {
		return nil
	}
	service, err := file.GetService(name)
	if err != nil {
		return nil
	}
	return service.Settings
}

// checkNoDefaultCRL refuses the list of revoked certificates that libpq reads without being told to.
func checkNoDefaultCRL(effective map[string]sourcedValue) error {
	if _, overridden := effective["sslcrl"]; overridden {
		return nil
	}
	home, _ := os.UserHomeDir()
	path := filepath.Join(home, ".postgresql", "root.crl")
	if _, err := os.Stat(path); err == nil {
		return fmt.Errorf("%s lists revoked certificates, which dbdyno cannot check;"+
			" add an empty sslcrl= to the URL to do without it", path)
	}
	return nil
}
