package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// SendMode is how a run's statements are sent.
type SendMode struct {
	Mode db.Mode
	Form db.Form
}

// proofTimeout is how long a server or a proxy may sit on a batch before it counts as dropped.
const proofTimeout = 5 * time.Second

// Negotiate tries a way on a host where it is not proven, and returns the nearest that works, with a note for each
// thing that it gave up. It reads no table and writes nothing.
func (d *Database) Negotiate(ctx context.Context, host int, catalog *db.Catalog, way SendMode) (_ SendMode, notes []string) {
	way.Form, notes = d.formBehindPooler(ctx, host, catalog, way.Form)
	if d.Pipelining == Proven {
		return way, notes
	}
	conn, err := d.dialers[host].Dial(ctx)
	if err != nil { // the run will not use this host either
		return way, notes
	}
	conn.Close()
	try := func(mode db.Mode, form db.Form) error { return d.try(ctx, host, catalog, SendMode{mode, form}) }
	if way.Form == db.Prepared {
		// What fails as text too is no fault of the form, and the run will name it.
		if err := try(db.Serial, db.Prepared); err != nil && try(db.Serial, db.AsText) == nil {
			way.Form, notes = db.AsText, append(notes, fmt.Sprintf("statements are sent as text, since %s failed a trial of prepared ones: %v", d.dialers[host].Address(), err))
		}
	}
	if way.Mode == db.Pipelined && d.Pipelining == Unfit {
		way.Mode, notes = db.Serial, append(notes, fmt.Sprintf("statements are sent one by one, since %s %s may not keep their order", db.Scheme(d.Name).Title(), d.Version))
	}
	if way.Mode == db.Pipelined {
		if err := try(way.Mode, way.Form); err != nil {
			way.Mode, notes = db.Serial, append(notes, fmt.Sprintf("statements are sent one by one, since %s failed a trial of pipelining: %v", d.dialers[host].Address(), err))
		}
	}
	return way, notes
}

// try sends a batch, one with an error in its middle, and another. A connection fails by itself if its server
// goes on where it should have stopped.
func (d *Database) try(ctx context.Context, host int, like *db.Catalog, way SendMode) error {
	conn, err := d.connect(ctx, Session{Isolation: db.ReadCommitted, Autocommit: like.Autocommit}, host)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, conn.Interrupt)()
	catalog := db.NewCatalog(like.Controls)
	// The subquery may return one row only, so a second argument of 2 is an error that no server sees coming.
	echo := catalog.Read("trial", "SELECT ? + (SELECT n FROM (SELECT 1 AS n UNION ALL SELECT 2 AS n) two WHERE n <= ?)", db.KindInt)
	// A server may bound how many a session prepares.
	for len(catalog.Statements) < like.Prepared() {
		catalog.Read("trial", fmt.Sprint("SELECT ? + ", len(catalog.Statements)), db.KindInt)
	}
	if err := conn.Prepare(ctx, catalog.In(way.Form)); err != nil {
		return err
	}
	session := db.NewSession(conn, catalog, way.Mode)
	for _, failing := range []bool{false, true, false} {
		if err := tryBatch(session, echo, failing); errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("no answer within %v", proofTimeout)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func tryBatch(s *db.Session, echo *db.Statement, failing bool) error {
	var answers [32]db.Result
	s.Begin()
	for i := range answers {
		rows := 1
		if failing && i == len(answers)/2 {
			rows = 2
		}
		answers[i] = s.Do(echo, db.Int(i), db.Int(rows)).Expect(1)
	}
	err := s.Commit()
	switch {
	case failing && err == nil:
		return errors.New("an error in the middle of a batch went unreported")
	case failing && unlessRefused(err) == nil:
		return s.Abort()
	case err != nil:
		return err
	}
	for i, answer := range answers {
		if got := answer.Row(0)[0].N; got != int64(i+1) {
			return fmt.Errorf("statement %d got the answer to statement %d", i+1, got)
		}
	}
	return nil
}
