// Package markdown lays a document out for a ticket or a wiki.
package markdown

import (
	"io"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/describe"
)

// Write writes a document. The runs come first, since they share a table and a notice.
func Write(w io.Writer, d *report.Document) error {
	d = d.For(report.Markdown)
	var runs, others []report.Article
	for _, article := range d.Articles {
		if article.Kind == report.Overview || article.Kind == report.Run {
			runs = append(runs, article)
		} else {
			others = append(others, article)
		}
	}

	var p printer
	if d.Collection && len(others) > 0 {
		p.add("# " + escape(d.Heading))
		if len(runs) > 0 {
			p.add("# Runs")
		}
	}
	p.addArticles(runs...)
	for _, article := range others {
		if d.Collection {
			p.add("# " + escape(article.Path))
		}
		p.addArticles(article)
	}

	_, err := io.WriteString(w, strings.Join(p.paragraphs, "\n\n")+"\n")
	return err
}

// printer collects the paragraphs, lists and tables of the output, which blank lines will separate.
type printer struct {
	paragraphs []string
}

// add adds lines of Markdown as one paragraph, unless there are none.
func (p *printer) add(lines ...string) {
	if len(lines) > 0 {
		p.paragraphs = append(p.paragraphs, strings.Join(lines, "\n"))
	}
}

// addText adds each text as a paragraph.
func (p *printer) addText(texts ...string) {
	for _, text := range texts {
		if text != "" {
			p.add(escape(text))
		}
	}
}

// addArticles adds articles, and then each of their notices once.
func (p *printer) addArticles(articles ...report.Article) {
	var notices []string
	for _, article := range articles {
		p.addHeader(&article)
		p.add(cards(article.Cards)...)
		for _, block := range article.Blocks() {
			p.addBlock(&block)
		}
		if !slices.Contains(notices, article.Notice) {
			notices = append(notices, article.Notice)
		}
	}
	p.addText(notices...)
}

func (p *printer) addHeader(article *report.Article) {
	switch article.Kind {
	case report.Overview: // the table opens the document
	case report.Run:
		title := "## " + escape(article.Path)
		if article.Alarm != "" {
			title += " (INVALID)"
		}
		p.add(title)
		p.addText(article.Heading())
	default:
		p.add("## " + escape(article.Heading()))
	}
	p.addText(article.Lines...)
}

// addBlock adds the kinds of content that a document gives to Markdown.
func (p *printer) addBlock(block *report.Block) {
	if block.Title != "" {
		p.add("### " + escape(block.Title))
	}
	p.addText(block.Paragraphs...)
	p.add(findings(block.Findings)...)
	if block.Table != nil {
		p.add(table(block.Table)...)
	}
	if block.Command != "" {
		// A command is one line, and a backtick in it comes after a quote, so it cannot close the fence.
		p.add("```sh", block.Command, "```")
	}
	p.addText(block.Note)
}

func cards(all []report.Card) []string {
	var lines []string
	for _, card := range all {
		lines = append(lines, listItem(card.Question, card.Answer))
		for _, point := range card.Points {
			text := point.Text
			if point.Label != "" {
				text = point.Label + ": " + text
			}
			lines = append(lines, "  - "+escape(text))
		}
	}
	return lines
}

func findings(all finding.List) []string {
	lines := make([]string, len(all))
	for i, found := range all {
		lines[i] = listItem(string(found.Severity), found.Message)
	}
	return lines
}

func listItem(label, text string) string {
	return "- **" + escape(label) + "** " + escape(text)
}

// table aligns the columns before the first column of numbers to the left, and all the rest to the right.
func table(t *report.Table) []string {
	headings := make([]string, len(t.Columns))
	rule := "|"
	alignment := "---|"
	for i, column := range t.Columns {
		headings[i] = column.Heading()
		if column.Kind == report.Number {
			alignment = "--:|"
		}
		rule += alignment
	}

	lines := []string{tableLine(headings), rule}
	for _, row := range t.Rows {
		texts := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			texts[i] = cell.Text
		}
		lines = append(lines, tableLine(texts))
	}
	return lines
}

func tableLine(texts []string) string {
	line := "|"
	for _, text := range texts {
		if text != describe.NoValue { // a lone dash in a cell cannot begin a list
			text = escape(text)
		}
		line += " " + text + " |"
	}
	return line
}
