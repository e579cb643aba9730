package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// gaussProtocol is version 3.51, the only one in which openGauss tells how often to hash the password.
const gaussProtocol = 3<<16 | 51

const invalidPassword = "28P01"

var errOtherProtocol = errors.New("the server answers neither as PostgreSQL nor as openGauss;" +
	" check the port and the URL's scheme")

// login holds what the connections to one host have learnt about logging in.
type login struct {
	keyring
	// gauss is true if the next connection asks for gaussProtocol.
	gauss atomic.Bool

	// guessLock is held by the one connection that tries the hash formats. openGauss locks an account after ten
	// failures in a row, which many terminals would otherwise reach together.
	guessLock chan struct{}
	// knownFormat is the hash format that has worked, if one has been tried.
	knownFormat atomic.Pointer[hashFormat]
}

func newLogin(password string, gauss bool) *login {
	l := &login{keyring: keyring{password: password}, guessLock: make(chan struct{}, 1)}
	l.gauss.Store(gauss)
	return l
}

// connect asks for the protocol that worked last. If the server turns out to speak the other, connect hangs up before
// it has answered, which counts as no failure, and starts again.
func (l *login) connect(ctx context.Context, config *pgconn.Config) (*pgconn.PgConn, error) {
	attempt := &loginAttempt{login: l, gauss: l.gauss.Load()}
	defer attempt.stopGuessing()

	switchedProtocol := false
	for {
		pg, err := attempt.connect(ctx, config)
		if err == nil {
			attempt.rememberWhatWorked()
			return pg, nil
		}
		if errors.Is(err, errOtherProtocol) && !switchedProtocol {
			attempt.gauss = !attempt.gauss
			switchedProtocol = true
			continue
		}

		refusal, refused := errors.AsType[*pgconn.PgError](err)
		guessedWrong := attempt.guessing && refused && refusal.Code == invalidPassword
		if !guessedWrong {
			return nil, err
		}
		attempt.guess++
		if attempt.guess == len(hashFormats) {
			refusal.Message += " With md5 in pg_hba.conf, that also happens unless auth_iteration_count was 10000;" +
				" write sha256 there"
			return nil, refusal
		}
	}
}

// loginAttempt is the state of the tries that lead to one connection.
type loginAttempt struct {
	login *login
	gauss bool
	// guessing is true while the attempt holds guessLock, and guess is then its index in hashFormats.
	guessing bool
	guess    int
}

func (a *loginAttempt) rememberWhatWorked() {
	a.login.gauss.Store(a.gauss)
	if a.guessing {
		a.login.knownFormat.Store(&hashFormats[a.guess])
	}
}

func (a *loginAttempt) stopGuessing() {
	if a.guessing {
		<-a.login.guessLock
	}
}

// connect steps in above the socket, where pgconn still sees its own TLS connection for channel binding.
func (a *loginAttempt) connect(ctx context.Context, base *pgconn.Config) (*pgconn.PgConn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	config := base.Copy()
	var answerErr error
	answer := func(kind byte, body []byte) (string, error) {
		proof, err := a.answer(ctx, config, kind, body)
		answerErr = err
		if err != nil {
			cancel() // or else pgconn would go on without TLS
		}
		return proof, err
	}
	config.BuildFrontend = func(reader io.Reader, writer io.Writer) *pgproto3.Frontend {
		stream := &handshake{reader: reader, writer: writer, gauss: a.gauss, answer: answer}
		return base.BuildFrontend(stream, stream)
	}

	pg, err := pgconn.ConnectConfig(ctx, config)
	return pg, cmp.Or(answerErr, err)
}

// answer returns the reply to the server's first message, or the empty string if that is pgconn's business.
func (a *loginAttempt) answer(ctx context.Context, config *pgconn.Config, kind byte, body []byte) (string, error) {
	const negotiation, authentication = 'v', 'R'
	const requestSize = 4
	if kind == negotiation && a.gauss {
		return "", errOtherProtocol
	}
	if kind != authentication || len(body) <= requestSize {
		return "", nil
	}
	request := binary.BigEndian.Uint32(body)
	challenge := body[requestSize:]
	if !isGaussRequest(request, challenge) {
		return "", nil
	}

	switch {
	case config.RequireAuth != "" || config.ChannelBinding == "require":
		return "", errors.New("the server asks for openGauss's login," +
			" which require_auth and channel_binding=require rule out")
	case a.login.password == "":
		return "", &pgconn.PgError{Code: invalidPassword, Message: "the server asks for a password, and none was given"}
	case request == askMD5SHA256:
		format, err := a.hashFormat(ctx)
		if err != nil {
			return "", err
		}
		return a.login.proveMD5(challenge, format)
	case !a.gauss:
		return "", errOtherProtocol
	default:
		return a.login.prove(request, challenge)
	}
}

func isGaussRequest(request uint32, challenge []byte) bool {
	switch request {
	case askMD5SHA256, askSM3:
		return true
	case askSHA256: // SASL goes on with the name of a mechanism, and sha256 with a small number
		return challenge[0] == 0
	default:
		return false
	}
}

// hashFormat returns the format that is known to work, or else this attempt's guess.
func (a *loginAttempt) hashFormat(ctx context.Context) (hashFormat, error) {
	if a.guessing {
		return hashFormats[a.guess], nil
	}
	if known := a.login.knownFormat.Load(); known != nil {
		return *known, nil
	}

	select {
	case a.login.guessLock <- struct{}{}:
	case <-ctx.Done():
		return hashFormat{}, ctx.Err()
	}
	// Another connection may have found the format in the meantime.
	if known := a.login.knownFormat.Load(); known != nil {
		<-a.login.guessLock
		return *known, nil
	}
	a.guessing = true
	return hashFormats[a.guess], nil
}
