// Package postgres speaks PostgreSQL's protocol, through pgconn, and adds openGauss's login to it.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
)

const defaultConnectTimeout = 10 * time.Second

// Dialer connects to one host.
type Dialer struct {
	config  *pgconn.Config
	login   *login
	conceal func(message string) string

	lastPrepared atomic.Pointer[[]prepared]
}

// NewDialer reads the target's parameters as libpq does, with its environment variables and its password and service
// files. It connects to nothing.
func NewDialer(target db.Target, host db.Host) (*Dialer, error) {
	settings := connectionSettings(target, host)
	if err := enforceTLS(settings, target.Managed); err != nil {
		return nil, err
	}
	config, err := parseConfig(settings)
	if err != nil {
		return nil, err
	}
	if config.TLSConfig == nil && target.Params["sslrootcert"] != "" {
		return nil, errors.New("sslrootcert names a CA, but PostgreSQL has no TLS on a Unix socket;" +
			" leave it out, or name a host")
	}

	config.Password = cmp.Or(string(target.Password), config.Password)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, defaultConnectTimeout)
	config.DialFunc = socket.Dial
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], applicationName(target))
	// With any other spelling than the server's, PgBouncer would set it before each transaction.
	config.RuntimeParams["DateStyle"] = "ISO, MDY"

	return &Dialer{
		config:  config,
		login:   newLogin(config.Password, target.Scheme.ExtendsLogin()),
		conceal: target.ConcealParameters,
	}, nil
}

// applicationName has the schema in it, so that the monitor can tell a run's sessions from those of a run in another.
func applicationName(target db.Target) string {
	if target.Schema == "" {
		return "dbdyno"
	}
	return fmt.Sprintf("dbdyno %08x", crc32.ChecksumIEEE([]byte(target.Schema))) // the server keeps 63 bytes of ASCII
}

// connectionSettings returns all that a target says of one host, under libpq's names, but for the password.
func connectionSettings(target db.Target, host db.Host) map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, target.Params)
	if host.Name != "" {
		settings["host"] = host.Name
	}
	if host.Port != 0 {
		settings["port"] = strconv.Itoa(host.Port)
	}
	if target.User != "" {
		settings["user"] = target.User
	}
	if target.Database != "" {
		settings["dbname"] = target.Database
	}
	return settings
}

var valueEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func parseConfig(settings map[string]string) (*pgconn.Config, error) {
	var text strings.Builder
	for name, value := range settings {
		if strings.ContainsAny(name, "= \t\r\n'\\") {
			return nil, fmt.Errorf("%q is not the name of a connection parameter", name)
		}
		fmt.Fprintf(&text, "%s='%s' ", name, valueEscaper.Replace(value))
	}
	config, err := pgconn.ParseConfig(text.String())
	if err != nil {
		return nil, withoutSettings(err)
	}
	return config, nil
}

// withoutSettings drops pgconn's copy of the settings from its error, since they may hold a key's password.
func withoutSettings(err error) error {
	const endOfSettings = "`: "
	message := err.Error()
	if end := strings.LastIndex(message, endOfSettings); end >= 0 {
		message = message[end+len(endOfSettings):]
	}
	return errors.New(message)
}

// Address returns where the dialer connects to.
func (d *Dialer) Address() string {
	_, address := pgconn.NetworkAddress(d.config.Host, d.config.Port)
	return address
}

// Dial opens a connection.
func (d *Dialer) Dial(ctx context.Context) (db.Conn, error) {
	log := db.NewLog(ctx, d.Address())
	pg, err := d.login.connect(ctx, d.config)
	if err != nil {
		return nil, d.explain(err)
	}
	return &conn{pg: pg, dialer: d, stream: pg.Conn(), log: log}, nil
}

// explain picks the cause out of pgconn's report of a failure to connect.
func (d *Dialer) explain(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		refusal.Message = d.conceal(refusal.Message)
		return serverError(refusal)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return failure
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	if strings.Contains(err.Error(), "unexpected message") {
		return errors.New("it does not answer as a PostgreSQL server; check the port and the URL's scheme")
	}

	// pgconn reports each address and TLS fallback on a line of its own. The last line tells enough.
	cause := cmp.Or(errors.Unwrap(err), err)
	lines := strings.Split(cause.Error(), "\n")
	return errors.New(strings.TrimSpace(lines[len(lines)-1]))
}
