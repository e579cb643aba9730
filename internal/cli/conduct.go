package cli

import (
	"io"

	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
)

var errStars = option.ErrStars

func faultOf(sweep *compare.Sweep) error { return sweep.Fault() }

func sheetViews[T any](document *T, sheet report.Sheet, html, csv func(io.Writer, *T) error) views {
	return views{
		asHTML:     func(w io.Writer) error { return html(w, document) },
		asCSV:      func(w io.Writer) error { return csv(w, document) },
		asMarkdown: func(w io.Writer) error { return export.SheetMarkdown(w, sheet) },
		asJSON:     func(w io.Writer) error { return result.Encode(w, document) },
		asText: func(w io.Writer) error {
			_, err := io.WriteString(w, sheet.Text(report.NewConsole(w, false).Width()))
			return err
		},
	}
}

func sweepViews(sweep *compare.Sweep) views {
	return sheetViews(sweep, report.Sweep(sweep), page.Sweep, export.SweepCSV)
}

func crashTestViews(t *result.CrashTest) views {
	return sheetViews(t, report.CrashTest(t), page.CrashTest, export.CrashTestCSV)
}
