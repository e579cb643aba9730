package server

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// A server's files name each other by absolute paths, in server.json and in links. This file keeps those paths from
// leading a moved server nowhere, and from leading a copy into the original.

// holdsSameServer reports whether a directory has this server, or a copy of it.
func (s *Server) holdsSameServer(directory string) bool {
	spec, err := readSpec(directory)
	return err == nil && spec.ID == s.ID
}

// isCopy is also true after a move to another file system.
func (s *Server) isCopy() bool { return s.Inode != s.inode() || s.hasOriginalsInode() }

// hasOriginalsInode is true of a copy on another file system that happens to have the same inode there.
func (s *Server) hasOriginalsInode() bool {
	sameInode := inodeOf(s.Origin) == s.inode()
	otherDevice := deviceOf(s.Origin) != deviceOf(s.Directory)
	return sameInode && otherDevice && s.holdsSameServer(s.Origin)
}

// rebase returns where a path is now, if it was in the directory that the server was last in.
func (s *Server) rebase(path string) string {
	if !kernel.Within(path, s.Origin) {
		return path
	}
	return s.Directory + strings.TrimPrefix(path, s.Origin)
}

// rebaseHomes finds the log and the tablespaces that were inside the server's directory, and so have come with it.
func (s *Server) rebaseHomes() {
	if s.Layout.Log != "" {
		s.Layout.Log = s.rebaseHome(s.Layout.Log)
	}
	for name, home := range s.Layout.Tablespaces {
		s.Layout.Tablespaces[name] = s.rebaseHome(home)
	}
}

func (s *Server) rebaseHome(home Home) Home {
	if moved := s.rebase(string(home)); kernel.Live.Exists(moved) {
		return Home(moved)
	}
	return home
}

// checkOwnHomes refuses a copy whose log, tablespaces or snapshots are the original's.
func (s *Server) checkOwnHomes() error {
	if !s.isCopy() {
		return nil
	}
	paths := []string{s.File(RunDirectory)}
	for _, home := range s.homes() {
		paths = append(paths, home.Data(), home.snapshots())
	}
	for _, path := range paths {
		if resolved, err := resolve(path); err != nil || !kernel.Within(resolved, s.Directory) {
			return s.copyError("would share that one's log or tablespaces")
		}
	}
	return nil
}

func (s *Server) copyError(why string) error {
	return usage.Errorf("%s is a copy of another server's directory, and %s; remove it with rm. "+
		"If it has been moved to another file system instead, set directory_inode to %d in its %s",
		s.Directory, why, s.inode(), specFile)
}

// ownCounterpart takes a path in a directory that the server was in before. It returns the same path in the server's
// present directory, and the former directory. Both are empty for any other path.
func (s *Server) ownCounterpart(target string) (own, former string) {
	for former = filepath.Dir(target); former != "/" && former != s.Directory; former = filepath.Dir(former) {
		own = s.Directory + strings.TrimPrefix(target, former)
		if kernel.Live.Exists(own) && (s.wasIn(former) || s.isRelativeTablespace(own)) {
			return own, former
		}
	}
	return "", ""
}

// wasIn reports whether the server, or the server that it is a copy of, has been in a directory.
func (s *Server) wasIn(directory string) bool {
	return directory == s.Origin || slices.Contains(s.FormerDirectories, directory) || s.holdsSameServer(directory)
}

// isRelativeTablespace finds a tablespace that was made in a directory which an earlier dbdyno did not record.
func (s *Server) isRelativeTablespace(path string) bool {
	name := s.traits().Files.RelativeTablespaces
	return name != "" && kernel.Within(path, filepath.Join(s.DataDirectory(), name))
}

// followMove points the links in a stopped server's data at its own files, wherever the server was when they were made.
// It refuses a copy that would still reach the original's files. Any other copy is a server in its own right from here
// on.
func (s *Server) followMove() error {
	if s.isRunning() {
		return nil
	}
	links, err := s.outsideLinks()
	if err != nil {
		return err
	}
	if s.isCopy() {
		if err := s.checkCopyStandsAlone(links); err != nil {
			return err
		}
	}

	for _, link := range links {
		own, _ := s.ownCounterpart(link.target)
		if own == "" {
			continue
		}
		slog.Debug("pointing a link at the server's own files", "link", link.path, "target", own)
		if err := s.Account.Do(func() error { return link.retarget(own) }); err != nil {
			return fmt.Errorf("point %s at %s: %w", link.path, own, err)
		}
	}
	return s.recordLocation()
}

func (s *Server) checkCopyStandsAlone(links []link) error {
	for _, link := range links {
		if err := s.checkCopyLink(link); err != nil {
			return err
		}
	}
	if err := s.checkCopySettings(); err != nil {
		return err
	}
	return s.walkData(func(path string, entry fs.DirEntry) error {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && statOf(info).Nlink > 1 {
			return s.copyError("shares " + path + " with it, by a hard link")
		}
		return nil
	})
}

func (s *Server) checkCopyLink(link link) error {
	own, former := s.ownCounterpart(link.target)
	if own == "" && !kernel.Within(link.target, s.Directory) {
		return s.copyError("would share that one's files in " + link.target)
	}
	// Recovery takes paths from the log, and not from the links.
	if own != "" && kernel.Live.Exists(former) && !s.driver.StoppedCleanly(s) {
		return s.copyError("was not stopped cleanly, so its recovery could write to " + link.target)
	}
	return nil
}

func (s *Server) checkCopySettings() error {
	if err := s.checkNoDataElsewhere(); err != nil {
		return s.copyError("would share that one's files (" + err.Error() + ")")
	}
	if tie := s.tieToOthers(); tie != "" {
		return s.copyError(tie + ", as that one does")
	}
	if s.Origin == s.Directory {
		return nil
	}

	inOriginal := s.Origin + "/"
	if file, text := s.persistedSettings(); strings.Contains(text, inOriginal) {
		return s.copyError(file + " names files of that one")
	}
	for _, entry := range s.entries() {
		if strings.Contains(entry.Value, inOriginal) {
			return s.copyError(fmt.Sprintf("%s: %s names files of that one", entry.Place, entry.Key))
		}
	}
	return nil
}

// recordLocation stores where the server is now.
func (s *Server) recordLocation() error {
	copied := s.isCopy()
	if !copied && s.Origin == s.Directory {
		return nil
	}
	if copied {
		if err := s.forgetOriginalsProcess(); err != nil {
			return err
		}
	}

	// This value may have a trial's placement or program, which must not be stored.
	stored, err := open(s.Directory)
	if err != nil {
		return err
	}
	stored.adoptLocation(copied)
	s.adoptLocation(copied)
	return stored.save()
}

// forgetOriginalsProcess removes the files by which the copy of a running server names the original's process.
func (s *Server) forgetOriginalsProcess() error {
	p, err := s.readProcess()
	if err != nil {
		return nil //nolint:nilerr // the original was not running
	}
	return errors.Join(s.removeLocksOf(p.PID), os.Remove(s.File(processFile)))
}

func (s *Server) adoptLocation(copied bool) {
	s.MadeDirectories = s.currentMadeDirectories()
	s.Copy = s.Copy || copied
	if s.Origin != s.Directory && !slices.Contains(s.FormerDirectories, s.Origin) {
		s.FormerDirectories = append(slices.Clone(s.FormerDirectories), s.Origin)
	}
	s.Origin = s.Directory
	s.Inode = s.inode()
}

// currentMadeDirectories returns the directories that dbdyno made for the server, where they are now. A copy has none
// outside itself.
func (s *Server) currentMadeDirectories() []string {
	var directories []string
	for _, made := range s.MadeDirectories {
		path := s.rebase(made)
		if !s.isCopy() || kernel.Within(path, s.Directory) {
			directories = append(directories, path)
		}
	}
	return directories
}
