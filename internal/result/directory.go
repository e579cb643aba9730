package result

import (
	"cmp"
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
	in := func(name string) spool { return spool{path: filepath.Join(path, name)} }
	d := &Directory{Path: path, intervals: in(IntervalsFile), samples: in(SamplesFile), stacks: in(StacksFile)}
	for missing := filepath.Clean(path); ; missing = filepath.Dir(missing) {
		if _, err := os.Lstat(missing); !errors.Is(err, fs.ErrNotExist) || missing == "." {
			break
		}
		d.made = append(d.made, missing)
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(path, ResultFile)); err == nil || IsCrashTest(path) {
		return nil, fs.ErrExist
	}
	if err := checkNamesFree(path); err != nil {
		return nil, err
	}
	if err := durable.Probe(path, ReservedBytes); err != nil {
		d.Close()
		return nil, err
	}
	file, err := os.OpenFile(d.intervals.path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	// An empty file that no one holds is from a command that was killed before its run began.
	held := errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	if info, err := file.Stat(); held || err != nil || info.Size() > 0 {
		_ = file.Close()
		return nil, cmp.Or(err, fs.ErrExist)
	}
	d.intervals.file = file
	return d, nil
}

// ErrNameTaken is for a directory with a file that a result would replace.
var ErrNameTaken = errors.New("exists, and a result needs that name")

// checkNamesFree is for a directory without a result.
func checkNamesFree(path string) error {
	intervals, err := os.Lstat(filepath.Join(path, IntervalsFile))
	if err == nil && !intervals.Mode().IsRegular() {
		return fmt.Errorf("%s %w", filepath.Join(path, IntervalsFile), ErrNameTaken)
	}
	names := []string{SamplesFile, StacksFile}
	if err != nil { // beside the intervals, these are what a command left that was killed in its first write
		names = append(names, ResultFile+durable.Unfinished, CrashTestFile+durable.Unfinished)
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(path, name)); err == nil {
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
		err := s.flush()
		if err == nil && s.file != nil && r.Status != Running {
			err = s.file.Sync()
		}
		if err != nil {
			return err
		}
	}
	err := writeResult(d.Path, r)
	d.saved = d.saved || err == nil
	return err
}

// SaveCopy stores everything in a new directory below another, and returns its path.
func (d *Directory) SaveCopy(r *Result, parent string) (string, error) {
	path, err := os.MkdirTemp(parent, "dbdyno-result-")
	if err != nil {
		return "", err
	}
	for _, s := range d.spools() {
		err = errors.Join(err, s.copyTo(path))
	}
	if err = errors.Join(err, writeResult(path, r)); err != nil {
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
	if err = Encode(file, r); err == nil && r.Status != Running {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	return os.Rename(file.Name(), path)
}

// Withdraw takes back the result of a run that never began.
func (d *Directory) Withdraw() {
	d.saved = os.Remove(filepath.Join(d.Path, ResultFile)) != nil
}

// Close ends the writing. If no result was ever saved, it takes back what Create made.
func (d *Directory) Close() {
	var begun []string
	for _, s := range d.spools() {
		if s.file != nil {
			_ = s.file.Close() // Save has reported any failure to write it
			begun = append(begun, s.path)
		}
	}
	if !d.saved {
		for _, path := range append(begun, d.made...) {
			_ = os.Remove(path) // a directory that is not empty stays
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
