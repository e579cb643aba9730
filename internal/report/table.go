package report

import (
	"slices"

	"github.com/dbdyno/dbdyno/internal/report/chart"
)

// Table is rows of cells under titled columns. Every row has a cell for each column.
type Table struct {
	Columns []Column
	Rows    []*Row
}

// ColumnKind says what a column holds, and so how it is set.
type ColumnKind uint8

// The kinds of column.
const (
	Number ColumnKind = iota // aligned to the right
	Word                     // never wrapped
	Prose
	Code
	Bar
	LongBar
	ShortBar
)

// Column describes a column of a table.
type Column struct {
	Only Formats
	Kind ColumnKind
	// Unit follows the title. Text saves room by giving a unit only at the first of several columns that share it.
	Title, Unit string
	// TitleOnly names the formats that show the title. If it is empty, all of them do.
	TitleOnly Formats
	// SplitBefore lets text that is too wide continue from this column in a second table, which repeats the first
	// column.
	SplitBefore bool
}

// Heading returns the title with its unit.
func (c Column) Heading() string {
	if c.Unit == "" {
		return c.Title
	}
	return c.Title + " " + c.Unit
}

// Row is a row of a table.
type Row struct {
	Only  Formats
	Cells []Cell
	// Total marks a row that sums up the others.
	Total bool
}

// Cell is a cell of a table. Only a page shows more of it than its text.
type Cell struct {
	Text string
	// Literal marks a number or a truth value that dbdyno formatted. CSV keeps all other text from being a formula.
	Literal bool
	Tone    Tone
	// Struck marks a figure that must not be quoted.
	Struck bool
	// Link is the ID of an article.
	Link string
	// Below holds lines in small print.
	Below []string
	Bar   []chart.Part
}

// newTable returns a table without rows. The functions below make its columns.
func newTable(groups ...[]Column) *Table {
	return &Table{Columns: slices.Concat(groups...)}
}

func columnsOf(kind ColumnKind, titles ...string) []Column {
	columns := make([]Column, len(titles))
	for i, title := range titles {
		columns[i] = Column{Kind: kind, Title: title}
	}
	return columns
}

func numberColumns(titles ...string) []Column { return columnsOf(Number, titles...) }
func wordColumns(titles ...string) []Column   { return columnsOf(Word, titles...) }
func proseColumns(titles ...string) []Column  { return columnsOf(Prose, titles...) }
func codeColumns(titles ...string) []Column   { return columnsOf(Code, titles...) }
func barColumn(kind ColumnKind) []Column      { return columnsOf(kind, "") }

// AddRow appends a row with the given texts, and returns it. Any further cells of the row are empty.
func (t *Table) AddRow(texts ...string) *Row {
	row := &Row{Cells: make([]Cell, len(t.Columns))}
	for i, text := range texts {
		row.Cells[i].Text = text
	}
	t.Rows = append(t.Rows, row)
	return row
}

// lastCell returns the cell in the last column.
func (r *Row) lastCell() *Cell {
	return &r.Cells[len(r.Cells)-1]
}

// Select returns a copy of the table with only the columns whose index keep accepts.
func (t *Table) Select(keep func(column int) bool) *Table {
	var kept []int
	selected := &Table{}
	for i, column := range t.Columns {
		if keep(i) {
			kept = append(kept, i)
			selected.Columns = append(selected.Columns, column)
		}
	}

	for _, row := range t.Rows {
		narrowed := &Row{Only: row.Only, Total: row.Total}
		for _, i := range kept {
			narrowed.Cells = append(narrowed.Cells, row.Cells[i])
		}
		selected.Rows = append(selected.Rows, narrowed)
	}
	return selected
}

func (t *Table) withoutEmptyColumns() *Table {
	return t.Select(func(column int) bool {
		return slices.ContainsFunc(t.Rows, func(row *Row) bool { return row.Cells[column].Text != "" })
	})
}
