package tomlfile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// describeDecodeError returns the decoder's error with the file's name, the line and the key.
func describeDecodeError(name, text string, failure *toml.DecodeError) error {
	message := cmp.Or(describeCharacter(text, failure), plainMessage(failure))
	if key := failure.Key(); len(key) > 0 {
		message = strings.Join(key, ".") + ": " + message
	}
	line, _ := failure.Position()
	return fmt.Errorf("%s:%d: %s", name, line, message)
}

// describeCharacter names the character at which the decoder stopped, if it is not UTF-8, is invisible, or passes
// for an ASCII one. Otherwise it returns "".
func describeCharacter(text string, failure *toml.DecodeError) string {
	number, column := failure.Position()
	lines := strings.Split(text, "\n")
	if number < 1 || number > len(lines) {
		return ""
	}
	line := lines[number-1]
	if column < 1 || column > len(line) {
		return ""
	}

	character, _ := utf8.DecodeRuneInString(line[column-1:])
	if err := textfile.CheckEncoding(string(character)); err != nil {
		return err.Error()
	}
	if name := textfile.Describe(character); name != "" {
		return "there is " + name
	}
	return ""
}

// These patterns match the library's messages.
var (
	// typeMismatch captures the TOML type and the Go type.
	typeMismatch = regexp.MustCompile(`^cannot (?:decode TOML|store an?) (.+?) ` +
		`(?:into (?:struct field .* of type )?|in a )\**(.+)$`)
	// unquotedText matches the messages about a text without quotes.
	unquotedText = regexp.MustCompile(`^(unexpected character U\+\w+ '.' at start of value|` +
		`expected keyword .*|expected "(inf|nan)")$`)
	// quotedValue matches what other messages quote of a value, which may be a secret.
	quotedValue = regexp.MustCompile(`( but got|:)? U\+\w+( '[\pL\pN]')|: strconv\..*`)
)

// typeNames gives the plain words for the Go types that begin with a prefix.
var typeNames = []struct{ prefix, words string }{
	{"[]", "a list"},
	{"slice", "a list"},
	{"map", "a table"},
	{"string", "a text in quotes"},
	{"bool", "true or false"},
	{"int", "a whole number"},
	{"uint", "a whole number"},
	{"float", "a number"},
}

// plainMessage returns the library's message without the names of Go's types and without any part of a value.
func plainMessage(err error) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if unquotedText.MatchString(message) {
		return "the value is no number, true or false; put a text in quotes"
	}

	message = quotedValue.ReplaceAllString(message, "")
	match := typeMismatch.FindStringSubmatch(message)
	if match == nil {
		return message
	}

	tomlType, goType := match[1], match[2]
	message = "a TOML " + tomlType + " does not fit here"
	if strings.HasPrefix(goType, "interface") {
		return message
	}
	for _, name := range typeNames {
		if strings.HasPrefix(goType, name.prefix) {
			return message + "; give " + name.words
		}
	}
	return message
}
