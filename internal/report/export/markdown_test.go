package export

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func read(t *testing.T, name, directory string) Named {
	t.Helper()
	r, err := verdict.Read(directory)
	if err != nil {
		t.Fatal(err)
	}
	return Named{name, r}
}

func markdown(t *testing.T, results ...Named) string {
	t.Helper()
	var text strings.Builder
	if err := Markdown(&text, results); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

var tag = regexp.MustCompile(`<([^\s>]*)[^>]*>`)

// render returns the text that GitHub would show, and the elements other than code. Raw HTML is one named "!--".
func render(t *testing.T, source string) (text string, elements []string) {
	t.Helper()
	var page strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(source), &page); err != nil {
		t.Fatal(err)
	}
	for _, match := range tag.FindAllStringSubmatch(page.String(), -1) {
		if name := match[1]; name != "code" && !strings.HasPrefix(name, "/") {
			elements = append(elements, name)
		}
	}
	return html.UnescapeString(tag.ReplaceAllString(page.String(), "")), elements
}

func FuzzMarkdownText(f *testing.F) {
	for _, text := range []string{resulttest.Hostile, "new_order: p50 2.02 ms", "`dbdyno check` makes it", "a|b", `a\|b`, `a\`, "``` x", "*a* _b_ ~~c~~ __d__", "# a #", "- a", "+ a", "---", "===",
		"1. a", "1)", "> a", "    a", "a\n\n<div>", "a\tb", "&amp; &#60;", "[a]: b", "![a](b)", "[x] a", "www.example.com", "https://example.com", "a@example.com", "<a@example.com>", "\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := strings.Join(strings.Fields(report.Plain(text)), " ")
		if want == "" {
			return
		}
		for source, around := range map[string]string{MarkdownText(text): "p", "## " + MarkdownText(text): "h2", "- " + MarkdownText(text): "ul li",
			MarkdownTable([][]string{{""}, {text}}, 1): "table thead tr th tbody tr td"} {
			if shown, elements := render(t, source); strings.TrimSpace(shown) != want || strings.Join(elements, " ") != around {
				t.Errorf("%q shows as %q in %v", source, shown, elements)
			}
		}
	})
}

func TestMarkdownTextMentionsNobody(t *testing.T) {
	if got, want := MarkdownText("/close ask @root, about #12 :+1: in new_order"), "`/close` ask `@root`, about `#12` `:+1:` in new_order"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHostileTextAddsNoMarkup(t *testing.T) {
	source := func(name string, hostile bool) string {
		r := read(t, name, resulttest.Write(t, resulttest.Options{Seconds: 5, Invalid: true, Hostile: hostile}))
		return markdown(t, r, r)
	}
	_, want := render(t, source("run", false))
	shown, elements := render(t, source(resulttest.Hostile, true))
	if !slices.Equal(elements, want) || !strings.Contains(shown, strings.ReplaceAll(resulttest.Hostile, "\n", " ")+"LWLock:WALWrite") {
		t.Errorf("the elements are %v, want %v; the text is\n%s", elements, want, shown)
	}
}

func TestMarkdownOfFormat1(t *testing.T) {
	text := markdown(t, read(t, "first", resulttest.Format1()))
	for _, want := range []string{"## first\n", "- **How fast?** 8,580 NOPM\n", "- **Can I trust it?** Valid, with 2 warnings\n", "- **Was it durable?** Not durable\n",
		"The run was not monitored.", "| new_order | 238 | 0 | 0 | 0 | 2.08 | 2.02 | 2.64 | 2.85 | 3.92 | 4.98 | 4.98 |\n", report.Notice} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestMarkdownOfSeveralBeginsWithATable(t *testing.T) {
	text := markdown(t, read(t, "first", resulttest.Format1()), read(t, "killed", resulttest.Write(t, resulttest.Options{Seconds: 5, Killed: true})))
	lines := strings.Split(text, "\n")
	if lines[2] != "| first | tpcc on postgres 15.18 | Valid, with 2 warnings | Not durable | - | 10 | 1.66 s | 8,580 | 300 | 2.02 | 3.92 |" ||
		!strings.Contains(lines[3], "| INVALID") || !strings.Contains(text, "## killed (INVALID)") {
		t.Error(text)
	}
}
