package measure

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// terminalServer implements runner.Server. Terminals take the hosts in turn.
type terminalServer struct {
	*engine.Database
	session engine.Session
	hosts   []int // the indexes of the hosts that have terminals
	waiting result.Waiting
}

func newTerminalServer(
	database *engine.Database, session engine.Session, hosts []result.Host, waiting result.Waiting,
) *terminalServer {
	s := &terminalServer{Database: database, session: session, waiting: waiting}
	for index, host := range hosts {
		if host.Terminals > 0 {
			s.hosts = append(s.hosts, index)
		}
	}
	return s
}

func (s *terminalServer) Connect(ctx context.Context, terminal int) (db.Conn, error) {
	if s.waiting == result.OwnThreads {
		ctx = socket.WithBlocking(ctx)
	}
	return s.ConnectFrom(socket.WithSilenceTimeout(ctx), s.session, s.hosts[terminal%len(s.hosts)])
}
