// Package text lays a document out for a terminal or a pipe.
package text

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report"
)

const (
	indent     = "  "
	labelWidth = 8
	// maxCodeWidth bounds a cell of code, such as a setting's value.
	maxCodeWidth = 60
)

// Format returns the text of a document, with its sentences wrapped at width.
func Format(d *report.Document, width int) string {
	d = d.For(report.Text)
	p := &printer{width: width}
	if d.Heading != "" {
		p.addGroup([]string{d.Heading})
	}
	for _, article := range d.Articles {
		p.addArticle(&article, d.Collection)
	}
	return wording.Plain(textlayout.Join(p.lines))
}

// printer collects groups of lines, with a blank line between them.
type printer struct {
	width int
	lines []string
}

func (p *printer) addGroup(lines []string) {
	if len(p.lines) > 0 {
		p.lines = append(p.lines, "")
	}
	p.lines = append(p.lines, lines...)
}

// wrap wraps each paragraph, and begins it with head.
func (p *printer) wrap(head string, paragraphs ...string) []string {
	var lines []string
	for _, paragraph := range paragraphs {
		lines = append(lines, textlayout.Wrap(head, paragraph, p.width)...)
	}
	return lines
}

func (p *printer) addArticle(article *report.Article, withPath bool) {
	var header []string
	if withPath {
		header = append(header, wording.OneLine(article.Path))
	}
	header = append(header, p.wrap("", article.Heading())...)
	header = append(header, p.wrap("", article.Lines...)...)
	p.addGroup(header)

	for _, block := range article.Blocks() {
		p.addGroup(p.block(&block))
	}
	if article.Notice != "" {
		p.addGroup(p.wrap("", article.Notice))
	}
}

// block lays out the kinds of content that a document gives to text.
func (p *printer) block(block *report.Block) []string {
	var lines []string
	if block.Title != "" {
		lines = append(lines, wording.OneLine(block.Title))
	}
	lines = append(lines, p.wrap(indent, block.Paragraphs...)...)
	for _, point := range block.Points {
		lines = append(lines, p.labelled(point.Label, point.Text)...)
	}
	lines = append(lines, p.findings(block.Findings)...)
	if block.Table != nil {
		lines = append(lines, p.table(block.Table)...)
	}
	if block.Note != "" {
		lines = append(lines, p.wrap(indent, block.Note)...)
	}
	return lines
}

func (p *printer) labelled(label, text string) []string {
	return p.wrap(indent+textlayout.PadRight(label, labelWidth), text)
}

func (p *printer) findings(findings finding.List) []string {
	var lines []string
	for _, found := range findings {
		lines = append(lines, p.labelled(string(found.Severity), string(found.ID)+": "+found.Message)...)
	}
	return lines
}

// table splits a table that is too wide in two, if the table allows that. Both parts get the first column.
func (p *printer) table(table *report.Table) []string {
	whole := align(table)
	split := slices.IndexFunc(table.Columns, func(column report.Column) bool { return column.SplitBefore })
	if split <= 1 || textlayout.Width(whole[0]) <= p.width {
		return whole
	}
	left := table.Select(func(column int) bool { return column < split })
	right := table.Select(func(column int) bool { return column == 0 || column >= split })
	return slices.Concat(align(left), []string{""}, align(right))
}

func align(table *report.Table) []string {
	rows := [][]string{headings(table.Columns)}
	for _, row := range table.Rows {
		texts := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			texts[i] = strings.Join(strings.Fields(cell.Text), " ")
			if table.Columns[i].Kind == report.Code {
				texts[i] = textlayout.Truncate(texts[i], maxCodeWidth)
			}
		}
		rows = append(rows, texts)
	}
	return textlayout.Align(indent, rows, func(column int) bool { return table.Columns[column].Kind == report.Number })
}

// headings gives a unit only at the first of several columns that share it.
func headings(columns []report.Column) []string {
	texts := make([]string, len(columns))
	for i, column := range columns {
		texts[i] = column.Heading()
		if i > 0 && column.Unit == columns[i-1].Unit {
			texts[i] = column.Title
		}
	}
	return texts
}
