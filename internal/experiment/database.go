package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// trialDatabase is a database that trials run on.
type trialDatabase struct {
	target db.Target
	// loan is there for a managed server, and data has the snapshot of each load that its trials need.
	loan *server.Lease
	data map[string]dataset
	// reloads is true for another database whose tables are loaded anew for each trial.
	reloads bool
	close   func(context.Context) error
}

type dataset struct {
	snapshot string
	size     workload.Size
	err      error // of its load, which is not tried twice
}

func siteOf(s *Setup) string {
	switch {
	case s.Server != nil:
		return s.Server.Directory
	case s.Temporary != nil:
		return fmt.Sprint(s.Temporary.Program.Path, s.Temporary.Account, s.Temporary.Settings.Text(s.Target.Scheme, ""))
	default:
		return s.Target.Key()
	}
}

// openSites takes all at once, so that no managed server runs beside another's trials.
func (l *Runner) openSites(ctx context.Context, setups []*Setup) error {
	reservations, err := l.reserveServers(ctx, setups)
	defer func() {
		for _, unused := range reservations {
			unused.Abandon()
		}
	}()
	if err != nil {
		return err
	}
	for _, setup := range setups {
		if l.sites[siteOf(setup)] == nil {
			s := &trialDatabase{target: setup.Target, data: map[string]dataset{}, close: func(context.Context) error { return nil }}
			l.sites[siteOf(setup)] = s
			reservation := reservations[siteOf(setup)]
			delete(reservations, siteOf(setup))
			if err := l.open(ctx, s, setup, reservation); err != nil {
				return err
			}
		}
	}
	// Of several sizes the largest is loaded, of which the others use a part. Where only some fail, their trials say why.
	var failures []error
	for _, setup := range slices.SortedStableFunc(slices.Values(setups), func(a, b *Setup) int { return cmp.Compare(bulk(b.Load.Spec.Size), bulk(a.Load.Spec.Size)) }) {
		if s := l.sites[siteOf(setup)]; s.loan == nil {
			if err := l.loadIfNeeded(ctx, s, setup); usage.Is(err) {
				return err
			} else if err != nil {
				failures = append(failures, err)
			}
		}
	}
	if len(failures) == len(setups) {
		return failures[0]
	}
	return ctx.Err()
}

func bulk(size workload.Size) int { return size.Sets() * (size.Warehouses + size.TableSize) }

// reserveServers takes all managed servers, and makes sure that each can be lent before any is stopped.
func (l *Runner) reserveServers(ctx context.Context, setups []*Setup) (map[string]*server.Reservation, error) {
	reservations := map[string]*server.Reservation{}
	var all []*server.Reservation
	for _, setup := range setups {
		if setup.Server == nil || reservations[siteOf(setup)] != nil {
			continue
		}
		setup.Server.Say = l.Console.Printf
		reservation, err := setup.Server.Reserve(ctx)
		if err != nil {
			return reservations, err
		}
		reservations[siteOf(setup)] = reservation
		all = append(all, reservation)
	}
	return reservations, server.CanLend(ctx, all...)
}

// open has a reservation for a managed server, and ends that if it fails.
func (l *Runner) open(ctx context.Context, s *trialDatabase, setup *Setup, reservation *server.Reservation) (err error) {
	switch managed := setup.Server; {
	case managed != nil:
		l.Console.Printf("Taking a snapshot of the server in %s", managed.Directory)
		if s.loan, err = reservation.Lend(ctx); err != nil {
			return err
		}
		s.close = func(ctx context.Context) error {
			l.Console.Printf("Putting back the data of the server in %s", managed.Directory)
			if err := s.loan.Release(ctx); err != nil {
				return err
			}
			l.Console.Printf("The server in %s is back as it was", managed.Directory)
			return nil
		}
		s.target, err = s.loan.Target()
	case setup.Temporary != nil:
		l.Console.Printf("Creating a temporary %s server", setup.Temporary.Program)
		if managed, err = server.CreateTemporary(ctx, *setup.Temporary); err != nil {
			return err
		}
		s.close = managed.Discard
		if s.loan, err = managed.Acquire(ctx); err != nil {
			return err
		}
		s.close = func(ctx context.Context) error {
			defer s.loan.Abandon()
			return managed.Discard(ctx)
		}
		s.target, err = s.loan.Target()
	case s.target.Scheme == db.SQLite && s.target.Database == "":
		directory, remove, err := scratch.Make("", "")
		if err != nil {
			return fmt.Errorf("make a temporary database: %w", err)
		}
		s.target.Database, s.reloads = filepath.Join(directory, "sweep.db"), true
		s.close = func(context.Context) error {
			remove()
			return nil
		}
	default:
		s.reloads = setup.Load.Replace
	}
	return err
}

func (l *Runner) closeSites(ctx context.Context) (err error) {
	for _, s := range l.sites {
		err = errors.Join(err, s.close(ctx))
	}
	return err
}

func (l *Runner) loadIfNeeded(ctx context.Context, s *trialDatabase, setup *Setup) error {
	database, err := engine.Create(ctx, s.target)
	if err != nil || s.reloads {
		return err
	}
	if setup.Workload.Catalog(database.Dialect, setup.Run.Isolation, setup.Load.Spec.Size).Writes() {
		l.note(compare.TopicData, finding.Warning, "the data in %s grows from trial to trial, since dbdyno cannot restore it; --replace loads it anew for each, and --server restores it", s.target)
	}
	if needed, err := workload.NeedsLoad(ctx, database, setup.Workload, setup.Load); err != nil || !needed {
		return err
	}
	return l.load(ctx, s, database, setup, setup.Load)
}

func (l *Runner) load(ctx context.Context, s *trialDatabase, database *engine.Database, setup *Setup, request workload.Request) error {
	var managed *server.Server
	if s.loan != nil {
		managed = s.loan.Server
	}
	if err := measure.CheckDiskSpace(database, managed, request.Spec.Size); err != nil {
		return err
	}
	l.Console.Printf("Loading %s into %s", setup.Workload.Name(), database.Target)
	if request.Progress = (&workload.Progress{}); !request.Given.Time {
		request.Spec.Time = l.Record.Began.Truncate(time.Second) // so that all loads give the same rows
	}
	defer l.Console.WatchLoad(request.Progress)()
	_, err := workload.Load(ctx, database, setup.Workload, request)
	return err
}

// reset gives a site the data that a trial starts from, as far as it can.
func (l *Runner) reset(ctx context.Context, s *trialDatabase, setup *Setup) error {
	if s.loan != nil {
		data := l.dataset(ctx, s, setup)
		if data.err != nil {
			return data.err
		}
		_, err := s.loan.Restore(ctx, data.snapshot)
		return fatal(err)
	}
	if !s.reloads {
		return l.loadIfNeeded(ctx, s, setup)
	}
	database, err := engine.Create(ctx, s.target)
	if err != nil {
		return err
	}
	request := setup.Load
	if size, err := loadedSize(ctx, database, setup.Workload); err == nil {
		request.Spec.Size = request.Given.Size.Or(size)
	}
	request.Replace = true
	return l.load(ctx, s, database, setup, request)
}

func loadedSize(ctx context.Context, database *engine.Database, w workload.Workload) (workload.Size, error) {
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		return workload.Size{}, err
	}
	defer conn.Close()
	data, err := workload.Open(ctx, database, conn, w)
	if err != nil {
		return workload.Size{}, err
	}
	return data.Size(), nil
}

// dataOf is the same for setups that can share a load.
func dataOf(setup *Setup) string {
	spec := setup.Load.Spec
	spec.Time = time.Time{}
	described, _ := json.Marshal(spec) // which has no type that could fail
	return workload.AllTables(setup.Workload, spec)[0].Name + string(described)
}

// dataset is the data that a managed server was found with, if that will do. Otherwise it is loaded, for the time of the loan.
func (l *Runner) dataset(ctx context.Context, s *trialDatabase, setup *Setup) dataset {
	key := dataOf(setup)
	if _, known := s.data[key]; !known {
		data := dataset{snapshot: s.loan.Found()}
		loaded, err := l.loadManaged(ctx, s, setup, &data.size)
		if data.err = err; err == nil && loaded {
			data.snapshot, err = s.loan.Keep(ctx)
			data.err = fatal(err)
		}
		s.data[key] = data
	}
	return s.data[key]
}

func (l *Runner) loadManaged(ctx context.Context, s *trialDatabase, setup *Setup, size *workload.Size) (loaded bool, err error) {
	if len(s.data) > 0 {
		if _, err := s.loan.Restore(ctx, s.loan.Found()); err != nil {
			return false, fatal(err)
		}
	}
	running, err := s.loan.StartToLoad(ctx)
	if err != nil {
		return false, err
	}
	defer func() {
		err = errors.Join(running.Death(ctx, err != nil), err)
		err = errors.Join(err, fatal(running.End(ctx, loaded && err == nil)))
	}()
	if carried := s.loan.RuntimeSettings(); len(carried) > 0 {
		var names []string
		for _, setting := range carried {
			names = append(names, setting.Key)
		}
		l.note(compare.TopicData, finding.Note, "what SET GLOBAL had changed holds in each trial that does not set it: %s",
			strings.Join(names, ", "))
	}
	database, err := engine.Open(ctx, s.target)
	if err != nil {
		return false, err
	}
	request := setup.Load
	if loaded, err = workload.NeedsLoad(ctx, database, setup.Workload, request); loaded || usage.Is(err) {
		if found, err := loadedSize(ctx, database, setup.Workload); err == nil {
			request.Spec.Size = request.Given.Size.Or(found)
		}
		if loaded, request.Replace = true, true; setup.Server != nil {
			l.note(compare.TopicData, finding.Note, "the tables were loaded for the trials alone, and the server's own data was put back after them")
		}
		err = l.load(ctx, s, database, setup, request)
	}
	if err == nil {
		*size, err = loadedSize(ctx, database, setup.Workload)
	}
	if err == nil {
		err = checkSurvivesRestart(ctx, running)
	}
	return loaded, err
}

// checkSurvivesRestart refuses tables that every trial would find empty.
func checkSurvivesRestart(ctx context.Context, running *server.Trial) error {
	tables, err := running.MemoryTables(ctx)
	if err != nil || len(tables) == 0 {
		return err
	}
	return fmt.Errorf("each trial restarts the server, which empties MEMORY tables (%s); to measure them, "+
		"start a server and sweep it with --db and --replace", server.Brief(tables))
}
