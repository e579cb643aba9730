package mysql

import (
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/jdbc"
	protocol "github.com/dbdyno/dbdyno/internal/db/mysql"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// connector implements engine.Connector.
type connector struct{}

func (connector) NewDialer(target db.Target, host db.Host) (engine.Dialer, error) {
	if target.Bridged() {
		return jdbc.NewDialer(target, jdbc.Dialect{Code: jdbc.CodeByNumber, AppendLiteral: protocol.AppendLiteral})
	}
	return protocol.NewDialer(target, host)
}

func (connector) CompleteTarget(target db.Target) (db.Target, error) {
	if target.Bridged() {
		return jdbc.Complete(target)
	}
	return protocol.Complete(target)
}
