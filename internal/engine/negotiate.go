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

const (
	// trialTimeout is how long a server or a proxy may sit on a batch before it counts as dropped.
	trialTimeout = 5 * time.Second
	// trialBatchSize is the number of statements in each batch of a trial.
	trialBatchSize = 32
	// echoSQL returns its first argument plus one. Its subquery may return one row only, so a second argument of 2 is
	// an error that no server sees coming.
	echoSQL = "SELECT ? + (SELECT n FROM (SELECT 1 AS n UNION ALL SELECT 2 AS n) two WHERE n <= ?)"
)

// Negotiate tries a send mode on a host where it is not proven. It returns the nearest mode that works, with a note
// for each thing that it gave up. It reads no table and writes nothing.
func (d *Database) Negotiate(ctx context.Context, host int, catalog *db.Catalog, send SendMode) (SendMode, []string) {
	var notes []string
	if send.Form != db.AsText {
		if note := d.poolerNeedsText(ctx, host, catalog); note != "" {
			send.Form = db.AsText
			notes = append(notes, note)
		}
	}
	if d.Pipelining == Proven {
		return send, notes
	}

	conn, err := d.dialers[host].Dial(ctx)
	if err != nil { // the run will not use this host either
		return send, notes
	}
	conn.Close()

	if send.Form == db.Prepared {
		if note := d.serverNeedsText(ctx, host, catalog); note != "" {
			send.Form = db.AsText
			notes = append(notes, note)
		}
	}
	if send.Mode == db.Pipelined {
		if note := d.serverNeedsSerial(ctx, host, catalog, send.Form); note != "" {
			send.Mode = db.Serial
			notes = append(notes, note)
		}
	}
	return send, notes
}

// serverNeedsText returns a note if prepared statements fail on the host where text works.
func (d *Database) serverNeedsText(ctx context.Context, host int, catalog *db.Catalog) string {
	preparedErr := d.trial(ctx, host, catalog, SendMode{Mode: db.Serial, Form: db.Prepared})
	if preparedErr == nil {
		preparedErr = d.prepareCalls(ctx, host, catalog)
	}
	if preparedErr == nil {
		return ""
	}
	// What fails as text too is no fault of the form, and the run will name it.
	if err := d.trial(ctx, host, catalog, SendMode{Mode: db.Serial, Form: db.AsText}); err != nil {
		return ""
	}
	return fmt.Sprintf("statements are sent as text, since %s failed a trial of prepared ones: %v",
		d.dialers[host].Address(), preparedErr)
}

// prepareCalls prepares a catalog's calls of routines, and runs none. A server may prepare other statements, yet not
// these.
func (d *Database) prepareCalls(ctx context.Context, host int, catalog *db.Catalog) error {
	if len(catalog.Routines()) == 0 {
		return nil
	}
	conn, err := d.connect(ctx, Session{Isolation: db.ReadCommitted, Autocommit: catalog.Autocommit}, host)
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	return conn.Prepare(ctx, catalog)
}

// serverNeedsSerial returns a note if statements of a form cannot be pipelined to the host.
func (d *Database) serverNeedsSerial(ctx context.Context, host int, catalog *db.Catalog, form db.Form) string {
	if d.Pipelining == Unfit {
		return fmt.Sprintf("statements are sent one by one, since %s %s may not keep their order",
			db.Scheme(d.Name).Title(), d.Version)
	}
	if err := d.trial(ctx, host, catalog, SendMode{Mode: db.Pipelined, Form: form}); err != nil {
		return fmt.Sprintf("statements are sent one by one, since %s failed a trial of pipelining: %v",
			d.dialers[host].Address(), err)
	}
	return ""
}

// trial sends a batch, a batch with an error in its middle, and another batch. A connection fails by itself if its
// server goes on where it should have stopped.
func (d *Database) trial(ctx context.Context, host int, runCatalog *db.Catalog, send SendMode) error {
	conn, err := d.connect(ctx, Session{Isolation: db.ReadCommitted, Autocommit: runCatalog.Autocommit}, host)
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, conn.Interrupt)
	defer stop()

	catalog := db.NewCatalog(runCatalog.Controls)
	echo := catalog.Read("trial", echoSQL, db.KindInt)
	// A server may bound how many statements a session prepares, so the trial prepares as many as the run will.
	for len(catalog.Statements) < runCatalog.PreparedCount() {
		catalog.Read("trial", fmt.Sprintf("SELECT ? + %d", len(catalog.Statements)), db.KindInt)
	}
	if err := conn.Prepare(ctx, catalog.WithForm(send.Form)); err != nil {
		return err
	}

	session := db.NewSession(conn, catalog, send.Mode)
	for _, withError := range []bool{false, true, false} {
		err := trialBatch(session, echo, withError)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("no answer within %v", trialTimeout)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func trialBatch(session *db.Session, echo *db.Statement, withError bool) error {
	var answers [trialBatchSize]db.Result
	session.Begin()
	for i := range answers {
		subqueryRows := 1
		if withError && i == len(answers)/2 {
			subqueryRows = 2
		}
		answers[i] = session.Do(echo, db.Int(i), db.Int(subqueryRows)).Expect(1)
	}

	err := session.Commit()
	switch {
	case withError && err == nil:
		return errors.New("an error in the middle of a batch went unreported")
	case withError && db.IgnoreRefusal(err) == nil:
		return session.Abort()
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
