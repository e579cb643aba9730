package compare

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Side is one of two things that are compared.
type Side struct {
	Path   string   `json:"path"`
	Points []*Point `json:"points"`
	Curves []Curve  `json:"curves,omitempty"`

	findings   finding.List
	unfinished bool
}

// ReadSide reads a sweep, one point of it as SWEEP#NAME, or runs. Runs are a result, a directory of results, or
// several such paths with commas between them.
func ReadSide(path string) (*Side, error) {
	side := &Side{Path: path}
	if record.Exists(path) {
		return side, side.readSweep(path, "")
	}
	if sweepPath, pointName, _ := strings.Cut(path, "#"); record.Exists(sweepPath) {
		return side, side.readSweep(sweepPath, pointName)
	}

	paths := []string{path}
	if _, err := os.Lstat(path); err != nil {
		paths = strings.Split(path, ",")
	}
	var runs []run
	for _, path := range paths {
		more, err := readRuns(path)
		if err != nil {
			return nil, err
		}
		runs = append(runs, more...)
	}
	side.groupIntoPoints(runs)
	return side, nil
}

// readSweep takes the point of a name, or all points if the name is empty.
func (s *Side) readSweep(path, pointName string) error {
	sweep, err := ReadSweep(path)
	if err != nil {
		return err
	}

	wholeSweep := pointName == ""
	for _, point := range sweep.Points {
		if wholeSweep || point.Name == pointName {
			s.Points = append(s.Points, point)
		}
	}
	if len(s.Points) == 0 {
		return fmt.Errorf("%s has no point %q, but: %s", path, pointName, joinNames(sweep.Points))
	}

	for _, found := range sweep.Findings {
		if found.ID == TopicData || found.ID == result.TopicIncomplete || (found.ID == TopicTrials && wholeSweep) {
			s.findings = append(s.findings, found)
		}
	}
	s.unfinished = sweep.Status != result.Finished
	judgeRepeats(&s.findings, s.Points)
	return nil
}

// readRuns reads a result, or the results in a directory. It reports every result that it cannot read.
func readRuns(path string) ([]run, error) {
	directories, err := findResults(path)
	var runs []run
	for _, directory := range directories {
		stored, readErr := verdict.Read(directory)
		err = errors.Join(err, readErr)
		runs = append(runs, run{Result: stored, directory: directory})
	}
	return runs, err
}

func findResults(path string) ([]string, error) {
	path = result.DirectoryOf(path)
	if holdsResult(path) {
		return []string{path}, nil
	}

	var directories []string
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if below := filepath.Join(path, entry.Name()); holdsResult(below) {
			directories = append(directories, below)
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no %s", path)
	case len(directories) == 0:
		return nil, fmt.Errorf("%s is no result, no sweep and no directory of results", path)
	default:
		return directories, err
	}
}

func holdsResult(directory string) bool {
	_, err := os.Lstat(filepath.Join(directory, result.ResultFile))
	return err == nil
}

// groupIntoPoints makes a point of the runs that did the same work on the same engine.
func (s *Side) groupIntoPoints(runs []run) {
	keys := distinguishingKeys(runs)
	for i, r := range runs {
		if slices.ContainsFunc(runs[:i], r.isSameAs) {
			s.findings.Addf(TopicTrials, finding.Warning,
				"%s is a run that is there twice, and counts once", r.directory)
			continue
		}

		values := record.Values{}
		for _, key := range keys {
			if value := recordedValue(r.Result, key); value != "" {
				values[key] = value
			}
		}
		point := s.pointFor(values)
		if r.Verdict.Valid && r.Status == result.Finished {
			point.runs = append(point.runs, r)
		} else {
			point.LeftOut++
			s.findings.Addf(TopicTrials, finding.Warning, "%s is left out: %s", r.directory, WhyLeftOut(r.Result))
		}
	}
	judgeRepeats(&s.findings, s.Points)
}

// distinguishingKeys returns the keys in which some runs did different work, or had another engine.
func distinguishingKeys(runs []run) []string {
	var keys []string
	for _, r := range runs[1:] {
		for _, difference := range differences(runs[0].Result, r.Result) {
			if difference.Unlike || difference.Subject == engineName {
				keys = appendIfMissing(keys, difference.Key)
			}
		}
	}
	return keys
}

// pointFor returns the point with some values, and adds it if the side has none.
func (s *Side) pointFor(values record.Values) *Point {
	name := values.String()
	for _, point := range s.Points {
		if point.Name == name {
			return point
		}
	}
	point := &Point{Name: name, Values: values}
	s.Points = append(s.Points, point)
	return point
}

// WhyLeftOut says why a run does not count.
func WhyLeftOut(r *result.Result) string {
	if len(r.Verdict.Findings) > 0 && !r.Verdict.Valid {
		return r.Verdict.Findings[0].Message
	}
	return "the run was " + string(r.Status)
}
