package postgres

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Exchange writes all calls and one Sync. After an error the server skips everything up to the Sync.
// With autocommit each call has its own Sync, since that is what commits it.
// Exchange works below pgconn, which asks for and parses a row description each time.
func (c *conn) Exchange(batch *db.Batch) (int, error) {
	syncs := c.buildRequest(batch.Calls)
	batch.ReleaseArgs()
	batch.RoundTrips++

	if c.pg != nil { // a terminal's connection is dedicated, and has none
		if err := c.takeFromDriver(context.Background()); err != nil {
			return 0, err
		}
	}
	if _, err := c.stream.Write(c.request); err != nil {
		return 0, &db.LostError{Cause: err}
	}
	return c.receive(batch, syncs)
}

// buildRequest writes the calls' messages to c.request, and returns the number of Syncs among them.
func (c *conn) buildRequest(calls []db.Call) (syncs int) {
	request := c.request[:0]
	for i := range calls {
		call := &calls[i]
		statement := &c.prepared[call.Statement.Index]
		switch {
		case !call.Statement.AsText:
			request = appendBind(request, statement, call.Args)
		case c.autocommit || (len(calls) == 1 && statement.sequel == nil):
			request = appendQuery(request, c.preamble, &db.Call{Statement: statement.text, Args: call.Args})
			syncs++
			continue
		default:
			request = appendParse(request, &db.Call{Statement: statement.text, Args: call.Args})
			request = append(request, emptyBindMessage...)
		}

		request = append(request, executeMessage...)
		request = append(request, statement.sequel...)
		if c.autocommit || i == len(calls)-1 {
			request = append(request, syncMessage...)
			syncs++
		}
	}
	c.request = request
	return syncs
}
