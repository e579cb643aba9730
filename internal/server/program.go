package server

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// programCopyDirectory returns the server's own directory in a tmpfs. It is empty if runFrom is.
func (s *Server) programCopyDirectory(runFrom string) string {
	if runFrom == "" {
		return ""
	}
	name := s.prefix() + "program"
	if s.Copy || s.isCopy() { // a copy has the original's id
		name = fmt.Sprint(name, "-", s.inode())
	}
	return filepath.Join(runFrom, name)
}

func (s *Server) programCopyPath() string {
	return filepath.Join(s.programCopyDirectory(s.Placement.RunFrom), s.Path)
}

// removeUnusedProgramCopy removes the copy of the program in one tmpfs, unless that is the tmpfs still in use.
func (s *Server) removeUnusedProgramCopy(runFrom, inUse string) {
	if runFrom != inUse {
		_ = os.RemoveAll(s.programCopyDirectory(runFrom))
	}
}

// copyProgram returns the program to run. A copy is made anew for each start, since a tmpfs is lost at a reboot.
// The servers look for their libraries, plugins and messages by paths relative to the program, so the copy sits in a
// replica of the program's directories, with links to those files.
func (s *Server) copyProgram() (string, error) {
	replica := s.programCopyDirectory(s.Placement.RunFrom)
	if replica == "" {
		return s.Path, nil
	}

	// Others can write to a tmpfs, so the directory has to be a new one.
	if err := os.RemoveAll(replica); err != nil {
		return "", err
	}
	if err := os.Mkdir(replica, 0o700); err != nil {
		return "", err
	}
	if err := os.Chmod(replica, 0o755); err != nil {
		return "", err
	}

	if err := replicateDirectories(s.Path, replica); err != nil {
		return "", err
	}
	return s.programCopyPath(), copyExecutable(s.Path, s.programCopyPath())
}

// replicateDirectories makes each directory on the way to a program below the replica, with the links that it needs.
func replicateDirectories(program, replica string) error {
	directory := "/"
	for _, step := range strings.Split(program, "/")[1:] {
		if err := linkSiblings(program, replica, directory, step); err != nil {
			return err
		}
		directory = filepath.Join(directory, step)
		if directory == program {
			break
		}
		if err := makeOpenDirectory(filepath.Join(replica, directory)); err != nil {
			return err
		}
	}
	return nil
}

// linkSiblings links what the program needs of a directory into the replica, but for the next step on the way.
func linkSiblings(program, replica, directory, step string) error {
	entries, _ := os.ReadDir(directory) // one that cannot be listed holds nothing of the server's
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(directory, name)
		var target string
		switch {
		case name == step:
			continue
		case directory != "/" && (name == "share" || strings.HasPrefix(name, "lib")):
			target = path
		case directory == filepath.Dir(program) && leadsTo(path, program):
			target = step // a program may look for itself under another of its names
		default:
			continue
		}
		if err := os.Symlink(target, filepath.Join(replica, path)); err != nil {
			return err
		}
	}
	return nil
}

func leadsTo(link, path string) bool {
	target, err := filepath.EvalSymlinks(link)
	return err == nil && target == path
}

func copyExecutable(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()

	duplicate, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(duplicate, original)
	return errors.Join(err, duplicate.Chmod(0o755), duplicate.Close())
}
