package runner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// maxAttempts bounds the retries of one transaction. With their pauses they take about five seconds.
const maxAttempts = 200

// terminal is one client with its connection.
type terminal struct {
	runner *Runner
	number int
	work   workload.Terminal
	shard  *shard
	bulk   workload.Bulk // work, if it is one
	alarm  alarm         // in an open loop, or under a rate limit

	conn    db.Conn // nil while the connection is lost
	session *db.Session
	unwatch func() bool

	// waiting is 1 more than the time since which the terminal has been waiting for the server, or 0.
	waiting atomic.Int64
}

func (t *terminal) setBusy(since time.Duration) { t.waiting.Store(int64(since) + 1) }

func (t *terminal) busy() (since time.Duration, busy bool) {
	waiting := t.waiting.Load()
	return time.Duration(waiting - 1), waiting != 0
}

func (t *terminal) open(ctx context.Context) (err error) {
	t.bulk, _ = t.work.(workload.Bulk)
	if t.runner.UsesAlarms() {
		if t.alarm, err = t.runner.newAlarm(t.runner.stopping); err != nil {
			return fmt.Errorf("make a timer: %w", err)
		}
	}
	return t.connect(ctx)
}

func (t *terminal) close() {
	t.disconnect()
	if t.alarm != nil {
		t.alarm.close()
	}
}

func (t *terminal) connect(ctx context.Context) error {
	r := t.runner
	conn, err := r.server.Connect(ctx, t.number)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	if err := conn.Prepare(ctx, r.script.Catalog()); err != nil {
		conn.Close()
		return fmt.Errorf("prepare a statement: %w", err)
	}
	t.conn, t.session = conn, db.NewSession(conn, r.script.Catalog(), r.Mode)
	t.unwatch = context.AfterFunc(r.aborting, conn.Interrupt)
	return nil
}

func (t *terminal) disconnect() {
	if t.conn != nil {
		t.unwatch()
		t.conn.Close()
		t.conn = nil
	}
}

// reconnect tries until it succeeds or the run ends.
func (t *terminal) reconnect() bool {
	r := t.runner
	t.setBusy(r.now())
	r.offline.Add(1)
	defer r.offline.Add(-1)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := t.connect(r.stopping)
		if err == nil || r.stopping.Err() != nil {
			t.waiting.Store(0)
			return err == nil
		}
		t.shard.addError(result.Reconnecting, err)
		t.pause(pause)
	}
}

// pause sleeps for a random time up to the limit, so that terminals fall out of step.
func (t *terminal) pause(limit time.Duration) { timerAlarm{t.runner.stopping}.sleep(rand.N(limit)) }

func (t *terminal) run() {
	r := t.runner
	if clerk, ok := t.work.(workload.Worker); ok {
		t.serve(r.pool, clerk)
		return
	}
	share := int64(math.MaxInt64)
	if r.EvenShares {
		share = r.Transactions / int64(r.Terminals)
	}
	period := r.period()
	allowed := period / time.Duration(r.Terminals) * time.Duration(t.number+1) // terminals take turns
	for share > 0 && (t.conn != nil || t.reconnect()) {
		s := Sample{Type: uint8(t.work.Draw()), Terminal: int32(t.number)}
		if r.Rate > 0 {
			s.Due = r.due(r.tickets.Add(1) - 1)
			allowed = s.Due
		}
		if t.alarm != nil && !t.alarm.sleep(allowed-r.now()) {
			return
		}
		s.Begun = r.now()
		counted := r.Transactions > 0 && s.Begun >= r.Warmup
		if s.Begun >= time.Duration(r.end.Load()) || !t.claim(&s, counted) {
			return
		}
		if r.Rate > 0 {
			r.begun.Add(1)
		} else {
			s.Due = s.Begun
		}
		t.setBusy(s.Begun)
		t.execute(&s)
		t.shard.add(r, &s)
		t.waiting.Store(0)
		allowed = max(allowed+period, s.Ended)
		if counted {
			share--
			if r.filled.Add(int64(s.Count)) == r.Transactions {
				close(r.full)
			}
		}
	}
}

// claim settles how many transactions the sample stands for. It returns false if the window's count is used up.
func (t *terminal) claim(s *Sample, counted bool) bool {
	count := int64(1)
	if t.bulk != nil {
		count = int64(t.bulk.Most())
	}
	if counted {
		count -= max(t.runner.claimed.Add(count)-t.runner.Transactions, 0)
	}
	if count > 0 && t.bulk != nil {
		t.bulk.Take(int(count))
	}
	s.Count = int32(count)
	return count > 0
}

// takeTraffic adds what an attempt sent to its sample.
func (t *terminal) takeTraffic(s *Sample) {
	s.roundTrips += uint32(t.session.TakeRoundTrips())
	s.statements += uint32(t.session.TakeStatements())
}

// execute runs the transaction that was drawn, again and again while it meets conflicts.
func (t *terminal) execute(s *Sample) {
	r := t.runner
	for attempt := 1; ; attempt++ {
		outcome, err := t.work.Execute(t.session)
		if err == nil {
			t.takeTraffic(s)
			s.Fate, s.Outcome, s.queries = Completed, outcome, t.session.Queries()
			return
		}
		class := r.server.Classify(err)
		_, inDoubt := errors.AsType[*db.CommitError](err)
		inDoubt = inDoubt || (class == engine.TimedOut && t.session.Autocommitted())
		usable := !db.IsLost(err) && class != engine.Demoted && t.session.Abort() == nil
		t.takeTraffic(s)
		if !usable {
			t.disconnect()
			s.lostConnection = r.aborting.Err() == nil
		}
		// A conflict is the one answer to COMMIT that proves a rollback.
		conflict := (class == engine.Conflict || r.retriesError(err)) && !db.IsLost(err)
		switch {
		case inDoubt && !conflict:
			s.Fate = Unknown
		case (!conflict && class != engine.Transient) || !usable || attempt == maxAttempts:
			s.Fate = Failed
		case r.stopping.Err() != nil:
			s.Fate = Abandoned
			return
		default:
			s.retries++
			if attempt > 1 {
				t.pause(min(100*time.Microsecond<<min(attempt, 10), 50*time.Millisecond))
			}
			continue
		}
		if r.aborting.Err() != nil {
			err = errors.New("no answer by the end of the run")
		}
		r.failures.failed(int(s.Type), err, class)
		t.shard.addError(r.script.Types()[s.Type], err)
		return
	}
}
