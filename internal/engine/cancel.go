package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// cancelTimeout bounds the attempt to cancel statements.
const cancelTimeout = 2 * time.Second

// Cancellable lets long queries be given up. Each query has to begin with the mark, and cancel ends the queries that
// the server still works on. They are found by their text, since behind a balancer an id may be a stranger's.
func (d *Database) Cancellable() (mark string, cancel func(context.Context)) {
	if d.Dialect.Cancellation.Cancel == "" {
		return "", func(context.Context) {}
	}
	mark = "/* dbdyno " + rand.Text() + " */ "
	return mark, func(ctx context.Context) { d.cancelMarked(ctx, mark) }
}

// cancelMarked reports no failure: nothing more could be done, and the caller has its own error to report.
func (d *Database) cancelMarked(ctx context.Context, mark string) {
	ctx, release := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer release()

	conn, err := d.Connect(ctx, Session{})
	if err != nil {
		return
	}
	defer conn.Close()

	sql := d.Dialect.Cancellation
	rows, _ := conn.Query(ctx, fmt.Sprintf(sql.FindSessions, mark))
	for _, row := range rows {
		id, err := strconv.ParseUint(row[0], 10, 64)
		if err != nil {
			continue
		}
		_ = db.Exec(ctx, conn, fmt.Sprintf(sql.Cancel, id)) // the statement may just have ended
	}
}
