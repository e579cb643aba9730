package tpcc

import (
	"fmt"
	"math"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The keying times and the mean think times of clause 5.2.5.7, in seconds.
var (
	keyingTimes = [typeCount]float64{18, 3, 2, 2, 2}
	thinkTimes  = [typeCount]float64{12, 12, 10, 5, 5}
)

// longestThink is the multiple of its mean at which a think time is cut (clause 5.2.5.4).
const longestThink = 10

// mostTerminals bounds those of one process, at about 2 GB.
const mostTerminals = 25_000_000

// SpecifiedPacing is that of the specification.
func SpecifiedPacing() result.Pacing {
	return result.Pacing{KeyingMultiplier: 1, ThinkMultiplier: 1, PerWarehouse: districtsPerWarehouse}
}

// Cycle is the mean seconds that a terminal spends keying and thinking for a transaction. The mix is in percent.
func Cycle(p *result.Pacing, mix []float64) (seconds float64) {
	for i, share := range mix[:min(len(mix), typeCount)] {
		seconds += share / 100 * (p.KeyingMultiplier*keyingTimes[i] + p.ThinkMultiplier*thinkTimes[i])
	}
	return seconds
}

// LongestCycle is that of New-Order.
func LongestCycle(p *result.Pacing) time.Duration { return seconds(Cycle(p, []float64{100})) }

// Pacing implements workload.Pacer.
func (w *Workload) Pacing() *workload.Pacing {
	pacing := w.options.Pacing
	if pacing == nil {
		return nil
	}
	return &workload.Pacing{
		Connections:    w.options.Connections,
		CycleSeconds:   Cycle(pacing, w.options.Mix.Percentages()),
		LeastWarmup:    min(LongestCycle(pacing).Round(time.Second), option.LongestRun),
		Duration:       time.Minute, // SQLite's usual 10 s would hold only a few transactions.
		LeastTerminals: pacing.PerWarehouse,
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// homeRange is how many of so many warehouses come before the first that has terminals, and how many have some.
func (o Options) homeRange(warehouses int) (before, homes int) {
	if p := o.Pacing; p != nil && p.LastHome > 0 {
		return p.FirstHome - 1, p.LastHome - p.FirstHome + 1
	}
	return 0, warehouses
}

// describePacing counts no terminals if the warehouses are not known yet.
func (o Options) describePacing(s *result.Settings) {
	if o.Pacing != nil {
		_, homes := o.homeRange(max(s.Tables, 1) * s.Warehouses)
		s.Paced, s.Pacing, s.Terminals = true, o.Pacing, homes*o.Pacing.PerWarehouse
	}
}

func (s *script) checkPacing() error {
	switch p := s.Pacing; {
	case p == nil:
		return nil
	case p.LastHome > 0 && len(s.sets) > 1:
		return usage.Mark(fmt.Errorf("a range of warehouses is within one set of tables, and the run has %d; pass --tables 1", len(s.sets)))
	case p.LastHome > s.Warehouses:
		return usage.Mark(fmt.Errorf("the terminals are to be at warehouses %d to %d, but the run has %d", p.FirstHome, p.LastHome, s.Warehouses))
	case s.homes*p.PerWarehouse > mostTerminals:
		return usage.Mark(fmt.Errorf("%d terminals are more than the %d that one process takes; share the run with --shard", s.homes*p.PerWarehouse, mostTerminals))
	default:
		return nil
	}
}

// crowd implements workload.Crowd. A terminal's number says where it is.
type crowd struct {
	script        *script
	keying, think [typeCount]float64
	shares        []float64
	seats         []seat
}

// seat is all that is kept of a paced terminal. It has no pointer, so the garbage collector never reads it.
type seat struct {
	random workload.Random
	cards  Mix   // that are left in its deck
	card   uint8 // that it keys in, or last entered
}

// PacedTerminals implements workload.Paced, for a script with Pacing.
func (s *script) PacedTerminals() workload.PacedTerminals {
	p := s.Pacing
	c := &crowd{script: s, shares: s.Mix.Percentages(), seats: make([]seat, s.homes*p.PerWarehouse)}
	for i := range typeCount {
		c.keying[i], c.think[i] = p.KeyingMultiplier*keyingTimes[i], p.ThinkMultiplier*thinkTimes[i]
	}
	for i := range c.seats {
		c.seats[i].random = *workload.NewRandom(s.plan.Seed, "paced terminal", s.firstHome*p.PerWarehouse+i)
	}
	return c
}

func (c *crowd) Terminals() int { return len(c.seats) }

// First finds the terminal where it would be at a random moment of a long run: in each activity in proportion to the
// time that this takes. So the load and the mix are steady from the start.
func (c *crowd) First(terminal int) time.Duration {
	s := &c.seats[terminal]
	moment := s.random.Fraction() * Cycle(c.script.Pacing, c.shares)
	for i, share := range c.shares {
		s.card = uint8(i)
		if moment -= share / 100 * c.keying[i]; moment < 0 {
			return seconds(s.random.Fraction() * c.keying[i])
		}
		if moment -= share / 100 * c.think[i]; moment < 0 {
			break // what is left of a think time is distributed as a whole one is
		}
	}
	return c.Next(terminal)
}

func (c *crowd) Next(terminal int) time.Duration {
	s := &c.seats[terminal]
	thinking := c.think[s.card] * min(-math.Log(1-s.random.Fraction()), longestThink)
	s.card = uint8(workload.Deal(&s.random, c.script.Mix[:], s.cards[:]))
	return seconds(thinking + c.keying[s.card])
}

// Enter gives each warehouse a queue of Deliveries, since two at once would only fight over its oldest orders.
func (c *crowd) Enter(terminal int) workload.Entry {
	s := &c.seats[terminal]
	entry := workload.Entry{Seed: s.random.Seed(), Terminal: int32(terminal), Type: s.card}
	if s.card == typeDelivery {
		entry.Queue = int32(terminal/c.script.Pacing.PerWarehouse + 1)
	}
	return entry
}

func (c *crowd) NewWorker() workload.Worker {
	return &clerk{terminal: &terminal{script: c.script, Random: &workload.Random{}}}
}

// clerk implements workload.Clerk.
type clerk struct {
	*terminal
	card int
}

func (c *clerk) Accept(entry workload.Entry) {
	each, number := c.script.Pacing.PerWarehouse, int(entry.Terminal)
	c.moveTo(number / each)
	c.district, c.card = number%each%districtsPerWarehouse+1, int(entry.Type)
	c.Reseed(entry.Seed)
}

func (c *clerk) Draw() int { return c.drawInput(c.card) }
