package db

import (
	"regexp"
	"strings"
)

var (
	// passwordFlag matches an argument whose successor is a password.
	passwordFlag = regexp.MustCompile(`(?i)^[^=/]*password$`)
	// assignmentFlag matches a flag that takes NAME=VALUE, also with mistyped dashes, and the sign that follows it.
	assignmentFlag = regexp.MustCompile(`^[\p{Pd}−]+(set|set[-_]global|env|vary)([=:\s]+|$)`)
	// nameWithoutValue matches a NAME or a NAME= whose value may be the next argument.
	nameWithoutValue = regexp.MustCompile(`^\w+=?$`)
	// strayAssignment matches the start of a NAME=VALUE that has lost its flag.
	strayAssignment = regexp.MustCompile(`^\w[\w.-]*=`)
	leadingName     = regexp.MustCompile(`^[\w.-]*`)
)

// RedactArgument returns one of a command's arguments with stars for what must not be shown.
func RedactArgument(args []string, i int) string { return withStars(args[i], SecretSpansOf(args, i)) }

// RedactAssignment returns a NAME=VALUE that belongs to no flag, with stars for its value unless that is harmless.
func RedactAssignment(text string) string { return RedactArgument([]string{text}, 0) }

// SecretSpansOf finds what must not be shown of one of a command's arguments, as start and end offsets.
func SecretSpansOf(args []string, i int) [][2]int {
	arg := args[i]
	previous := ""
	if i > 0 {
		previous = args[i-1]
	}

	if passwordFlag.MatchString(previous) {
		return spanFrom(0, arg)
	}
	if flag := assignmentFlag.FindStringSubmatch(previous); flag != nil && flag[0] == previous {
		return assignmentSpans(flag[1], arg, 0)
	}
	if flag := assignmentFlag.FindStringSubmatch(arg); flag != nil {
		return assignmentSpans(flag[1], arg, len(flag[0]))
	}

	followsEnvName := i > 1 && args[i-2] == "--env" && nameWithoutValue.MatchString(previous)
	if followsEnvName && !strings.HasPrefix(arg, "-") { // as in --env NAME VALUE
		return spanFrom(0, arg)
	}
	mayBeValueOfFlag := strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=")
	if strayAssignment.MatchString(arg) && !mayBeValueOfFlag {
		return assignmentSpans("env", arg, 0)
	}

	name, value, _ := strings.Cut(arg, "=")
	isURL := strings.Contains(name, "?")
	if value != "" && !isURL && LooksSecret(name, "a value") {
		return spanFrom(len(name)+1, arg)
	}
	return passwordAndURLSpans(arg)
}

// spanFrom returns the one span from an offset to the end of an argument.
func spanFrom(start int, arg string) [][2]int { return [][2]int{{start, len(arg)}} }

func passwordAndURLSpans(arg string) [][2]int {
	return append(SecretSpans(arg), urlSecretSpans(arg)...)
}

// assignmentSpans finds the secrets in the NAME=VALUE of a flag, which begins at an offset of the argument.
func assignmentSpans(flag, arg string, offset int) [][2]int {
	name, value, hasEquals := strings.Cut(arg[offset:], "=")
	if !hasEquals { // a name, and perhaps a value after some other sign
		nameEnd := offset + len(leadingName.FindString(name))
		if nameEnd == len(arg) {
			return nil
		}
		return spanFrom(nameEnd+1, arg)
	}
	if !isHarmlessAssignment(flag, name, value) {
		return spanFrom(len(arg)-len(value), arg)
	}
	return passwordAndURLSpans(arg)
}

func isHarmlessAssignment(flag, name, value string) bool {
	switch flag {
	case "env":
		return RedactEnvironment(name, value) == value
	case "vary":
		return isHarmlessVariation(name, value)
	default:
		return RedactSetting(name, value) == value
	}
}

// isHarmlessVariation judges the KEY=VALUE,VALUE of --vary, where a key is an option, set.NAME or env.NAME.
func isHarmlessVariation(key, values string) bool {
	key = strings.TrimPrefix(strings.TrimSpace(key), "--")
	option, name, _ := strings.Cut(key, ".")
	switch option {
	case "db": // passwordAndURLSpans finds a URL's secrets
		return true
	case "set", "env":
		for value := range strings.SplitSeq(values, ",") {
			if !isHarmlessAssignment(option, name, strings.TrimSpace(value)) {
				return false
			}
		}
		return true
	default:
		return !LooksSecret(option, values)
	}
}
