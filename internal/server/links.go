package server

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// link is a file in the server's data that stands for another path: a symbolic link, or a file with
// FileTraits.LinkExtension.
type link struct{ path, target string }

// outsideLinks lists the links that lead out of the server's own data. The server may be running, so a file may go
// meanwhile.
func (s *Server) outsideLinks() ([]link, error) {
	var links []link
	files := s.traits().Files
	err := s.walkData(func(path string, entry fs.DirEntry) error {
		target := files.linkTarget(path, entry)
		if target != "" && !s.holdsData(target) {
			links = append(links, link{path: path, target: target})
		}
		return nil
	})
	return links, err
}

// linkTarget returns the clean, absolute path that a file stands for. It is empty if the file is no link to data.
func (t FileTraits) linkTarget(path string, entry fs.DirEntry) string {
	var target string
	switch {
	case t.LinkExtension != "" && filepath.Ext(path) == t.LinkExtension:
		content, _ := os.ReadFile(path)
		target = strings.TrimSpace(string(content))
	case entry.Type()&fs.ModeSymlink != 0 && !slices.Contains(t.IgnoredLinks, entry.Name()):
		target, _ = os.Readlink(path)
	}

	switch {
	case target == "":
		return ""
	case filepath.IsAbs(target):
		return filepath.Clean(target)
	default:
		return filepath.Join(filepath.Dir(path), target)
	}
}

// holdsData reports whether a path is among the files that the server uses.
func (s *Server) holdsData(path string) bool {
	return slices.ContainsFunc(s.homes(), func(home Home) bool { return kernel.Within(path, home.Data()) })
}

// walkData visits every file that the server uses, with the server's rights. It passes over a file that has gone.
func (s *Server) walkData(visit func(path string, entry fs.DirEntry) error) error {
	for _, home := range s.homes() {
		err := s.Account.walk(home.Data(), func(path string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err != nil {
				return err
			}
			return visit(path, entry)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNoOutsideLinks finds files of the server that a snapshot would leave out, which would make its restore corrupt.
func (s *Server) checkNoOutsideLinks() error {
	links, err := s.outsideLinks()
	if err != nil || len(links) == 0 {
		return err
	}
	return usage.Errorf("the server keeps files in %s, which dbdyno did not make and so would not restore; "+
		"drop what is there, and give a server such directories with `server create --tablespace`", links[0].target)
}

// retarget makes a link lead elsewhere, in one step.
func (l link) retarget(target string) error {
	info, err := os.Lstat(l.path)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		return durable.Write(l.path, []byte(target), info.Mode().Perm())
	}

	fresh := l.path + durable.Unfinished
	if err := os.RemoveAll(fresh); err != nil {
		return err
	}
	if err := os.Symlink(target, fresh); err != nil {
		return err
	}
	if err := os.Rename(fresh, l.path); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(l.path))
}
