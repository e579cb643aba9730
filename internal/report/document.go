// Package report builds a Document from stored data: a run, a sweep, a tuning, a crash test, several of them, or a
// comparison. Every figure and sentence is made here. The packages text, markdown, html and csv only lay it out.
package report

import (
	"cmp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/report/chart"
)

// Document is a report before it is laid out. Its strings are plain text, which may come from a server or a user,
// so a writer must escape them all.
type Document struct {
	// Title names the document, as in a browser's tab.
	Title string
	// Heading opens a collection that could not be recognised as dbdyno's by its first article. It may be empty.
	Heading string
	// Collection is true if the user named several paths. Each article then says which path it is about.
	Collection bool
	// Articles is in the order in which the user named them.
	Articles []Article
	// Records holds the unrounded figures, for a spreadsheet.
	Records *Table
}

// Kind says what an article is about.
type Kind uint8

// The kinds of article, in the order in which a page shows them.
const (
	Overview Kind = iota // a table of several runs
	Run
	Experiment // a sweep or a tuning
	CrashTest
	Comparison
)

// Article reports on one thing.
type Article struct {
	Kind Kind
	Only Formats
	// ID is unique in the document. Links name it.
	ID string
	// Path is where the data is stored. A page leaves it out, since pages are sent on to others.
	Path string
	// Subtitle continues the title.
	Title, Subtitle string
	// Caption stands under the title on a page, and Lines stand there in every format.
	Caption string
	Lines   []string
	// Alarm is a warning not to quote the figures. Only an invalid run has one.
	Alarm    string
	Cards    []Card
	Sections []Section
	// Notice must accompany the figures in every format. Footnote explains them on a page.
	Notice, Footnote string
}

// Heading returns the title and the subtitle as one line.
func (a *Article) Heading() string {
	if a.Subtitle == "" {
		return a.Title
	}
	return a.Title + ": " + a.Subtitle
}

// Tone says whether something is good news.
type Tone string

// The tones.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Caution Tone = "caution"
	Bad     Tone = "bad"
)

// ToneOf returns the tone of a finding's severity.
func ToneOf(severity finding.Severity) Tone {
	switch severity {
	case finding.Error:
		return Bad
	case finding.Warning:
		return Caution
	default:
		return Neutral
	}
}

// Card answers a question that a reader asks first.
type Card struct {
	Only Formats
	// Answer is a few words, and Points give the details.
	Question, Answer string
	Tone             Tone
	Points           []Point
	// Large sets the answer in large type.
	Large bool
	// MaxPoints, unless it is 0, is how many points fit on a page's first screen. The findings section has them all.
	MaxPoints int
}

// Point is a sentence, perhaps with a label that says what kind of sentence it is.
type Point struct {
	Label, Text string
	Tone        Tone
	// Essential keeps the point when a card is shortened.
	Essential bool
}

// FindingsID is the ID of the section that lists an article's findings.
const FindingsID = "findings"

// Section groups blocks. Only a page shows its title and notes.
type Section struct {
	Only      Formats
	ID, Title string
	Notes     []string
	Blocks    []Block
}

// Width says how much of a wide page a block takes. A block without one takes a whole row.
type Width string

// The widths.
const (
	Full  Width = "full"
	Half  Width = "half"
	Third Width = "third"
)

// Block holds one piece of content. A block without content is not shown.
type Block struct {
	Only  Formats
	Title string
	// ShowEmpty shows the title even without content.
	ShowEmpty bool

	Paragraphs []string
	Points     []Point
	Findings   finding.List
	Table      *Table
	Pairs      []Pair
	// Listing is preformatted text, and Command a line for a shell.
	Listing, Command string
	Chart            chart.Drawing

	// Note follows the content in every format, and PageNote only on a page.
	Note, PageNote string
	Width          Width
	// Folded keeps the block shut on a page until the reader opens it.
	Folded bool
}

func (b *Block) isEmpty() bool {
	hasRows := b.Table != nil && len(b.Table.Rows) > 0
	hasItems := len(b.Paragraphs)+len(b.Points)+len(b.Findings)+len(b.Pairs) > 0
	hasText := b.Listing != "" || b.Command != "" || b.Chart != ""
	return !hasRows && !hasItems && !hasText && !b.ShowEmpty
}

// Pair is a name with its value.
type Pair struct{ Name, Value string }

// pairList collects pairs.
type pairList []Pair

// add appends a pair, unless its value is empty.
func (l *pairList) add(name, value string) {
	if value != "" {
		*l = append(*l, Pair{Name: name, Value: value})
	}
}

// ByKind returns the articles sorted by their kind. Articles of one kind keep their order.
func (d *Document) ByKind() []*Article {
	sorted := make([]*Article, len(d.Articles))
	for i := range d.Articles {
		sorted[i] = &d.Articles[i]
	}
	slices.SortStableFunc(sorted, func(a, b *Article) int { return cmp.Compare(a.Kind, b.Kind) })
	return sorted
}

// first returns at most limit items from the start of a list.
func first[T any](list []T, limit int) []T {
	return list[:min(len(list), limit)]
}
