package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// A server's files name each other by absolute paths: in server.json, in links, and in MariaDB's .isl files. This file keeps
// those from leading a moved server nowhere, and a copy into the original.

func inodeOf(path string) uint64 {
	if info, err := os.Stat(path); err == nil {
		return status(info).Ino
	}
	return 0
}

func deviceOf(path string) uint64 {
	if info, err := os.Stat(path); err == nil {
		return uint64(status(info).Dev) //nolint:unconvert // it is narrower on other systems
	}
	return 0
}

// holdsSameServer reports whether a directory has this server, or a copy of it.
func (s *Server) holdsSameServer(directory string) bool {
	spec, err := durable.ReadJSON[Spec](filepath.Join(directory, specFile), "a dbdyno server's", Format)
	return err == nil && spec.ID == s.ID
}

// isCopy is also true after a move to another file system.
func (s *Server) isCopy() bool { return s.Inode != s.inode() || s.hasOriginalsInode() }

// hasOriginalsInode is true of a copy on another file system that has the same inode there.
func (s *Server) hasOriginalsInode() bool {
	return inodeOf(s.Origin) == s.inode() && deviceOf(s.Origin) != deviceOf(s.Directory) && s.holdsSameServer(s.Origin)
}

// rebased is where a path in the directory that the server was last in is now.
func (s *Server) rebased(path string) string {
	if !kernel.Within(path, s.Origin) {
		return path
	}
	return s.Directory + strings.TrimPrefix(path, s.Origin)
}

// rebaseHomes finds the log and the tablespaces that were inside the server's directory, and so have come with it.
func (s *Server) rebaseHomes() {
	rebase := func(home Home) Home {
		if moved := s.rebased(string(home)); home != "" && kernel.Live.Exists(moved) {
			return Home(moved)
		}
		return home
	}
	s.Layout.Log = rebase(s.Layout.Log)
	for name, home := range s.Layout.Tablespaces {
		s.Layout.Tablespaces[name] = rebase(home)
	}
}

// checkOwnHomes refuses a copy whose log, tablespaces or snapshots are the original's.
func (s *Server) checkOwnHomes() error {
	if !s.isCopy() {
		return nil
	}
	for _, home := range s.homes() {
		for _, path := range []string{home.Data(), home.snapshots(), s.File(runDirectory)} {
			if resolved, err := resolve(path); err != nil || !kernel.Within(resolved, s.Directory) {
				return s.refuseCopy("would share that one's log or tablespaces")
			}
		}
	}
	return nil
}

func (s *Server) refuseCopy(why string) error {
	return usage.Mark(fmt.Errorf("%s is a copy of another server's directory, and %s; remove it with rm. "+
		"If it has been moved to another file system instead, set directory_inode to %d in its %s",
		s.Directory, why, s.inode(), specFile))
}

// link is a file in the data that stands for a path outside the server's own directories.
type link struct{ path, target string }

// linksOut lists them. The server may be running, so a file may go meanwhile.
func (s *Server) linksOut() (links []link, err error) {
	err = s.walkData(func(path string, found fs.DirEntry) error {
		if found.Type()&fs.ModeSymlink == 0 && filepath.Ext(path) != ".isl" {
			return nil
		}
		target := s.flavor.outside(path)
		if target != "" && !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		holds := func(home Home) bool { return kernel.Within(filepath.Clean(target), home.Data()) }
		if target != "" && !slices.ContainsFunc(s.homes(), holds) {
			links = append(links, link{path, filepath.Clean(target)})
		}
		return nil
	})
	return links, err
}

func (s *Server) walkData(visit func(path string, found fs.DirEntry) error) error {
	for _, home := range s.homes() {
		err := s.Account.act(func() error {
			return filepath.WalkDir(home.Data(), func(path string, found fs.DirEntry, err error) error {
				if errors.Is(err, fs.ErrNotExist) {
					return nil
				} else if err != nil {
					return err
				}
				return visit(path, found)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNoLinksOut finds files of the server that a snapshot would leave out, which would make its restore corrupt.
func (s *Server) checkNoLinksOut() error {
	links, err := s.linksOut()
	if err != nil || len(links) == 0 {
		return err
	}
	return usage.Mark(fmt.Errorf("the server keeps files in %s, which dbdyno did not make and so would not restore; "+
		"drop what is there, and give a server such directories with `server create --tablespace`", links[0].target))
}

// ownPath is this server's counterpart of a path in a directory that the server was in before, with that directory.
// Both are empty for any other path.
func (s *Server) ownPath(target string) (own, former string) {
	for former = filepath.Dir(target); former != "/"; former = filepath.Dir(former) {
		own = s.Directory + strings.TrimPrefix(target, former)
		switch {
		case former == s.Directory:
			return "", ""
		case !kernel.Live.Exists(own):
		case former == s.Origin || slices.Contains(s.Former, former) || s.holdsSameServer(former):
			return own, former
		case s.Engine == db.OpenGauss && kernel.Within(own, filepath.Join(s.DataDirectory(), "pg_location")):
			return own, former // a relative tablespace, made in a place that an earlier dbdyno did not record
		}
	}
	return "", ""
}

// followMove points the links in a stopped server's data at its own files, wherever it was when they were made. It refuses a
// copy that would still reach the original's files. Any other copy is a server in its own right from here on.
func (s *Server) followMove() error {
	if s.running() != nil {
		return nil
	}
	links, err := s.linksOut()
	if err != nil {
		return err
	}
	if s.isCopy() {
		if err := s.checkCopyStandsAlone(links); err != nil {
			return err
		}
	}
	for _, l := range links {
		if own, _ := s.ownPath(l.target); own != "" {
			if err := s.Account.act(func() error { return repoint(l.path, own) }); err != nil {
				return fmt.Errorf("point %s at %s: %w", l.path, own, err)
			}
		}
	}
	return s.settle()
}

func (s *Server) checkCopyStandsAlone(links []link) error {
	for _, l := range links {
		own, former := s.ownPath(l.target)
		if own == "" && !kernel.Within(l.target, s.Directory) {
			return s.refuseCopy("would share that one's files in " + l.target)
		}
		// Recovery takes paths from the log.
		if own != "" && kernel.Live.Exists(former) && !s.flavor.stoppedCleanly(s) {
			return s.refuseCopy("was not stopped cleanly, so its recovery could write to " + l.target)
		}
	}
	if err := s.checkNothingElsewhere(); err != nil {
		return s.refuseCopy("would share that one's files (" + err.Error() + ")")
	}
	if tie := s.tieToOthers(); tie != "" {
		return s.refuseCopy(tie + ", as that one does")
	}
	file, persisted := s.flavor.persisted(s)
	if s.Origin != s.Directory && strings.Contains(persisted, s.Origin+"/") {
		return s.refuseCopy(file + " names files of that one")
	}
	for _, entry := range s.entries() {
		if s.Origin != s.Directory && strings.Contains(entry.Value, s.Origin+"/") {
			return s.refuseCopy(fmt.Sprintf("%s: %s names files of that one", entry.Place, entry.Key))
		}
	}
	return s.walkData(func(path string, found fs.DirEntry) error {
		if info, err := found.Info(); err == nil && info.Mode().IsRegular() && status(info).Nlink > 1 {
			return s.refuseCopy("shares " + path + " with it, by a hard link")
		}
		return nil
	})
}

// repoint replaces a link or an .isl file in one step.
func repoint(path, target string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		return durable.Write(path, []byte(target), info.Mode().Perm())
	}
	fresh := path + durable.Unfinished
	if err := errors.Join(os.RemoveAll(fresh), os.Symlink(target, fresh)); err != nil {
		return err
	}
	return errors.Join(os.Rename(fresh, path), durable.Sync(filepath.Dir(path)))
}

// settle records where the server is now.
func (s *Server) settle() error {
	copied := s.isCopy()
	if !copied && s.Origin == s.Directory {
		return nil
	}
	// The copy of a running server has lock files that name the original's process.
	if p, err := durable.ReadJSON[process](s.File(processFile), "a process's", Format); copied && err == nil {
		if err := errors.Join(s.dropLocksOf(p.PID), os.Remove(s.File(processFile))); err != nil {
			return err
		}
	}
	// A trial may have another placement or program, which must not be stored.
	stored, err := open(s.Directory)
	if err != nil {
		return err
	}
	for _, each := range []*Server{stored, s} {
		each.Made, each.Copy = each.madeHere(), each.Copy || copied
		if each.Origin != each.Directory && !slices.Contains(each.Former, each.Origin) {
			each.Former = append(slices.Clone(each.Former), each.Origin)
		}
		each.Origin, each.Inode = each.Directory, each.inode()
	}
	return stored.save()
}

// madeHere is the directories that dbdyno made for the server, where they are now. A copy has none outside itself.
func (s *Server) madeHere() (made []string) {
	for _, path := range s.Made {
		if path = s.rebased(path); !s.isCopy() || kernel.Within(path, s.Directory) {
			made = append(made, path)
		}
	}
	return made
}
