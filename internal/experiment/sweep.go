package experiment

import (
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
)

// DefaultRepeat is the fewest rounds that can show a difference.
const DefaultRepeat = stats.MinRuns

// Schedule adds the trials of a sweep's rounds that its record does not have yet.
func Schedule(r *record.Record) {
	for round, order := range stats.Order(len(r.Points), r.Plan.Repeat, r.Seed) {
		for i := 0; i < len(order) && len(r.Trials) < (round+1)*len(order); i++ {
			r.AddTrial(order[i], round+1, "")
		}
	}
}

// Sweep runs the pending trials. It is given the setup of each point.
func (l *Runner) Sweep(ctx context.Context, setups []*Setup) error {
	return l.conduct(ctx, setups, func() error { return nil }, func(trial record.Trial) supervisor {
		title := fmt.Sprintf("Trial %d of %d", trial.Number, len(l.Record.Trials))
		if mean := l.meanSeconds(); mean > 0 {
			title += fmt.Sprintf(", about %v left", time.Duration(mean*float64(l.Record.Count(record.Pending)))*time.Second)
		}
		return supervisor{title: title}
	})
}

// meanSeconds is what a trial takes if it runs to its end, or 0 before there was one. The first has also prepared the data.
func (l *Runner) meanSeconds() float64 {
	var all []float64
	for _, trial := range l.Record.Trials {
		if trial.Outcome == record.Valid {
			all = append(all, trial.Seconds)
		}
	}
	if len(all) == 0 {
		return 0
	}
	return stat.Mean(all[min(len(all)-1, 1):], nil)
}
