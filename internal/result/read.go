package result

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// Read reads a result directory, given by its path or that of its result.json. The figures of a run that
// has not ended are brought up to its last stored interval, but its verdict is not.
func Read(path string) (*Result, error) {
	path = DirectoryOf(path)
	r, err := durable.ReadJSON[Result](filepath.Join(path, ResultFile), "a dbdyno result", Format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not the directory of a result: %w", path, err)
	}
	if err != nil {
		return nil, err
	}

	if r.Engine.Embedded { // SQLite has no other level, and earlier results name the level that was asked for.
		r.Settings.Isolation = "serializable"
	}
	r.hideSecrets()
	if r.Status != Running {
		return r, nil
	}

	summary := NewSummary()
	if err := ReadIntervals(path, summary.Add); err != nil {
		return nil, err
	}
	if err := ReadSamples(path, summary.AddSample); err != nil {
		return nil, err
	}
	summary.Fill(r)
	return r, nil
}

// DirectoryOf returns a result's directory, given the path of the directory itself, its result.json or its page.
func DirectoryOf(path string) string {
	if name := filepath.Base(path); name == ResultFile || name == ReportFile || name == CrashTestFile {
		return filepath.Dir(path)
	}
	return path
}

// ReadIntervals hands over each stored interval.
func ReadIntervals(path string, each func(*Interval)) error {
	for interval, err := range Intervals(path) {
		if err != nil {
			return err
		}
		each(interval)
	}
	return nil
}

// errEnough ends the reading of lines early.
var errEnough = errors.New("no more lines are wanted")

// Intervals returns the stored intervals. An error ends them.
func Intervals(path string) iter.Seq2[*Interval, error] {
	return func(yield func(*Interval, error) bool) {
		err := readLines(filepath.Join(path, IntervalsFile), func(line []byte) error {
			interval, err := parseInterval(line)
			if err != nil {
				return err
			}
			if !yield(interval, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

func parseInterval(line []byte) (*Interval, error) {
	var interval Interval
	if err := json.Unmarshal(line, &interval); err != nil {
		return nil, err
	}
	for name, tally := range interval.Transactions {
		if tally == nil || tally.Latencies.Count() != tally.Completed {
			return nil, fmt.Errorf("the histogram of %s does not match its count", name)
		}
	}
	return &interval, nil
}

// ReadSamples hands over each stored sample, of which there may be none. The samples of one source are in order.
func ReadSamples(path string, each func(*Sample)) error {
	return ignoreMissing(readLines(filepath.Join(path, SamplesFile), func(line []byte) error {
		var sample Sample
		if err := json.Unmarshal(line, &sample); err != nil {
			return err
		}
		if sample.isEmpty() {
			return fmt.Errorf("the sample of the %s is empty", sample.Source)
		}
		each(&sample)
		return nil
	}))
}

// ReadStacks returns the stacks of a profile, if there is one.
func ReadStacks(path string) (stacks []Stack, err error) {
	err = readLines(filepath.Join(path, StacksFile), func(line []byte) error {
		stack, err := parseStack(string(bytes.TrimSpace(line)))
		stacks = append(stacks, stack)
		return err
	})
	return stacks, ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readLines hands over each line of a file. It leaves out a last line that was cut short.
func readLines(path string, each func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReader(file)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
		if err := each(line); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
}
