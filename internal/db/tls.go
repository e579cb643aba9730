package db

import (
	"errors"
	"fmt"
	"strings"
)

// TLSMode says how far a connection of MySQL's protocol is encrypted and verified. Zero means that none was chosen.
type TLSMode int

// The modes.
const (
	TLSDisabled TLSMode = iota + 1
	TLSPreferred
	TLSRequired
	TLSVerifyCA
	TLSVerifyIdentity
)

// tlsModes has the words of the mysql client, of libpq and of go-sql-driver's tls parameter.
var tlsModes = map[string]TLSMode{
	"disabled":        TLSDisabled,
	"disable":         TLSDisabled,
	"false":           TLSDisabled,
	"preferred":       TLSPreferred,
	"prefer":          TLSPreferred,
	"required":        TLSRequired,
	"require":         TLSRequired,
	"skip-verify":     TLSRequired,
	"verify-ca":       TLSVerifyCA,
	"verify-identity": TLSVerifyIdentity,
	"verify-full":     TLSVerifyIdentity,
	"true":            TLSVerifyIdentity,
}

// ParseTLSMode reads a mode.
func ParseTLSMode(word string) (TLSMode, error) {
	mode, ok := tlsModes[strings.ReplaceAll(strings.ToLower(word), "_", "-")]
	if !ok {
		return 0, errors.New("use disabled, preferred, required, verify-ca or verify-identity")
	}
	return mode, nil
}

// ErrCAWithoutTLS is a contradiction, of which either half may be what the user means.
var ErrCAWithoutTLS = errors.New("a CA is named, but TLS is switched off")

// CheckTLSMode finds a wrong mode in a target that was made from another tool's options, while a message can still
// name those options.
func (t Target) CheckTLSMode() error {
	if word, given := t.Params["ssl-mode"]; given {
		mode, err := ParseTLSMode(word)
		if mode == TLSDisabled && t.Params["ssl-ca"] != "" {
			return fmt.Errorf("%w; leave out one of the two", ErrCAWithoutTLS)
		}
		return err
	}
	if t.Params["sslmode"] == "disable" && t.Params["sslrootcert"] != "" {
		return fmt.Errorf("%w; leave out one of the two", ErrCAWithoutTLS)
	}
	switch t.Params["sslmode"] {
	case "", "disable", "allow", "prefer", "require", "verify-ca", "verify-full":
		return nil
	default:
		return errors.New("use disable, allow, prefer, require, verify-ca or verify-full")
	}
}
