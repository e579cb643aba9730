package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
)

// spool is a file that only grows. What the disk refuses waits in memory and goes first the next time, so that a disk
// that was full for a while leaves neither a gap nor half a line.
type spool struct {
	path    string
	file    *os.File // once there was something to write
	waiting bytes.Buffer
}

// addLine writes a line of JSON.
func addLine[T Interval | Sample](s *spool, line *T) error {
	if err := json.NewEncoder(&s.waiting).Encode(line); err != nil {
		return err
	}
	return s.flush()
}

func (s *spool) flush() error {
	if s.waiting.Len() == 0 {
		return nil
	}
	if s.file == nil {
		file, err := os.Create(s.path)
		if err != nil {
			return err
		}
		s.file = file
	}
	_, err := s.waiting.WriteTo(s.file)
	return err
}

// sync has the file, if there is one, written to the disk.
func (s *spool) sync() error {
	if s.file == nil {
		return nil
	}
	return s.file.Sync()
}

// copyTo makes the whole file in another directory. It reads the open file, which may have lost its name.
func (s *spool) copyTo(directory string) error {
	if s.file == nil && s.waiting.Len() == 0 {
		return nil
	}
	var whole io.Reader = bytes.NewReader(s.waiting.Bytes())
	if s.file != nil {
		whole = io.MultiReader(io.NewSectionReader(s.file, 0, math.MaxInt64), whole)
	}

	file, err := os.Create(filepath.Join(directory, filepath.Base(s.path)))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, whole)
	return errors.Join(err, file.Sync(), file.Close())
}
