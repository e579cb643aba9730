package journal

import (
	"slices"

	"github.com/dbdyno/dbdyno/internal/host/knob"
)

// atomicKinds lists the kinds of knob that one write sets, so that a kill leaves either the old value or the new.
var atomicKinds = []knob.Kind{knob.Sysctl, knob.Transparent, knob.Scheduler, knob.Feature}

func isAtomic(key knob.Key) bool { return slices.Contains(atomicKinds, key.Kind()) }

// notePossible records the values that a command could leave if it were killed, for the knobs that it is about to
// write. It records none for a knob that is not atomic, or that a write to another knob of the record can change.
func (j *Journal) notePossible(r *record, possible map[knob.Key][]string) {
	var affected []knob.Key
	for _, entry := range r.Entries {
		if isAtomic(entry.Key) { // only an atomic knob can affect an atomic knob
			affected = append(affected, j.knob(entry.Key).Affects()...)
		}
	}

	for i := range r.Entries {
		entry := &r.Entries[i]
		values, isWritten := possible[entry.Key]
		switch {
		case !isAtomic(entry.Key) || slices.Contains(affected, entry.Key):
			entry.Possible = nil
		case isWritten:
			entry.Possible = values
		}
	}
}

// couldHaveLeft reports whether the entry's unfinished command can be the cause of the knob's current value.
func (e *Entry) couldHaveLeft(k *knob.Knob, current string) bool {
	if len(e.Possible) == 0 || k.Has(current, e.Original) {
		return true
	}
	return slices.ContainsFunc(e.Possible, func(value string) bool { return k.Has(current, value) })
}
