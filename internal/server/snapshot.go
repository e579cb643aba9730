package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
)

// Snapshot is snapshots/NAME.json. That file is written last: without it, the copies are leftovers.
type Snapshot struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// ID names its directory in each home.
	ID    string    `json:"id"`
	Taken time.Time `json:"taken"`
	// Cloned is true if it shares its blocks with the server's files.
	Cloned bool `json:"cloned"`
	// Parts is what it holds of the data directory, the log, and the tablespaces in the order of their names.
	Parts []Extent `json:"parts"`
}

// Total is all parts together.
func (s Snapshot) Total() (total Extent) {
	for _, part := range s.Parts {
		total.Files, total.Size = total.Files+part.Files, total.Size+part.Size
	}
	return total
}

var (
	snapshotName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)
	snapshotID   = regexp.MustCompile(`^[A-Z2-7]{26}$`)
)

func (s *Server) manifest(name string) string {
	return filepath.Join(Home(s.Directory).snapshots(), name+".json")
}

// Snapshots lists the snapshots, the oldest first. With an error it still returns those that it could read.
func (s *Server) Snapshots() ([]Snapshot, error) {
	snapshots := []Snapshot{}
	entries, err := os.ReadDir(Home(s.Directory).snapshots())
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			snapshot, readErr := durable.ReadJSON[Snapshot](s.manifest(name), "a dbdyno snapshot's", Format)
			if readErr == nil && (!snapshotID.MatchString(snapshot.ID) || len(snapshot.Parts) != len(s.homes())) {
				readErr = fmt.Errorf("%s is not of this server", s.manifest(name))
			}
			if err = errors.Join(err, readErr); readErr == nil {
				snapshot.Name = name
				snapshots = append(snapshots, *snapshot)
			}
		}
	}
	slices.SortFunc(snapshots, func(a, b Snapshot) int { return a.Taken.Compare(b.Taken) })
	return snapshots, err
}

// FindSnapshot returns the snapshot with a name, or without a name the latest.
func (s *Server) FindSnapshot(name string) (Snapshot, error) {
	snapshots, err := s.Snapshots()
	var names []string
	for _, snapshot := range slices.Backward(snapshots) {
		if names = append(names, snapshot.Name); snapshot.Name == name || (name == "" && err == nil) {
			return snapshot, nil
		}
	}
	switch {
	case err != nil:
	case len(names) == 0:
		err = errors.New("the server has no snapshot; `dbdyno server snapshot` takes one")
	default:
		err = fmt.Errorf("the server has no snapshot %q, but %s", name, strings.Join(names, ", "))
	}
	return Snapshot{}, usage.Mark(err)
}

// Snapshot copies all files of a cleanly stopped server. Without a name, it takes the next number.
func (s *Server) Snapshot(ctx context.Context, name string, replace bool) (taken Snapshot, err error) {
	err = s.locked(func() error {
		if err := s.tidyUp(ctx, true); err != nil {
			return err
		}
		if name, err = s.CanSnapshot(name, replace); err != nil {
			return err
		}
		if err := s.followMove(); err != nil {
			return err
		}
		if err := s.checkNoLinksOut(); err != nil {
			return err
		}
		taken = Snapshot{Format: Format, Name: name, ID: rand.Text()[:26], Taken: time.Now().UTC()}
		return errors.Join(s.take(ctx, &taken), s.sweep())
	})
	return taken, err
}

// CanSnapshot makes the first checks of Snapshot, and returns the name that it would have.
func (s *Server) CanSnapshot(name string, replace bool) (string, error) {
	name = cmp.Or(name, s.nextNumber())
	if _, err := os.Lstat(s.manifest(name)); !snapshotName.MatchString(name) {
		return "", usage.Mark(fmt.Errorf("%q is no name for a snapshot: use letters, digits and . _ -", name))
	} else if err == nil && !replace {
		return "", usage.Mark(fmt.Errorf("the server already has a snapshot %s; choose another name, or pass --replace", name))
	}
	if err := errors.Join(s.checkStopped(), s.checkHomes(), usage.Mark(s.checkNothingElsewhere())); err != nil {
		return "", err
	}
	if !s.flavor.stoppedCleanly(s) {
		return "", usage.Mark(errors.New("the server was not stopped cleanly; start it to recover, and stop it again"))
	}
	return name, nil
}

func (s *Server) nextNumber() string {
	last := 0
	entries, _ := os.ReadDir(Home(s.Directory).snapshots())
	for _, entry := range entries {
		if n, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json")); err == nil {
			last = max(last, n)
		}
	}
	return strconv.Itoa(last + 1)
}

func (s *Server) take(ctx context.Context, snapshot *Snapshot) (err error) {
	var trees []*tree
	for _, home := range s.homes() {
		t, err := s.survey(home, home.Data(), filepath.Join(home.snapshots(), snapshot.ID))
		if err != nil {
			return err
		}
		trees, snapshot.Parts = append(trees, t), append(snapshot.Parts, t.Extent)
	}
	if snapshot.Cloned, err = s.copyTrees(ctx, trees); err != nil {
		return err
	}
	return durable.WriteJSON(s.manifest(snapshot.Name), snapshot, 0o600)
}

// DeleteSnapshot removes a snapshot.
func (s *Server) DeleteSnapshot(name string) error {
	return s.locked(func() error {
		snapshot, err := s.FindSnapshot(name)
		if err != nil {
			return err
		}
		if err := os.Remove(s.manifest(snapshot.Name)); err != nil {
			return err
		}
		return errors.Join(durable.Sync(Home(s.Directory).snapshots()), s.sweep())
	})
}

// sweep removes the copies that belong to no snapshot, unless one that it cannot read may need them.
func (s *Server) sweep() (err error) {
	snapshots, unreadable := s.Snapshots()
	for _, home := range s.homes() {
		entries, _ := os.ReadDir(home.snapshots())
		for _, entry := range entries {
			id := entry.Name()
			if unreadable == nil && snapshotID.MatchString(id) && !slices.ContainsFunc(snapshots, func(s Snapshot) bool { return s.ID == id }) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(home.snapshots(), id)))
			}
		}
	}
	return err
}
