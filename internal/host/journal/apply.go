package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
)

// application is one apply.
type application struct {
	*Journal
	*record
	previous *record
	// before is each knob that it may change, with the value that it found as the original.
	before []Entry
	saved  bool // the record is as on the disk
}

// Apply makes a plan's changes, and reads each back. If one fails or ctx ends, it puts back what it has changed.
// A knob that an earlier apply changed keeps its first original.
func (j *Journal) Apply(ctx context.Context, p *plan.Plan) (*Report, error) {
	release, err := j.lock()
	if err != nil {
		return nil, err
	}
	defer release()
	if err := j.endTrial(); err != nil {
		return nil, err
	}
	if p, err = p.Against(j.Root); err != nil {
		return nil, usage.Mark(err)
	}
	r, stale, err := j.load()
	if err != nil {
		return nil, err
	}
	previous := *r
	previous.Entries = slices.Clone(r.Entries)
	a := &application{Journal: j, record: r, previous: &previous}
	if err = a.run(ctx, j.steps(p)); err == nil {
		return j.report(r, stale), nil
	}
	for _, item := range j.restore(a.before) {
		if item.State == Failed {
			return nil, fmt.Errorf("%w\nThen putting the old values back failed too: %s\n`dbdyno host revert` tries again", err, item.Error)
		}
	}
	return nil, errors.Join(fmt.Errorf("%w\nEvery knob is as it was before this command", err), j.save(&previous))
}

// steps is a plan's changes in order. A knob that is already right is among them if one of those could disturb it.
func (j *Journal) steps(p *plan.Plan) []plan.Change {
	steps := slices.Clone(p.Changes)
	for _, right := range p.Unchanged {
		disturbs := func(c plan.Change) bool {
			return c.Key.Kind() != knob.Online && slices.Contains(j.knob(c.Key).Affects(), right.Key)
		}
		if k, err := knob.Open(j.Root, right.Key); err == nil && slices.ContainsFunc(p.Changes, disturbs) {
			if now, err := k.Read(); err == nil && k.Has(now, right.To) && k.Holds() == "" {
				steps = append(steps, right)
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b plan.Change) int { return knob.Compare(a.Key, b.Key) })
	return steps
}

func (a *application) run(ctx context.Context, changes []plan.Change) error {
	// All old values are kept at the start, since a write can change those of later steps.
	for _, change := range changes {
		a.differs(change)
	}
	a.notePossible(a.record, a.possibleValues(changes))
	for _, change := range changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !a.differs(change) {
			continue
		}
		if a.find(change.Key) == nil {
			return fmt.Errorf("%s cannot be read, so it could not be put back", change.Key)
		}
		if !a.saved {
			if err := a.save(a.record); err != nil {
				return err
			}
			a.saved = true
		}
		if err := a.step(change.Key, func() error { return a.knob(change.Key).Set(change.To) }); err != nil {
			return explain(change.Key, err)
		}
	}
	for _, change := range changes {
		if now, _ := a.knob(change.Key).Read(); !a.knob(change.Key).Has(now, change.To) {
			return fmt.Errorf("%s was set to %s, but a later change has made it %s", change.Key, change.To, now)
		}
	}
	for _, touched := range a.before {
		entry := a.find(touched.Key)
		entry.Applied, _ = a.knob(entry.Key).Read() // that of a CPU that is now offline may be gone
		entry.Settled, entry.Possible = true, nil
		// A value that this command neither asked for nor changed may still be someone else's.
		asked := slices.ContainsFunc(changes, func(c plan.Change) bool { return c.Key == entry.Key })
		if was := a.previous.find(entry.Key); was != nil && was.Settled && !asked && entry.Applied == touched.Original {
			entry.Applied = was.Applied
		}
	}
	return a.save(a.record)
}

// possibleValues is the value that each knob has, and the one that it is to get.
func (a *application) possibleValues(changes []plan.Change) map[knob.Key][]string {
	possible := map[knob.Key][]string{}
	for _, entry := range a.before {
		possible[entry.Key] = []string{entry.Original}
	}
	for _, change := range changes {
		if possible[change.Key] != nil {
			possible[change.Key] = append(possible[change.Key], change.To)
		}
	}
	return possible
}

func explain(key knob.Key, err error) error {
	if key.Kind() == knob.HugePages {
		return fmt.Errorf("%w; memory is in use or in pieces: stop the database, or reserve the pages at boot", err)
	}
	return fmt.Errorf("%w; to do without it, plan with --skip %s", err, key)
}

// differs reports whether a change is still to be made. If so, or if an earlier command has made it, it keeps the
// values that the change can touch.
func (a *application) differs(change plan.Change) bool {
	k := a.knob(change.Key)
	now, err := k.Read()
	differs := err != nil || !k.Has(now, change.To)
	if entry := a.find(k.Key); !differs && (entry == nil || !entry.Planned) {
		return false
	}
	// Every CPU that goes offline affects the same knobs, and there may be thousands of those.
	known := k.Key.Kind() == knob.Online && slices.ContainsFunc(a.before, func(e Entry) bool { return e.Key.Kind() == knob.Online })
	if a.keep(k, true); !known {
		for _, key := range k.Affects() {
			if affected, err := knob.Open(a.Root, key); err == nil {
				a.keep(affected, false)
			}
		}
	}
	return differs
}

// keep passes over a knob that cannot be read yet.
func (a *application) keep(k *knob.Knob, planned bool) {
	if !slices.ContainsFunc(a.before, func(entry Entry) bool { return entry.Key == k.Key }) {
		now, err := k.Read()
		if err != nil {
			return
		}
		if a.before, a.saved = append(a.before, Entry{Key: k.Key, Original: now}), false; a.find(k.Key) == nil {
			a.Entries = append(a.Entries, Entry{Key: k.Key, Original: now})
		}
		a.find(k.Key).Settled = false
	}
	if entry := a.find(k.Key); planned && !entry.Planned {
		entry.Planned, a.saved = true, false
	}
}
