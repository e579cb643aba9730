package page

import (
	"fmt"
	"io"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Several writes one page for runs, which are given by their directories, and for experiments and crash tests.
func Several(w io.Writer, runs []string, sweeps []*compare.Sweep, crashTests []*result.CrashTest) error {
	if len(sweeps)+len(crashTests) == 0 {
		return Results(w, runs)
	}
	var whole document
	if len(runs) > 0 {
		var err error
		if whole, err = resultsDocument(runs); err != nil {
			return err
		}
	}
	for _, sweep := range sweeps {
		d := sweepDocument(sweep)
		d.Articles[0].Lines = append(shortNames([]string{sweep.Directory}), d.Articles[0].Lines...)
		whole.addSheet(d)
	}
	for _, test := range crashTests {
		whole.addSheet(sheet(report.CrashTest(test), section{}, section{}))
	}
	whole.Title = report.Count(len(runs)+len(sweeps)+len(crashTests), "result") + " · dbdyno"
	return whole.write(w)
}

func (d *document) addSheet(other *document) {
	sheet := other.Articles[0]
	sheet.ID = fmt.Sprint("sheet", len(d.Articles)+1)
	d.Articles = append(d.Articles, sheet)
	for _, line := range other.Footer {
		if !slices.Contains(d.Footer, line) {
			d.Footer = append(d.Footer, line)
		}
	}
}
