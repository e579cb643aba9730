package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Preflight compares a run with the limits of this process and of each host, and says what to change.
// It needs no data, so it can come before a long load. It returns the hosts, with the terminals of each.
func Preflight(ctx context.Context, database *engine.Database, catalog *db.Catalog, options Options) ([]result.Host, error) {
	if levels := database.Levels; levels != nil && options.Isolation != db.ServerDefault && !slices.Contains(levels, options.Isolation) {
		return nil, usage.Mark(fmt.Errorf("--isolation %s: %s has only %s", options.Isolation, db.Scheme(database.Name).Title(), strings.Join(spelling.Words(levels), " and ")))
	}
	addresses := database.Addresses()
	hosts, limits := make([]result.Host, len(addresses)), make([]engine.Limits, len(addresses))
	var usable []int
	var unusable []error
	for i, address := range addresses {
		hosts[i].Address = address
		var err error
		if limits[i], err = readLimits(ctx, database, i, catalog.Writes()); err != nil {
			hosts[i].Error, unusable = err.Error(), append(unusable, err)
		} else {
			usable = append(usable, i)
		}
	}
	if len(usable) == 0 {
		return nil, errors.Join(unusable...)
	}
	problems := []error{checkOpenFiles(database, options)}
	statements := int64(catalog.In(options.Statements).Prepared())
	if database.Target.InOrder {
		usable = usable[:1]
	}
	for place, i := range usable {
		hosts[i].Terminals = (options.Terminals + len(usable) - 1 - place) / len(usable)
		problems = append(problems, checkLimits(hosts[i], limits[i], statements, options.sessionNoun())...)
	}
	return hosts, errors.Join(problems...)
}

func readLimits(ctx context.Context, database *engine.Database, host int, writes bool) (engine.Limits, error) {
	conn, err := database.ConnectTo(ctx, engine.Session{Writes: writes}, host)
	if err != nil {
		return engine.Limits{}, err
	}
	defer conn.Close()
	if database.PoolerOf(host) != result.NoPooler { // whose clients are not the server's
		return engine.Limits{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	limits, err := database.Server.Limits(ctx, conn)
	if err != nil {
		return limits, fmt.Errorf("read the limits of %s: %w", database.Addresses()[host], err)
	}
	return limits, nil
}

func checkLimits(host result.Host, limits engine.Limits, statements int64, noun string) (problems []error) {
	terminals := int64(host.Terminals)
	compare := func(limit engine.Limit, each int64, what, otherwise string) {
		free := max(limit.Free, 0)
		if need := terminals * each; need > free {
			fewer := ""
			if free >= each {
				fewer = fmt.Sprintf(", or give it at most %d with --%s", free/each, noun)
			}
			problems = append(problems, fmt.Errorf("%d %s need %d %s on %s, but %s = %d leaves room for %d; raise it to %d or more%s%s",
				terminals, noun, need, what, host.Address, limit.Setting, limit.Value, free, limit.Value+need-limit.Free, fewer, otherwise))
		}
	}
	for _, limit := range limits.Connections {
		compare(limit, 1, "connections, and dbdyno one more,", "")
	}
	for _, limit := range limits.PreparedStatements {
		compare(limit, statements, "prepared statements", ", or pass --statements text")
	}
	for _, limit := range limits.StatementsEach {
		if statements > limit.Free {
			problems = append(problems, fmt.Errorf("each terminal prepares %d statements, but %s = %d on %s; raise it to %d or more, or pass --statements text",
				statements, limit.Setting, limit.Value, host.Address, limit.Value+statements-limit.Free))
		}
	}
	return problems
}

// prove gives up what is not proven on the engine and fails a trial on any host. One that cannot be reached is left to Preflight.
func (m *measurement) prove(ctx context.Context, catalog *db.Catalog) {
	way := engine.SendMode{Mode: m.Mode, Form: m.Statements}
	if target := m.database.Target; way.Form == db.Prepared && target.DriverSendsText() {
		way.Form = db.AsText
		m.Notes.Addf(result.TopicFallback, finding.Note,
			"statements are sent as text, since with this URL the driver prepares none on the server; %s", target.HowToPrepare())
	}
	for host := range m.database.Addresses() {
		var notes []string
		way, notes = m.database.Negotiate(ctx, host, catalog, way)
		for _, note := range notes {
			m.Notes.Addf(result.TopicFallback, finding.Note, "%s", note)
		}
	}
	m.Mode, m.Statements = way.Mode, way.Form
}

// checkIsolation makes sure that the level which the result names is the one that transactions get, on each host in use.
func (m *measurement) checkIsolation(ctx context.Context, hosts []result.Host, session engine.Session) error {
	for index, host := range hosts {
		if host.Terminals == 0 {
			continue
		}
		if err := m.database.CheckIsolation(ctx, index, session, m.script.Catalog()); err != nil {
			return err
		}
	}
	return nil
}

func checkRights(ctx context.Context, database *engine.Database, conn db.Conn, tables []*db.Table, catalog *db.Catalog) error {
	grants, err := database.Server.Grants(ctx, conn, tables, catalog)
	if err != nil {
		return fmt.Errorf("read the user's rights: %w", err)
	}
	if len(grants) == 0 {
		return nil
	}
	return fmt.Errorf("the user lacks rights that the transactions need; their owner can give them with:\n%s", strings.Join(slices.Concat(grants...), ";\n")+";")
}

func checkOpenFiles(database *engine.Database, config Options) error {
	const spare = 32
	each := database.FilesPerConnection()
	if config.Sleeps() {
		each += runner.FilesPerSleeper
	}
	// The Go runtime has already raised the soft limit as far as it goes.
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("read the limit on open files: %w", err)
	}
	if need := uint64(config.Terminals*each + spare); need > limit.Cur {
		return fmt.Errorf("%d %s need %d open files, but this process may have %d; raise the limit with `ulimit -n %[3]d`, or use fewer %[2]s",
			config.Terminals, config.sessionNoun(), need, limit.Cur)
	}
	return nil
}
