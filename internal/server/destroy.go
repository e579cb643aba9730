package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Destroy ends the server in a directory, and removes what dbdyno made for it, even if that was never finished.
// It returns what else was there, and was left.
func Destroy(ctx context.Context, directory string) (left []string, err error) {
	s, err := open(directory)
	if err != nil {
		return nil, usage.Mark(err)
	}
	release, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer release()
	return s.destroy(ctx)
}

// Removals lists what Destroy would remove.
func Removals(directory string) ([]string, error) {
	s, err := open(directory)
	if err != nil {
		return nil, usage.Mark(err)
	}
	return slices.DeleteFunc(append(s.allFiles(), s.File(specFile)), func(path string) bool { return !kernel.Live.Exists(path) }), nil
}

func (s *Server) allFiles() (own []string) {
	for _, file := range s.ownFiles() {
		if file != Home(s.Directory).snapshots() {
			own = append(own, file, file+durable.Unfinished)
		}
	}
	for _, home := range s.Layout.homes() {
		own = append(own, home.Data(), home.restoring(), home.replaced())
	}
	for _, home := range s.homes() {
		snapshots := kernel.Root(home.snapshots())
		for _, name := range snapshots.List(".", "") {
			isManifest := strings.Contains(name, ".json") && strings.Contains(snapshots.Text(name), `"cloned":`)
			if isManifest || snapshotID.MatchString(name) || strings.HasPrefix(name, probePrefix) || strings.HasSuffix(name, ".json"+durable.Unfinished) {
				own = append(own, snapshots.Path(name))
			}
		}
	}
	if s.Placement.RunFrom != "" {
		own = append(own, s.copyDirectory(s.Placement.RunFrom))
	}
	if u, _ := s.readUndo(); u != nil {
		for _, directory := range u.RunFrom {
			own = append(own, s.copyDirectory(directory))
		}
	}
	return own
}

func (s *Server) destroy(ctx context.Context) (left []string, err error) {
	own, made := s.allFiles(), s.madeHere()
	for _, mount := range kernel.Live.Mounts() {
		if slices.ContainsFunc(own, func(path string) bool { return kernel.Within(mount.Path, path) }) {
			return nil, usage.Mark(fmt.Errorf("a file system is mounted on %s, among the server's files; unmount it first", mount.Path))
		}
	}
	if err := s.stop(ctx, false); err != nil {
		return nil, err
	}
	if s.Ready {
		s.Ready = false
		_ = s.save() // a full disk must not keep it from being emptied
	}
	for _, path := range own {
		err = errors.Join(err, os.RemoveAll(path))
	}
	if err != nil {
		return nil, err // server.json stays, for another attempt
	}
	for _, path := range []string{s.File(specFile), s.File(specFile + durable.Unfinished)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	for i, home := range s.homes() { // a directory that is not empty is named below
		if _ = os.Remove(home.snapshots()); i > 0 {
			_ = os.Remove(string(home))
		}
	}
	removeEmpty(made)
	for _, home := range s.homes() {
		for _, name := range kernel.Root(home).List(".", "") {
			left = append(left, kernel.Root(home).Path(name))
		}
	}
	return left, nil
}

// removeEmpty removes those of the directories that dbdyno made that are empty.
func removeEmpty(made []string) {
	for _, path := range slices.Backward(made) {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			_ = os.Remove(path)
		}
	}
}
