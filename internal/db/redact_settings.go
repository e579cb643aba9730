package db

import (
	"regexp"
	"strings"
)

// RedactSetting returns the value of a server's setting if it is known to be harmless, and otherwise stars.
// Numbers and switches are harmless, and so is the text of the settings that a HarmlessLister lists.
func RedactSetting(name, value string) string {
	switch {
	case IsHidden(value):
		return value
	case LooksSecret(name, value):
		return Stars
	case isSwitchOrNumber(name, value), harmless.settings[settingKey(name)]:
		return value
	default:
		return Stars
	}
}

// RedactEnvironment returns the value of an environment variable if it is known to be harmless, and otherwise stars.
func RedactEnvironment(name, value string) string {
	if value == "" || IsHidden(value) {
		return value
	}
	if harmless.variables[name] && !LooksSecret(name, value) {
		return value
	}
	return Stars
}

var (
	// secretSettingName also matches commands and connection strings, which hold secrets in any form.
	secretSettingName = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|secret\w*|token|credentials?|conninfo|` +
		`[_.-](auth|command|cmd|filekey|(access|api|encryption)[_-]key)|^init[_-](connect|slave|replica))$`)
	secretInValue = regexp.MustCompile(`(?i)(pass(word|wd)?|pwd|secret|token)\s*=|://[^/\s]*:[^/\s]*@`)
	// neverSecret matches the values that are no secret under any name.
	neverSecret = regexp.MustCompile(`^(ON|OFF|on|off|\(disabled\)|)$`)
)

// LooksSecret reports whether a setting's name or its value says that it holds a secret. A value that does not look
// so may still be one, so what is shown or stored goes through RedactSetting.
func LooksSecret(name, value string) bool {
	if secretInValue.MatchString(value) {
		return true
	}
	return secretSettingName.MatchString(name) && !neverSecret.MatchString(value)
}

var (
	switchWord = regexp.MustCompile(`(?i)^(|on|off|true|false|yes|no|none|null|all|auto|default|` +
		`enabled|disabled|force|\(disabled\)|\(set\))$`)
	numberWithUnit = regexp.MustCompile(`(?i)^[-+]?(\d{1,20}(\.\d{0,20})?|\.\d{1,20})(e[-+]?\d{1,3})?` +
		` ?([kmgtp]i?b?|b|[nmu]?s|min|h|d|%)?$`)
	// digitsMayBeSecret matches the names of an application's own settings under which even a number is hidden.
	digitsMayBeSecret = regexp.MustCompile(`\.(.*key|(.*_)?(pin|salt))$`)
)

// isSwitchOrNumber also takes a list with " | " between the values that the servers of a cluster have.
func isSwitchOrNumber(name, value string) bool {
	for part := range strings.SplitSeq(strings.Trim(value, `'" `), " | ") {
		if switchWord.MatchString(part) {
			continue
		}
		if !numberWithUnit.MatchString(part) || digitsMayBeSecret.MatchString(settingKey(name)) {
			return false
		}
	}
	return true
}

// settingKey returns a setting's name as the lists of harmless settings have it.
func settingKey(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	name = strings.ReplaceAll(name, "-", "_")
	name = strings.TrimPrefix(name, "loose_")
	return strings.TrimPrefix(name, "parameter.")
}
