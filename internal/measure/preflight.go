package measure

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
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
	slog.Debug("checking the limits of the client and the hosts", "connections", options.Terminals)
	if err := checkIsolationExists(database, options.Isolation); err != nil {
		return nil, err
	}

	addresses := database.Addresses()
	hosts := make([]result.Host, len(addresses))
	limits := make([]engine.Limits, len(addresses))
	var usable []int
	var hostErrors []error
	for index, address := range addresses {
		hosts[index].Address = address
		var err error
		limits[index], err = readLimits(ctx, database, index, catalog.Writes())
		if err != nil {
			hosts[index].Error = err.Error()
			hostErrors = append(hostErrors, err)
			continue
		}
		usable = append(usable, index)
	}
	if len(usable) == 0 {
		return nil, errors.Join(hostErrors...)
	}
	if database.Target.InOrder {
		usable = usable[:1]
	}

	problems := []error{checkOpenFiles(database, options)}
	statements := int64(catalog.WithForm(options.Statements).PreparedCount())
	for position, index := range usable {
		// Terminals take the hosts in turn, so the first hosts may have one more.
		hosts[index].Terminals = (options.Terminals + len(usable) - 1 - position) / len(usable)
		demand := hostDemand{host: hosts[index], statementsEach: statements, sessions: options.sessionsFlag()}
		problems = append(problems, demand.check(limits[index])...)
	}
	return hosts, errors.Join(problems...)
}

func checkIsolationExists(database *engine.Database, level db.Isolation) error {
	offered := database.IsolationLevels
	if offered == nil || level == db.ServerDefault || slices.Contains(offered, level) {
		return nil
	}
	return usage.Errorf("%v: %s has only %s", option.Isolation.With(string(level)),
		db.Scheme(database.Name).Title(), strings.Join(spelling.Words(database.IsolationLevels), " and "))
}

func readLimits(ctx context.Context, database *engine.Database, host int, writes bool) (engine.Limits, error) {
	conn, err := database.ConnectTo(ctx, engine.Session{Writes: writes}, host)
	if err != nil {
		return engine.Limits{}, err
	}
	defer conn.Close()
	if database.PoolerOf(host) != result.NoPooler {
		return engine.Limits{}, nil // a pooler's clients do not count against the server's limits
	}

	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	limits, err := database.Inspector.Limits(ctx, conn)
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
}

// check returns an error for each limit that is too low.
func (d hostDemand) check(limits engine.Limits) []error {
	var problems []error
	for _, limit := range limits.Connections {
		if err := d.checkTotal(limit, 1, "connections, and dbdyno one more,"); err != nil {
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
	each := database.FilesPerConnection()
	if options.Sleeps() {
		each += runner.FilesPerSleeper
	}
	// The Go runtime has already raised the soft limit as far as it goes.
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("read the limit on open files: %w", err)
	}

	needed := uint64(options.Terminals*each + spareFiles)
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
