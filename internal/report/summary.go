package report

import (
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/wording"
)

const summaryFootnote = "Made by dbdyno from stored results. A sample is a run, and means are geometric. " +
	"Response times are those of the first type of transaction in the mix."

// summary collects what a sweep, a tuning, a comparison or a crash test has to say. They all share one layout.
type summary struct {
	title string
	// about says what was done, and answers what came of it, with the main answer first.
	about, answers []string
	// tables are shown in every format, and details only on a page.
	tables, details []Block
	findings        finding.List
	notice          string
	// charts and options are shown only on a page.
	charts  []Block
	options []Pair
}

func (s *summary) answer(sentences ...string) {
	s.answers = append(s.answers, sentences...)
}

// addTable adds a table that every format shows, without the columns that are empty in all its rows.
func (s *summary) addTable(title string, table *Table, note string) {
	s.tables = append(s.tables, Block{Title: title, Table: table.withoutEmptyColumns(), Note: note})
}

// addDetail is like addTable, for a table that only a page has room for.
func (s *summary) addDetail(title string, table *Table, note string) {
	s.details = append(s.details, Block{Title: title, Table: table.withoutEmptyColumns(), Note: note, Folded: true})
}

func (s *summary) article(kind Kind) Article {
	return Article{
		Kind:  kind,
		Title: s.title,
		Lines: s.about,
		Cards: []Card{s.answerCard(), s.trustCard()},
		Sections: []Section{
			{Only: Text | Markdown, Blocks: []Block{{Paragraphs: s.answers}}},
			{Only: HTML, ID: "charts", Title: "Throughput", Blocks: s.charts},
			{ID: "figures", Title: "Figures", Blocks: s.tables},
			{ID: FindingsID, Title: "Findings", Blocks: []Block{{Findings: s.findings}}},
			{Only: HTML, ID: "details", Title: "Details", Blocks: s.details},
			{Only: HTML, ID: "plan", Title: "What all trials had", Blocks: []Block{{Pairs: s.options}}},
		},
		Notice:   s.notice,
		Footnote: summaryFootnote,
	}
}

func (s *summary) answerCard() Card {
	card := Card{Only: HTML, Question: "What does it show?", Answer: "Nothing"}
	if len(s.answers) > 0 {
		card.Answer = s.answers[0]
		card.addPoints("", s.answers[1:]...)
	}
	return card
}

func (s *summary) trustCard() Card {
	card := Card{Only: HTML, Question: trustQuestion, Answer: "No warnings", Tone: Good, MaxPoints: 4}
	card.Points = problemPoints(s.findings)
	if len(card.Points) > 0 {
		card.Answer = wording.Count(len(card.Points), "thing") + " to know first"
		card.Tone = card.Points[0].Tone
	}
	return card
}
