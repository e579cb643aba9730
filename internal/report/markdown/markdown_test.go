package markdown

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

// readRun reads the run in a directory, and calls it by another name.
func readRun(t *testing.T, name, directory string) report.Stored {
	t.Helper()
	r, err := verdict.Read(directory)
	if err != nil {
		t.Fatal(err)
	}
	return report.Stored{Directory: name, Run: r}
}

func markdownOf(t *testing.T, runs ...report.Stored) string {
	t.Helper()
	var text strings.Builder
	if err := Write(&text, report.OfSeveral(runs, report.Brief)); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

var htmlTag = regexp.MustCompile(`<([^\s>]*)[^>]*>`)

// render returns the text that GitHub would show, and the elements other than code. Raw HTML is an element named "!--".
func render(t *testing.T, source string) (text string, elements []string) {
	t.Helper()
	var page strings.Builder
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM))
	if err := converter.Convert([]byte(source), &page); err != nil {
		t.Fatal(err)
	}
	for _, match := range htmlTag.FindAllStringSubmatch(page.String(), -1) {
		if name := match[1]; name != "code" && !strings.HasPrefix(name, "/") {
			elements = append(elements, name)
		}
	}
	return html.UnescapeString(htmlTag.ReplaceAllString(page.String(), "")), elements
}

func tableOfOneCell(text string) string {
	t := &report.Table{Columns: []report.Column{{Kind: report.Prose}}}
	t.AddRow(text)
	return strings.Join(table(t), "\n")
}

func FuzzEscape(f *testing.F) {
	for _, text := range []string{
		resulttest.Hostile, "new_order: p50 2.02 ms", "`dbdyno check` makes it", "a|b", `a\|b`, `a\`, "``` x",
		"*a* _b_ ~~c~~ __d__", "# a #", "- a", "+ a", "---", "===", "1. a", "1)", "> a", "    a", "a\n\n<div>", "a\tb",
		"&amp; &#60;", "[a]: b", "![a](b)", "[x] a", "www.example.com", "https://example.com", "a@example.com",
		"<a@example.com>", "\xff",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := strings.Join(strings.Fields(wording.Plain(text)), " ")
		if want == "" {
			return
		}
		for source, wantElements := range map[string]string{
			escape(text):         "p",
			"## " + escape(text): "h2",
			"- " + escape(text):  "ul li",
			tableOfOneCell(text): "table thead tr th tbody tr td",
		} {
			shown, elements := render(t, source)
			if strings.TrimSpace(shown) != want || strings.Join(elements, " ") != wantElements {
				t.Errorf("%q shows as %q in %v", source, shown, elements)
			}
		}
	})
}

func TestTextMentionsNobody(t *testing.T) {
	got := escape("/close ask @root, about #12 :+1: in new_order")
	if want := "`/close` ask `@root`, about `#12` `:+1:` in new_order"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHostileTextAddsNoMarkup(t *testing.T) {
	source := func(name string, hostile bool) string {
		run := readRun(t, name, resulttest.Write(t, resulttest.Options{Seconds: 5, Invalid: true, Hostile: hostile}))
		return markdownOf(t, run, run)
	}
	_, want := render(t, source("run", false))
	shown, elements := render(t, source(resulttest.Hostile, true))

	if !slices.Equal(elements, want) {
		t.Errorf("the elements are %v, want %v", elements, want)
	}
	if !strings.Contains(shown, strings.ReplaceAll(resulttest.Hostile, "\n", " ")+"LWLock:WALWrite") {
		t.Errorf("the text is\n%s", shown)
	}
}

func TestFormat1(t *testing.T) {
	text := markdownOf(t, readRun(t, "first", resulttest.Format1()))
	for _, want := range []string{
		"## first\n",
		"- **How fast?** 8,580 NOPM\n",
		"- **Can I trust it?** Valid, with 2 warnings\n",
		"- **Was it durable?** Not durable\n",
		"The run was not monitored.",
		"| new_order | 238 | 0 | 0 | 0 | 2.08 | 2.02 | 2.64 | 2.85 | 3.92 | 4.98 | 4.98 |\n",
		result.NOPM.Notice,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestSeveralRunsBeginWithATable(t *testing.T) {
	killed := resulttest.Write(t, resulttest.Options{Seconds: 5, Killed: true})
	text := markdownOf(t, readRun(t, "first", resulttest.Format1()), readRun(t, "killed", killed))

	const firstRow = "| first | tpcc on postgres 15.18 | Valid, with 2 warnings | Not durable | - " +
		"| 10 | 1.66 s | 8,580 | 300 | 2.02 | 3.92 |"
	lines := strings.Split(text, "\n")
	if lines[2] != firstRow || !strings.Contains(lines[3], "| INVALID") {
		t.Errorf("the table is wrong in\n%s", text)
	}
	if !strings.Contains(text, "## killed (INVALID)") {
		t.Errorf("the killed run has no warning in\n%s", text)
	}
	if count := strings.Count(text, result.NOPM.Notice); count != 1 {
		t.Errorf("the notice is there %d times", count)
	}
}
