package verdict

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Checkpoints are the limit if they lower the throughput by both of these shares.
const (
	// leastCheckpointDip is for the seconds that have a checkpoint.
	leastCheckpointDip = 0.25
	// leastCheckpointLoss is for the whole window.
	leastCheckpointLoss = 0.1
)

// checkpoints finds throughput that dips during checkpoints, or a log so small that it keeps forcing them.
func (f *facts) checkpoints() *result.Diagnosis {
	if f.database == nil {
		return nil
	}

	figures := f.database.Checkpointing
	shareOfWindow := float64(figures.Seconds) / f.Window.Seconds
	dip := figures.OtherTPS - figures.DuringTPS
	isDeep := figures.NoiseTPS > 0 && dip > max(leastCheckpointDip*figures.OtherTPS, 3*figures.NoiseTPS)
	isCostly := shareOfWindow*dip > leastCheckpointLoss*figures.OtherTPS

	// A server that does not count its checkpoints writes pages out all the time.
	_, isDiscrete := f.database.Counters[result.Checkpoints]
	forced := f.database.Counters[result.ForcedCheckpoints]
	next := "Give the server a larger log, with " + f.tunables().LogSize + "."

	switch {
	case isDeep && isCostly:
		if isDiscrete && forced == 0 {
			next = "Spread them out with " + f.tunables().CheckpointSpread + ", or give the data a faster disk."
		}
		return limited(result.LimitCheckpoints, next,
			fmt.Sprintf("In the %d s with a checkpoint, %.0f transactions a second completed, and in the others %.0f.",
				figures.Seconds, figures.DuringTPS, figures.OtherTPS),
			f.diskSentence())
	case isDiscrete && forced >= 3 && float64(forced) >= f.Window.Seconds/5:
		return limited(result.LimitCheckpoints, next,
			fmt.Sprintf("A full log forced %d checkpoints in %s.", forced, seconds(f.Window.Seconds)),
			f.logSentence(),
			f.diskSentence())
	case !isDiscrete && shareOfWindow >= 0.8:
		return limited(result.LimitCheckpoints, next,
			fmt.Sprintf("For %d of %s the log was so full that it forced pages out.",
				figures.Seconds, seconds(f.Window.Seconds)),
			f.diskSentence())
	default:
		return nil
	}
}

// tunables returns the names of the engine's settings that advice may point to.
func (f *facts) tunables() db.Tunables { return db.Scheme(f.Engine.Name).Tunables() }
