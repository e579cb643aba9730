package html

import (
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/chart"
)

// tableView is a table with the classes of the style sheet.
type tableView struct {
	Head []cellView
	Rows [][]cellView
}

type cellView struct {
	report.Cell
	Class   string
	Drawing chart.Drawing
}

func newTableView(table *report.Table) tableView {
	var view tableView
	for _, column := range table.Columns {
		heading := cellView{Cell: report.Cell{Text: column.Heading()}, Class: classOf(column.Kind)}
		view.Head = append(view.Head, heading)
	}
	for _, row := range table.Rows {
		cells := make([]cellView, len(row.Cells))
		for i, cell := range row.Cells {
			cells[i] = newCellView(cell, table.Columns[i].Kind, row.Total)
		}
		view.Rows = append(view.Rows, cells)
	}
	return view
}

func newCellView(cell report.Cell, kind report.ColumnKind, inTotal bool) cellView {
	view := cellView{Cell: cell, Class: classOf(kind)}
	if cell.Tone != report.Neutral {
		view.Class += " " + string(cell.Tone)
	}
	if inTotal {
		view.Class += " total"
	}
	if cell.Struck {
		view.Class += " struck"
	}
	if cell.Bar != nil {
		view.Drawing = chart.Bar(cell.Bar...)
	}
	return view
}

// classOf returns the class of a column's cells. The names are short because every cell has one.
func classOf(kind report.ColumnKind) string {
	switch kind {
	case report.Word:
		return "w"
	case report.Prose:
		return "t"
	case report.Code:
		return "c"
	case report.Bar:
		return "b"
	case report.LongBar:
		return "b long"
	case report.ShortBar:
		return "b short"
	default:
		return "n"
	}
}
