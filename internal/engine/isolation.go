package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
)

// CheckIsolation fails unless a terminal's transactions on the host run at the level of its session. A proxy may
// swallow the statement that sets the level. The transaction begins and ends as the catalog's transactions do.
func (d *Database) CheckIsolation(ctx context.Context, host int, session Session, catalog *db.Catalog) error {
	if d.Dialect.Isolation == "" {
		return nil
	}
	conn, err := d.ConnectTo(ctx, session, host)
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, conn.Interrupt)
	defer stop()

	address := d.dialers[host].Address()
	level, err := d.isolationInTransaction(ctx, conn, catalog.Controls)
	if err != nil {
		return fmt.Errorf("ask %s for the isolation level of a transaction: %w", address, err)
	}
	if level != session.Isolation {
		return spelling.Errorf("%s runs transactions at %s where %s was asked for;"+
			" name the server itself and not a proxy, or pass %v",
			address, level, session.Isolation, spelling.Flag{Name: "isolation", Value: string(level)})
	}
	return nil
}

func (d *Database) isolationInTransaction(
	ctx context.Context, conn db.Conn, controls db.Controls,
) (db.Isolation, error) {
	catalog := db.NewCatalog(controls)
	question := catalog.Read("read the level", d.Dialect.Isolation, db.KindText, db.KindText)
	if err := conn.Prepare(ctx, catalog.WithForm(db.AsText)); err != nil {
		return "", err
	}

	session := db.NewSession(conn, catalog, db.Serial)
	session.Begin()
	answer := session.Do(question)
	if err := session.Commit(); err != nil {
		return "", err
	}
	if answer.Rows() == 0 {
		return "", errors.New("it does not say")
	}
	return db.ParseIsolation(string(answer.Row(0)[1].Bytes))
}
