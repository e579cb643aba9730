package page

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/digest"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Results writes the page of one or more result directories. It writes nothing if one holds no result.
func Results(w io.Writer, directories []string) error {
	d, err := resultsDocument(directories)
	if err != nil {
		return err
	}
	return d.write(w)
}

func resultsDocument(directories []string) (document, error) {
	var d document
	var results []*result.Result
	for _, directory := range directories {
		r, err := verdict.Read(directory)
		if err != nil {
			return d, err
		}
		results = append(results, r)
	}
	names := shortNames(directories)
	for i, r := range results {
		d.Articles = append(d.Articles, load(result.DirectoryOf(directories[i]), r).article(articleID(i), names[i]))
	}
	if len(results) != 1 {
		d.Articles = slices.Insert(d.Articles, 0, overview(names, results))
	}
	if d.Title = d.Articles[0].Title + " · dbdyno"; d.Articles[0].Alarm != "" {
		d.Title = "INVALID: " + d.Title
	}
	if slices.ContainsFunc(results, func(r *result.Result) bool { return r.Throughput.NOPM != nil }) {
		d.Footer = append(d.Footer, report.Notice)
	}
	d.Footer = append(d.Footer, "Made by dbdyno from stored results. Figures cover the window and leave out the warm-up. A MB is 1,024 kB of 1,024 bytes.")
	return d, nil
}

func articleID(i int) string { return fmt.Sprint("r", i+1) }

// shortNames is as little of the end of each path as tells it from the others, since a page is sent on.
func shortNames(directories []string) []string {
	var paths [][]string
	for _, directory := range directories {
		path, err := filepath.Abs(result.DirectoryOf(directory))
		if err != nil {
			path = directory
		}
		paths = append(paths, strings.Split(path, "/"))
	}
	end := func(path []string, n int) string { return strings.Join(path[max(len(path)-n, 0):], "/") }
	names := make([]string, len(paths))
	for i, path := range paths {
		n := 1
		for slices.ContainsFunc(paths, func(other []string) bool { return end(other, n) == end(path, n) && !slices.Equal(other, path) }) {
			n++
		}
		names[i] = end(path, n)
	}
	return names
}

func overview(names []string, results []*result.Result) article {
	t := newTable(digest.Comparison(names, results), prose, prose, prose, word, prose)
	for i, r := range results {
		row := t.Rows[i]
		row[0].Link, row[2].Tone, row[3].Tone = articleID(i), digest.Trust(r).Tone, digest.Durability(r).Tone
		for n := 7; n < len(row) && !r.Verdict.Valid; n++ {
			row[n].Struck = true
		}
	}
	return article{ID: "all", Title: report.Count(len(results), "result"), Sections: []section{{ID: "table", Blocks: []block{{Table: t, Note: digest.ComparisonNote}}}}}
}
