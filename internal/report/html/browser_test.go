package html

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

// These are in CSS pixels.
const (
	phoneWidth = 400
	paperWidth = 703 // A4 less its margins
)

// protrudingScript lists what reaches past the window, other than within a table that scrolls or a flame graph's frame.
const protrudingScript = `
	const width = document.documentElement.clientWidth;
	all("details").forEach(e => e.open = true);
	all("body *")
		.filter(e => !e.closest(".scroll > *, .flame > svg > *") && e.getBoundingClientRect().right > width + 1)
		.map(e => e.outerHTML.slice(0, 120))
		.concat(document.documentElement.scrollWidth > width ? ["the page"] : [])
		.slice(0, 5)`

// faintScript lists the text that has less contrast than WCAG asks for, and the lines that have less than half of it.
const faintScript = `
	const linear = v => v <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4;
	const luminance = color => color.match(/[\d.]+/g).slice(0, 3)
		.map(v => linear(v / 255))
		.reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
	const background = e => {
		const color = getComputedStyle(e).backgroundColor;
		return color == "rgba(0, 0, 0, 0)" ? background(e.parentElement) : color;
	};
	const contrast = (e, property) =>
		Math.exp(Math.abs(Math.log(luminance(getComputedStyle(e)[property]) / luminance(background(e)))));
	const hasText = e => [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim());
	all("body *")
		.filter(e => hasText(e) && contrast(e, e.tagName == "text" ? "fill" : "color") < 4.5)
		.concat(all("path.line").filter(e => contrast(e, "stroke") < 2.25))
		.map(e => e.outerHTML.slice(0, 120))
		.slice(0, 5)`

const (
	firstScreenScript = `all(".card")
		.filter(e => e.getBoundingClientRect().bottom <= innerHeight)
		.map(e => e.firstChild.textContent)`
	foreignElementsScript = `all("script, img, x-evil, [onclick]").map(e => e.outerHTML)`
	scrollingTablesScript = `all(".scroll")
		.filter(e => e.scrollWidth > e.clientWidth)
		.map(e => e.textContent.slice(0, 80))`
	// The zoom of a printed page rounds widths, so this allows one pixel more.
	cutOffTablesScript = `all(".scroll")
		.filter(e => e.scrollWidth > e.clientWidth + 1)
		.map(e => e.textContent.slice(0, 80))`
	backgroundScript = `getComputedStyle(document.documentElement).backgroundColor`
)

// writeWordyRun stores a run that has more to say, and at greater length, than the first screen can hold.
func writeWordyRun(t *testing.T) (directory string) {
	t.Helper()
	directory = resulttest.Write(t, options{Seconds: 5, Invalid: true})
	r, err := result.Read(directory)
	if err != nil {
		t.Fatal(err)
	}

	long := strings.Repeat("and then some more words ", 30) + strings.Repeat("x", 300)
	many := slices.Repeat([]string{long}, 9)
	r.Verdict.Diagnosis = &result.Diagnosis{Limit: result.LimitRate, Evidence: many, Next: long, Also: many}
	r.Durability.Durable = new(false)
	r.Durability.Reasons = many
	for i := range r.Verdict.Findings {
		r.Verdict.Findings[i].Message = long
	}

	var text bytes.Buffer
	if err := result.Encode(&text, r); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(directory, result.ResultFile), text.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return directory
}

// expectNone fails if a script lists anything on the open page.
func (b *browser) expectNone(t *testing.T, what, script string) {
	t.Helper()
	if found := evaluate[[]string](t, b, script); len(found) > 0 {
		t.Errorf("%s: %q", what, found)
	}
}

// The subtests share one browser, which is slow to start.
func TestInChromium(t *testing.T) {
	b := newBrowser(t)
	full := resulttest.Write(t, options{
		Seconds: 30, Warmup: 5, CPUs: 256, Nodes: 8, Stacks: 200, StallAt: 9, Invalid: true,
	})
	hostile := resulttest.Write(t, options{Seconds: 5, Stacks: 20, Remote: true, Invalid: true, Hostile: true})
	short := resulttest.Write(t, options{Seconds: 5, Sysbench: true})

	for name, directory := range map[string]string{"full": full, "wordy": writeWordyRun(t)} {
		t.Run(name, func(t *testing.T) {
			b.open(t, render(t, directory))
			b.expectAnswersOnFirstScreen(t)
			b.expectNone(t, "tables that scroll on a desktop", scrollingTablesScript)
			b.expectSafeAndNarrow(t)
		})
	}
	t.Run("hostile", func(t *testing.T) {
		b.open(t, render(t, hostile))
		b.expectAnswersOnFirstScreen(t)
		b.expectSafeAndNarrow(t)
	})
	t.Run("several", func(t *testing.T) {
		b.open(t, render(t, resulttest.Format1(), short))
		b.expectNone(t, "tables that scroll on a desktop", scrollingTablesScript)
		b.expectSafeAndNarrow(t)
	})
	t.Run("sweep", func(t *testing.T) {
		b.open(t, hostileSweepPage(t))
		b.expectNone(t, "too wide for a desktop", protrudingScript)
		b.expectNoRequestsOrMessages(t)
	})
	t.Run("a script that got in would not run", func(t *testing.T) {
		b.open(t, strings.Replace(render(t, short), "<body>", `<body><script>window.ran = true</script>`, 1))
		if evaluate[bool](t, b, "window.ran === true") || len(b.consoleMessages) == 0 {
			t.Errorf("the console has %q", b.consoleMessages)
		}
	})
	t.Run("themes and paper", func(t *testing.T) {
		b.open(t, render(t, full, short))
		b.expectLegible(t, "screen", "light", "rgb(255, 255, 255)")
		b.expectLegible(t, "screen", "dark", "rgb(20, 24, 30)")
		b.expectLegible(t, "print", "dark", "rgb(255, 255, 255)")
		b.resize(t, paperWidth)
		b.expectNone(t, "too wide for paper", protrudingScript)
		b.expectNone(t, "tables too wide for paper", cutOffTablesScript)
	})
	t.Run("length in print", func(t *testing.T) {
		b.open(t, render(t, full))
		if pages := b.countPrintedPages(t); pages < 3 || pages > 10 {
			t.Errorf("it prints on %d pages", pages)
		}
	})
}

func (b *browser) expectAnswersOnFirstScreen(t *testing.T) {
	t.Helper()
	want := []string{"How fast?", "Can I trust it?", "Was it durable?", "What limited it?"}
	if got := evaluate[[]string](t, b, firstScreenScript); !slices.Equal(got, want) {
		t.Errorf("the first screen answers %q", got)
	}
}

// expectSafeAndNarrow checks that the open page holds nothing foreign, and fits both a desktop and a phone.
func (b *browser) expectSafeAndNarrow(t *testing.T) {
	t.Helper()
	b.expectNone(t, "foreign elements", foreignElementsScript)
	b.expectNone(t, "too wide for a desktop", protrudingScript)
	b.resize(t, phoneWidth)
	b.expectNone(t, "too wide for a phone", protrudingScript)
	b.expectNoRequestsOrMessages(t)
}

func (b *browser) expectNoRequestsOrMessages(t *testing.T) {
	t.Helper()
	const pageItself = 1
	if len(b.requests) != pageItself || len(b.consoleMessages) > 0 {
		t.Errorf("the requests are %q, and the console has %q", b.requests, b.consoleMessages)
	}
}

func (b *browser) expectLegible(t *testing.T, medium, theme, background string) {
	t.Helper()
	b.emulate(t, medium, theme)
	if got := evaluate[string](t, b, backgroundScript); got != background {
		t.Errorf("%s in the %s theme has the background %s", medium, theme, got)
	}
	b.expectNone(t, "faint in "+medium+" "+theme, faintScript)
}

func (b *browser) countPrintedPages(t *testing.T) int {
	t.Helper()
	b.emulate(t, "", "light")
	a4 := params{"paperWidth": 8.27, "paperHeight": 11.69} // in inches
	pdf := decode[struct{ Data []byte }](t, b.call(t, "Page.printToPDF", a4))
	return bytes.Count(pdf.Data, []byte("/Type /Page\n"))
}
