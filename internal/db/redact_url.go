package db

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// urlParameter says where a NAME=VALUE stands in a URL.
type urlParameter struct {
	name string
	// start is the offset of the sign before the name.
	start           int
	valueStart, end int
}

var (
	// urlStart finds a database URL in an argument.
	urlStart = regexp.MustCompile(`(?i)\bjdbc:|\bsqlite:|[a-z]+://`)
	// parameterStart covers a query, the lists of H2, SQL Server and Db2, and Connector/J's (host=h,password=p).
	parameterStart = regexp.MustCompile(`[?&;:(,]\s*(?:amp;)?([^?&;:(,=/@]*)=`)

	// These find where a value ends. A separator that no name and = follow is part of the value, as in a password that
	// was pasted without escapes.
	nextInQuery    = regexp.MustCompile(`&(?:amp;)?[\w.%-]+=|&$`)
	nextInList     = regexp.MustCompile(`;\s*[\w. -]+=|;$`)
	nextInBrackets = regexp.MustCompile(`,\s*[\w.]+=|\)+(?:[(,/\]]|$)`)

	// mayHoldAtSign finds the parameters in whose values an @ does not end a password.
	mayHoldAtSign     = regexp.MustCompile(`(?i)[?&;(,]\s*(user|\w*pass\w*|pwd|sessionVariables)=`)
	passwordParameter = regexp.MustCompile(`(?i)pass(word|wd|phrase)?\d*$|pwd`)
	// userAndPassword matches a URL up to the @ that ends its account.
	userAndPassword = regexp.MustCompile(`^([\w:-]+://)[^/?]*@`)
	// innerSetting finds each setting in a list, as in "-c work_mem=1MB" or "sql_mode=ANSI,autocommit=0".
	innerSetting = regexp.MustCompile(`(?:session\.|-c|--)?([\w.-]*)\s*=([^\s,;=]*)`)
)

// findURLParameters finds the parameters from an offset on. The URL may be any driver's, and may be malformed.
func findURLParameters(text string, offset int) []urlParameter {
	var parameters []urlParameter
	for {
		rest := text[offset:]
		match := parameterStart.FindStringSubmatchIndex(rest)
		if match == nil {
			return parameters
		}
		parameter := urlParameter{
			name:       strings.TrimSpace(rest[match[2]:match[3]]),
			start:      offset + match[0],
			valueStart: offset + match[1],
		}
		parameter.end = parameter.valueStart + valueLength(text[parameter.valueStart:], text[parameter.start])
		parameters = append(parameters, parameter)
		offset = parameter.end
	}
}

// valueLength returns the length of the value with which a text begins. A value may be quoted in braces.
func valueLength(text string, signBeforeName byte) int {
	quotedLength := 0
	if strings.HasPrefix(text, "{") {
		quotedLength = strings.IndexByte(text, '}')
	}
	if quotedLength < 0 {
		return len(text)
	}
	next := nextParameterPattern(signBeforeName).FindStringIndex(text[quotedLength:])
	if next == nil {
		return len(text)
	}
	return quotedLength + next[0]
}

func nextParameterPattern(signBeforeName byte) *regexp.Regexp {
	switch signBeforeName {
	case '?', '&':
		return nextInQuery
	case ';', ':':
		return nextInList
	default:
		return nextInBrackets
	}
}

// findAccountPassword finds the password of //USER:PASSWORD@, or all of Oracle's thin:USER/PASSWORD@.
func findAccountPassword(text string, afterScheme int) (span [2]int, found bool) {
	address := text
	if parameter := mayHoldAtSign.FindStringIndex(text[afterScheme:]); parameter != nil {
		address = text[:afterScheme+parameter[0]]
	}
	atSign := strings.LastIndexByte(address, '@')
	if atSign < afterScheme {
		return span, false
	}
	_, account, hasSlashes := strings.Cut(address[:atSign], "://")
	if !hasSlashes {
		return [2]int{afterScheme, atSign}, true
	}
	_, password, found := strings.Cut(account, ":")
	return [2]int{atSign - len(password), atSign}, found
}

// urlSecretSpans finds a URL's password, and the values of its parameters that are not known to be harmless, as start
// and end offsets. The spans may overlap. The URL may follow other text, as in --db=URL.
func urlSecretSpans(text string) [][2]int {
	scheme := urlStart.FindStringIndex(text)
	if scheme == nil {
		return nil
	}

	var spans [][2]int
	offset := scheme[1]
	if password, found := findAccountPassword(text, offset); found {
		spans = append(spans, password)
		atSignMayBeInParameter := strings.ContainsAny(text[offset:password[1]], "?;(")
		if !atSignMayBeInParameter {
			offset = password[1]
		}
	}
	for _, parameter := range findURLParameters(text, offset) {
		value := text[parameter.valueStart:parameter.end]
		if decoded, err := url.QueryUnescape(value); err == nil {
			value = decoded
		}
		if !canShowParameter(parameter.name, value) {
			spans = append(spans, [2]int{parameter.valueStart, parameter.end})
		}
	}
	return spans
}

// canShowParameter reports whether a parameter is harmless, and the settings in its value are too.
func canShowParameter(name, value string) bool {
	if userAndPassword.MatchString(value) {
		return false
	}
	settings := innerSetting.FindAllStringSubmatch(value, -1)
	if len(settings) != strings.Count(value, "=") {
		return false
	}
	for _, setting := range settings {
		if !isHarmlessPair(setting[1], setting[2]) {
			return false
		}
	}
	return isHarmlessPair(name, value)
}

// isHarmlessPair takes a name with an underscore for a server's setting, since no driver names a parameter so.
func isHarmlessPair(name, value string) bool {
	switch {
	case value == "", isHarmlessParameter(name):
		return true
	case passwordParameter.MatchString(name):
		return false
	case strings.Contains(name, "_"):
		return RedactSetting(name, value) == value
	default:
		return switchWord.MatchString(value)
	}
}

// RedactURL returns a URL with stars for its password, and for each value that is not known to be harmless.
func RedactURL(raw string) string { return withStars(raw, urlSecretSpans(raw)) }

// publicJDBCURL is RedactURL, but leaves out the parameters that are passwords. So the URL still works, given the
// password by other means.
func publicJDBCURL(raw string) string {
	// A part of an account's password could be taken for a parameter.
	if _, found := findAccountPassword(raw, len(jdbcPrefix)); found {
		return RedactURL(raw)
	}

	var kept strings.Builder
	copied := 0
	lostQuestionMark := false
	for _, parameter := range findURLParameters(raw, 0) {
		kept.WriteString(raw[copied:parameter.start])
		copied = parameter.end

		sign := raw[parameter.start]
		canBeLeftOut := sign == '?' || sign == '&' || sign == ';'
		switch {
		case canBeLeftOut && passwordParameter.MatchString(parameter.name):
			lostQuestionMark = lostQuestionMark || sign == '?'
		case lostQuestionMark:
			kept.WriteString("?" + raw[parameter.start+1:parameter.end])
			lostQuestionMark = false
		default:
			kept.WriteString(raw[parameter.start:parameter.end])
		}
	}
	kept.WriteString(raw[copied:])
	return RedactURL(kept.String())
}

// PublicURL returns a URL as Target.String shows it, in a form that reads the same with the same Bridge.
func PublicURL(raw string) (string, error) {
	raw = strings.TrimSpace(raw)
	if strings.HasPrefix(strings.ToLower(raw), jdbcPrefix) {
		return publicJDBCURL(raw), nil
	}
	target, err := ParseTarget(raw)
	return target.String(), err
}

// Conceal takes the target's secrets out of what a JDBC driver has said.
func (t Target) Conceal(message string) string {
	driverURL := string(t.JDBC)
	if t.Bridged() {
		message = strings.ReplaceAll(message, driverURL, publicJDBCURL(driverURL))
	}

	secrets := []string{string(t.Password)}
	for _, span := range urlSecretSpans(driverURL) {
		written := driverURL[span[0]:span[1]]
		decoded, _ := url.QueryUnescape(written)
		// A driver may end the value sooner, or quote the password of USER/PASSWORD alone.
		parts := strings.FieldsFunc(written, func(r rune) bool { return r == '&' || r == ';' || r == '/' })
		secrets = append(secrets, written, decoded)
		secrets = append(secrets, parts...)
	}
	return replaceSecrets(message, secrets)
}

// ConcealParameters takes the values that String hides out of what a server has said of them.
func (t Target) ConcealParameters(message string) string {
	for name, value := range t.Params {
		if canShowParameter(name, value) {
			continue
		}
		secrets := []string{value}
		for _, setting := range innerSetting.FindAllStringSubmatch(value, -1) {
			secrets = append(secrets, setting[2])
		}
		message = replaceSecrets(message, secrets)
	}
	return message
}

func replaceSecrets(message string, secrets []string) string {
	// A shorter secret is found in any text, so that stars would give it away.
	const minLength = 4
	for _, secret := range secrets {
		if len(secret) >= minLength {
			message = strings.ReplaceAll(message, secret, Stars)
		}
	}
	return message
}

// CheckHiddenValues refuses a URL that was copied from a result with stars still in the place of a value.
func (t Target) CheckHiddenValues() error {
	values := map[string]string{}
	maps.Copy(values, t.Params)
	driverURL := string(t.JDBC)
	for _, parameter := range findURLParameters(driverURL, 0) {
		values[parameter.name] = driverURL[parameter.valueStart:parameter.end]
	}

	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] == Stars {
			return fmt.Errorf("database URL: the value of %s is hidden behind stars, as in a result;"+
				" put the real one in their place", name)
		}
	}
	return nil
}
