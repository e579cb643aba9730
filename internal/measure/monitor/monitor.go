// Package monitor watches the machines and the database during a run. Nothing that fails here fails the run:
// it becomes a gap, which says what is missing and what to do about it.
package monitor

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/measure/monitor/perf"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Options is what the user asked for.
type Options struct {
	// SSH is the database's machine, if the user named it.
	SSH *remote.Machine
	// Through, if set, already leads to an agent there.
	Through io.ReadWriter
	// PID is that of a managed server.
	PID int
	// Shards is how many share the run, if several do. All but one are ClientOnly.
	Shards     int
	ClientOnly bool
	// Profile is nil for none.
	Profile *perf.Options
	// Warn, if set, is told at once why something that was asked for cannot be had.
	Warn func(gap string)
}

// Monitor is the watch over one run. Its methods are called in the order in which they stand, by one goroutine.
type Monitor struct {
	Options
	ctx     context.Context // outlives Ctrl-C, since the last second is still to be sampled
	cancel  context.CancelFunc
	sources []*source
	running sync.WaitGroup
	// client is this machine, and there is the database's: the same, another, or nil.
	client, there *machine
	// server is the host whose waits and counters are read, if any, and hosts all that there is a connection to.
	server *server
	hosts  []*server
	// profiling is changed by a source's goroutine during the run, and so is read only before and after it.
	profiling bool

	mutex      sync.Mutex // for all that follows
	found      result.Monitoring
	samples    []*result.Sample
	durability []result.Durability
	failed     map[result.Source]bool
}

// Open gets ready to watch the first host that has terminals. The caller must Close the monitor.
func Open(ctx context.Context, database *engine.Database, hosts []result.Host, form db.Form, options Options) *Monitor {
	m := &Monitor{Options: options, failed: map[result.Source]bool{}}
	m.ctx, m.cancel = context.WithCancel(context.WithoutCancel(ctx))
	m.client = openMachine(m.ctx, nil)
	m.sources = append(m.sources, &source{name: result.ClientMachine, sample: m.client.sample})
	if database.Embedded || m.ClientOnly {
		m.found.Shared = database.Embedded
		return m
	}
	first := slices.IndexFunc(hosts, func(host result.Host) bool { return host.Terminals > 0 })
	host := hosts[first]
	if slices.ContainsFunc(hosts[first+1:], func(host result.Host) bool { return host.Terminals > 0 }) {
		m.gapf("only %s is watched, so its amounts are divided by its share of the transactions, going by its terminals", host.Address)
	}
	switch {
	case m.SSH != nil:
		m.there = m.openThere()
		var err error
		if m.found.Host, err = call[topology.Machine](ctx, m.there, "Survey", None{}); err != nil {
			m.warnf("the database's machine is not watched: %v", err)
			m.there.close()
			m.there = nil
		}
	case isHere(ctx, host.Address):
		m.there = m.client
	default:
		m.gapf("the database's machine is not watched; name it with --ssh")
	}
	m.watchServer(ctx, database, hosts, first, form)
	for index, other := range hosts {
		if other.Terminals > 0 && (index != first || m.server == nil) {
			m.watchDurability(database, newServer(database, index))
		}
	}
	m.watchProcesses(ctx, host)
	return m
}

func (m *Monitor) watchServer(ctx context.Context, database *engine.Database, hosts []result.Host, index int, form db.Form) {
	s, shards := newServer(database, index), max(m.Shards, 1)
	s.terminals, s.pooled = int64(hosts[index].Terminals*shards), database.PoolerOf(index) == result.TransactionPooler
	for _, host := range hosts { // whose terminals may move to this one
		s.others.own += int64(host.Terminals * shards)
	}
	s.others.own += int64(shards - 1) // another shard may have one terminal more
	ping, err := s.ping(ctx, database)
	if err == nil {
		m.found.Ping = ping
		err = s.use(ctx, func(ctx context.Context) (err error) {
			s.MonitorSupport, err = database.Server.MonitorSupport(ctx, s.conn)
			return err
		})
	}
	if err != nil {
		m.gapf("the database's waits and counters are not read: %v", err)
		s.close()
		return
	}
	if s.pooled {
		m.gapf("waits are those of the sessions that the pooler lent; the terminals' wait for one of them is not measured")
	}
	for _, gap := range s.Gaps {
		if m.PID != 0 && !strings.Contains(gap, "thread_handling") { // which --waits leaves as it is
			gap += "; or pass --waits"
		}
		m.gapf("%s", gap)
	}
	var before map[string]result.Statement
	read := func(ctx context.Context) map[string]result.Statement {
		statements, err := s.statements(ctx, form)
		if err != nil {
			m.gapf("statements are not ranked: %v", err)
			return nil
		}
		return statements
	}
	sample := func(ctx context.Context) (*result.Sample, error) {
		sample, err := s.sample(ctx)
		if err != nil {
			return nil, err
		}
		m.change(func() { m.found.OtherSessions = s.others.list() })
		return sample, m.readDurability(ctx, database, s)
	}
	m.server, m.hosts = s, append(m.hosts, s)
	m.sources = append(m.sources, &source{name: result.Database, sample: sample, look: s.look, pause: s.pause,
		atWindow: func(ctx context.Context) {
			before, s.owed, s.spare = read(ctx), 0, 0
			s.others.reset()
		},
		atEnd: func(ctx context.Context) {
			if before != nil {
				statements := costliest(before, read(ctx))
				m.change(func() { m.found.Statements = statements })
			}
		}})
}

// watchProcesses takes this machine for the database's only if the server's process is on it.
func (m *Monitor) watchProcesses(ctx context.Context, host result.Host) {
	if m.there != nil {
		search := Search{PID: m.PID}
		if m.server != nil {
			_, port, _ := net.SplitHostPort(host.Address)
			search.Process = m.server.Process
			search.Port, _ = strconv.Atoi(port)
		}
		var err error
		switch m.found.Processes, err = call[result.Processes](ctx, m.there, "Follow", search); {
		case m.SSH != nil && err != nil:
			m.warnf("the database's own CPU time on %s is not known: %v; if /proc hides other users' processes there, pass --sudo", m.SSH.Host, err)
		case err != nil:
			m.gapf("%s is on this machine, but %v; if it leads to another, name that with --ssh", host.Address, err)
		}
		if m.found.Shared = m.SSH == nil && err == nil; m.SSH != nil {
			m.sources = append([]*source{{name: result.DatabaseMachine, sample: m.there.sample}}, m.sources...)
		}
	}
	m.planProfile(ctx)
}

// isHere reports whether an address is a Unix socket, or one of this machine's.
func isHere(ctx context.Context, address string) bool {
	name, _, err := net.SplitHostPort(address)
	if err != nil || strings.HasPrefix(address, "/") {
		return true
	}
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", name)
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(ips, func(ip net.IP) bool {
		return ip.IsLoopback() || slices.ContainsFunc(own, func(own net.Addr) bool { return strings.HasPrefix(own.String(), ip.String()+"/") })
	})
}

// Begin takes the readings that the first samples count from.
func (m *Monitor) Begin(ctx context.Context, warmup time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	m.sources = slices.DeleteFunc(m.sources, func(s *source) bool {
		_, err := s.sample(ctx)
		if err != nil {
			m.gapf("the %s is not watched: %v", title(s.name), err)
		}
		return err != nil
	})
	for _, s := range m.sources {
		s.ended = make(chan int, 1)
		m.running.Go(func() { s.run(m.ctx, int(math.Floor(-warmup.Seconds())), m) })
	}
}

func title(name result.Source) string { return strings.Replace(string(name), "_", "'s ", 1) }

// Tick has a sample taken for an interval that has just ended.
func (m *Monitor) Tick(interval *result.Interval) {
	for _, s := range m.sources {
		if interval.Phase != result.Stragglers {
			s.tick(interval.Second)
		}
	}
}

// Take returns the samples that have come since the last call, and all that is not made from samples.
func (m *Monitor) Take() (samples []*result.Sample, found result.Monitoring) {
	m.change(func() { samples, m.samples, found = m.samples, nil, m.found })
	return samples, found
}

// End gives the sources a moment for their last samples. The terminals must still be connected.
func (m *Monitor) End() {
	for _, s := range m.sources {
		close(s.ended)
	}
	patience := time.AfterFunc(3*time.Second, m.cancel)
	m.running.Wait()
	patience.Stop()
	m.sources = nil
	m.disconnect()
}

func (m *Monitor) disconnect() {
	for _, host := range m.hosts {
		host.close()
	}
}

// Close ends whatever the monitor started.
func (m *Monitor) Close() {
	m.cancel()
	if m.client.close(); m.there != nil {
		m.there.close()
	}
	m.disconnect()
}

func (m *Monitor) change(do func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	do()
}

func (m *Monitor) add(sample *result.Sample) {
	m.change(func() { m.samples = append(m.samples, sample) })
}

// missed reports the first failure of each source.
func (m *Monitor) missed(name result.Source, err error) {
	var reported bool
	if m.change(func() { reported, m.failed[name] = m.failed[name], true }); reported {
		return
	}
	if m.ctx.Err() != nil {
		m.gapf("the last seconds of the %s are missing, since it did not answer", title(name))
	} else {
		m.gapf("some seconds of the %s are missing: %v", title(name), err)
	}
}

func (m *Monitor) gapf(format string, args ...any) {
	gap := strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")
	m.change(func() { m.found.Gaps = append(m.found.Gaps, gap) })
}

func (m *Monitor) warnf(format string, args ...any) {
	if m.gapf(format, args...); m.Warn != nil {
		m.Warn(fmt.Sprintf(format, args...))
	}
}
