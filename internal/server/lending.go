package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// CanLend makes all checks for lending some servers at once, and changes nothing.
func CanLend(ctx context.Context, reservations ...*Reservation) error {
	var servers []*Server
	for _, r := range reservations {
		s := r.server
		servers = append(servers, s)
		if err := s.checkHomes(); err != nil {
			return err
		}
		if err := s.followMove(); err != nil {
			return err
		}
		if err := errors.Join(s.checkNothingElsewhere(), s.checkNoLinksOut()); err != nil {
			return usage.Mark(err)
		}
		if tie := s.tieToOthers(); tie != "" {
			return usage.Mark(fmt.Errorf("the server in %s %s, where dbdyno cannot undo what trials write; "+
				"turn that off, or use a server of its own", s.Directory, tie))
		}
		if err := r.CanStop(ctx); err != nil {
			return err
		}
	}
	return checkLoanSpace(servers)
}

// tieToOthers says how the server's own settings carry its writes to others, if they do.
func (s *Server) tieToOthers() string {
	files := []string{s.SettingsFile()}
	if s.Engine.Protocol() == db.Postgres {
		data := s.DataDirectory()
		files = []string{filepath.Join(data, "postgresql.conf"), filepath.Join(data, "postgresql.auto.conf")}
	}
	known, values := catalogOf(s.Program), map[string]string{}
	for _, file := range files {
		for _, entry := range s.entriesOf(file) {
			if entry.Bare {
				entry.Value = "on"
			}
			values[known.Resolve(entry.Key).Name] = strings.ToLower(entry.Value)
		}
	}
	isOn := func(name string) bool {
		return slices.Contains([]string{"on", "1", "true", "yes", "always"}, values[name])
	}
	discards := slices.Contains([]string{"", ":", "true", "/bin/true", "/usr/bin/true", "exit 0"}, values["archive_command"])
	switch {
	case isOn("archive_mode") && (!discards || values["archive_library"]+values["archive_dest"] != ""):
		return "sends its log to an archive (archive_mode)"
	case isOn("wsrep_on"):
		return "is a node of a cluster (wsrep_on)"
	case values["group_replication_group_name"] != "":
		return "is a node of a cluster (group_replication_group_name)"
	case kernel.Live.Exists(filepath.Join(s.DataDirectory(), "standby.signal")):
		return "is the standby of another (standby.signal)"
	default:
		return ""
	}
}

// checkLoanSpace adds up what loans need on each file system: a snapshot of each server, and the copy of one of them that a
// restore puts beside its data.
func checkLoanSpace(servers []*Server) error {
	type demand struct {
		home               Home
		snapshots, restore bytesize.Size
	}
	demands := map[uint64]*demand{}
	for _, s := range servers {
		copies := map[uint64]bytesize.Size{}
		for _, home := range s.homes() {
			device := deviceOf(string(home))
			if demands[device] == nil {
				demands[device] = &demand{home: home}
			}
			if !canClone(home.snapshots()) {
				copies[device] += s.occupied(home.Data())
			}
		}
		for device, size := range copies {
			demands[device].snapshots += size
			demands[device].restore = max(demands[device].restore, size)
		}
	}
	var errs []error
	for _, d := range demands {
		free, err := kernel.FreeSpace(string(d.home))
		if err != nil {
			return err
		}
		if need := d.snapshots + d.restore + spareSpace; need > free {
			errs = append(errs, fmt.Errorf("not enough disk space: the file system of %s has %s free, and trials need %s for two "+
				"copies of the data there; nothing was changed", d.home, free, need))
		}
	}
	return usage.Mark(errors.Join(errs...))
}

// occupied is the space that a directory takes. The server may be running, so a file may go while it is counted.
func (s *Server) occupied(directory string) (size bytesize.Size) {
	_ = s.Account.act(func() error {
		return filepath.WalkDir(directory, func(_ string, found fs.DirEntry, err error) error {
			if err != nil {
				return nil //nolint:nilerr // it has gone
			}
			if info, err := found.Info(); err == nil {
				size += bytesize.Size(allocated(info))
			}
			return nil
		})
	})
	return size
}
