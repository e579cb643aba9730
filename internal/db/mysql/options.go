package mysql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

const defaultConnectTimeout = 10 * time.Second

// options is what a URL's parameters say.
type options struct {
	tls     tlsOptions
	timeout time.Duration
	// setVariables holds a statement for each parameter that is a session variable.
	setVariables []string
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	sqlNumber    = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
)

func readOptions(params map[string]string) (options, error) {
	read := options{timeout: defaultConnectTimeout}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if err := read.set(name, params[name]); err != nil {
			return options{}, err
		}
	}
	return read, nil
}

func (o *options) set(name, value string) error {
	key := db.ParameterKey(name)
	switch {
	case isForTLS(key):
		return o.tls.set(name, value)
	case key == db.ParameterKey(SkipPassword):
		return nil
	case key == "connecttimeout":
		seconds, err := strconv.ParseUint(value, 10, 16)
		if err != nil || seconds == 0 {
			return fmt.Errorf("%s=%s: give a whole number of seconds", name, value)
		}
		o.timeout = time.Duration(seconds) * time.Second
		return nil
	case !variableName.MatchString(name):
		return fmt.Errorf("%q is neither a connection parameter nor the name of a session variable", name)
	}

	if !sqlNumber.MatchString(value) {
		value = string(appendQuoted(nil, []byte(value)))
	}
	o.setVariables = append(o.setVariables, "SET SESSION "+name+" = "+value)
	return nil
}
