// Package tomlfile reads the TOML that people write. A key that has no field is an error.
package tomlfile

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// Read decodes a file. An error names the file, and also the line and the key if they are known.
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

// Decode decodes a text. Its errors begin with name, as those of Read begin with the path.
func Decode[T any](name, text string) (*T, error) {
	// The decoder refuses bytes that are not UTF-8 even in a comment, but takes the replacement character.
	// In a key or a string, scan refuses that character.
	text = strings.ToValidUTF8(text, "\ufffd")
	if err := scan(name, text, reflect.TypeFor[T]()); err != nil {
		return nil, err
	}

	document := new(T)
	err := toml.Unmarshal([]byte(text), document)
	if err == nil {
		return document, nil
	}
	if failure, ok := errors.AsType[*toml.DecodeError](err); ok {
		return nil, describeDecodeError(name, text, failure)
	}
	return nil, fmt.Errorf("%s: %s", name, plainMessage(err))
}
