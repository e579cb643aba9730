// Package csv writes the records of a document for a spreadsheet.
package csv

import (
	"encoding/csv"
	"io"
	"regexp"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report"
)

// Write writes a heading and the records. It writes nothing if there are no records.
func Write(w io.Writer, d *report.Document) error {
	table := d.Records
	if len(table.Rows) == 0 {
		return nil
	}

	heading := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		heading[i] = escape(column.Heading())
	}
	records := [][]string{heading}
	for _, row := range table.Rows {
		records = append(records, recordOf(row))
	}
	return csv.NewWriter(w).WriteAll(records)
}

func recordOf(row *report.Row) []string {
	record := make([]string, len(row.Cells))
	for i, cell := range row.Cells {
		record[i] = cell.Text
		if !cell.Literal {
			record[i] = escape(cell.Text)
		}
	}
	return record
}

// formulaStart also matches after a semicolon, which begins a new cell where the decimal sign is a comma.
var formulaStart = regexp.MustCompile(`(^|;)([\pZ\p{Cf}"]*[-=+@－＝＋＠])`)

// escape makes text one line, and puts an apostrophe before anything that a spreadsheet could run as a formula.
func escape(text string) string {
	return formulaStart.ReplaceAllString(wording.OneLine(text), "$1'$2")
}
