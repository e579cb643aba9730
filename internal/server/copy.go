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

const (
	// spareSpace is what a copy must leave free.
	spareSpace = 32 * bytesize.MB
	// copyWorkers is the number of files that are copied at once.
	copyWorkers = 8
	// reflinkProbePrefix begins the names of the files with which canReflink tries a file system.
	reflinkProbePrefix = ".reflink-probe-"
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
	entries  []treeEntry // the directory itself first, and every parent before its children
	onDisk   bytesize.Size

	nextEntry   atomic.Int64 // the index of the entry that a worker has taken last
	copiedBytes atomic.Bool  // a file could not be reflinked
}

type treeEntry struct {
	path string // below the tree
	fs.FileInfo
}

// scanTree lists a directory's files, directories and links.
func (s *Server) scanTree(home Home, from, to string) (*tree, error) {
	t := &tree{home: home, from: from, to: to}
	err := s.Account.walk(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() {
			t.Files++
			t.Size += bytesize.Size(info.Size())
		}
		t.entries = append(t.entries, treeEntry{path: path[len(from):], FileInfo: info})
		t.onDisk += bytesize.Size(allocatedBytes(info))
		return nil
	})
	return t, err
}

// checkCopySpace adds up what the copies need on each file system.
func checkCopySpace(trees []*tree) error {
	needs := map[uint64]bytesize.Size{}
	for _, t := range trees {
		home := string(t.home)
		if _, err := os.Stat(home); err != nil {
			return err
		}
		device := deviceOf(home)
		if !canReflink(t.home.snapshots()) {
			needs[device] += t.onDisk
		}
		free, err := kernel.FreeSpace(home)
		if err != nil {
			return err
		}
		if need := needs[device] + spareSpace; need > free {
			return fmt.Errorf("not enough disk space: the file system of %s has %s free, and the copy needs %s",
				home, free, need)
		}
	}
	return nil
}

// canReflink tries whether the files in a directory can share their blocks.
func canReflink(directory string) bool {
	from, err := os.CreateTemp(directory, reflinkProbePrefix)
	if err != nil {
		return false
	}
	defer closeAndRemove(from)
	to, err := os.CreateTemp(directory, reflinkProbePrefix)
	if err != nil {
		return false
	}
	defer closeAndRemove(to)

	_, err = from.WriteString("probe")
	return err == nil && reflink(to, from)
}

func closeAndRemove(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// copyTrees makes sure of the space, and then copies and flushes all trees. It reports whether every file was
// reflinked.
func (s *Server) copyTrees(ctx context.Context, trees []*tree) (cloned bool, err error) {
	if err := checkCopySpace(trees); err != nil {
		return false, err
	}
	cloned = true
	for _, t := range trees {
		if err := t.copyAs(ctx, s.Account); err != nil {
			return false, err
		}
		if t.copiedBytes.Load() {
			cloned = false
		}
	}
	return cloned, nil
}

// copyAs copies and flushes the tree with an account's rights.
func (t *tree) copyAs(ctx context.Context, account Account) error {
	if err := account.makeDirectory(t.to); err != nil {
		return err
	}
	if err := account.Do(t.makeDirectoriesAndLinks); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	worker := func() error { return t.copyFiles(ctx) }
	for range copyWorkers {
		group.Go(func() error { return account.Do(worker) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	if err := account.Do(t.syncDirectories); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(t.to))
}

func (t *tree) makeDirectoriesAndLinks() error {
	for _, entry := range t.entries[1:] {
		var err error
		switch {
		case entry.IsDir():
			err = os.Mkdir(t.to+entry.path, entry.Mode().Perm()|0o700)
		case entry.Mode()&fs.ModeSymlink != 0:
			err = copyLink(t.from+entry.path, t.to+entry.path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

func (t *tree) syncDirectories() error {
	for _, entry := range t.entries {
		if !entry.IsDir() {
			continue
		}
		if err := durable.Sync(t.to + entry.path); err != nil {
			return err
		}
	}
	return nil
}

// copyFiles is one worker. It copies files until the workers have taken all entries between them.
func (t *tree) copyFiles(ctx context.Context) error {
	for {
		i := t.nextEntry.Add(1)
		if i >= int64(len(t.entries)) {
			return nil
		}
		if !t.entries[i].Mode().IsRegular() {
			continue
		}
		if err := t.copyFile(ctx, t.entries[i]); err != nil {
			return err
		}
	}
}

func (t *tree) copyFile(ctx context.Context, entry treeEntry) error {
	from, err := os.Open(t.from + entry.path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenFile(t.to+entry.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.Mode().Perm())
	if err != nil {
		return err
	}
	err = t.fillFile(ctx, to, from, entry)
	return errors.Join(err, to.Close())
}

// fillFile gives a new file another's content and time, and flushes it.
func (t *tree) fillFile(ctx context.Context, to, from *os.File, info fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if info.Size() > 0 && !reflink(to, from) {
		t.copiedBytes.Store(true)
		if err := copyBytes(ctx, to, from, info); err != nil {
			return err
		}
	}
	if err := os.Chtimes(to.Name(), info.ModTime(), info.ModTime()); err != nil {
		return err
	}
	return to.Sync()
}

// copyBytes keeps holes as holes, and a log that the server has allocated as allocated, so that the restored server
// has the same work to do.
func copyBytes(ctx context.Context, to, from *os.File, info fs.FileInfo) error {
	const longestPiece = 64 << 20 // so that an interrupt is noticed soon
	size := info.Size()
	if allocatedBytes(info) >= size {
		if err := allocate(to, size); err != nil {
			return err
		}
	}

	for offset := int64(0); offset < size; {
		start, end, found := nextData(from, offset, size)
		if !found {
			break
		}
		offset = min(end, start+longestPiece)
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := copyRange(to, from, start, offset); err != nil {
			return err
		}
	}
	return to.Truncate(size)
}

// nextData finds the first range from an offset on that is no hole. It finds none if only a hole is left.
func nextData(file *os.File, offset, size int64) (start, end int64, found bool) {
	start, dataErr := file.Seek(offset, unix.SEEK_DATA)
	if errors.Is(dataErr, syscall.ENXIO) {
		return 0, 0, false
	}
	end, holeErr := file.Seek(start, unix.SEEK_HOLE)
	if dataErr != nil || holeErr != nil { // the file system does not know of holes
		return offset, size, true
	}
	return start, end, true
}

func copyRange(to, from *os.File, start, end int64) error {
	if _, err := from.Seek(start, io.SeekStart); err != nil {
		return err
	}
	if _, err := to.Seek(start, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(to, from, end-start)
	return err
}
