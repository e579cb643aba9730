package textlayout

import (
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/wording"
)

// Align lays rows out in columns and returns a line for each. It aligns a column to the left unless alignRight says
// otherwise. A row may be shorter than the others; its last cell then also takes the room of the cells that it lacks.
func Align(indent string, rows [][]string, alignRight func(column int) bool) []string {
	columnWidths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row {
			if column < len(row)-1 || alignRight(column) {
				columnWidths[column] = max(columnWidths[column], Width(cell))
			}
		}
	}

	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for column, cell := range row {
			pad := PadRight
			if alignRight(column) {
				pad = PadLeft
			}
			cells[column] = pad(wording.OneLine(cell), columnWidths[column])
		}
		lines[i] = strings.TrimRight(indent+strings.Join(cells, "  "), " ")
	}
	return lines
}

// Columns lays rows of text out in left-aligned columns. The text may come from a server or a file.
func Columns(indent string, rows [][]string) string {
	trimmed := make([][]string, len(rows))
	for i, row := range rows {
		for len(row) > 0 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		trimmed[i] = row
	}
	return Join(Align(indent, trimmed, func(int) bool { return false }))
}
