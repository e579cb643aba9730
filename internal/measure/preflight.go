package measure

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
)

// spareFiles is how many files the process needs besides those of its terminals.
const spareFiles = 32

var textStatements = option.Statements.With(string(db.AsText))

// Preflight compares a run with the limits of this process and of each host, and says what to change.
// It needs no data, so it can come before a long load. It returns the hosts, with the terminals of each.
func Preflight(
	ctx context.Context, database *engine.Database, catalog *db.Catalog, options Options,
) ([]result.Host, error) {
	hosts, _, err := preflight(ctx, database, catalog, options, nil)
	return hosts, err
}

// hostCheck is a further check of one host, which is passed over if it fails.
type hostCheck func(ctx context.Context, conn db.Conn, host int) error

// preflight is Preflight with a further check, which may be nil. It also returns why each host is passed over, or nil.
func preflight(
	ctx context.Context, database *engine.Database, catalog *db.Catalog, options Options, check hostCheck,
) (hosts []result.Host, troubles []error, err error) {
	slog.Debug("checking the limits of the client and the hosts", "connections", options.Terminals)
	if err := checkIsolationExists(database, options.Isolation); err != nil {
		return nil, nil, err
	}
	if err := database.CheckMode(options.Mode, database.Target.Bridged()); err != nil {
		return nil, nil, err
	}

	addresses := database.Addresses()
	hosts = make([]result.Host, len(addresses))
	troubles = make([]error, len(addresses))
	limits := make([]engine.Limits, len(addresses))
	well := make([]bool, len(addresses))
	for index, address := range addresses {
		hosts[index].Address = address
		limits[index], troubles[index] = readLimits(ctx, database, index, catalog.Writes(), check)
		well[index] = troubles[index] == nil
		if !well[index] {
			hosts[index].Error = troubles[index].Error()
		}
	}
	if !slices.Contains(well, true) {
		return nil, nil, errors.Join(troubles...)
	}
	for index, share := range shares(options.Terminals, well, database.Target.InOrder) {
		hosts[index].Terminals = share
	}

	problems := []error{checkOpenFiles(database, options)}
	demand := hostDemand{
		statementsEach: int64(catalog.WithForm(options.Statements).PreparedCount()),
		sessions:       options.sessionsFlag(),
		amongOthers:    database.HasSeveralHosts(),
	}
	for index, host := range hosts {
		if host.Terminals > 0 {
			demand.host = host
			problems = append(problems, demand.check(limits[index])...)
		}
	}
	return hosts, troubles, errors.Join(problems...)
}

func checkIsolationExists(database *engine.Database, level db.Isolation) error {
	offered := database.IsolationLevels
	if offered == nil || level == db.ServerDefault || slices.Contains(offered, level) {
		return nil
	}
	return usage.Errorf("%v: %s has only %s", option.Isolation.With(string(level)),
		db.Scheme(database.Name).Title(), strings.Join(spelling.Words(database.IsolationLevels), " and "))
}

func readLimits(
	ctx context.Context, database *engine.Database, host int, writes bool, check hostCheck,
) (engine.Limits, error) {
	conn, err := database.ConnectTo(ctx, engine.Session{Writes: writes}, host)
	if err != nil {
		return engine.Limits{}, err
	}
	defer conn.Close()
	if check != nil {
		if err := check(ctx, conn, host); err != nil {
			return engine.Limits{}, err
		}
	}
	if database.PoolerOf(host) != result.NoPooler {
		return engine.Limits{}, nil // a pooler's clients do not count against the server's limits
	}

	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	limits, err := database.Limits(ctx, conn)
	if err != nil {
		return engine.Limits{}, fmt.Errorf("read the limits of %s: %w", database.Addresses()[host], err)
	}
	return limits, nil
}

// hostDemand is what a run needs of one host.
type hostDemand struct {
	host           result.Host
	statementsEach int64 // how many statements each terminal prepares
	// sessions is the option that sets the number of sessions. Its name is also the word for them.
	sessions spelling.Flag
	// amongOthers is true if the run has several hosts. One more connection then asks whether this one is fit.
	amongOthers bool
}

// check returns an error for each limit that is too low.
func (d hostDemand) check(limits engine.Limits) []error {
	var problems []error
	for _, limit := range limits.Connections {
		resource := "connections, and dbdyno one more,"
		if d.amongOthers {
			resource = "connections, and dbdyno two more,"
			limit.Free--
		}
		if err := d.checkTotal(limit, 1, resource); err != nil {
			problems = append(problems, err)
		}
	}
	for _, limit := range limits.PreparedStatements {
		if err := d.checkTotal(limit, d.statementsEach, "prepared statements"); err != nil {
			problems = append(problems, spelling.Errorf("%w, or pass %v", err, textStatements))
		}
	}
	for _, limit := range limits.StatementsPerConnection {
		if d.statementsEach > limit.Free {
			problems = append(problems, spelling.Errorf(
				"each terminal prepares %d statements, but %s = %d on %s; raise it to %d or more, or pass %v",
				d.statementsEach, limit.Setting, limit.Value, d.host.Address,
				limit.Value+d.statementsEach-limit.Free, textStatements))
		}
	}
	return problems
}

// checkTotal compares a limit on all sessions together with a run whose terminals each need some of a resource.
func (d hostDemand) checkTotal(limit engine.Limit, each int64, resource string) error {
	needed := int64(d.host.Terminals) * each
	free := max(limit.Free, 0)
	if needed <= free {
		return nil
	}

	err := fmt.Errorf("%d %s need %d %s on %s, but %s = %d leaves room for %d; raise it to %d or more",
		d.host.Terminals, d.sessions.Name, needed, resource, d.host.Address,
		limit.Setting, limit.Value, free, limit.Value+needed-limit.Free)
	if free < each {
		return err
	}
	return spelling.Errorf("%w, or give it at most %d with %v", err, free/each, d.sessions)
}

func checkOpenFiles(database *engine.Database, options Options) error {
	// The Go runtime has already raised the soft limit as far as it goes.
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("read the limit on open files: %w", err)
	}

	forConnections := options.Terminals * database.FilesPerConnection()
	needed := uint64(forConnections + options.Loops()*eventloop.FilesPerLoop + spareFiles)
	if needed <= limit.Cur {
		return nil
	}
	noun := options.sessionsFlag().Name
	return fmt.Errorf("%d %s need %d open files, but this process may have %d; "+
		"raise the limit with `ulimit -n %d`, or use fewer %s",
		options.Terminals, noun, needed, limit.Cur, needed, noun)
}

// checkIsolation makes sure, on each host in use, that transactions get the level that the result names.
func (m *measurement) checkIsolation(ctx context.Context) error {
	for index, host := range m.result.Hosts {
		if host.Terminals == 0 {
			continue
		}
		if err := m.database.CheckIsolation(ctx, index, m.terminalSession(), m.mix.Catalog()); err != nil {
			return err
		}
	}
	return nil
}
