package engine

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Relation is what a schema holds under a name.
type Relation struct {
	Kind RelationKind
	// Columns lists the columns of a table.
	Columns []RelationColumn
	// Owner is the table that a sequence belongs to, if it belongs to one.
	Owner string
}

// RelationKind is the word for a kind of relation, as a message uses it.
type RelationKind string

// The kinds of relations.
const (
	TableKind     RelationKind = "table"
	SequenceKind  RelationKind = "sequence"
	ViewKind      RelationKind = "view"
	PartitionKind RelationKind = "partition of another table"
	OtherKind     RelationKind = "relation that is not an ordinary table"
)

// Literal returns the kind as an SQL string.
func (k RelationKind) Literal() string { return "'" + string(k) + "'" }

// RelationColumn is a column, with its type in the server's own words.
type RelationColumn struct{ Name, Type string }

// Holds reports whether the column's type is of the same family as the given one: numbers, text or times.
// Tools differ in the widths that they choose, and servers in the names that they report.
func (c RelationColumn) Holds(want db.Type) bool {
	switch {
	case c.typeMentions("[]", "interval", "point", "range"):
		return false
	case want == db.Char || want == db.Varchar:
		return c.typeMentions("char", "text", "clob")
	case want == db.Timestamp:
		return c.typeMentions("time", "date")
	default:
		return c.typeMentions("int", "serial", "dec", "num", "double", "float", "real")
	}
}

func (c RelationColumn) typeMentions(words ...string) bool {
	name := strings.ToLower(c.Type)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
