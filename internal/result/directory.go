package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// The files of a result directory.
const (
	ResultFile    = "result.json"
	IntervalsFile = "intervals.jsonl"
	SamplesFile   = "samples.jsonl"
	StacksFile    = "stacks.folded"
	ReportFile    = "report.html"
)

// ShardsDirectory is the directory, within a merged result, that holds the results of its shards.
const ShardsDirectory = "shards"

// ReservedBytes is what a disk must have free before a result is begun on it: enough for a short run.
const ReservedBytes = 256 << 10

// Directory is a result directory that is being written. After a write has failed, it still has what it was given:
// a Save that succeeds has stored everything.
type Directory struct {
	Path                       string
	intervals, samples, stacks spool
	made                       []string // the directories that Create made, the innermost first
	saved                      bool
}

// Create claims a directory, which may exist but must hold no result.
// If it holds one, the error is an fs.ErrExist.
func Create(path string) (*Directory, error) {
	d := &Directory{
		Path:      path,
		intervals: spool{path: filepath.Join(path, IntervalsFile)},
		samples:   spool{path: filepath.Join(path, SamplesFile)},
		stacks:    spool{path: filepath.Join(path, StacksFile)},
		made:      missingDirectories(path),
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}

	if exists(filepath.Join(path, ResultFile)) || IsCrashTest(path) {
		return nil, fs.ErrExist
	}
	if err := checkNamesFree(path); err != nil {
		return nil, err
	}
	if err := durable.Probe(path, ReservedBytes); err != nil {
		d.Close()
		return nil, err
	}

	file, err := claimFile(d.intervals.path)
	if err != nil {
		return nil, err
	}
	d.intervals.file = file
	return d, nil
}

// missingDirectories returns a path and its parents as far as they do not exist, the innermost first.
func missingDirectories(path string) []string {
	var missing []string
	for path = filepath.Clean(path); path != "."; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, path)
	}
	return missing
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// claimFile opens and locks a file, and fails with fs.ErrExist if it has content or another command holds it.
// An empty file that no one holds is from a command that was killed before its run began.
func claimFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}

	lockErr := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	if errors.Is(lockErr, syscall.EWOULDBLOCK) || info.Size() > 0 {
		_ = file.Close()
		return nil, fs.ErrExist
	}
	return file, nil
}

// ErrNameTaken refuses a directory with a file that a result would replace.
var ErrNameTaken = errors.New("exists, and a result needs that name")

// checkNamesFree refuses a directory that holds no result, but a file that a result would replace.
func checkNamesFree(path string) error {
	intervals, err := os.Lstat(filepath.Join(path, IntervalsFile))
	hasIntervals := err == nil
	if hasIntervals && !intervals.Mode().IsRegular() {
		return fmt.Errorf("%s %w", filepath.Join(path, IntervalsFile), ErrNameTaken)
	}

	names := []string{SamplesFile, StacksFile}
	if !hasIntervals { // Beside the intervals, these files are from a command that was killed in its first write.
		names = append(names, ResultFile+durable.Unfinished, CrashTestFile+durable.Unfinished)
	}
	for _, name := range names {
		if exists(filepath.Join(path, name)) {
			return fmt.Errorf("%s %w", filepath.Join(path, name), ErrNameTaken)
		}
	}
	return nil
}

func (d *Directory) spools() []*spool { return []*spool{&d.intervals, &d.samples, &d.stacks} }

// Append stores an interval with a single write, so that a killed run leaves whole lines.
func (d *Directory) Append(interval *Interval) error { return addLine(&d.intervals, interval) }

// AppendSample stores a sample as Append does an interval.
func (d *Directory) AppendSample(sample *Sample) error { return addLine(&d.samples, sample) }

// SaveStacks stores a profile's stacks. It is called once.
func (d *Directory) SaveStacks(stacks []Stack) error {
	for _, stack := range stacks {
		d.stacks.waiting.WriteString(stack.String() + "\n")
	}
	return d.stacks.flush()
}

// Save replaces result.json at one stroke, once the other files have all that it sums up. After the run has ended, it
// also flushes them to the disk; before that, flushing would disturb a database on the same disk.
func (d *Directory) Save(r *Result) error {
	for _, s := range d.spools() {
		if err := s.flush(); err != nil {
			return err
		}
		if r.Status == Running {
			continue
		}
		if err := s.sync(); err != nil {
			return err
		}
	}

	if err := writeResult(d.Path, r); err != nil {
		return err
	}
	d.saved = true
	return nil
}

// SaveCopy stores everything in a new directory below another, and returns its path.
func (d *Directory) SaveCopy(r *Result, parent string) (string, error) {
	path, err := os.MkdirTemp(parent, "dbdyno-result-")
	if err != nil {
		return "", err
	}

	var errs []error
	for _, s := range d.spools() {
		errs = append(errs, s.copyTo(path))
	}
	errs = append(errs, writeResult(path, r))
	if err := errors.Join(errs...); err != nil {
		return "", errors.Join(err, os.RemoveAll(path))
	}
	return path, nil
}

func writeResult(directory string, r *Result) error {
	path := filepath.Join(directory, ResultFile)
	file, err := os.Create(path + durable.Unfinished)
	if err != nil {
		return err
	}

	err = Encode(file, r)
	if err == nil && r.Status != Running {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	return os.Rename(file.Name(), path)
}

// Withdraw takes back the result of a run that never began.
func (d *Directory) Withdraw() {
	err := os.Remove(filepath.Join(d.Path, ResultFile))
	d.saved = err != nil
}

// Close ends the writing. If no result was ever saved, it takes back what Create made.
func (d *Directory) Close() {
	var begun []string
	for _, s := range d.spools() {
		if s.file != nil {
			_ = s.file.Close() // Save has reported any failure to write it.
			begun = append(begun, s.path)
		}
	}
	if !d.saved {
		for _, path := range append(begun, d.made...) {
			_ = os.Remove(path) // A directory that is not empty stays.
		}
	}
}

// Encode writes a JSON document as dbdyno stores and prints them.
func Encode[T any](w io.Writer, document *T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
