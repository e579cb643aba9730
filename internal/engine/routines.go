package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Routines makes, describes and removes the stored routines of a connection's schema.
// An error that comes from a missing privilege names it.
type Routines interface {
	// List returns the routines whose names begin with RoutinePrefix.
	List(ctx context.Context, conn db.Conn) ([]StoredRoutine, error)
	// MayHide reports whether the server may hide routines from the user. It is for when List has returned none.
	MayHide(ctx context.Context, conn db.Conn) bool
	// Create makes a routine, in the place of its earlier versions.
	Create(ctx context.Context, conn db.Conn, routine *db.Routine, earlier []StoredRoutine) error
	// Drop removes a routine, unless it is gone already.
	Drop(ctx context.Context, conn db.Conn, routine StoredRoutine) error
	// CheckExecute fails if the user may not call a routine.
	CheckExecute(ctx context.Context, conn db.Conn, routine StoredRoutine) error
}

// RoutinePrefix begins the name of each of dbdyno's routines.
const RoutinePrefix = "dbdyno_"

// StoredRoutine is a routine that a schema holds.
type StoredRoutine struct {
	Name string
	// Reference names it in a statement, apart from others of the same name.
	Reference string
	// Comment is the text that would have a db.Routine's Label in it.
	Comment string
	// Body is empty if the server does not show it as it was written.
	Body string
}

// IsOwn reports whether dbdyno has made the routine. Its name does not prove that.
func (r StoredRoutine) IsOwn() bool { return strings.Contains(r.Comment, db.RoutineMark) }

// Is reports whether the stored routine is this version of a routine, unchanged.
func (r StoredRoutine) Is(routine *db.Routine) bool {
	return r.Name == routine.Name &&
		strings.Contains(r.Comment, routine.Label) &&
		strings.Contains(routine.Definition, r.Body)
}

// ListRoutines returns the routines that have dbdyno's prefix. It returns none for an engine without Routines.
func (d *Database) ListRoutines(ctx context.Context, conn db.Conn) ([]StoredRoutine, error) {
	if d.Routines == nil {
		return nil, nil
	}
	stored, err := d.Routines.List(ctx, conn)
	if err != nil {
		return nil, fmt.Errorf("list the procedures: %w", err)
	}
	return stored, nil
}

// LackingRoutines returns those of the routines that a list does not have in their present version.
func LackingRoutines(routines []*db.Routine, stored []StoredRoutine) []*db.Routine {
	return slices.DeleteFunc(slices.Clone(routines), func(routine *db.Routine) bool {
		return slices.ContainsFunc(stored, func(s StoredRoutine) bool { return s.Is(routine) })
	})
}

// CheckMode refuses, with a usage error, a mode that the engine does not have. bridged is true of a JDBC driver.
func (e *Engine) CheckMode(mode db.Mode, bridged bool) error {
	asked := spelling.Flag{Name: "mode", Value: string(mode)}
	other := spelling.Flag{Name: "mode", Value: string(db.Pipelined)}
	switch {
	case mode != db.Procedures:
		return nil
	case e.Dialect.Calling.Language == "":
		return usage.Errorf("%v: dbdyno has no stored procedures for %s; pass %v",
			asked, e.withoutRoutines(), other)
	case bridged:
		return usage.Errorf("%v: dbdyno calls no stored procedures through a JDBC driver; leave out %v, or pass %v",
			asked, spelling.Flag{Name: "jdbc-jar"}, other)
	default:
		return nil
	}
}

// withoutRoutines names, in a sentence, an engine that has no Calling.
func (e *Engine) withoutRoutines() string {
	newest, err := ForScheme(db.Scheme(e.Name))
	switch {
	case err != nil: // It only speaks another product's protocol.
		return e.Name
	case newest.Routines != nil:
		return "this version of " + db.Scheme(e.Name).Title()
	default:
		return db.Scheme(e.Name).Title()
	}
}

// MissingPrivilege adds to a server's refusal what the user needs, if it has one of the codes.
func MissingPrivilege(err error, needs string, codes ...string) error {
	if !db.RefusedWith(err, codes...) {
		return err
	}
	return fmt.Errorf("%w; the user needs %s", err, needs)
}
