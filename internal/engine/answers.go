package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Answers returns nil if the host that Connect reached last answers on a new connection. A refusal is an answer too,
// such as that of a server with no connection free.
func (d *Database) Answers(ctx context.Context) error {
	host := int(d.answered.Load())
	conn, err := d.dialers[host].Dial(ctx)
	if err == nil {
		err = d.Ping(ctx, conn)
		conn.Close()
	}
	if err == nil {
		return nil
	}
	// A JDBC driver or a pooler reports a server that it cannot reach with this class of SQLSTATE.
	const connectionFailure = "08"
	refusal, refused := errors.AsType[*db.ServerError](err)
	tooMany := d.Classify(err) == TooManyConnections
	if tooMany || (refused && !strings.HasPrefix(cmp.Or(refusal.State, refusal.Code), connectionFailure)) {
		return nil
	}
	return d.explain(host, err)
}
