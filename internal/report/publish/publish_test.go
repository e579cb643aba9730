package publish

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/report/console"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func TestNothingIsWrittenIfOnePathHoldsNoResult(t *testing.T) {
	var stdout strings.Builder
	output := Output{Stdout: &stdout, Console: console.New(io.Discard, true)}
	page := filepath.Join(t.TempDir(), "page.html")
	missing := filepath.Join(t.TempDir(), "missing")

	err := output.ShowStored([]string{resulttest.Format1(), missing}, Request{File: page})
	if !usage.Is(err) {
		t.Errorf("got %v, want a usage error", err)
	}
	if _, err := os.Stat(page); err == nil || stdout.Len() > 0 {
		t.Errorf("it wrote the page, or printed %q", stdout.String())
	}
}

func TestAPageThatCannotBeSavedIsOnlyAWarning(t *testing.T) {
	directory := resulttest.Write(t, resulttest.Options{Seconds: 5})
	r, err := result.Read(directory)
	if err != nil {
		t.Fatal(err)
	}
	const notes = "my notes"
	page := filepath.Join(directory, result.ReportFile)
	if err := os.WriteFile(page, []byte(notes), 0o644); err != nil {
		t.Fatal(err)
	}

	var stderr strings.Builder
	Output{Console: console.New(&stderr, true)}.SaveRunPage(r, directory)

	said := stderr.String()
	if !strings.HasPrefix(said, "warning: there is no report.html") || !strings.HasSuffix(said, directory+"\n") {
		t.Errorf("it said %q", said)
	}
	if content, err := os.ReadFile(page); err != nil || string(content) != notes {
		t.Errorf("the user's file now holds %.30q, %v", content, err)
	}
}

func TestTextFromAnyTerminalIsRecognized(t *testing.T) {
	r, err := result.Read(resulttest.Format1())
	if err != nil {
		t.Fatal(err)
	}
	for _, width := range []int{40, 80, 110} {
		if text := RunText(r, width); !IsReport([]byte(text)) {
			t.Errorf("this is not taken for a report:\n%s", text)
		}
	}
}
