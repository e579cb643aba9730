package result

import (
	"bufio"
	"bytes"
	"cmp"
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
	} else if err != nil {
		return nil, err
	}
	if r.Engine.Embedded { // SQLite has no other level, and earlier results name the one that was asked for
		r.Settings.Isolation = "serializable"
	}
	r.hideSecrets()
	if r.Status == Running {
		summary := NewSummary()
		if err := cmp.Or(ReadIntervals(path, summary.Add), ReadSamples(path, summary.AddSample)); err != nil {
			return nil, err
		}
		summary.Fill(r)
	}
	return r, nil
}

// DirectoryOf takes a result directory's path, or that of its result.json or its page, and returns the former.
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

// Intervals is the stored intervals. An error ends them.
func Intervals(path string) iter.Seq2[*Interval, error] {
	return func(yield func(*Interval, error) bool) {
		enough := errors.New("no more are wanted")
		err := readLines(filepath.Join(path, IntervalsFile), func(line []byte) error {
			var interval Interval
			if err := json.Unmarshal(line, &interval); err != nil {
				return err
			}
			for name, tally := range interval.Transactions {
				if tally == nil || tally.Latencies.Count() != tally.Completed {
					return fmt.Errorf("the histogram of %s does not match its count", name)
				}
			}
			if !yield(&interval, nil) {
				return enough
			}
			return nil
		})
		if err != nil && !errors.Is(err, enough) {
			yield(nil, err)
		}
	}
}

// ReadSamples hands over each stored sample, of which there may be none. Those of one source are in order.
func ReadSamples(path string, each func(*Sample)) error {
	return ifThere(readLines(filepath.Join(path, SamplesFile), func(line []byte) error {
		var sample Sample
		if err := json.Unmarshal(line, &sample); err != nil {
			return err
		}
		if (sample.Source == Database && sample.Database == nil) || (sample.Source != Database && sample.Machine == nil) {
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
	return stacks, ifThere(err)
}

func ifThere(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readLines leaves out a last line that was cut short.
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
		if err == nil {
			err = each(line)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
}
