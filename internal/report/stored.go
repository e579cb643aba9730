package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Stored is the content of one directory. Exactly one of Run, Sweep and CrashTest is set.
type Stored struct {
	Directory string
	Run       *result.Result
	Sweep     *compare.Sweep
	CrashTest *result.CrashTest
}

// Status says how far the command that stored the data got.
func (s Stored) Status() result.Status {
	switch {
	case s.Sweep != nil:
		return s.Sweep.Status
	case s.CrashTest != nil:
		return s.CrashTest.Status
	default:
		return s.Run.Status
	}
}

// Valid reports whether the figures can be used. A sweep or a crash test must also have finished.
func (s Stored) Valid() bool {
	switch {
	case s.Sweep != nil:
		return s.Sweep.Status == result.Finished && s.Sweep.Valid()
	case s.CrashTest != nil:
		return s.CrashTest.Status == result.Finished && s.CrashTest.Verdict.Valid
	default:
		return s.Run.Verdict.Valid
	}
}

// Depth says how much of a run a document covers.
type Depth uint8

const (
	// Brief covers result.json alone, which is all that text, Markdown and CSV show.
	Brief Depth = iota
	// Detailed adds what only a page shows. It reads the intervals and samples, which takes seconds for a long run.
	Detailed
)

// Of returns the document of one directory.
func Of(stored Stored, depth Depth) *Document {
	article := stored.article(depth, shortNames([]string{stored.Directory})[0])
	article.ID = summaryID
	if stored.Run != nil {
		article.ID = runID(0)
	}
	return &Document{Title: titleOf(&article), Articles: []Article{article}, Records: stored.records()}
}

// OfSeveral returns one document for the directories that a user named together.
func OfSeveral(all []Stored, depth Depth) *Document {
	runs := slices.DeleteFunc(slices.Clone(all), func(s Stored) bool { return s.Run == nil })
	runNames := shortNames(directoriesOf(runs))

	d := &Document{Collection: true}
	if len(runs) > 1 {
		d.Articles = append(d.Articles, overview(runs, runNames))
	}
	runsSeen := 0
	for _, stored := range all {
		if stored.Run == nil {
			d.Articles = append(d.Articles, stored.captionedSummary())
			continue
		}
		article := stored.article(depth, runNames[runsSeen])
		article.ID = runID(runsSeen)
		d.Articles = append(d.Articles, article)
		runsSeen++
	}
	for i, article := range d.ByKind() {
		if article.ID == "" {
			article.ID = fmt.Sprint(summaryID, i+1)
		}
	}

	onlyRuns := len(runs) == len(all)
	if onlyRuns {
		d.Title = titleOf(&d.Articles[0])
		d.Records = runRecords(runs)
	} else {
		d.Title = wording.Count(len(all), "result")
		d.Records = joinedRecords(all)
	}
	if !onlyRuns || len(runs) == 1 {
		d.Heading = wording.Count(len(all), "stored result") + " of dbdyno" // publish.IsReport looks for this
	}
	return d
}

// summaryID is the ID of the article of a sweep, a crash test or a comparison, or the start of that ID.
const summaryID = "sheet"

func runID(index int) string {
	return fmt.Sprint("r", index+1)
}

func titleOf(article *Article) string {
	if article.Alarm != "" {
		return invalidPrefix + article.Title
	}
	return article.Title
}

// article returns an article without an ID. name is what a page calls a run.
func (s Stored) article(depth Depth, name string) Article {
	var article Article
	switch {
	case s.Sweep != nil:
		article = sweepArticle(s.Sweep)
	case s.CrashTest != nil:
		article = crashTestArticle(s.CrashTest)
	default:
		article = runArticle(s.Run, s.Directory, name, depth)
	}
	article.Path = s.Directory
	return article
}

// captionedSummary returns the article of a sweep or a crash test among others. Sweeps often have the same title,
// so a sweep also gets the name of its directory.
func (s Stored) captionedSummary() Article {
	article := s.article(Brief, "")
	if s.Sweep != nil {
		article.Caption = shortNames([]string{s.Directory})[0]
	}
	return article
}

func directoriesOf(all []Stored) []string {
	directories := make([]string, len(all))
	for i, stored := range all {
		directories[i] = stored.Directory
	}
	return directories
}

// shortNames returns as little of the end of each path as tells it from the others. A page is sent on to other
// people, who need not learn the whole path.
func shortNames(directories []string) []string {
	paths := make([][]string, len(directories))
	for i, directory := range directories {
		path, err := filepath.Abs(result.DirectoryOf(directory))
		if err != nil {
			path = directory
		}
		paths[i] = strings.Split(path, "/")
	}

	names := make([]string, len(paths))
	for i, path := range paths {
		length := 1
		for isAmbiguous(path, length, paths) {
			length++
		}
		names[i] = pathEnd(path, length)
	}
	return names
}

// isAmbiguous reports whether a different path has the same last elements.
func isAmbiguous(path []string, length int, paths [][]string) bool {
	return slices.ContainsFunc(paths, func(other []string) bool {
		return pathEnd(other, length) == pathEnd(path, length) && !slices.Equal(other, path)
	})
}

func pathEnd(path []string, length int) string {
	return strings.Join(path[max(len(path)-length, 0):], "/")
}
