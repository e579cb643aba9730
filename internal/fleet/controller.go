package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Plan is a shared load or run.
type Plan struct {
	Transport Transport
	// Request is that of every shard, but for its Part.
	Request Request
	// StartWithin is how long the agents have to appear, and Lease how long one may then be silent.
	StartWithin, Lease time.Duration
	// Directory gets a directory with each shard's result. A load has none.
	Directory string
	// Watch, if set, serves the first shard's calls to the database's machine and returns why that ended.
	Watch func(ctx context.Context, calls io.Reader, answers io.Writer) error
	View  View
}

// controller is a plan under way. All but dial and its links' goroutines run on that of Run.
type controller struct {
	Plan
	shards []*shard
	events chan func()
	live   live

	began    time.Time
	running  bool      // the shards have been told when to start their terminals
	stopping time.Time // zero until they have been told to stop
	noted    map[string]bool
	report   Report
}

type shard struct {
	number int
	link   *link
	tunnel *tunnel
	hangUp context.CancelFunc

	greeted, silent, ended, hungUp bool
	broken                         int // connections
	waitingFor                     string
	step                           Step // that it waits to begin
	clock                          clock
	// delivered is true if all that it stored is here.
	delivered bool
	err       error
}

// outsideError is the end of a shard that was not its own fault. Kubernetes ends all pods of a Job when one fails.
type outsideError string

func (e outsideError) Error() string { return string(e) }

// Run has the shards do their work, and returns when none does any more. When ctx ends, they stop as for Ctrl-C.
// Once the terminals have started, the failure of some shards is no error but part of the report.
func Run(ctx context.Context, plan Plan) (Report, error) {
	c := &controller{Plan: plan, events: make(chan func()), noted: map[string]bool{}}
	c.live = newLive(plan.View, plan.Transport.Shards())
	defer func() {
		if err := c.Transport.Close(); err != nil {
			c.View.Printf("warning: %v", err)
		}
	}()
	if err := c.Transport.Open(ctx); err != nil {
		return Report{}, err
	}
	c.began = time.Now()
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	for number := 1; number <= c.Transport.Shards(); number++ {
		s := &shard{number: number}
		own, hangUp := context.WithCancel(lasting)
		s.link, s.hangUp = newLink(func(m *message) { c.post(own, func() { c.receive(s, m) }) }), hangUp
		s.tunnel, c.shards = newTunnel(s.link), append(c.shards, s)
		helpers.Go(func() { c.dial(own, s) })
	}
	first := c.shards[0].tunnel
	if c.Watch != nil {
		// Its ssh may hang on a machine that is cut off, so nothing waits for it.
		go func() { first.link.send(message{Unwatched: c.Watch(lasting, first, first).Error()}) }()
	}
	c.follow(ctx)
	first.close(io.EOF)
	c.awaitHangUps()
	end()
	helpers.Wait()
	return c.conclude(ctx)
}

func (c *controller) post(ctx context.Context, event func()) {
	select {
	case c.events <- event:
	case <-ctx.Done():
	}
}

// follow returns when all shards have ended.
func (c *controller) follow(ctx context.Context) {
	ticker := time.NewTicker(heartbeat / 2)
	defer ticker.Stop()
	for interrupt := ctx.Done(); slices.ContainsFunc(c.shards, func(s *shard) bool { return !s.ended }); {
		select {
		case event := <-c.events:
			event()
		case <-ticker.C:
			c.checkTimes()
			c.live.tick()
		case <-interrupt:
			interrupt = nil
			c.stop()
		}
	}
}

// awaitHangUps gives the agents a moment to learn that their last messages have come.
func (c *controller) awaitHangUps() {
	for patience := time.After(3 * time.Second); slices.ContainsFunc(c.shards, func(s *shard) bool { return s.delivered && !s.hungUp }); {
		select {
		case event := <-c.events:
			event()
		case <-patience:
			return
		}
	}
}

// dial keeps a connection to a shard until ctx ends.
func (c *controller) dial(ctx context.Context, s *shard) {
	for broke := error(nil); ctx.Err() == nil; {
		conn, err := c.Transport.Dial(ctx, s.number, broke, func(why string) { c.post(ctx, func() { c.waiting(s, why) }) })
		if err != nil {
			c.post(ctx, func() { c.fail(s, err) })
			return
		}
		broke = c.converse(ctx, s.link, conn)
		c.post(ctx, func() {
			if errors.Is(broke, errOtherProtocol) {
				c.fail(s, broke)
			} else if s.broken++; !s.greeted && s.broken == firstTries {
				c.fail(s, fmt.Errorf("it could not be reached: %w", broke))
			}
			if s.hungUp = s.ended; s.ended {
				s.hangUp()
			}
		})
	}
}

// firstTries is how often an agent that should be there is called before it has ever answered.
const firstTries = 5

// converse returns why the connection ended. Where there can be another, it ends one that has fallen silent.
func (c *controller) converse(ctx context.Context, l *link, conn io.ReadWriteCloser) error {
	ended := make(chan error, 1)
	go func() { ended <- l.serve(conn) }()
	for dialled := time.Now(); ; {
		select {
		case err := <-ended:
			if complaint := conn.Close(); errors.Is(err, io.EOF) {
				return cmp.Or(complaint, errors.New("the connection was closed"))
			}
			return err
		case <-ctx.Done():
			_ = conn.Close()
			return ctx.Err()
		case <-time.After(heartbeat):
			// The first word of a connection takes longer than the others.
			if silence, age := l.silence(), time.Since(dialled); c.Transport.Redials() && min(silence, age) > c.Lease/3 && (silence < age || age > c.Lease) {
				_ = conn.Close()
				return errors.New("it fell silent")
			}
		}
	}
}

// waiting keeps the reason, and shows each kind once.
func (c *controller) waiting(s *shard, why string) {
	s.waitingFor = why
	if kind, _, _ := strings.Cut(why, ":"); !c.noted[kind] && !s.ended && c.stopping.IsZero() {
		c.noted[kind] = true
		c.View.Printf("Waiting for %s: %s", c.name(s), why)
	}
}

func (c *controller) name(s *shard) string {
	return fmt.Sprintf("shard %d/%d (%s)", s.number, len(c.shards), c.Transport.Name(s.number))
}

func (c *controller) directory(s *shard) string {
	return filepath.Join(c.Directory, strconv.Itoa(s.number))
}

func (c *controller) checkTimes() {
	stopped, late := !c.stopping.IsZero(), time.Since(c.began) > c.StartWithin
	for _, s := range c.shards {
		switch silence := s.link.silence(); {
		case s.ended:
		case !s.greeted && late && !stopped:
			c.fail(s, errors.New(joinKnown(": ", fmt.Sprintf("it was late, and had not started within %v (--start-within)", c.StartWithin), s.waitingFor)))
		case !s.greeted:
			// Its own failure may yet turn out to be the cause of another's.
			if s.ended = stopped && time.Since(c.stopping) > settling; s.ended {
				s.hangUp()
			}
		case silence > c.Lease:
			c.fail(s, errors.New(joinKnown("; ", fmt.Sprintf("nothing was heard from it for %v", c.Lease), s.waitingFor)))
		case stopped && time.Since(c.stopping) > c.Lease+windDown:
			c.fail(s, errors.New("it did not stop when it was told to"))
		case silence > c.Lease/3 && !s.silent:
			s.silent = true
			c.View.Printf("warning: %s has been silent for %.0f s", c.name(s), silence.Seconds())
		case silence < c.Lease/3:
			s.silent = false
		}
	}
}

// fail gives up a shard. The others stop, since their sum would be of no use.
func (c *controller) fail(s *shard, err error) {
	if s.ended {
		return
	}
	if s.ended, s.err = true, err; !s.delivered {
		s.hangUp()
	}
	if c.running && c.stopping.IsZero() {
		c.View.Printf("error: %s is lost, so the others stop: %v", c.name(s), err)
	}
	c.stop()
}

func (c *controller) stop() {
	if c.stopping.IsZero() {
		c.stopping = time.Now()
		for _, s := range c.shards {
			s.link.send(message{Stop: true})
		}
	}
}

func (c *controller) receive(s *shard, m *message) {
	var err error
	switch s.waitingFor = ""; {
	case s.ended:
	case m.Hello != nil:
		err = c.greet(s, m.Hello)
	case m.Meet != "":
		s.step = m.Meet
		c.gather()
	case m.Clock != 0:
		c.readClock(s, time.Unix(0, m.Clock))
	case m.Progress != nil:
		c.live.progress(s.number, *m.Progress)
	case m.Loaded != nil:
		c.report.Loaded = c.live.loaded(m.Loaded)
	case m.Piece != nil:
		if err = m.Piece.store(c.directory(s)); err != nil {
			err = fmt.Errorf("store its result: %w", err)
		}
		c.live.piece(s.number, m.Piece)
	case m.Watch != nil:
		s.tunnel.deliver(m.Watch)
	case m.Done != nil:
		err = c.finish(s, m.Done)
	}
	if err != nil {
		c.fail(s, err)
	}
}

func (c *controller) greet(s *shard, h *hello) error {
	s.greeted = true
	if c.report.Build == "" {
		c.report.Build = h.Build
	}
	switch {
	case h.Format != result.Format:
		return fmt.Errorf("its dbdyno stores results in format %d, and this one in %d; use the same version on both", h.Format, result.Format)
	case h.Build != c.report.Build:
		return fmt.Errorf("its dbdyno is the build %.12s, and another shard's is %.12s; name the image by its digest, or by a tag that is never moved", h.Build, c.report.Build)
	}
	if c.stopping.IsZero() {
		request := c.Request
		request.Part = result.Part{Index: s.number, Count: len(c.shards)}
		s.link.send(message{Request: &request})
	}
	return nil
}

// checkCopy compares the copy of a shard's result with the digests of the original.
func (c *controller) checkCopy(s *shard, original map[string]string) error {
	if c.Directory == "" { // a load
		return nil
	}
	here, err := digests(c.directory(s))
	switch {
	case err != nil:
	case len(original) == 0 && here[result.IntervalsFile] == "": // a run that never began takes its result back
		err = os.RemoveAll(c.directory(s))
		_ = os.Remove(c.Directory) // if that was the last
	case !maps.Equal(here, original):
		err = errors.New("the copy of its result is not what it stored")
	}
	return err
}

func (c *controller) finish(s *shard, d *done) error {
	if err := c.checkCopy(s, d.Digests); err != nil {
		return errors.New(joinKnown("; ", d.Error, err.Error()))
	}
	switch s.delivered = true; {
	case d.Refused:
		return usage.Mark(errors.New(d.Error))
	case d.Error != "":
		return errors.New(d.Error)
	case d.Signalled && c.stopping.IsZero():
		return outsideError("it was ended by a signal")
	}
	s.ended = true
	c.gather()
	return nil
}
