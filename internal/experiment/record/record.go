// Package record is the stored form of a sweep or a tuning: what was planned, and how each trial ended. The figures
// themselves are in a result directory for each trial.
package record

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Format is the version of an experiment's directory.
const Format = 1

// File is the record, in an experiment's directory.
const File = "experiment.json"

// Record is that file.
type Record struct {
	Format int           `json:"format"`
	Status result.Status `json:"status"`
	Began  time.Time     `json:"began"`
	// Seconds is the time that it has run, without the pauses before it was resumed.
	Seconds float64 `json:"seconds"`
	Seed    uint64  `json:"seed"`
	Plan    Plan    `json:"plan"`
	Points  []Point `json:"points"`
	// Trials is in the order in which they run.
	Trials []Trial `json:"trials"`
	// Notes is what the reader should know of how it was done.
	Notes  finding.List `json:"notes,omitempty"`
	Tuning *Tuning      `json:"tuning,omitempty"`
	// Syntax is the rules by which the plan's values are read.
	Syntax int `json:"syntax,omitempty"`
	// Fingerprint stands for the plan's values that are not stored.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Point is a configuration: the values in which it departs from the plan's options.
type Point struct {
	Name   string `json:"name"`
	Values Values `json:"values"`
	// Digest stands for what the files that it names held.
	Digest string `json:"digest,omitempty"`
	// FormerDigest is Digest as it is in a record with the Syntax 0.
	FormerDigest string `json:"-"`
}

// Outcome is how a trial ended.
type Outcome string

// The outcomes. Only a valid trial counts.
const (
	Pending Outcome = "pending"
	Valid   Outcome = "valid"
	Invalid Outcome = "invalid"
	Failed  Outcome = "failed" // it has no result
	Pruned  Outcome = "pruned" // it was ended early, since it could not win
)

// Stage is what a trial of a tuning or a search is for.
type Stage string

// The stages, in their order.
const (
	Start   Stage = "start"
	Search  Stage = "search"
	Final   Stage = "final"
	Screen  Stage = "screen"
	Confirm Stage = "confirm"
)

// Trial is one run of a point.
type Trial struct {
	Number  int     `json:"number"`
	Point   int     `json:"point"` // an index
	Round   int     `json:"round,omitempty"`
	Stage   Stage   `json:"stage,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Why says why it is not valid.
	Why string `json:"why,omitempty"`
	// Seconds includes the restore and the start.
	Seconds float64 `json:"seconds,omitempty"`
	// Throughput is NOPM, or else transactions a second, and P99 the latency of the leading transaction.
	Throughput float64 `json:"throughput,omitempty"`
	P99        float64 `json:"p99_ms,omitempty"`
	// A paced run has a grade, the rules that it missed, and mostly an efficiency.
	Grade      result.Grade `json:"grade,omitempty"`
	Missed     []string     `json:"missed,omitempty"`
	Efficiency float64      `json:"efficiency_percent,omitempty"`
}

// Directory is that of the trial's result, within the experiment's.
func (t Trial) Directory() string { return filepath.Join("trials", fmt.Sprintf("%04d", t.Number)) }

// Tuning is what a tuning has decided so far. Its points are given by their indexes, and the first is the starting point.
type Tuning struct {
	Space search.Space `json:"space"`
	// Current is the server with its own settings. It is 0 if those are the starting point's.
	Current int `json:"current"`
	// Leader is the best that the search found, and Winner what is left of it without the changes that did not matter.
	Leader int `json:"leader"`
	Winner int `json:"winner"`
	// Defaults is what the keys of the space that the starting point does not set were in its runs.
	Defaults Values `json:"defaults,omitempty"`
	// Reasons is why each setting of the starting point was suggested.
	Reasons Values `json:"reasons"`
	// KeepsOwn is true if the server's settings are the user's, and so stand unless a gain over them is confirmed.
	KeepsOwn bool `json:"keeps_own,omitempty"`
	// Given is what SET GLOBAL, --config and --set change of the server's settings, for all trials.
	Given []SettingChange `json:"given,omitempty"`
	// Secrets has, by key, the values that stars stand for in the space.
	Secrets map[string]Values `json:"-"`
}

// SettingChange is a setting or a knob that a tuning's recommended files change.
type SettingChange struct {
	Key string `json:"key"`
	// Old is empty for a default that is not known.
	Old string `json:"old"`
	New string `json:"new"`
	// Given is true if the user asked for it.
	Given bool `json:"given"`
}

// Exists reports whether a path is that of an experiment, or of its record.
func Exists(path string) bool {
	_, err := os.Lstat(filepath.Join(DirectoryOf(path), File))
	return err == nil
}

// DirectoryOf takes an experiment's path, or that of its record, and returns the former.
func DirectoryOf(path string) string {
	if filepath.Base(path) == File {
		return filepath.Dir(path)
	}
	return path
}

// Read reads the record of an experiment.
func Read(path string) (*Record, error) {
	path = filepath.Join(DirectoryOf(path), File)
	r, err := durable.ReadJSON[Record](path, "a dbdyno experiment's", Format)
	if err != nil {
		return nil, err
	}
	indexes := []int{0}
	for _, trial := range r.Trials {
		indexes = append(indexes, trial.Point)
	}
	if t := r.Tuning; t != nil {
		indexes = append(indexes, t.Current, t.Leader, t.Winner)
	}
	for _, index := range indexes {
		if index < 0 || index >= len(r.Points) {
			return nil, fmt.Errorf("%s is damaged: it has no point %d", path, index)
		}
	}
	r.Migrate()
	return r, nil
}

// Save stores the record without the secrets in its values, so that a crash leaves the old one or the new.
func (r *Record) Save(directory string) error {
	return durable.WriteJSON(filepath.Join(directory, File), r.Public(), 0o644)
}

// Add plans a further trial.
func (r *Record) Add(point, round int, stage Stage) {
	r.Trials = append(r.Trials, Trial{Number: len(r.Trials) + 1, Point: point, Round: round, Stage: stage, Outcome: Pending})
}

// Count is the number of trials with an outcome.
func (r *Record) Count(outcome Outcome) (count int) {
	for _, trial := range r.Trials {
		if trial.Outcome == outcome {
			count++
		}
	}
	return count
}
