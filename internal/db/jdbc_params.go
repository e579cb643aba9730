package db

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

// jdbcParam is one parameter of a JDBC URL.
type jdbcParam struct {
	name, value string
	// shownName stands for the parameter in a message.
	shownName string
	// taken is true once the parameter has been translated or refused.
	taken bool
	// meantName is the name that the driver would have read, if this name differs from it only in letter case.
	meantName string
}

// jdbcParams reads the parameters of a JDBC URL as its driver does, and collects the mistakes in them.
type jdbcParams struct {
	driver driver
	list   []jdbcParam
	errs   []error
}

func readJDBCParams(query string, d driver) (*jdbcParams, error) {
	params := &jdbcParams{driver: d}
	afterPassword := false
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(strings.TrimPrefix(pair, "amp;"), "=")
		if strings.Contains(pair, "@") && !mayHoldAtSign.MatchString("&"+name+"=") {
			return nil, errAmbiguousPassword
		}
		if !d.LiteralValues {
			decoded, err := url.QueryUnescape(value)
			if err != nil {
				return nil, errors.New("a % in a parameter is not followed by two hexadecimal digits;" +
					" write % itself as %25")
			}
			value = decoded
		}
		if name == "" {
			continue
		}

		param := jdbcParam{name: name, value: value, shownName: name}
		if afterPassword && !isHarmlessParameter(name) { // the name may be a part of the password
			param.shownName = "those after the password"
		}
		params.list = append(params.list, param)
		afterPassword = afterPassword || passwordParameter.MatchString(name)
	}
	return params, nil
}

// paramsAsWritten returns the parameters of a URL that only its driver may be able to read.
func paramsAsWritten(driverURL string, d driver) *jdbcParams {
	params := &jdbcParams{driver: d}
	_, query, _ := strings.Cut(driverURL, "?")
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		params.list = append(params.list, jdbcParam{name: name, value: value})
	}
	return params
}

func (p *jdbcParams) errorf(format string, args ...any) {
	p.errs = append(p.errs, spelling.Errorf(format, args...))
}

var (
	tlsParameter = regexp.MustCompile(`(?i)ssl|tls|cert|crl|truststore|keystore|(trust|key)manager`)
	// weakensTLS matches a NAME=VALUE for TLS that asks for less protection.
	weakensTLS = regexp.MustCompile(`(?i)=(false|no|off|0|disabled?|allow|trust)$` +
		`|^(sslfactory|trustServerCert|disableSsl)`)
)

func asksForProtection(name, value string) bool {
	return tlsParameter.MatchString(name) && !weakensTLS.MatchString(name+"="+value)
}

// readsAs reports whether a parameter counts under a name. Most drivers pass over a name in another letter case.
// dbdyno does too, unless the parameter is the account or asks for protection.
func (p *jdbcParams) readsAs(param *jdbcParam, name string) bool {
	switch {
	case param.name == name:
		return true
	case !strings.EqualFold(param.name, name):
		return false
	case p.driver.IgnoresCase, name == "user", name == "password":
		return true
	default:
		return asksForProtection(name, param.value)
	}
}

// lookUp takes a parameter that has one or more names. As in the drivers, the last value counts.
func (p *jdbcParams) lookUp(names ...string) (value string, given bool) {
	for i := range p.list {
		param := &p.list[i]
		for _, name := range names {
			switch {
			case p.readsAs(param, name):
				param.taken = true
				value = param.value
				given = true
			case strings.EqualFold(param.name, name):
				param.meantName = name
			}
		}
	}
	return value, given
}

// take is lookUp where an empty value is the same as none.
func (p *jdbcParams) take(names ...string) string {
	value, _ := p.lookUp(names...)
	return value
}

// takeSwitch reads a parameter without a value as on.
func (p *jdbcParams) takeSwitch(names ...string) (on, given bool) {
	value, given := p.lookUp(names...)
	if !given {
		return false, false
	}
	on, ok := ParseSwitch(cmp.Or(value, "on"))
	if !ok {
		p.errorf("%s is neither true nor false; parameters are joined by &", names[0])
	}
	return on, true
}

// takeOn takes a switch that is off by default.
func (p *jdbcParams) takeOn(name string) bool {
	on, _ := p.takeSwitch(name)
	return on
}

// takeSeconds takes a timeout, and returns it in whole seconds, rounded up. For zero it returns the empty string,
// which leaves the default.
func (p *jdbcParams) takeSeconds(name string, unitsPerSecond uint64) string {
	const maxSeconds = 3600
	units, err := strconv.ParseUint(cmp.Or(p.take(name), "0"), 10, 32)
	if err != nil {
		p.errorf("%s is not a whole number", name)
	}
	if units == 0 {
		return ""
	}
	seconds := (units + unitsPerSecond - 1) / unitsPerSecond
	return strconv.FormatUint(min(seconds, maxSeconds), 10)
}

// takeCA takes a CA's file, in the spelling of any driver or client.
func (p *jdbcParams) takeCA() string {
	file := ""
	for i := range p.list {
		param := &p.list[i]
		if !slices.Contains(caFileParameters, ParameterKey(param.name)) {
			continue
		}
		if file != "" && file != param.value {
			p.errorf("%s names a second CA; keep one", param.name)
		}
		file = param.value
		param.taken = true
	}
	return file
}

// peek finds a parameter in exactly that spelling, and does not take it.
func (p *jdbcParams) peek(name string) (value string, given bool) {
	for _, param := range slices.Backward(p.list) {
		if param.name == name {
			return param.value, true
		}
	}
	return "", false
}

// peekIs reports whether a parameter in exactly that spelling has a value, in any letter case.
func (p *jdbcParams) peekIs(name, want string) bool {
	value, _ := p.peek(name)
	return strings.EqualFold(value, want)
}

// unsupportedParams describes parameters that change the work in a way that dbdyno cannot follow without the driver.
type unsupportedParams struct {
	// names and allowed are lists with blanks between their words.
	names string
	// allowed has the values with which the parameters change nothing, in lower case.
	allowed string
	// effect completes the sentence "NAME …".
	effect string
}

// refuseRest refuses the unsupported parameters that are left once the others have been translated, and any that asks
// for more protection.
func (p *jdbcParams) refuseRest(unsupported []unsupportedParams) {
	const remedy = "leave it out, or run through the driver with %v"
	for _, group := range unsupported {
		allowed := strings.Fields(group.allowed)
		for name := range strings.FieldsSeq(group.names) {
			value, given := p.lookUp(name)
			if given && !slices.Contains(allowed, strings.ToLower(value)) {
				p.errorf("%s %s, which dbdyno cannot do by itself; "+remedy, name, group.effect, JDBCJarFlag)
			}
		}
	}
	for _, param := range p.list {
		if !param.taken && asksForProtection(param.name, param.value) {
			p.errorf("%s is a setting for TLS that dbdyno cannot follow by itself; "+remedy,
				param.shownName, JDBCJarFlag)
		}
	}
}

// dropped names the parameters that have no effect.
func (p *jdbcParams) dropped() []string {
	var names []string
	for _, param := range p.list {
		switch {
		case param.taken:
		case param.meantName != "":
			hint := fmt.Sprintf("%s (the driver reads only the spelling %s)", param.name, param.meantName)
			names = append(names, hint)
		default:
			names = append(names, param.shownName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
