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

// Limits far beyond any real file. The decoder's time and memory grow faster than the text beyond them.
const (
	maxKeys      = 20_000
	maxDepth     = 16
	maxKeyLength = 200
)

const mostUnknownKeys = 20

// scanner looks through a text, in linear time, for what must not reach the decoder. That includes unknown keys,
// for each of which the decoder would go through the whole text.
type scanner struct {
	name, text string
	keys       int
	unknown    []error
	// at is the offset of the last key or string.
	at int
}

// place is where in a document a key or a value is.
type place struct {
	path []string
	// into is the type that is decoded there. It is nil where any key may follow.
	into  reflect.Type
	depth int
}

// scan leaves mistakes of syntax and of type to the decoder.
func scan(name, text string, document reflect.Type) error {
	s, root := &scanner{name: name, text: text}, place{into: document}
	table := root
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for parser.NextExpression() {
		var err error
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			err = s.keyValue(node, table)
		} else {
			table, err = s.key(node, root)
		}
		if err != nil {
			return err
		}
	}
	if parser.Error() != nil { // which comes first, and the decoder words it
		s.unknown = nil
	}
	return errors.Join(s.unknown...)
}

func (s *scanner) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", s.name, 1+strings.Count(s.text[:s.at], "\n"), fmt.Sprintf(format, args...))
}

// key follows a table's header, or the key of a value.
func (s *scanner) key(node *unstable.Node, p place) (place, error) {
	for parts := node.Key(); parts.Next(); {
		part := string(parts.Node().Data)
		s.at = int(parts.Node().Raw.Offset)
		p.path, p.depth = append(slices.Clip(p.path), part), p.depth+1
		if p.depth > maxDepth {
			return p, s.errorf("a key has at most %d parts", maxDepth)
		}
		if len(part) > maxKeyLength {
			return p, s.errorf("a key has at most %d characters between its dots", maxKeyLength)
		}
		if err := s.visible(part); err != nil {
			return p, err
		}
		p.into = s.field(p, part)
	}
	s.keys++
	if s.keys > maxKeys {
		return p, s.errorf("a file has at most %d keys and tables", maxKeys)
	}
	return p, nil
}

// field is the type of a key within a struct. It is nil for a key of a map, and for an unknown one, which it notes.
func (s *scanner) field(p place, key string) reflect.Type {
	table := p.into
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
	if len(s.unknown) < mostUnknownKeys {
		s.unknown = append(s.unknown, s.errorf("%s: there is no such key%s", strings.Join(p.path, "."), spelling.Hint(key, names)))
	}
	return nil
}

func (s *scanner) keyValue(node *unstable.Node, p place) error {
	p, err := s.key(node, p)
	if err != nil {
		return err
	}
	if p.path[len(p.path)-1] == "name" && node.Value().Kind == unstable.String { // which may hold any character
		return nil
	}
	return s.value(node.Value(), p)
}

func (s *scanner) value(node *unstable.Node, p place) error {
	if p.depth > maxDepth {
		return s.errorf("lists and tables are at most %d deep", maxDepth)
	}
	if node.Kind == unstable.String {
		// The text is looked at as it was written, so that an escape such as \u00a0 gives any character.
		s.at = int(node.Raw.Offset)
		written := s.text[s.at : s.at+int(node.Raw.Length)]
		return s.visible(strings.TrimSpace(strings.Trim(written, `"'`)))
	}
	p.depth++
	for children := node.Children(); children.Next(); {
		check := s.value
		if children.Node().Kind == unstable.KeyValue {
			check = s.keyValue
		}
		if err := check(children.Node(), p); err != nil {
			return err
		}
	}
	return nil
}

// visible refuses a character in quotes that would make a key or a value another than it looks.
func (s *scanner) visible(text string) error {
	for _, r := range text {
		if name := textfile.Describe(r); name != "" && textfile.IsBlank(r) && r != '\u3000' { // which shows, and paths have it
			return s.errorf("the quotes hold %s", name)
		}
	}
	return nil
}
