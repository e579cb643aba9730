// Package tomlfile reads the TOML that people write. A key that has no field is an error.
package tomlfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// Read decodes a file, however its editor saved it. An error names the file, and the line and key if it has them.
func Read[T any](path string) (*T, error) {
	lines, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
	}
	if strings.TrimSpace(text.String()) == "" {
		return nil, errors.New(path + " is empty")
	}
	return Decode[T](path, text.String())
}

// Decode is Read for a text that is at hand, with a name for its errors.
func Decode[T any](name, text string) (*T, error) {
	if err := scan(name, text, reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	document := new(T)
	err := toml.Unmarshal([]byte(text), document)
	if err == nil {
		return document, nil
	}
	if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
		return nil, located(name, failure, cmp.Or(pastedCharacter(text, failure), cause(failure)))
	}
	return nil, fmt.Errorf("%s: %s", name, cause(err))
}

// pastedCharacter names the character at which the decoder stopped, if it is invisible or passes for an ASCII one.
func pastedCharacter(text string, at *toml.DecodeError) string {
	line, column := at.Position()
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) {
		return ""
	}
	if name := textfile.DescribeAt(lines[line-1], column-1); name != "" {
		return "there is " + name
	}
	return ""
}

func located(name string, at *toml.DecodeError, cause string) error {
	line, _ := at.Position()
	if len(at.Key()) > 0 {
		cause = strings.Join(at.Key(), ".") + ": " + cause
	}
	return fmt.Errorf("%s:%d: %s", name, line, cause)
}

var mismatch = regexp.MustCompile(`^cannot (?:decode TOML|store an?) (.+?) (?:into (?:struct field .* of type )?|in a )\**(.+)$`)

var (
	// unquoted matches the library's words for a text without quotes.
	unquoted = regexp.MustCompile(`^(unexpected character U\+\w+ '.' at start of value|expected keyword .*|expected "(inf|nan)")$`)
	// ofValue matches what else the library quotes of a value, which may be a secret.
	ofValue = regexp.MustCompile(`( but got|:)? U\+\w+( '[\pL\pN]')|: strconv\..*`)
)

// cause is the library's message, without the names of Go's types and without any part of a value.
func cause(err error) string {
	text := strings.TrimPrefix(err.Error(), "toml: ")
	if unquoted.MatchString(text) {
		return "the value is no number, true or false; put a text in quotes"
	}
	text = ofValue.ReplaceAllString(text, "")
	match := mismatch.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	text = "a TOML " + match[1] + " does not fit here"
	for _, kind := range [][2]string{{"[]", "a list"}, {"slice", "a list"}, {"map", "a table"}, {"string", "a text in quotes"},
		{"bool", "true or false"}, {"int", "a whole number"}, {"uint", "a whole number"}, {"float", "a number"}} {
		if strings.HasPrefix(match[2], kind[0]) && !strings.HasPrefix(match[2], "interface") {
			return text + "; give " + kind[1]
		}
	}
	return text
}
