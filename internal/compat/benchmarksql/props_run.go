package benchmarksql

import (
	"math"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// isVersion6 reports whether the file is for the BenchmarkSQL whose terminals key and think.
func (v *values) isVersion6() bool {
	scalesTimes := v.has(keyKeyingMultiplier) || v.has(keyThinkMultiplier)
	return v.has(keySUTThreads) || (scalesTimes && !v.has(keyTerminals))
}

func (p *Props) readTerminals(action Action) {
	v := &p.values
	p.Terminals = v.whole(keyTerminals, 0, 1, maxCount)
	p.Home = tpcc.RandomHome
	isVersion4 := !v.has(keyDB) && v.has(keyDriver) // which has no other homes than fixed ones
	if v.flag(keyFixed, isVersion4) {
		p.Home = tpcc.FixedHome
	}

	if v.isVersion6() {
		p.readPacing()
		v.noteUnused("one", keyTerminals, keyFixed, keyLimit)
		if action == Run {
			v.need(keySUTThreads, "the number of connections")
		}
		return
	}
	v.noteUnused("none", keyKeyingMultiplier, keyThinkMultiplier, keyTerminalFactor, keyWarehouseFrom, keyWarehouseTo)
	if action == Run {
		v.need(keyTerminals, "their number")
	}
}

// noteUnused remarks on the keys of another version than the file's.
func (v *values) noteUnused(oneOrNone string, keys ...key) {
	for _, k := range keys {
		if v.has(k) {
			v.Notef(v.place(k), "%s is unused, since %s makes a file one of version 6 and this is %s",
				k, keySUTThreads, oneOrNone)
		}
	}
}

func (p *Props) readPacing() {
	v := &p.values
	pacing := tpcc.SpecifiedPacing()
	pacing.KeyingMultiplier = v.number(keyKeyingMultiplier, 1, 1000)
	pacing.ThinkMultiplier = v.number(keyThinkMultiplier, 1, 1000)
	pacing.PerWarehouse *= v.whole(keyTerminalFactor, 1, 1, 1000)
	p.Connections = v.whole(keySUTThreads, 0, 1, maxCount)

	homes := p.Warehouses
	from := v.whole(keyWarehouseFrom, -1, -1, maxCount)
	to := v.whole(keyWarehouseTo, -1, -1, maxCount)
	if from > 0 && to > 0 {
		homes = to - from + 1
		switch {
		case homes < 1 || to > p.Warehouses:
			v.Errorf(v.place(keyWarehouseTo), "%s and %s: %d to %d is not a range of the %d warehouses",
				keyWarehouseFrom, keyWarehouseTo, from, to, p.Warehouses)
		case homes < p.Warehouses:
			pacing.FirstHome, pacing.LastHome = from, to
		}
	}
	p.Pacing = &pacing
	p.Terminals = homes * pacing.PerWarehouse
	p.Home = tpcc.FixedHome
}

func (p *Props) readLength(action Action) {
	v := &p.values
	remarksBefore := len(p.Remarks.Findings)
	p.Duration = v.minutes(keyRunMins)
	p.PerTerminal = v.whole(keyPerTerminal, 0, 0, math.MaxInt32)
	bothAreNumbers := len(p.Remarks.Findings) == remarksBefore

	switch {
	case p.Duration > 0 && p.PerTerminal > 0:
		where := ""
		if at := v.place(keyRunMins); at.Line > 0 {
			where = " (" + at.String() + ")"
		}
		v.Errorf(v.place(keyPerTerminal), "%s and %s%s are both set; one of them must be 0",
			keyPerTerminal, keyRunMins, where)
	case p.Duration == 0 && p.PerTerminal == 0 && action == Run && bothAreNumbers:
		v.Errorf(v.place(keyRunMins), "neither %s nor %s is above 0; one of them must be", keyRunMins, keyPerTerminal)
	}
	p.Warmup = v.minutes(keyRampupMins)
}

func (v *values) minutes(k key) time.Duration {
	return time.Duration(v.number(k, 0, maxMinutes) * float64(time.Minute))
}

// readRateLimit follows BenchmarkSQL, which gives each terminal a whole share of the limit, and waits for whole
// milliseconds. If either comes to 0, there is no limit.
func (p *Props) readRateLimit() {
	const millisecondsInMinute = 60_000
	v := &p.values
	limit := v.whole(keyLimit, 0, 0, math.MaxInt)
	share := limit / max(p.Terminals, 1)
	if limit == 0 || share > millisecondsInMinute || p.Pacing != nil {
		return
	}
	if share == 0 {
		v.Notef(v.place(keyLimit),
			"%s is less than one for each terminal, which BenchmarkSQL takes for no limit, and so does dbdyno",
			keyLimit)
		return
	}

	p.RateLimit = float64(limit) / 60
	rounded := share * p.Terminals
	losesOverFivePercent := p.Terminals > 0 && 20*rounded < 19*limit
	if losesOverFivePercent {
		v.Notef(v.place(keyLimit), "%s is kept to as it stands; BenchmarkSQL would round it down to %d",
			keyLimit, rounded)
	}
}

// weightKeys is in the order of tpcc.Mix.
var weightKeys = []key{keyNewOrder, keyPayment, keyOrderStatus, keyDelivery, keyStockLevel}

// readMix gives New-Order what the others leave of 100, whatever its own key says.
func (p *Props) readMix() {
	v := &p.values
	p.Mix = tpcc.DefaultMix()
	firstGiven := slices.IndexFunc(weightKeys, v.has)
	if firstGiven < 0 {
		return
	}

	const unit = 1000 // of a percent
	weights := tpcc.Mix{45, 43, 4, 4, 4}
	for i, k := range weightKeys {
		weights[i] = int(math.Round(unit * v.number(k, float64(weights[i]), 100)))
	}
	asked := weights[0]
	left := 100 * unit
	for _, weight := range weights[1:] {
		left -= weight
	}

	switch {
	case left < 0 || (v.has(keyNewOrder) && asked > left && p.Pacing == nil):
		v.Errorf(v.place(weightKeys[firstGiven]), "the weights add up to more than 100")
		return
	case v.has(keyNewOrder) && asked != left:
		v.Notef(v.place(keyNewOrder), "New-Order gets the %g%% that the other weights leave, as in BenchmarkSQL",
			float64(left)/unit)
	}
	weights[0] = left
	p.Mix = weights.Reduced()
}
