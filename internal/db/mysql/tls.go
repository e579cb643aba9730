package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// tlsOptions is what a URL's parameters say of TLS.
type tlsOptions struct {
	mode          db.TLSMode
	ca, cert, key string
	versions      string
}

// isForTLS takes a parameter's name in lower case. No session variable begins like these.
func isForTLS(name string) bool {
	return strings.HasPrefix(name, "ssl") || strings.HasPrefix(name, "tls") || name == "serversslcert"
}

// set refuses a parameter that contradicts another spelling of itself, and a parameter that cannot be followed.
func (o *tlsOptions) set(name, value string) error {
	switch db.ParameterKey(name) {
	case "sslmode", "tls":
		return o.setMode(name, value)
	case "sslca", "sslrootcert", "serversslcert":
		return setOnce(&o.ca, name, value)
	case "sslcert":
		return setOnce(&o.cert, name, value)
	case "sslkey":
		return setOnce(&o.key, name, value)
	case "tlsversion":
		return setOnce(&o.versions, name, value)
	default:
		return fmt.Errorf("%s is a setting for TLS that dbdyno cannot follow;"+
			" it has ssl-mode, ssl-ca, ssl-cert, ssl-key and tls-version", name)
	}
}

func (o *tlsOptions) setMode(name, value string) error {
	mode, err := db.ParseTLSMode(value)
	if err != nil {
		return fmt.Errorf("%s=%s: %w", name, value, err)
	}
	if o.mode != 0 && o.mode != mode {
		return fmt.Errorf("%s contradicts another parameter for the mode of TLS; keep one", name)
	}
	o.mode = mode
	return nil
}

func setOnce(field *string, name, value string) error {
	if *field != "" && *field != value {
		return fmt.Errorf("%s contradicts another spelling of the same parameter; keep one", name)
	}
	*field = value
	return nil
}

func (o *tlsOptions) hasCertificate() bool { return o.cert != "" || o.key != "" }

// effectiveMode chooses TLS where the server offers it, unless the URL says more. A CA is always verified, and a
// client's certificate always offered, so neither leaves a way back to plain text.
func (o *tlsOptions) effectiveMode(onSocket bool) (db.TLSMode, error) {
	switch {
	case o.mode == db.TLSDisabled && o.ca != "":
		return 0, fmt.Errorf("%w; leave out ssl-ca, or ssl-mode", db.ErrCAWithoutTLS)
	case o.mode == db.TLSDisabled && o.hasCertificate():
		return 0, errors.New("a client's certificate is named, but TLS is switched off;" +
			" leave out ssl-cert and ssl-key, or ssl-mode")
	case o.ca != "":
		return max(o.mode, db.TLSVerifyCA), nil
	case o.hasCertificate():
		return max(o.mode, db.TLSRequired), nil
	case onSocket:
		return cmp.Or(o.mode, db.TLSDisabled), nil
	default:
		return cmp.Or(o.mode, db.TLSPreferred), nil
	}
}

// config returns nil for no TLS. optional is true if a server without TLS will do.
func (o *tlsOptions) config(host string, onSocket bool) (config *tls.Config, optional bool, err error) {
	mode, err := o.effectiveMode(onSocket)
	if err != nil || mode == db.TLSDisabled {
		return nil, false, err
	}

	config = &tls.Config{ServerName: host, InsecureSkipVerify: mode != db.TLSVerifyIdentity}
	if err := limitVersions(config, o.versions); err != nil {
		return nil, false, err
	}
	if o.ca != "" {
		config.RootCAs, err = readCA(o.ca)
		if err != nil {
			return nil, false, fmt.Errorf("ssl-ca: %w", err)
		}
	}
	if o.hasCertificate() {
		pair, err := tls.LoadX509KeyPair(o.cert, cmp.Or(o.key, o.cert))
		if err != nil {
			return nil, false, fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if mode == db.TLSVerifyCA {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, config.RootCAs) }
	}
	return config, mode == db.TLSPreferred, nil
}

func readCA(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	found := pool.AppendCertsFromPEM(pem)
	if !found {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

// limitVersions reads a list such as TLSv1.2,TLSv1.3. Older versions may be in it, and are never used.
func limitVersions(config *tls.Config, list string) error {
	if list == "" {
		return nil
	}
	list = strings.ToLower(list)
	allows12 := strings.Contains(list, "tlsv1.2")
	allows13 := strings.Contains(list, "tlsv1.3")
	switch {
	case !allows12 && !allows13:
		return errors.New("tls-version: the list must have TLSv1.2 or TLSv1.3")
	case !allows12:
		config.MinVersion = tls.VersionTLS13
	case !allows13:
		config.MaxVersion = tls.VersionTLS12
	}
	return nil
}

// verifyChain checks who signed the server's certificate, but not the name in it.
func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	if len(state.PeerCertificates) == 0 {
		return errors.New("the server sent no certificate")
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range state.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err
}
