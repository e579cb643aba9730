package measure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
)

// terminalServer implements runner.Server.
type terminalServer struct {
	*engine.Database
	session engine.Session
	roster  *roster // nil if there is one host
}

var _ runner.Cluster = (*terminalServer)(nil)

func (s *terminalServer) Refused(terminal int, err error) {
	if s.roster == nil {
		return
	}
	if refusal, ok := errors.AsType[*db.ServerError](err); ok {
		s.roster.takeRefusal(terminal, &engine.UnfitError{Reason: "it answered " + refusal.Error()})
	}
}

func (s *terminalServer) Connect(ctx context.Context, terminal int) (db.Conn, error) {
	ctx = socket.WithSilenceTimeout(ctx)
	if s.roster == nil {
		return s.ConnectTo(ctx, s.session, 0)
	}

	hosts, deal := s.roster.choices(terminal)
	if len(hosts) == 0 {
		return nil, errors.New("no host is ready for the run")
	}
	var errs []error
	for _, host := range hosts {
		conn, err := s.connectAndReport(ctx, host)
		if err == nil {
			s.roster.place(terminal, placement{host: host, deal: deal})
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// connectAndReport connects to one host, and tells the roster what that shows of the host.
func (s *terminalServer) connectAndReport(ctx context.Context, host int) (db.Conn, error) {
	asked := time.Now()
	conn, err := s.ConnectTo(ctx, s.session, host)
	if err != nil {
		if ctx.Err() == nil && showsTrouble(s.Database, host, err) {
			s.roster.passOver(host, err, asked)
		}
		return nil, err
	}
	// Beside a host that is well, only the hostWatch takes another back, since that needs more checks.
	if !s.roster.takeBackAlone(host) {
		conn.Close()
		return nil, fmt.Errorf("%s is passed over", s.Addresses()[host])
	}
	return conn, nil
}
