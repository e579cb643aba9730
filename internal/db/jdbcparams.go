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

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
)

// jdbcParam is one parameter of a JDBC URL.
type jdbcParam struct {
	name, value string
	// shown is its name in a message.
	shown string
	taken bool
	// meant is the name that the driver would have read, if this one differs from it only in letter case.
	meant string
}

// jdbcParams reads the parameters of a JDBC URL as its driver does, and collects the mistakes in them.
type jdbcParams struct {
	driver driver
	list   []jdbcParam
	errs   []error
}

func readJDBCParams(query string, d driver) (*jdbcParams, error) {
	p := &jdbcParams{driver: d}
	afterPassword := false
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(strings.TrimPrefix(pair, "amp;"), "=")
		if strings.Contains(pair, "@") && !mayHoldAtSign.MatchString("&"+name+"=") {
			return nil, errAmbiguous
		}
		if !d.literal {
			var err error
			if value, err = url.QueryUnescape(value); err != nil {
				return nil, errors.New("a % in a parameter is not followed by two hexadecimal digits; write % itself as %25")
			}
		}
		shown := name
		if afterPassword && !HarmlessParameter(name) { // of which this may be a part
			shown = "those after the password"
		}
		if name != "" {
			p.list = append(p.list, jdbcParam{name: name, value: value, shown: shown})
		}
		afterPassword = afterPassword || passwordParameter.MatchString(name)
	}
	return p, nil
}

func (p *jdbcParams) errorf(format string, args ...any) {
	p.errs = append(p.errs, fmt.Errorf(format, args...))
}

var (
	tlsParameter = regexp.MustCompile(`(?i)ssl|tls|cert|crl|truststore|keystore|(trust|key)manager`)
	// weakening finds the parameters for TLS that ask for less protection.
	weakening = regexp.MustCompile(`(?i)=(false|no|off|0|disabled?|allow|trust)$|^(sslfactory|trustServerCert|disableSsl)`)
)

// reads is true if the driver takes a parameter for the one of that name. Most drivers pass over another letter case.
// dbdyno does too, unless the parameter is the account or asks for protection.
func (p *jdbcParams) reads(param *jdbcParam, name string) bool {
	switch {
	case param.name == name:
		return true
	case !strings.EqualFold(param.name, name):
		return false
	case p.driver.anyCase || name == "user" || name == "password":
		return true
	default:
		return tlsParameter.MatchString(name) && !weakening.MatchString(name+"="+param.value)
	}
}

// lookUp takes a parameter that has one or more names. As in the drivers, the last value counts.
func (p *jdbcParams) lookUp(names ...string) (value string, given bool) {
	for i := range p.list {
		param := &p.list[i]
		for _, name := range names {
			if p.reads(param, name) {
				value, given, param.taken = param.value, true, true
			} else if strings.EqualFold(param.name, name) {
				param.meant = name
			}
		}
	}
	return value, given
}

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
	parsed, err := flagtype.ParseSwitch(cmp.Or(value, "on"))
	if err != nil {
		p.errorf("%s is neither true nor false; parameters are joined by &", names[0])
	}
	return bool(parsed), true
}

func (p *jdbcParams) isTrue(names ...string) bool {
	on, _ := p.takeSwitch(names...)
	return on
}

// seconds takes a timeout that is counted in so many parts of a second. Zero leaves the default.
func (p *jdbcParams) seconds(name string, parts uint64) string {
	n, err := strconv.ParseUint(cmp.Or(p.take(name), "0"), 10, 32)
	if err != nil {
		p.errorf("%s is not a whole number", name)
	}
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(min((n+parts-1)/parts, 3600), 10)
}

// takeCA takes a CA's file, in the spelling of any driver or client.
func (p *jdbcParams) takeCA() string {
	file := ""
	for i := range p.list {
		param := &p.list[i]
		if !slices.Contains([]string{"sslrootcert", "sslca", "serversslcert"}, parameterKey(param.name)) {
			continue
		}
		if file != "" && file != param.value {
			p.errorf("%s names a second CA; keep one", param.name)
		}
		file, param.taken = param.value, true
	}
	return file
}

// unsupported is parameters that change the work in a way that dbdyno cannot follow without the driver.
type unsupported struct {
	names string
	// idle is the values, in lower case, with which they change nothing.
	idle string
	// effect completes the sentence "NAME …".
	effect string
}

// refuse is for the parameters that are left once the others have been translated.
func (p *jdbcParams) refuse(all []unsupported) {
	const remedy = "leave it out, or run through the driver with --jdbc-jar"
	for _, u := range all {
		for name := range strings.FieldsSeq(u.names) {
			value, given := p.lookUp(name)
			if given && !slices.Contains(strings.Fields(u.idle), strings.ToLower(value)) {
				p.errorf("%s %s, which dbdyno cannot do by itself; %s", name, u.effect, remedy)
			}
		}
	}
	for _, param := range p.list {
		if !param.taken && tlsParameter.MatchString(param.name) && !weakening.MatchString(param.name+"="+param.value) {
			p.errorf("%s is a setting for TLS that dbdyno cannot follow by itself; %s", param.shown, remedy)
		}
	}
}

// dropped names the parameters that have no effect.
func (p *jdbcParams) dropped() []string {
	var names []string
	for _, param := range p.list {
		switch {
		case param.taken:
		case param.meant != "":
			names = append(names, fmt.Sprintf("%s (the driver reads only the spelling %s)", param.name, param.meant))
		default:
			names = append(names, param.shown)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// exactly finds a parameter in that very spelling, and does not take it.
func (p *jdbcParams) exactly(name string) (value string, given bool) {
	for _, param := range p.list {
		if param.name == name {
			value, given = param.value, true
		}
	}
	return value, given
}
