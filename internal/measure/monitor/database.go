package monitor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// server watches one host of a database, over one connection.
type server struct {
	*engine.MonitorSupport
	connect   func(context.Context) (db.Conn, error)
	conn      db.Conn // nil after a failure
	terminals int64
	// pooled is true if a pooler lends the terminals fewer sessions than they are.
	pooled bool
	others others

	totals *engine.Totals // at the start of the sample; nil after a failure
	at     time.Time
	looks  int64
	seen   map[string]result.Wait // in those looks
	// A server counts a timed wait when it ends, and until then the session seems to run. owed is those waits that were
	// longer than the running time of their sample, and spare the running time of this phase that none has explained.
	owed, spare float64
}

// The names of the time in which the server shows no wait.
const (
	running   = "running"
	forClient = "between statements"
)

// newServer connects when it is first used.
func newServer(database *engine.Database, host int) *server {
	return &server{connect: func(ctx context.Context) (db.Conn, error) { return database.ConnectTo(ctx, engine.Session{}, host) }}
}

// use does something on the connection, which it makes anew after a failure.
func (s *server) use(ctx context.Context, do func(ctx context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	if s.conn == nil {
		if s.conn, err = s.connect(ctx); err != nil {
			return err
		}
	}
	if err = do(ctx); err != nil {
		s.close()
	}
	return err
}

func (s *server) close() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn, s.totals = nil, nil
}

// ping is the shortest of some round trips, in milliseconds.
func (s *server) ping(ctx context.Context, database *engine.Database) (float64, error) {
	shortest := time.Hour
	err := s.use(ctx, func(ctx context.Context) error {
		for i, begin := 0, time.Now(); i < 50 && time.Since(begin) < time.Second/4; i++ {
			sent := time.Now()
			if err := database.Ping(ctx, s.conn); err != nil {
				return err
			}
			shortest = min(shortest, time.Since(sent))
		}
		return nil
	})
	return float64(shortest.Microseconds()) / 1000, err
}

// pause is the time until the next look. A look costs more with more sessions and also sees more, so it is then
// rarer. Chance keeps it from falling into step with an open loop.
func (s *server) pause() time.Duration {
	mean := min(max(time.Duration(s.terminals)*5*time.Millisecond, time.Second/5), time.Second*2/3)
	return mean/2 + rand.N(mean)
}

// look counts what the sessions do at this moment. A failure shows in the next sample.
func (s *server) look(ctx context.Context) {
	if s.conn == nil {
		return
	}
	// Go's timers fire when an answer wakes the poller, which is just when a session has nothing to do.
	_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(rand.Int64N(int64(2*time.Millisecond)))))
	_ = s.use(ctx, func(ctx context.Context) error {
		waits, err := s.Sessions(ctx, s.conn)
		sessions := s.lookAtLogins()
		if errors.Is(err, engine.ErrUnseen) {
			return nil
		}
		idle := result.Wait{Name: forClient, Class: result.ForClient, Count: sessions}
		for _, wait := range waits {
			idle.Count = max(idle.Count-wait.Count, 0)
		}
		for _, wait := range append(waits, idle) {
			if wait.Class == result.OnCPU {
				wait.Name = running
			}
			wait.Count += s.seen[wait.Name].Count
			s.seen[wait.Name] = wait
		}
		s.looks++
		return err
	})
}

// lookAtLogins takes over who the last look saw, and returns how many of the server's sessions the terminals had then.
func (s *server) lookAtLogins() int64 {
	probe, showsLogins := s.Probe.(engine.LoginProbe)
	if !showsLogins {
		return s.terminals
	}
	s.others.add(probe.Logins())
	if !s.pooled {
		return s.terminals
	}
	for _, login := range probe.Logins() {
		if login.Own {
			return min(login.Sessions, s.terminals)
		}
	}
	return 0
}

// sample is nil the first time, and after a failure.
func (s *server) sample(ctx context.Context) (sample *result.Sample, err error) {
	err = s.use(ctx, func(ctx context.Context) error {
		totals, err := s.Totals(ctx, s.conn)
		now := time.Now()
		if err == nil && s.totals != nil {
			sample = &result.Sample{Seconds: micros(now.Sub(s.at).Seconds())}
			sample.Database = s.since(*s.totals, totals, sample.Seconds)
		}
		s.totals, s.at, s.looks, s.seen = &totals, now, 0, map[string]result.Wait{}
		return err
	})
	return sample, err
}

// mostWaits bounds a sample. A server may time hundreds, of which nearly all are too short to matter.
const mostWaits = 40

func (s *server) since(before, now engine.Totals, seconds float64) *result.DatabaseSample {
	sample := &result.DatabaseSample{Counters: map[result.Counter]int64{}}
	for counter, n := range now.Counters {
		sample.Counters[counter] = gain(before.Counters[counter], n)
	}
	_, discrete := now.Counters[result.Checkpoints]
	sample.Checkpointing = before.Checkpointing || now.Checkpointing || (discrete && sample.Counters[result.Checkpoints]+sample.Counters[result.PagesWritten] > 0)
	var timed float64
	for name, wait := range now.Waits {
		wait.Seconds, wait.Count = gain(before.Waits[name].Seconds, wait.Seconds), gain(before.Waits[name].Count, wait.Count)
		if sample.Waits = append(sample.Waits, wait); wait.Class.Hinders() {
			timed += wait.Seconds
		}
	}
	// What is beyond the sessions' time was waited before the window, or by background threads.
	if s.spare += seconds * float64(s.seen[running].Count) / float64(max(s.looks, 1)); s.looks > 0 && timed > s.spare {
		for i, wait := range sample.Waits {
			if wait.Class.Hinders() {
				sample.Waits[i].Seconds *= s.spare / timed
			}
		}
		timed = s.spare
	}
	s.owed, s.spare = s.owed+timed, max(s.spare-timed, 0)
	for _, wait := range s.seen {
		if wait.Seconds, wait.Count = seconds*float64(wait.Count)/float64(s.looks), 0; wait.Class == result.OnCPU {
			paid := min(s.owed, wait.Seconds)
			wait.Seconds, s.owed = wait.Seconds-paid, s.owed-paid
		}
		sample.Waits = append(sample.Waits, wait)
	}
	slices.SortFunc(sample.Waits, func(a, b result.Wait) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), strings.Compare(a.Name, b.Name))
	})
	sample.Waits = slices.DeleteFunc(sample.Waits[:min(len(sample.Waits), mostWaits)], func(wait result.Wait) bool { return wait.Seconds < 1e-5 })
	for i := range sample.Waits {
		sample.Waits[i].Seconds = micros(sample.Waits[i].Seconds)
	}
	return sample
}

func (s *server) statements(ctx context.Context, form db.Form) (statements map[string]result.Statement, err error) {
	err = s.use(ctx, func(ctx context.Context) (err error) {
		statements, err = s.Statements(ctx, s.conn, form)
		return err
	})
	return statements, err
}

// costliest ranks statements by the time that they gained.
func costliest(before, after map[string]result.Statement) []result.Statement {
	const most, longest = 20, 1000
	var all float64
	for id, s := range after {
		s.Calls, s.Seconds = s.Calls-before[id].Calls, micros(s.Seconds-before[id].Seconds)
		if text := []rune(strings.Join(strings.Fields(s.Text), " ")); len(text) > longest {
			s.Text = string(text[:longest]) + "…"
		} else {
			s.Text = string(text)
		}
		if after[id] = s; s.Calls <= 0 || s.Seconds <= 0 {
			delete(after, id)
		} else {
			all += s.Seconds
		}
	}
	ranked := slices.SortedFunc(maps.Values(after), func(a, b result.Statement) int { return cmp.Compare(b.Seconds, a.Seconds) })
	ranked = ranked[:min(len(ranked), most)]
	for i := range ranked {
		ranked[i].Percent = micros(100 * ranked[i].Seconds / all)
	}
	return ranked
}
