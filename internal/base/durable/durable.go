// Package durable writes the small files on which a recovery depends, so that a crash leaves each one whole,
// with its old content or its new.
package durable

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Unfinished ends the name of a file that is being written.
const Unfinished = ".new"

// Write replaces a file, which gets the mode whatever the umask is.
func Write(path string, content []byte, mode fs.FileMode) error {
	_ = os.Remove(path + Unfinished)
	file, err := os.OpenFile(path+Unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	return Sync(filepath.Dir(path))
}

// WriteJSON is Write for a document.
func WriteJSON[T any](path string, document *T, mode fs.FileMode) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return Write(path, text.Bytes(), mode)
}

// ReadJSON reads a document whose key "format" is from 1 to newest. what names its kind, as in "a dbdyno result".
func ReadJSON[T any](path, what string, newest int) (*T, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The version is read by itself, since the rest of a later format may not fit.
	var version struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(text, &version); err != nil || version.Format < 1 {
		return nil, fmt.Errorf("%s is not %s", path, what)
	}
	if version.Format > newest {
		return nil, fmt.Errorf("%s has format %d, and this dbdyno reads up to %d; use a newer one",
			path, version.Format, newest)
	}
	var document T
	if err := json.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &document, nil
}

// Probe fails unless a file of that size can be written in a directory now. It leaves nothing there.
func Probe(directory string, size int) error {
	file, err := os.CreateTemp(directory, ".probe-")
	if err == nil {
		_ = os.Remove(file.Name())
		_, err = file.Write(make([]byte, size))
		closeErr := file.Close()
		err = cmp.Or(err, closeErr)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Op, failure.Path = "write in", directory
	}
	return err
}

// Sync flushes a file or a directory to the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Lock keeps other commands from a directory until it is released, or this process ends.
func Lock(directory string) (release func(), err error) {
	file, err := os.Open(directory)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another dbdyno command is working on %s; wait for it to end", directory)
		}
		return nil, fmt.Errorf("lock %s: %w", directory, err)
	}
	return func() {
		// Closing is not enough while a child that has yet to exec shares the file.
		_ = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close())
	}, nil
}
