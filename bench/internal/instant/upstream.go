package instant

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// intendedRollback begins the error with which a procedure rolls an order back.
const intendedRollback = "rolled back as intended"

// upstream is the one session on the real server. All connections share it.
type upstream struct {
	conn     net.Conn
	frontend *pgproto3.Frontend
	// greeting is the answer to a login. No password is asked for.
	greeting []byte
}

func connectUpstream(ctx context.Context, url string) (*upstream, error) {
	pg, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	hijacked, err := pg.Hijack()
	if err != nil {
		return nil, err
	}

	greeting := encode(nil, &pgproto3.AuthenticationOk{})
	for name, value := range hijacked.ParameterStatuses {
		greeting = encode(greeting, &pgproto3.ParameterStatus{Name: name, Value: value})
	}
	greeting = encode(greeting,
		&pgproto3.BackendKeyData{ProcessID: hijacked.PID, SecretKey: make([]byte, len(hijacked.SecretKey))},
		&pgproto3.ReadyForQuery{TxStatus: idle},
	)
	return &upstream{conn: hijacked.Conn, frontend: pgproto3.NewFrontend(hijacked.Conn, nil), greeting: greeting}, nil
}

// exchange sends a request, and shows each message of the answer to visit. The last one is ReadyForQuery.
func (u *upstream) exchange(request []byte, visit func(pgproto3.BackendMessage)) error {
	if _, err := u.conn.Write(request); err != nil {
		return err
	}
	for {
		message, err := u.frontend.Receive()
		if err != nil {
			return err
		}
		visit(message)
		if _, last := message.(*pgproto3.ReadyForQuery); last {
			return nil
		}
	}
}

// forward returns the whole answer to a request.
func (u *upstream) forward(request []byte) ([]byte, error) {
	var answer []byte
	err := u.exchange(request, func(message pgproto3.BackendMessage) { answer = encode(answer, message) })
	return answer, err
}

// execute runs a statement with the arguments of a Bind. It returns its rows, and its tag or its error, as messages.
func (u *upstream) execute(sql string, b bind) ([]byte, error) {
	var unnamed pgproto3.Bind
	if err := unnamed.Decode(b); err != nil {
		return nil, err
	}
	unnamed.PreparedStatement = ""
	request := encode(nil, &pgproto3.Parse{Query: sql}, &unnamed, &pgproto3.Execute{}, &pgproto3.Sync{})

	var answer []byte
	var refusal error
	err := u.exchange(request, func(message pgproto3.BackendMessage) {
		switch message := message.(type) {
		case *pgproto3.DataRow, *pgproto3.CommandComplete:
			answer = encode(answer, message)
		case *pgproto3.ErrorResponse:
			answer = encode(answer, message)
			if !strings.HasPrefix(message.Message, intendedRollback) {
				refusal = fmt.Errorf("record an answer to %s: %w", sql, pgconn.ErrorResponseToPgError(message))
			}
		}
	})
	return answer, errors.Join(err, refusal)
}
