package tpcc

import (
	"fmt"
	"math"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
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

// maxPacedTerminals bounds the terminals of one process, at about 2 GB.
const maxPacedTerminals = 25_000_000

// SpecifiedPacing returns the pacing of the specification.
func SpecifiedPacing() result.Pacing {
	return result.Pacing{KeyingMultiplier: 1, ThinkMultiplier: 1, PerWarehouse: districtsPerWarehouse}
}

// meanCycle returns the mean seconds that a terminal keys and thinks for a transaction. The mix is in percent.
func meanCycle(pacing *result.Pacing, mix []float64) float64 {
	var mean float64
	for i, share := range mix[:min(len(mix), typeCount)] {
		mean += share / 100 * (pacing.KeyingMultiplier*keyingTimes[i] + pacing.ThinkMultiplier*thinkTimes[i])
	}
	return mean
}

// longestCycle returns the cycle of New-Order.
func longestCycle(pacing *result.Pacing) time.Duration {
	return seconds(meanCycle(pacing, []float64{100}))
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// Pacing implements workload.Pacer.
func (w *Workload) Pacing() *workload.Pacing {
	pacing := w.options.Pacing
	if pacing == nil {
		return nil
	}
	return &workload.Pacing{
		Connections:    w.options.Connections,
		CycleSeconds:   meanCycle(pacing, w.options.Mix.Percentages()),
		LeastWarmup:    min(longestCycle(pacing).Round(time.Second), option.LongestRun),
		Duration:       time.Minute, // SQLite's usual 10 s would hold only a few transactions.
		LeastTerminals: pacing.PerWarehouse,
	}
}

// homeRange returns how many of the warehouses come before the first that has terminals, and how many have terminals.
func (o Options) homeRange(warehouses int) (skipped, homes int) {
	if o.Pacing == nil || o.Pacing.LastHome == 0 {
		return 0, warehouses
	}
	return o.Pacing.FirstHome - 1, o.Pacing.LastHome - o.Pacing.FirstHome + 1
}

// describePacing counts no terminals if the warehouses are not known yet.
func (o Options) describePacing(settings *result.Settings) {
	if o.Pacing == nil {
		return
	}
	_, homes := o.homeRange(allWarehouses(*settings))
	settings.Paced = true
	settings.Pacing = o.Pacing
	settings.Terminals = homes * o.Pacing.PerWarehouse
}

// checkPacing refuses pacing that does not fit the loaded data, or one process.
func (r *run) checkPacing() error {
	pacing := r.Pacing
	if pacing == nil {
		return nil
	}

	terminals := r.homes * pacing.PerWarehouse
	switch {
	case pacing.LastHome > 0 && len(r.sets) > 1:
		return spelling.Errorf("a range of warehouses is within one set of tables, and the run has %d; pass %v",
			len(r.sets), option.Tables.With("1"))
	case pacing.LastHome > r.Warehouses:
		return fmt.Errorf("the terminals are to be at warehouses %d to %d, but the run has %d",
			pacing.FirstHome, pacing.LastHome, r.Warehouses)
	case terminals > maxPacedTerminals:
		return spelling.Errorf("%d terminals are more than the %d that one process takes; share the run with %v",
			terminals, maxPacedTerminals, option.Shard)
	default:
		return nil
	}
}

// pacedTerminals implements workload.PacedTerminals. A terminal's number decides its warehouse and district.
type pacedTerminals struct {
	run *run
	// keying and think are the run's times, in seconds, and shares its mix in percent.
	keying, think [typeCount]float64
	shares        []float64
	terminals     []pacedTerminal
}

// pacedTerminal is all that is kept of a terminal. It has no pointer, so the garbage collector never reads it.
type pacedTerminal struct {
	random    workload.Random
	cardsLeft Mix
	// card is the type of the transaction that the terminal is keying in, or has last entered.
	card uint8
}

// PacedTerminals implements workload.Paced, for a run with Pacing.
func (r *run) PacedTerminals() workload.PacedTerminals {
	pacing := r.Pacing
	p := &pacedTerminals{
		run:       r,
		shares:    r.Mix.Percentages(),
		terminals: make([]pacedTerminal, r.homes*pacing.PerWarehouse),
	}
	for i := range typeCount {
		p.keying[i] = pacing.KeyingMultiplier * keyingTimes[i]
		p.think[i] = pacing.ThinkMultiplier * thinkTimes[i]
	}

	firstNumber := r.firstHome * pacing.PerWarehouse
	for i := range p.terminals {
		p.terminals[i].random = *workload.NewRandom(r.plan.Seed, "paced terminal", firstNumber+i)
	}
	return p
}

func (p *pacedTerminals) Terminals() int { return len(p.terminals) }

// First finds the terminal where it would be at a random moment of a long run: in each activity in proportion to the
// time that this takes. So the load and the mix are steady from the start.
func (p *pacedTerminals) First(number int) time.Duration {
	t := &p.terminals[number]
	moment := t.random.Fraction() * meanCycle(p.run.Pacing, p.shares)
	for i, share := range p.shares {
		t.card = uint8(i)
		moment -= share / 100 * p.keying[i]
		if moment < 0 {
			return seconds(t.random.Fraction() * p.keying[i])
		}
		moment -= share / 100 * p.think[i]
		if moment < 0 {
			break // What is left of a think time is distributed as a whole one is.
		}
	}
	return p.Next(number)
}

func (p *pacedTerminals) Next(number int) time.Duration {
	t := &p.terminals[number]
	thinking := p.think[t.card] * min(-math.Log(1-t.random.Fraction()), longestThink)
	t.card = uint8(workload.Deal(&t.random, p.run.Mix[:], t.cardsLeft[:]))
	return seconds(thinking + p.keying[t.card])
}

// Enter gives each warehouse a queue of Deliveries, since two at once would only fight over its oldest orders.
func (p *pacedTerminals) Enter(number int) workload.Entry {
	t := &p.terminals[number]
	entry := workload.Entry{Seed: t.random.Seed(), Terminal: int32(number), Type: t.card}
	if t.card == typeDelivery {
		entry.Queue = int32(number/p.run.Pacing.PerWarehouse + 1)
	}
	return entry
}

func (p *pacedTerminals) NewWorker() workload.Worker {
	return &worker{terminal: &terminal{Random: &workload.Random{}, run: p.run}}
}

// worker implements workload.Worker.
type worker struct {
	*terminal
	acceptedType int
}

func (w *worker) Accept(entry workload.Entry) {
	perWarehouse := w.run.Pacing.PerWarehouse
	number := int(entry.Terminal)
	w.moveTo(number / perWarehouse)
	w.district = number%perWarehouse%districtsPerWarehouse + 1
	w.acceptedType = int(entry.Type)
	w.Reseed(entry.Seed)
}

func (w *worker) Draw() int {
	w.drawInput(w.acceptedType)
	return w.acceptedType
}
