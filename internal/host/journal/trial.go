package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/host/plan"
)

// trialJournal returns a second journal, whose originals are the values just before a trial. An earlier apply may
// have set them.
func (j *Journal) trialJournal() *Journal {
	return &Journal{Directory: filepath.Join(j.Directory, "trial"), Root: j.Root, Step: j.Step}
}

func (j *Journal) hasTrial() bool {
	_, err := os.Lstat(j.trialJournal().Path())
	return err == nil
}

// Try makes some changes until end is called, and meanwhile keeps other commands from changing the machine. If this
// process is killed, the next apply, revert or trial first takes the changes back.
func (j *Journal) Try(ctx context.Context, changes []plan.Change) (end func() error, err error) {
	release, err := j.lock()
	if err != nil {
		return nil, err
	}
	if err := j.beginTrial(ctx, changes); err != nil {
		release()
		return nil, err
	}
	return func() error {
		defer release()
		return j.endTrial()
	}, nil
}

// beginTrial ends any trial that was killed, and makes the changes. The caller holds the lock.
func (j *Journal) beginTrial(ctx context.Context, changes []plan.Change) error {
	if err := j.endTrial(); err != nil {
		return err
	}
	_, err := j.trialJournal().Apply(ctx, &plan.Plan{Changes: changes})
	return err
}

// endTrial puts back the knobs of a trial, if there is one. The caller holds the lock.
func (j *Journal) endTrial() error {
	if !j.hasTrial() {
		return nil
	}
	if err := j.revertTrial(); err != nil {
		return fmt.Errorf("put back the knobs of a trial: %w; `dbdyno host revert` tries again", err)
	}
	return nil
}

// revertTrial leaves alone a knob that someone else has changed since, and forgets it once all others are back.
func (j *Journal) revertTrial() error {
	report, err := j.trialJournal().Revert(Keep)
	if err != nil {
		return err
	}

	onlyDriftRemains := report.Count(Failed) == 0 && report.Since != nil
	if onlyDriftRemains {
		report, err = j.trialJournal().Revert(Forget)
		if err != nil {
			return err
		}
	}

	for _, item := range report.Knobs {
		if item.State == Failed {
			return errors.New(item.Error)
		}
	}
	return nil
}

// addTrial adds the report of the trial's journal, whose knobs come first.
func (r *Report) addTrial(trial *Report) {
	r.Knobs = slices.Insert(r.Knobs, 0, trial.Knobs...)
	r.Rebooted = r.Rebooted || trial.Rebooted
	if r.Since == nil {
		r.Since = trial.Since
	}
}
