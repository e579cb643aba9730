package inspect

import (
	"context"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
)

// oneStatement is a server that has run one statement.
type oneStatement struct {
	db.Conn
	text string
}

func (c oneStatement) Query(context.Context, string) ([]db.Row, error) {
	return []db.Row{{"id", c.text, "3", "0.5"}}, nil
}

func TestOnlyStatementsWithoutConstantsAreListed(t *testing.T) {
	for text, want := range map[string]bool{
		"SELECT dbdyno_bmsql_delivery($1, $2, $3)": true,
		"CALL dbdyno_bmsql_delivery(?, ?, ?)":      true,
		"CALL `dbdyno_bmsql_delivery` (...) ":      true,
		"CALL set_password('secret')":              false,
		"CALL set_pin(?, 1234)":                    false,
		"CALL p(); ALTER ROLE u PASSWORD 'secret'": false,
	} {
		statements, err := Statements(t.Context(), oneStatement{text: text}, "")
		if _, isListed := statements["id"]; isListed != want || err != nil {
			t.Errorf("%s gives %v, and %v", text, statements, err)
		}
	}
}
