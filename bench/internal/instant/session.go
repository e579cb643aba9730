package instant

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"
)

// tlsRequest takes the place of the protocol's version in a client's first message.
const tlsRequest = 80877103

// session is the state of one client's connection.
type session struct {
	server     *Server
	loggedIn   bool
	statements map[string]*statement // by name
	state      byte
	// partial is the beginning of a message whose end has not arrived.
	partial []byte
	// request collects the messages that are no executions of prepared statements, until their Sync.
	request []byte
}

func (s *Server) newSession() *session {
	return &session{server: s, statements: map[string]*statement{}, state: idle}
}

// answer takes the bytes that have arrived, and appends the answers to the whole messages among them.
func (s *session) answer(out, input []byte) ([]byte, error) {
	if len(s.partial) > 0 {
		input = append(s.partial, input...)
	}
	for {
		lengthAt := 0 // the messages of the login have no first byte
		if s.loggedIn {
			lengthAt = 1
		}
		message, rest := cutMessage(input, lengthAt)
		if message == nil {
			s.partial = append(s.partial[:0], rest...)
			return out, nil
		}

		var err error
		out, err = s.answerMessage(out, message)
		if err != nil {
			return nil, err
		}
		input = rest
	}
}

func (s *session) answerMessage(out, message []byte) ([]byte, error) {
	switch {
	case !s.loggedIn:
		return s.logIn(out, message), nil
	case len(s.request) > 0, message[0] == parseMessage, message[0] == queryMessage:
		return s.collect(out, message)
	case message[0] == bindMessage:
		return s.execute(out, message[headerSize:])
	case message[0] == syncMessage:
		if s.state == idle {
			s.server.transactions.Add(1)
		}
		out = append(out, readyHeader...)
		return append(out, s.state), nil
	default: // Execute was answered with its Bind, and Terminate needs no answer.
		return out, nil
	}
}

func (s *session) logIn(out, message []byte) []byte {
	if len(message) == 8 && binary.BigEndian.Uint32(message[4:]) == tlsRequest {
		return append(out, 'N')
	}
	s.loggedIn = true
	return append(out, s.server.upstream.greeting...)
}

// execute answers a Bind, and the Execute that follows it.
func (s *session) execute(out []byte, b bind) ([]byte, error) {
	name, _ := b.cutNames()
	statement := s.statements[string(name)]
	if statement == nil {
		return nil, fmt.Errorf("a client has bound the statement %q, which it has not prepared", name)
	}
	if statement.newState != 0 {
		s.state = statement.newState
	}
	out = append(out, bindComplete...)
	return statement.answer(out, b, s.server.upstream)
}

// collect adds a message to the request, and has the real server answer a request that is complete.
func (s *session) collect(out, message []byte) ([]byte, error) {
	s.request = append(s.request, message...)
	if message[0] != syncMessage && message[0] != queryMessage {
		return out, nil
	}
	request := s.request
	s.request = nil

	ask := s.server.upstream.forward
	if request[0] == parseMessage && request[headerSize] != 0 {
		ask = s.prepare
	}
	answer, err := ask(request)
	return append(out, answer...), err
}

// prepare answers a request that prepares a named statement and asks for its description.
func (s *session) prepare(request []byte) ([]byte, error) {
	name, rest := cutString(request[headerSize:])
	text, _ := cutString(rest)
	sql := string(text)
	s.statements[string(name)] = s.server.statementOf(sql)

	descriptions := s.server.descriptions
	if known := descriptions[sql]; known != nil {
		return known, nil
	}
	// The real server gets no name, since clients may give one name to different statements.
	unnamed := encode(nil, &pgproto3.Parse{Query: sql}, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{})
	answer, err := s.server.upstream.forward(unnamed)
	if bytes.HasPrefix(answer, encode(nil, &pgproto3.ParseComplete{})) {
		descriptions[sql] = answer
	}
	return answer, err
}
