// Package html writes a document as one page, which has no script and refers to nothing outside itself.
package html

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/chart"
)

var (
	//go:embed page.html
	pageMarkup string
	//go:embed page.css
	pageCSS string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"cardView":      newCardView,
		"tableView":     newTableView,
		"findingsTable": findingsTable,
		"pointsTable":   pointsTable,
	}).Parse(pageMarkup))
)

// page is what the template shows.
type page struct {
	Title    string
	Articles []*report.Article
	Footer   []string
	CSS      template.CSS
	// CSSHash lets the page's security policy allow this style sheet and nothing else.
	CSSHash string
}

// Write writes a document.
func Write(w io.Writer, d *report.Document) error {
	articles := d.For(report.HTML).ByKind()
	css := pageCSS + chart.CSS
	hash := sha256.Sum256([]byte(css))
	return pageTemplate.Execute(w, page{
		Title:    d.Title,
		Articles: articles,
		Footer:   footerOf(articles),
		CSS:      template.CSS(css),
		CSSHash:  base64.StdEncoding.EncodeToString(hash[:]),
	})
}

// footerOf returns each notice and footnote of the articles once.
func footerOf(articles []*report.Article) []string {
	var footer []string
	for _, article := range articles {
		for _, line := range []string{article.Notice, article.Footnote} {
			if line != "" && !slices.Contains(footer, line) {
				footer = append(footer, line)
			}
		}
	}
	return footer
}

// cardView is a card that fits on the first screen.
type cardView struct {
	report.Card
	Shown []pointView
	// More is the text of a link to the element MoreID, which has the points that did not fit.
	More, MoreID string
}

type pointView struct {
	report.Point
	// Repeated is true if the point above has the same neutral label, which is then not written again.
	Repeated bool
}

func newCardView(articleID string, card report.Card) cardView {
	view := cardView{Card: card}
	points, leftOut := card.Shortened()
	for i, point := range points {
		repeated := i > 0 && point.Label == points[i-1].Label && point.Tone == report.Neutral
		view.Shown = append(view.Shown, pointView{Point: point, Repeated: repeated})
	}
	if leftOut > 0 {
		view.More = fmt.Sprintf("and %d more", leftOut)
		view.MoreID = articleID + "-" + report.FindingsID
	}
	return view
}

func findingsTable(findings finding.List) tableView {
	table := &report.Table{Columns: []report.Column{
		{Kind: report.Word, Title: "severity"},
		{Kind: report.Word, Title: "id"},
		{Kind: report.Prose, Title: "finding"},
	}}
	for _, found := range findings {
		row := table.AddRow(string(found.Severity), string(found.ID), found.Message)
		row.Cells[0].Tone = report.ToneOf(found.Severity)
	}
	return newTableView(table)
}

// pointsTable sets labels beside their sentences, without a heading.
func pointsTable(points []report.Point) tableView {
	table := &report.Table{Columns: []report.Column{{Kind: report.Word}, {Kind: report.Prose}}}
	for _, point := range points {
		table.AddRow(point.Label, point.Text)
	}
	view := newTableView(table)
	view.Head = nil
	return view
}
