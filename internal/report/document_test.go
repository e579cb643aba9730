package report

import (
	"reflect"
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func TestShortNames(t *testing.T) {
	got := shortNames([]string{"/a/x/run/", "/a/y/run/result.json", "/b/other", "/b/other", "/run"})
	if want := []string{"x/run", "y/run", "other", "other", "/run"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestForKeepsWhatAFormatShows(t *testing.T) {
	table := newTable([]Column{{Title: "name", TitleOnly: HTML}, {Title: "wide", Only: HTML}, {Title: "n"}})
	table.AddRow("a", "b", "1")
	table.AddRow("all", "c", "1").Only = HTML
	d := &Document{Articles: []Article{
		{Only: HTML},
		{
			Cards: []Card{{Only: Markdown | HTML}},
			Sections: []Section{
				{Only: HTML, Notes: []string{"for a page"}},
				{Title: "nothing in it", Blocks: []Block{{Title: "no rows", Table: newTable(wordColumns("a"))}}},
				{Blocks: []Block{{Only: Markdown, Command: "true"}, {Table: table}}},
			},
		},
	}}

	want := []Article{{Sections: []Section{{Blocks: []Block{{Table: &Table{
		Columns: []Column{{TitleOnly: HTML}, {Title: "n"}},
		Rows:    []*Row{{Cells: []Cell{{Text: "a"}, {Text: "1"}}}},
	}}}}}}}
	if got := d.For(Text).Articles; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if table.Columns[0].Title != "name" || len(table.Columns) != 3 || len(table.Rows) != 2 {
		t.Errorf("the document itself was changed: %+v", table)
	}
}

// Text and Markdown are written from brief documents, so they must not depend on anything that only Detailed builds.
func TestOnlyAPageShowsTheDetails(t *testing.T) {
	directory := resulttest.Write(t, resulttest.Options{Seconds: 5, Stacks: 5, Invalid: true})
	r, err := result.Read(directory)
	if err != nil {
		t.Fatal(err)
	}
	stored := Stored{Directory: directory, Run: r}

	for _, format := range []Formats{Text, Markdown} {
		brief := Of(stored, Brief).For(format).Articles[0].Blocks()
		detailed := Of(stored, Detailed).For(format).Articles[0].Blocks()
		for i := range detailed {
			detailed[i].PageNote = ""
		}
		for i := range brief {
			brief[i].PageNote = ""
		}
		if !reflect.DeepEqual(brief, detailed) {
			t.Errorf("format %d shows\n%+v\nof a brief document, and\n%+v\nof a detailed one", format, brief, detailed)
		}
	}
}
