package workload

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// Procedural is a Loadable that also has its transactions as stored routines. If option.Mode asks for them, its
// catalogs are those of db.NewCallCatalog, on an engine that has a Calling.
type Procedural interface {
	// SetOfRoutine returns the set of tables that a routine of this name works on, or 0 if the name is not the
	// workload's.
	SetOfRoutine(name string) int
}

// CheckMode refuses a mode that the workload does not have.
func CheckMode(w Workload, mode db.Mode) error {
	if _, ok := w.(Procedural); ok || mode != db.Procedures {
		return nil
	}
	return usage.Errorf("%v: %s has no stored procedures; pass %v",
		option.Mode.With(string(mode)), w.Name(), option.Mode.With(string(db.Pipelined)))
}

const (
	// routineLock is the name of the lock under which routines are made.
	routineLock = "dbdyno_routines"
	// routinePause is the time between two looks at that lock, or at a replica that has yet to get the routines.
	routinePause = 50 * time.Millisecond
	// routineAttempts bounds the attempts to make the routines. Where there is no lock, another client may be making
	// the same.
	routineAttempts = 5
)

// ProvideRoutines makes the routines that a catalog calls, unless the schema has them in their present version.
// It fails if the user may not call them. conn may be to a replica.
func ProvideRoutines(ctx context.Context, database *engine.Database, conn db.Conn, catalog *db.Catalog) error {
	routines := catalog.Routines()
	if len(routines) == 0 {
		return nil
	}
	_, err := withWatchdog(ctx, database, nil, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, provideRoutines(ctx, database, conn, routines)
	})
	return err
}

func provideRoutines(ctx context.Context, database *engine.Database, conn db.Conn, routines []*db.Routine) error {
	stored, err := listOwnRoutines(ctx, database, conn, routines)
	if err != nil {
		return err
	}
	if len(engine.LackingRoutines(routines, stored)) > 0 {
		return makeRoutines(ctx, database, routines)
	}
	return checkExecute(ctx, database, conn, stored)
}

// listOwnRoutines returns what is stored under the routines' names. It fails if any of that is a user's.
func listOwnRoutines(
	ctx context.Context, database *engine.Database, conn db.Conn, routines []*db.Routine,
) ([]engine.StoredRoutine, error) {
	all, err := database.ListRoutines(ctx, conn)
	if err != nil {
		return nil, err
	}

	var own []engine.StoredRoutine
	for _, stored := range all {
		switch {
		case !slices.ContainsFunc(routines, func(routine *db.Routine) bool { return routine.Name == stored.Name }):
		case stored.IsOwn():
			own = append(own, stored)
		default:
			return nil, usage.Errorf("%v needs the name of the routine %s, which dbdyno did not make and will not"+
				" touch; rename or drop it, or use another database or schema",
				option.Mode.With(string(db.Procedures)), stored.Name)
		}
	}
	return own, nil
}

func checkExecute(ctx context.Context, database *engine.Database, conn db.Conn, stored []engine.StoredRoutine) error {
	var errs []error
	for _, routine := range stored {
		if err := database.Routines.CheckExecute(ctx, conn, routine); err != nil {
			errs = append(errs, fmt.Errorf("call %s: %w", routine.Name, err))
		}
	}
	return errors.Join(errs...)
}

// makeRoutines works on a host that takes writes.
func makeRoutines(ctx context.Context, database *engine.Database, routines []*db.Routine) error {
	conn, err := database.Connect(ctx, engine.Session{Writes: true})
	if unfit, ok := errors.AsType[*engine.UnfitError](err); ok && unfit.ReadOnly {
		return spelling.Errorf("the procedures are missing or of another version, and cannot be made here: %w;"+
			" one run with %v on the primary makes them for its replicas too",
			errors.New(unfit.Reason), option.Mode.With(string(db.Procedures)))
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := lockRoutines(ctx, database, conn); err != nil {
		return err
	}

	for attempt := 1; ; attempt++ {
		err = makeLackingRoutines(ctx, database, conn, routines)
		if !db.IsRefusal(err) || database.Classify(err) == engine.Forbidden || attempt == routineAttempts {
			break
		}
		time.Sleep(time.Duration(attempt) * routinePause)
	}
	if err != nil {
		return err
	}

	stored, err := listOwnRoutines(ctx, database, conn, routines)
	if err != nil {
		return err
	}
	if err := checkExecute(ctx, database, conn, stored); err != nil {
		return err
	}
	awaitRoutines(ctx, database, routines)
	return nil
}

// lockRoutines keeps other clients from replacing a routine that this one has just made. It does without a lock that
// the server does not have.
func lockRoutines(ctx context.Context, database *engine.Database, conn db.Conn) error {
	if database.Lockless {
		return nil
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(routinePause) {
		locked, err := database.Schema.TryLock(ctx, conn, routineLock)
		switch {
		case locked, errors.Is(err, engine.ErrNoLock):
			return nil
		case err != nil:
			return fmt.Errorf("lock the procedures: %w", err)
		}
	}
	return errors.New("another dbdyno has been making the procedures for a minute; wait for it, or end its connections")
}

func makeLackingRoutines(ctx context.Context, database *engine.Database, conn db.Conn, routines []*db.Routine) error {
	stored, err := listOwnRoutines(ctx, database, conn, routines)
	if err != nil {
		return err
	}
	for _, routine := range engine.LackingRoutines(routines, stored) {
		hasOtherName := func(s engine.StoredRoutine) bool { return s.Name != routine.Name }
		earlier := slices.DeleteFunc(slices.Clone(stored), hasOtherName)
		slog.Debug("making a procedure", "name", routine.Name, "replaces", len(earlier))
		if err := database.Routines.Create(ctx, conn, routine, earlier); err != nil {
			return fmt.Errorf("make the procedure %s: %w", routine.Name, err)
		}
	}
	return nil
}

// awaitRoutines gives new routines some time to reach the other hosts. A run passes over a host that still lacks them.
func awaitRoutines(ctx context.Context, database *engine.Database, routines []*db.Routine) {
	if !database.HasSeveralHosts() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()

	for host := range database.Addresses() {
		conn, err := database.ConnectTo(ctx, engine.Session{}, host)
		if err != nil {
			continue
		}
		for {
			stored, err := database.ListRoutines(ctx, conn)
			if err != nil || len(engine.LackingRoutines(routines, stored)) == 0 {
				break
			}
			time.Sleep(routinePause)
		}
		conn.Close()
	}
}

// droppedRoutines is what dropRoutines did.
type droppedRoutines struct {
	names []string
	// strangers describes the routines that have one of the workload's names, and are a user's.
	strangers []string
	// mayRemain is true if the user could not see whether there are any.
	mayRemain bool
}

// dropRoutines removes the workload's own routines for the first so many sets, or for all if sets is 0.
// After an error it returns what it had done until then.
func dropRoutines(
	ctx context.Context, database *engine.Database, conn db.Conn, w Workload, sets int,
) (dropped droppedRoutines, err error) {
	procedural, ok := w.(Procedural)
	if !ok || database.Routines == nil {
		return dropped, nil
	}
	stored, err := database.ListRoutines(ctx, conn)
	if err != nil {
		return dropped, db.IgnoreRefusal(err) // Where none can be listed, none was made.
	}
	dropped.mayRemain = len(stored) == 0 && database.Routines.MayHide(ctx, conn)

	for _, routine := range stored {
		set := procedural.SetOfRoutine(routine.Name)
		switch {
		case set == 0, sets > 0 && set > sets:
		case !routine.IsOwn():
			dropped.strangers = append(dropped.strangers, routine.Name+" (a routine that dbdyno did not make)")
		default:
			if err := database.Routines.Drop(ctx, conn, routine); err != nil {
				return dropped, fmt.Errorf("drop the procedure %s: %w", routine.Name, err)
			}
			dropped.names = append(dropped.names, routine.Name)
		}
	}
	return dropped, nil
}
