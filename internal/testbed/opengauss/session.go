package opengauss

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// These numbers stand in the place of a protocol's version.
const (
	cancelRequest = 80877102
	tlsRequest    = 80877103
)

// The minor versions of protocol 3 that openGauss takes.
const (
	protocolPostgres = 0
	// With protocolFixedIterations, a request for a password does not name the iterations.
	protocolFixedIterations = 50
	protocolCurrent         = 51
)

func (s *StandIn) serve(ctx context.Context, socket net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = socket.Close() })

	conn, startup, err := s.readStartup(socket)
	if err != nil || len(startup) < 4 {
		return
	}
	if binary.BigEndian.Uint32(startup) == cancelRequest {
		s.forwardCancel(ctx, startup)
		return
	}

	client := newPeer(conn)
	encrypted := conn != socket
	backend, err := s.admit(ctx, client, startup, encrypted)
	if err != nil {
		client.send(msgError, asSQLError(err).body("FATAL", ""))
		_ = client.Flush()
		return
	}
	context.AfterFunc(ctx, func() { _ = backend.Close() })

	r := &relay{StandIn: s, client: client, server: newPeer(backend), readyWanted: make(chan bool, 1<<12)}
	s.sessions.Go(func() {
		defer cancel()
		r.forwardRequests(ctx)
	})
	r.forwardAnswers()
}

func asSQLError(err error) *sqlError {
	if own, ok := errors.AsType[*sqlError](err); ok {
		return own
	}
	if backends, ok := errors.AsType[*pgconn.PgError](err); ok {
		return &sqlError{code: backends.Code, message: backends.Message}
	}
	return newError("57P03", "the stand-in's backend: %v", err)
}

// readStartup answers a request for TLS. It returns the startup packet, and the connection that it came over.
func (s *StandIn) readStartup(conn net.Conn) (net.Conn, []byte, error) {
	packet, err := readSized(conn)
	if err != nil || len(packet) != 4 || binary.BigEndian.Uint32(packet) != tlsRequest {
		return conn, packet, err
	}

	if s.options.TLS == nil {
		_, err = conn.Write([]byte{'N'})
	} else {
		_, err = conn.Write([]byte{'S'})
		conn = tls.Server(conn, s.options.TLS)
	}
	if err != nil {
		return nil, nil, err
	}
	packet, err = readSized(conn)
	return conn, packet, err
}

func (s *StandIn) forwardCancel(ctx context.Context, packet []byte) {
	host := s.options.Backend.Hosts[0]
	network, address := pgconn.NetworkAddress(host.Name, uint16(host.Port))
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	_, _ = conn.Write(append(uint32Bytes(len(packet)+4), packet...))
	_, _ = conn.Read(make([]byte, 1)) // the server hangs up when it has acted
}

// admit logs a client in, and returns its connection to PostgreSQL.
func (s *StandIn) admit(ctx context.Context, client *peer, startup []byte, encrypted bool) (net.Conn, error) {
	major := int(binary.BigEndian.Uint16(startup))
	minor := int(binary.BigEndian.Uint16(startup[2:]))
	if major != 3 || !slices.Contains([]int{protocolPostgres, protocolFixedIterations, protocolCurrent}, minor) {
		return nil, newError("0A000", "unsupported frontend protocol %d.%d.", major, minor)
	}

	params := parseStartupParams(startup[4:])
	user, database := params["user"], params["database"]
	password, err := s.authenticate(client, user, Login{Protocol: minor, TLS: encrypted})
	if err != nil {
		return nil, err
	}
	client.send(msgAuthentication, uint32Bytes(requestNone))

	delete(params, "user")
	delete(params, "database")
	delete(params, "connect_timeout")
	for name := range params {
		if name != "options" && !s.settings.Has(name) {
			return nil, unknownSetting(name)
		}
	}
	backend, err := s.connect(ctx, credentials{user: user, password: password, database: database}, params)
	if err != nil {
		return nil, err
	}
	s.sendReady(client, backend)
	return backend.Conn, nil
}

func parseStartupParams(body []byte) map[string]string {
	params := map[string]string{}
	for words := strings.Split(string(body), "\x00"); len(words) > 2; words = words[2:] {
		params[strings.ToLower(words[0])] = words[1]
	}
	return params
}

// sendReady ends a login. It reports only the settings that openGauss has.
func (s *StandIn) sendReady(client *peer, backend *pgconn.HijackedConn) {
	for name, value := range backend.ParameterStatuses {
		if name == "server_version" {
			value = s.options.Settings[name]
		}
		if s.settings.Has(strings.ToLower(name)) {
			client.send(msgParameterStatus, []byte(name+"\x00"+value+"\x00"))
		}
	}
	client.send(msgBackendKey, append(uint32Bytes(int(backend.PID)), backend.SecretKey...))
	client.send(msgReadyForQuery, []byte{'I'})
	_ = client.Flush() // the relay notices a client that has gone
}
