package measure

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// A pool that the user did not size can carry the terminals if each transaction takes up to assumedSeconds.
const (
	assumedSeconds = 0.05
	smallestPool   = 10
)

// WithFittedPool returns the options with the connections that a paced run needs on data of a size.
// It changes nothing unless FitPool is set and the size is known.
func (o Options) WithFittedPool(w workload.Workload, size workload.Size) Options {
	pacing := workload.PacingOf(w)
	if !o.FitPool || pacing == nil {
		return o
	}
	terminals := workload.CountPacedTerminals(w, size)
	if terminals <= 0 {
		return o
	}

	// This is a float, since it is infinite for terminals that neither key nor think.
	needed := max(math.Ceil(assumedSeconds*float64(terminals)/pacing.CycleSeconds), smallestPool)
	most := min(terminals, o.Terminals)
	connections := int(min(needed, float64(most)))
	o.Terminals = max(connections, o.Part.Count) // each shard needs one
	return o
}

// fitPool sizes the pool of the whole run, once the data is known, and takes this process's share of it.
func (m *measurement) fitPool() {
	whole := m.Options
	whole.Config = m.whole
	whole = whole.WithFittedPool(m.workload, m.data.Size())

	m.whole = whole.Config
	m.Options = whole.ForShard()
}

// ownTerminals returns this process's share of the terminals, given the settings of the whole run.
func (m *measurement) ownTerminals(whole result.Settings) int {
	if m.Paced {
		return whole.TerminalsOf(m.Part, whole.Terminals)
	}
	return m.Terminals
}

// sessionsFlag returns the option with which the user sets the number of sessions.
func (o Options) sessionsFlag() spelling.Flag {
	if o.Paced {
		return spelling.Flag{Name: "connections"}
	}
	return option.Terminals.With("")
}
