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

// ReadSide reads a sweep, one point of it as SWEEP#NAME, or runs: a result, a directory of results, or several of
// those with commas between them.
func ReadSide(path string) (*Side, error) {
	side := &Side{Path: path}
	if sweep, name, _ := strings.Cut(path, "#"); record.Exists(path) {
		return side, side.readSweep(path, "")
	} else if record.Exists(sweep) {
		return side, side.readSweep(sweep, name)
	}
	paths := []string{path}
	if _, err := os.Lstat(path); err != nil {
		paths = strings.Split(path, ",")
	}
	var runs []run
	for _, path := range paths {
		directories, err := findResults(path)
		for _, directory := range directories {
			stored, readErr := verdict.Read(directory)
			runs, err = append(runs, run{Result: stored, directory: directory}), errors.Join(err, readErr)
		}
		if err != nil {
			return nil, err
		}
	}
	side.group(runs)
	return side, nil
}

func (s *Side) readSweep(path, name string) error {
	sweep, err := ReadSweep(path)
	if err != nil {
		return err
	}
	var names []string
	for _, p := range sweep.Points {
		if names = append(names, p.Name); name == "" || p.Name == name {
			s.Points = append(s.Points, p)
		}
	}
	if len(s.Points) == 0 {
		return fmt.Errorf("%s has no point %q, but: %s", path, name, strings.Join(names, "; "))
	}
	s.findings = slices.DeleteFunc(sweep.Findings, func(f finding.Finding) bool {
		return (f.ID != TopicTrials || name != "") && f.ID != TopicData && f.ID != result.TopicIncomplete
	})
	s.unfinished = sweep.Status != result.Finished
	judgeRepeats(&s.findings, s.Points)
	return nil
}

func findResults(path string) (directories []string, err error) {
	isResult := func(path string) bool {
		_, err := os.Lstat(filepath.Join(path, result.ResultFile))
		return err == nil
	}
	if path = result.DirectoryOf(path); isResult(path) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if below := filepath.Join(path, entry.Name()); isResult(below) {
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

// group makes a point of the runs that did the same work.
func (s *Side) group(runs []run) {
	varied := record.Values{}
	for _, r := range runs[1:] {
		for _, d := range differences(runs[0].Result, r.Result) {
			if d.Unlike || d.Subject == (Subject{Server, "engine"}) {
				varied[d.Key] = ""
			}
		}
	}
	for i, r := range runs {
		if slices.ContainsFunc(runs[:i], r.is) {
			s.findings.Addf(TopicTrials, finding.Warning, "%s is a run that is there twice, and counts once", r.directory)
			continue
		}
		values := record.Values{}
		for key := range varied {
			if value := valueIn(r.Result, key); value != "" {
				values[key] = value
			}
		}
		at := slices.IndexFunc(s.Points, func(p *Point) bool { return p.Name == values.String() })
		if at < 0 {
			at, s.Points = len(s.Points), append(s.Points, &Point{Name: values.String(), Values: values})
		}
		if p := s.Points[at]; r.Verdict.Valid && r.Status == result.Finished {
			p.runs = append(p.runs, r)
		} else {
			p.LeftOut++
			s.findings.Addf(TopicTrials, finding.Warning, "%s is left out: %s", r.directory, Fault(r.Result))
		}
	}
	judgeRepeats(&s.findings, s.Points)
}

// Fault says why a run does not count.
func Fault(r *result.Result) string {
	if len(r.Verdict.Findings) > 0 && !r.Verdict.Valid {
		return r.Verdict.Findings[0].Message
	}
	return "the run was " + string(r.Status)
}

func (r run) is(other run) bool {
	return r.Window.Start.Equal(other.Window.Start) && r.Settings.Seed == other.Settings.Seed && r.Throughput.TPS == other.Throughput.TPS
}

// valueIn is what a run records for a key, which is empty for most that are not flags.
func valueIn(r *result.Result, key string) string {
	if r == nil {
		return ""
	}
	c := conditionsOf(r)
	if key == record.Cores {
		return c[Subject{Hardware, "database's cores"}]
	}
	for _, kind := range []Kind{Workload, Schema, Durability, Server, Client} {
		if value := c[Subject{kind, key}]; value != "" {
			return value
		}
	}
	return ""
}
