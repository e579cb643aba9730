package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Data on loan may be thrown away only if nobody else has written to it. A kill can come in the middle of a trial, so no
// checksum can prove that. This file has what does: the trace that any other start leaves, and the times of the files.

const (
	// trialPrefix begins the name of a trial's temporary tablespace.
	trialPrefix  = "trial-"
	tripwireText = "dbdyno put this here, to see whether anyone else starts the server during an experiment.\n"
	// dyingTime is how long after the last touch of loan.json a killed borrower's server may still write.
	dyingTime = 5 * time.Second
)

// temporaryTablespace is innodb_temp_data_file_path as a file has it.
func temporaryTablespace(s *Server, file string) string {
	known, value := catalogOf(s.Program), "ibtmp1:12M:autoextend"
	for _, entry := range s.entriesOf(file) {
		if known.Reads(entry) && known.Resolve(entry.Key).Name == "innodb_temp_data_file_path" {
			value = filepath.Base(entry.Value)
		}
	}
	return value
}

// tripwireOf is the file of InnoDB's temporary tablespace, which every start makes anew. Trials have theirs under another name.
func tripwireOf(s *Server) string {
	if !catalog.IsMySQL(s.Engine) {
		return ""
	}
	name, _, _ := strings.Cut(temporaryTablespace(s, s.SettingsFile()), ":")
	return name
}

func (s *Server) tripwire(t terms) string {
	return filepath.Join(s.DataDirectory(), filepath.Base(t.Tripwire))
}

func (s *Server) layTripwire(t terms) error {
	if t.Tripwire == "" {
		return nil
	}
	return s.Account.act(func() error { return durable.Write(s.tripwire(t), []byte(tripwireText), 0o600) })
}

func (s *Server) tripwireHolds(t terms) bool {
	info, err := os.Lstat(s.tripwire(t))
	return err == nil && info.Mode().IsRegular() && info.Size() == int64(len(tripwireText))
}

func (s *Server) removeTripwire(t terms) error {
	if t.Tripwire == "" {
		return nil
	}
	return s.Account.act(func() error {
		err := os.RemoveAll(filepath.Join(s.DataDirectory(), trialPrefix+filepath.Base(t.Tripwire)))
		if s.tripwireHolds(t) {
			err = errors.Join(err, os.Remove(s.tripwire(t)))
		}
		return err
	})
}

// touchLoan notes that the borrower lives. A touch that fails only makes a later command more careful.
func (s *Server) touchLoan() {
	now := time.Now()
	_ = os.Chtimes(s.File(loanFile), now, now)
}

func (s *Server) keepTouchingLoan(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			s.touchLoan()
		}
	}
}

// startedByOthers says what shows that data on loan has been started other than for a trial, if anything does.
func (s *Server) startedByOthers(t terms) string {
	const started = "the server has been started by hand"
	if t.Tripwire != "" && !s.tripwireHolds(t) {
		return started
	}
	if s.Engine.Protocol() != db.Postgres {
		return ""
	}
	// Each start writes its command line to this file, and a copy keeps the file's time.
	const options = "postmaster.opts"
	path, commandLine := s.readData(options)
	if commandLine == "" || strings.Contains(commandLine, "/"+trialFile+`"`) {
		return ""
	}
	found, err := s.FindSnapshot(t.Snapshot)
	if err == nil && modified(path).Equal(modified(filepath.Join(Home(s.Directory).snapshots(), found.ID, options))) {
		return ""
	}
	return started
}

// changedSinceKill says why the data of an abandoned loan may hold somebody's work. It is empty if the data provably does not.
func (s *Server) changedSinceKill(t terms) string {
	if s.running() != nil { // the last trial's server has had the data all along
		return ""
	}
	if why := s.startedByOthers(t); why != "" {
		return why
	}
	p, err := durable.ReadJSON[process](s.File(processFile), "a process's", Format)
	inTrial := kernel.Live.Exists(s.File(trialFile))
	wasServing := inTrial && err == nil && p.Cache > 0
	if wasServing && s.flavor.stoppedCleanly(s) {
		return "the server has been shut down cleanly since the kill, so it has been started by hand"
	}
	switch {
	case t.Watched:
	case wasServing && s.Engine == db.Postgres:
		return ""
	default:
		return "an earlier dbdyno kept no record that shows whether the data has changed since the kill"
	}
	lastWrite := modified(s.File(loanFile))
	if inTrial {
		lastWrite = lastWrite.Add(dyingTime)
	}
	path, err := s.firstWrittenAfter(lastWrite)
	switch {
	case err != nil:
		return fmt.Sprint("the data could not be looked through: ", err)
	case path != "":
		return path + " has changed since the kill"
	default:
		return ""
	}
}

func (s *Server) firstWrittenAfter(limit time.Time) (first string, err error) {
	visit := func(path string, found fs.DirEntry, err error) error {
		if err != nil || !found.Type().IsRegular() {
			return err
		}
		info, err := found.Info()
		if err == nil && info.ModTime().After(limit) {
			first = path
			return fs.SkipAll
		}
		return err
	}
	for _, home := range s.homes() {
		if err := s.Account.act(func() error { return filepath.WalkDir(home.Data(), visit) }); err != nil || first != "" {
			return first, err
		}
	}
	return "", nil
}

// noteShutdown records that a trial's server no longer serves, so that its clean shutdown does not pass for somebody else's.
func (s *Server) noteShutdown() error {
	p := s.running()
	if p == nil {
		return nil
	}
	p.Cache = 0
	return durable.WriteJSON(s.File(processFile), p, 0o600)
}
