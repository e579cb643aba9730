package oceanbase

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
)

// session serves one client, through a connection of its own to the backend.
type session struct {
	*Server
	client, backend      *peer
	host, user, database string
	tenant               *tenant
	variables            map[string]string
	prepared             map[uint32]string // the statements' texts by id
}

func (s *Server) serve(ctx context.Context, client net.Conn) {
	stop := context.AfterFunc(ctx, func() { _ = client.Close() })
	defer stop()
	defer func() { _ = client.Close() }()

	c := &session{Server: s, client: newPeer(client), prepared: map[uint32]string{}}
	c.host, _, _ = net.SplitHostPort(client.RemoteAddr().String())
	if err := c.open(ctx); err != nil {
		c.client.send(err.packet())
		return
	}
	defer func() { _ = c.backend.Close() }()

	c.client.send(okPacket)
	for c.client.err == nil && c.backend.err == nil {
		if !c.serveCommand() {
			return
		}
	}
}

// open logs the client in, and connects to its database in the backend.
func (c *session) open(ctx context.Context) *sqlError {
	salt := c.greet()
	capabilities, refusal := c.login(salt)
	if refusal != nil {
		return refusal
	}
	backend, err := dialBackend(ctx, c.options.Backend, capabilities&clientFoundRows != 0)
	if err != nil {
		return stateError(1040, "08004", "the stand-in has no backend: %v", err)
	}
	c.backend = backend

	backend.query("SET transaction_isolation = 'READ-COMMITTED'")
	if c.database != "" && c.database != systemDatabase {
		backend.query(c.enterDatabase(c.database))
	}
	return nil
}

// enterDatabase makes sure that the backend has a database, and returns the statement that changes to it.
func (c *session) enterDatabase(name string) string {
	c.database = name
	inBackend := c.cluster.quotedBackendName(c.tenant, name)
	c.backend.query("CREATE DATABASE IF NOT EXISTS " + inBackend)
	return "USE " + inBackend
}

// use returns the statement for the backend's part in a USE.
func (c *session) use(database string) (string, *sqlError) {
	switch {
	case database == systemDatabase:
		c.database = database
		return "", nil
	case slices.Contains(c.tenant.Databases, database):
		return c.enterDatabase(database), nil
	default:
		return "", unknownDatabase(database)
	}
}

// serveCommand answers the client's next command, and reports whether the session goes on.
func (c *session) serveCommand() bool {
	command := c.client.read()
	if c.client.err != nil || command[0] == comQuit {
		return false
	}
	isPipelined := c.client.in.Buffered() > 0 && command[0] != comClose
	if isPipelined && !c.survivesPipelining() {
		return false
	}

	answer := c.runWithFaults(command)
	if c.backend.err != nil { // as when a test has killed that connection
		return false
	}
	c.client.send(answer...)
	return len(answer) == 0 || !endsConnection(answer[0].errorCode())
}

// survivesPipelining deals with the commands that came together with the current one.
func (c *session) survivesPipelining() bool {
	switch c.options.Pipelining {
	case Answer:
		return true
	case Drop:
		_, _ = c.client.in.Discard(c.client.in.Buffered())
		return true
	case Hang:
		c.waitForClientToLeave()
		return false
	default:
		return false
	}
}

func (c *session) waitForClientToLeave() { _, _ = io.Copy(io.Discard, c.client.in) }

func (c *session) run(command packet) (answer []packet) {
	switch command[0] {
	case comQuery:
		answer = c.query(strings.TrimSpace(string(command[1:])))
	case comPrepare:
		answer = c.prepare(string(command[1:]))
	case comExecute, comPing:
		answer = c.backend.exchange(command)
	case comClose:
		if len(command) > 4 {
			delete(c.prepared, binary.LittleEndian.Uint32(command[1:]))
		}
		return c.backend.exchange(command)
	default:
		return unsupported("this command is").answer()
	}

	const mysqlNoWait = 3572
	if last := len(answer) - 1; answer[last].errorCode() == mysqlNoWait {
		answer[last] = knownError(codeLockTimeout).packet()
	}
	return answer
}

func (c *session) prepare(sql string) []packet {
	c.mutex.Lock()
	enabled := strings.EqualFold(c.parameter(c.tenant, "_ob_enable_prepared_statement"), "true")
	maxCursors, _ := strconv.Atoi(c.parameter(c.tenant, "open_cursors"))
	c.mutex.Unlock()

	if !enabled {
		return unsupported("while parameter _ob_enable_prepared_statement is disabled, prepared statement").answer()
	}
	if c.options.RefusePreparedCalls && strings.HasPrefix(sql, "CALL ") {
		return unsupported("a prepared call is").answer()
	}
	if !c.isVersion3() && maxCursors > 0 && len(c.prepared) >= maxCursors {
		return generalError(5930, "maximum open cursors exceeded").answer()
	}
	if err := c.checkSupported(sql); err != nil {
		return err.answer()
	}

	answer := c.backend.exchange(append(packet{comPrepare}, sql...))
	if !answer[0].isError() {
		c.prepared[binary.LittleEndian.Uint32(answer[0][1:])] = sql
	}
	return answer
}

func (c *session) inSys() bool { return c.tenant.Name == sysTenant }

// namedOrOwnTenant returns the tenant that a statement names, which only sys may do, or else the session's.
func (c *session) namedOrOwnTenant(name string) (*tenant, *sqlError) {
	switch {
	case name == "":
		return c.tenant, nil
	case !c.inSys():
		return nil, needsPrivilege("SUPER")
	case c.cluster.Tenants[name] == nil:
		return nil, unknownTenant(name)
	default:
		return c.cluster.Tenants[name], nil
	}
}
