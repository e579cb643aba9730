package journal

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/dbdyno/dbdyno/internal/host/knob"
)

// Drift is what a revert does with a knob that someone else has changed since.
type Drift string

// The choices.
const (
	Keep   Drift = "keep"   // leave the knob, and keep its original in the journal
	Force  Drift = "force"  // put the knob back too
	Forget Drift = "forget" // leave the knob for good
)

// Revert puts the original values back. The journal keeps the knobs that did not go back, so that Revert can be run
// again.
func (j *Journal) Revert(drift Drift) (*Report, error) {
	release, err := j.lock()
	if err != nil {
		return nil, err
	}
	defer release()

	trialReport := &Report{Knobs: []Item{}}
	if j.hasTrial() {
		trialReport, err = j.trialJournal().Revert(drift)
		if err != nil {
			return nil, err
		}
	}

	r, rebooted, err := j.load()
	if err != nil {
		return nil, err
	}
	before := j.report(r, rebooted)
	var spared map[knob.Key]Item
	if drift != Force {
		spared = j.driftedKnobs(r)
	}

	targets := j.beginRevert(r, spared)
	if err := j.save(r); err != nil {
		return nil, err
	}
	outcomes := j.restore(targets)

	report := j.emptyReport(rebooted)
	var remaining []Entry
	for _, item := range outcomes {
		if found, isSpared := spared[item.Key]; isSpared && item.State == Restored {
			item = found
		}
		isDone := item.State == Restored || item.State == Gone
		if !isDone && drift != Forget {
			remaining = append(remaining, *r.find(item.Key))
		}
		if before.lists(item.Key) || item.State == Failed {
			report.Knobs = append(report.Knobs, item)
		}
	}

	r.Entries = remaining
	if len(remaining) > 0 {
		report.Since = &r.Began
	}
	report.addTrial(trialReport)
	return report, j.save(r)
}

// driftedKnobs returns the knobs that someone else has changed, and the knobs that cannot go back without undoing
// such a change.
func (j *Journal) driftedKnobs(r *record) map[knob.Key]Item {
	drifted := map[knob.Key]Item{}
	for _, entry := range r.Entries {
		k := j.knob(entry.Key)
		item := j.inspect(entry)
		if item.State != Drifted || k.Has(item.Now, entry.Original) {
			continue
		}
		drifted[entry.Key] = item
		if held := r.find(k.Holds()); held != nil {
			drifted[held.Key] = j.inspect(*held)
		}
	}
	return drifted
}

// beginRevert marks the knobs that are to go back as unsettled. It returns every entry, with the value to restore
// as its original. A spared knob gets the value that it has now, in case putting another knob back changes it.
func (j *Journal) beginRevert(r *record, spared map[knob.Key]Item) []Entry {
	targets := slices.Clone(r.Entries)
	possible := map[knob.Key][]string{}
	for i, entry := range r.Entries {
		if item, isSpared := spared[entry.Key]; isSpared {
			targets[i].Original = item.Now
			continue
		}
		possible[entry.Key] = []string{j.inspect(entry).Now}
		r.Entries[i].Settled = false
	}
	j.notePossible(r, possible)
	return targets
}

// restore gives knobs their originals, and goes on after a failure. The knobs that go back last do so in reverse.
func (j *Journal) restore(entries []Entry) []Item {
	ordered := slices.Clone(entries)
	slices.SortStableFunc(ordered, func(a, b Entry) int { return knob.Compare(a.Key, b.Key) })

	var first, last []Entry
	for _, entry := range ordered {
		if entry.Key.GoesBackLast() {
			last = append(last, entry)
		} else {
			first = append(first, entry)
		}
	}
	slices.Reverse(last)

	items := j.restoreInOrder(first)
	return append(items, j.restoreInOrder(last)...)
}

// restoreInOrder writes every knob that differs from its original. It makes two passes, since one knob may refuse
// its value until another is back: vm.dirty_bytes takes no 0, but becomes 0 when vm.dirty_ratio is set.
func (j *Journal) restoreInOrder(entries []Entry) []Item {
	const passes = 2
	writeErrors := map[knob.Key]error{}
	for range passes {
		for _, entry := range entries {
			k := j.knob(entry.Key)
			if current, err := k.Read(); err == nil && !k.Has(current, entry.Original) {
				writeErrors[k.Key] = j.setKnob(k, entry.Original)
			}
		}
	}

	var items []Item
	for _, entry := range entries {
		items = append(items, j.checkRestored(entry, writeErrors[entry.Key]))
	}
	return items
}

// checkRestored reads a knob back. writeErr is the error of the last write to the knob.
func (j *Journal) checkRestored(entry Entry, writeErr error) Item {
	k := j.knob(entry.Key)
	current, err := k.Read()
	if errors.Is(err, fs.ErrNotExist) {
		return entry.item("", Gone)
	}
	if err == nil && k.Has(current, entry.Original) {
		return entry.item(current, Restored)
	}

	item := entry.item(current, Failed)
	switch {
	case err != nil:
		item.Error = err.Error()
	case writeErr != nil:
		item.Error = writeErr.Error()
	default:
		item.Error = string(k.Key) + " changes again whenever it is set"
	}
	return item
}
