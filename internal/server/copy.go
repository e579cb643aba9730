package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Extent is how much a directory holds.
type Extent struct {
	Files int           `json:"files"`
	Size  bytesize.Size `json:"bytes"`
}

// tree is a directory to copy, and where to.
type tree struct {
	Extent
	home     Home
	from, to string
	entries  []entry // parents first
	onDisk   bytesize.Size
}

type entry struct {
	path string // below the tree
	fs.FileInfo
}

func allocated(info fs.FileInfo) int64 { return status(info).Blocks * 512 }

// survey lists a directory's files, directories and links.
func (s *Server) survey(home Home, from, to string) (*tree, error) {
	t := &tree{home: home, from: from, to: to}
	return t, s.Account.act(func() error {
		return filepath.WalkDir(from, func(path string, found fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := found.Info()
			if err != nil {
				return err
			}
			if info.Mode().IsRegular() {
				t.Files, t.Size = t.Files+1, t.Size+bytesize.Size(info.Size())
			}
			t.entries, t.onDisk = append(t.entries, entry{path[len(from):], info}), t.onDisk+bytesize.Size(allocated(info))
			return nil
		})
	})
}

// spareSpace is what a copy must leave free.
const spareSpace = 32 * bytesize.MB

// checkSpace adds up what the copies need on each file system.
func checkSpace(trees []*tree) error {
	needs := map[uint64]bytesize.Size{}
	for _, t := range trees {
		info, err := os.Stat(string(t.home))
		if err != nil {
			return err
		}
		device := uint64(status(info).Dev) //nolint:unconvert // it is narrower on other systems
		if !canClone(t.home.snapshots()) {
			needs[device] += t.onDisk
		}
		if free, err := kernel.FreeSpace(string(t.home)); err != nil {
			return err
		} else if need := needs[device] + spareSpace; need > free {
			return fmt.Errorf("not enough disk space: the file system of %s has %s free, and the copy needs %s", t.home, free, need)
		}
	}
	return nil
}

const probePrefix = ".reflink-probe-"

func canClone(directory string) bool {
	var files [2]*os.File
	for i := range files {
		var err error
		if files[i], err = os.CreateTemp(directory, probePrefix); err != nil {
			return false
		}
		defer func() { _ = errors.Join(files[i].Close(), os.Remove(files[i].Name())) }()
	}
	_, err := files[0].WriteString("probe")
	return err == nil && clone(files[1], files[0])
}

// copyTrees copies and flushes all trees, after it has made sure of the space. It reports whether no byte had to be copied.
func (s *Server) copyTrees(ctx context.Context, trees []*tree) (cloned bool, err error) {
	if err := checkSpace(trees); err != nil {
		return false, err
	}
	var copied atomic.Bool
	for _, t := range trees {
		if err := s.Account.makeDirectory(t.to); err != nil {
			return false, err
		}
		if err := s.Account.act(t.makeSkeleton); err != nil {
			return false, err
		}
		group, ctx := errgroup.WithContext(ctx)
		var next atomic.Int64
		for range 8 {
			group.Go(func() error { return s.Account.act(func() error { return t.copyFiles(ctx, &next, &copied) }) })
		}
		if err := group.Wait(); err != nil {
			return false, err
		}
		if err := errors.Join(s.Account.act(t.syncDirectories), durable.Sync(filepath.Dir(t.to))); err != nil {
			return false, err
		}
	}
	return !copied.Load(), nil
}

func (t *tree) makeSkeleton() (err error) {
	for _, e := range t.entries[1:] {
		var target string
		if e.IsDir() {
			err = os.Mkdir(t.to+e.path, e.Mode().Perm()|0o700)
		} else if e.Mode()&fs.ModeSymlink != 0 {
			if target, err = os.Readlink(t.from + e.path); err == nil {
				err = os.Symlink(target, t.to+e.path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) syncDirectories() (err error) {
	for _, e := range t.entries {
		if e.IsDir() && err == nil {
			err = durable.Sync(t.to + e.path)
		}
	}
	return err
}

func (t *tree) copyFiles(ctx context.Context, next *atomic.Int64, copied *atomic.Bool) (err error) {
	for i := next.Add(1); i < int64(len(t.entries)) && err == nil; i = next.Add(1) {
		if e := t.entries[i]; e.Mode().IsRegular() {
			err = t.copyFile(ctx, e, copied)
		}
	}
	return err
}

func (t *tree) copyFile(ctx context.Context, e entry, copied *atomic.Bool) error {
	from, err := os.Open(t.from + e.path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenFile(t.to+e.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.Mode().Perm())
	if err != nil {
		return err
	}
	if err = ctx.Err(); err == nil && e.Size() > 0 && !clone(to, from) {
		copied.Store(true)
		err = copyBytes(ctx, to, from, e)
	}
	if err == nil {
		err = errors.Join(os.Chtimes(to.Name(), e.ModTime(), e.ModTime()), to.Sync())
	}
	return errors.Join(err, to.Close())
}

// copyBytes keeps holes as holes, and a log that the server has allocated as allocated, so that the restored
// server has the same work to do.
func copyBytes(ctx context.Context, to, from *os.File, e entry) error {
	const piece = 64 << 20
	if allocated(e) >= e.Size() {
		if err := allocate(to, e.Size()); err != nil {
			return err
		}
	}
	for at := int64(0); at < e.Size(); {
		start, err := from.Seek(at, unix.SEEK_DATA)
		if errors.Is(err, syscall.ENXIO) { // only a hole is left
			break
		}
		end, holeErr := from.Seek(start, unix.SEEK_HOLE)
		if err != nil || holeErr != nil { // the file system does not know of holes
			start, end = at, e.Size()
		}
		at = min(end, start+piece)
		_, fromErr := from.Seek(start, io.SeekStart)
		_, toErr := to.Seek(start, io.SeekStart)
		if err := errors.Join(ctx.Err(), fromErr, toErr); err != nil {
			return err
		}
		if _, err := io.CopyN(to, from, at-start); err != nil {
			return err
		}
	}
	return to.Truncate(e.Size())
}
