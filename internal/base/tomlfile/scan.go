package tomlfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// These limits are far beyond any real file. Beyond them, the decoder's time and memory grow faster than the text.
const (
	maxKeys      = 20_000
	maxDepth     = 16
	maxKeyLength = 200
)

// maxUnknownKeys is the number of unknown keys that are reported.
const maxUnknownKeys = 20

// scanner looks through a text, in linear time, for what must not reach the decoder. That includes unknown keys,
// for each of which the decoder would go through the whole text.
type scanner struct {
	name, text  string
	keyCount    int
	unknownKeys []error
	// offset is that of the last key or string.
	offset int
}

// position says where in a document a key or a value is.
type position struct {
	path []string
	// target is the type that is decoded there. It is nil where any key may follow.
	target reflect.Type
	depth  int
}

// scan checks the limits, the keys and the quoted characters. It leaves mistakes of syntax and of type to the decoder.
func scan(name, text string, document reflect.Type) error {
	s := &scanner{name: name, text: text}
	root := position{target: document}
	table := root

	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		var err error
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			err = s.checkKeyValue(node, table)
		} else {
			table, err = s.followKey(node, root)
		}
		if err != nil {
			return err
		}
	}

	if parser.Error() != nil { // a mistake of syntax comes first, and the decoder reports it
		s.unknownKeys = nil
	}
	return errors.Join(s.unknownKeys...)
}

func (s *scanner) errorf(format string, args ...any) error {
	line := 1 + strings.Count(s.text[:s.offset], "\n")
	return fmt.Errorf("%s:%d: %s", s.name, line, fmt.Sprintf(format, args...))
}

// followKey checks a table's header or the key of a value, and returns the position that it leads to.
func (s *scanner) followKey(node *unstable.Node, at position) (position, error) {
	for parts := node.Key(); parts.Next(); {
		part := string(parts.Node().Data)
		s.offset = int(parts.Node().Raw.Offset)
		at.path = append(slices.Clip(at.path), part)
		at.depth++

		if at.depth > maxDepth {
			return at, s.errorf("a key has at most %d parts", maxDepth)
		}
		if len(part) > maxKeyLength {
			return at, s.errorf("a key has at most %d characters between its dots", maxKeyLength)
		}
		if err := textfile.CheckEncoding(part); err != nil {
			return at, s.errorf("a key cannot be read: %v", err)
		}
		if err := s.checkVisible(part); err != nil {
			return at, err
		}
		at.target = s.fieldType(at, part)
	}

	s.keyCount++
	if s.keyCount > maxKeys {
		return at, s.errorf("a file has at most %d keys and tables", maxKeys)
	}
	return at, nil
}

// fieldType returns the type of a key within a struct. It returns nil for a key of a map, and for an unknown key,
// which it records.
func (s *scanner) fieldType(at position, key string) reflect.Type {
	table := at.target
	for table != nil && (table.Kind() == reflect.Slice || table.Kind() == reflect.Pointer) {
		table = table.Elem()
	}
	if table == nil || table.Kind() != reflect.Struct {
		return nil
	}

	var names []string
	for _, field := range reflect.VisibleFields(table) {
		name := cmp.Or(field.Tag.Get("toml"), strings.ToLower(field.Name))
		if strings.EqualFold(name, key) {
			return field.Type
		}
		names = append(names, name)
	}

	if len(s.unknownKeys) < maxUnknownKeys {
		err := s.errorf("%s: there is no such key%s", strings.Join(at.path, "."), spelling.Hint(key, names))
		s.unknownKeys = append(s.unknownKeys, err)
	}
	return nil
}

func (s *scanner) checkKeyValue(node *unstable.Node, table position) error {
	at, err := s.followKey(node, table)
	if err != nil {
		return err
	}

	isName := at.path[len(at.path)-1] == "name" && node.Value().Kind == unstable.String
	if isName { // a name may hold invisible characters
		_, err := s.quotedText(node.Value(), at)
		return err
	}
	return s.checkValue(node.Value(), at)
}

func (s *scanner) checkValue(node *unstable.Node, at position) error {
	if at.depth > maxDepth {
		return s.errorf("lists and tables are at most %d deep", maxDepth)
	}
	if node.Kind == unstable.String {
		text, err := s.quotedText(node, at)
		if err != nil {
			return err
		}
		return s.checkVisible(text)
	}

	at.depth++
	for children := node.Children(); children.Next(); {
		check := s.checkValue
		if children.Node().Kind == unstable.KeyValue {
			check = s.checkKeyValue
		}
		if err := check(children.Node(), at); err != nil {
			return err
		}
	}
	return nil
}

// quotedText returns a string as it was written, so that an escape such as \u00a0 can give any character.
// It refuses a string that is not UTF-8.
func (s *scanner) quotedText(node *unstable.Node, at position) (string, error) {
	s.offset = int(node.Raw.Offset)
	written := s.text[s.offset : s.offset+int(node.Raw.Length)]
	if err := textfile.CheckEncoding(written); err != nil {
		return "", s.errorf("%s: %v", strings.Join(at.path, "."), err)
	}
	return strings.TrimSpace(strings.Trim(written, `"'`)), nil
}

// checkVisible refuses a character in quotes that would make a key or a value differ from how it looks.
func (s *scanner) checkVisible(text string) error {
	const fullWidthSpace = '\u3000' // it is visible, and paths have it
	for _, r := range text {
		name := textfile.Describe(r)
		if name != "" && textfile.IsBlank(r) && r != fullWidthSpace {
			return s.errorf("the quotes hold %s", name)
		}
	}
	return nil
}
