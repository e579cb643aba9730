package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// CheckLeasable makes all the checks for leasing some servers at once. It changes none of their data.
func CheckLeasable(ctx context.Context, reservations ...*Reservation) error {
	var servers []*Server
	for _, reservation := range reservations {
		if err := reservation.server.checkRestorable(); err != nil {
			return err
		}
		if err := reservation.checkSafeToStop(ctx); err != nil {
			return err
		}
		servers = append(servers, reservation.server)
	}
	return checkLeaseSpace(servers)
}

// checkRestorable fails unless restoring a snapshot would undo all that trials write.
func (s *Server) checkRestorable() error {
	if err := s.checkHomes(); err != nil {
		return err
	}
	if err := s.followMove(); err != nil {
		return err
	}
	if err := errors.Join(s.checkNoDataElsewhere(), s.checkNoOutsideLinks()); err != nil {
		return usage.Mark(err)
	}
	if tie := s.tieToOthers(); tie != "" {
		return usage.Mark(fmt.Errorf("the server in %s %s, where dbdyno cannot undo what trials write; "+
			"turn that off, or use a server of its own", s.Directory, tie))
	}
	return nil
}

// tieToOthers says how the server passes its writes on to others. It is empty if the server does not.
func (s *Server) tieToOthers() string {
	if replicator, ok := s.driver.(Replicator); ok {
		return replicator.TieToOthers(s)
	}
	return ""
}

// spaceDemand is what leases need on one file system.
type spaceDemand struct {
	// home is any of the homes on the file system.
	home Home
	// snapshots is the space for a snapshot of each server.
	snapshots bytesize.Size
	// restore is the space for the largest copy that a restore puts beside a server's data.
	restore bytesize.Size
}

func checkLeaseSpace(servers []*Server) error {
	var errs []error
	for _, demand := range spaceDemands(servers) {
		free, err := kernel.FreeSpace(string(demand.home))
		if err != nil {
			return err
		}
		if need := demand.snapshots + demand.restore + spareSpace; need > free {
			errs = append(errs, fmt.Errorf("not enough disk space: the file system of %s has %s free, "+
				"and trials need %s for two copies of the data there; nothing was changed", demand.home, free, need))
		}
	}
	return usage.Mark(errors.Join(errs...))
}

// spaceDemands adds up what the leases of some servers need, by device.
func spaceDemands(servers []*Server) map[uint64]*spaceDemand {
	demands := map[uint64]*spaceDemand{}
	for _, s := range servers {
		oneCopy := map[uint64]bytesize.Size{}
		for _, home := range s.homes() {
			device := deviceOf(string(home))
			if demands[device] == nil {
				demands[device] = &spaceDemand{home: home}
			}
			if !canReflink(home.snapshots()) {
				oneCopy[device] += s.diskUsage(home.Data())
			}
		}
		for device, size := range oneCopy {
			demands[device].snapshots += size
			demands[device].restore = max(demands[device].restore, size)
		}
	}
	return demands
}

// diskUsage returns the space that a directory takes. The server may be running, so a file may go while it is counted.
func (s *Server) diskUsage(directory string) bytesize.Size {
	var size bytesize.Size
	_ = s.Account.walk(directory, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the file has gone
		}
		if info, err := entry.Info(); err == nil {
			size += bytesize.Size(allocatedBytes(info))
		}
		return nil
	})
	return size
}
