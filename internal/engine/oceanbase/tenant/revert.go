package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

func noJournal(directory, name string) error {
	return usage.Mark(fmt.Errorf("%s holds no journal, so dbdyno knows of nothing that it did for a tenant %s; "+
		"give the address that it was created through, or its --journal", directory, name))
}

// PlanRevert is what Revert would do if the cluster is as the journal left it.
func PlanRevert(name, directory string, drop bool) (*Report, error) {
	j, err := readJournal(directory, name)
	if j == nil {
		return nil, cmp.Or(usage.Mark(err), noJournal(directory, name))
	}
	report := newReport(name, j.Version)
	report.Journal, report.Size, report.Exists, report.Changes = j.path, j.Size, !drop, undoing(j, !drop)
	for _, change := range report.Changes {
		report.add(change.restore(name))
	}
	if drop {
		for _, sql := range dropAll(j, presence{unit: true, pool: true, own: true}) {
			report.add(sql)
		}
	}
	return report, nil
}

// undoing is the changes, last first. The tenant's own count only if it stays.
func undoing(j *journal, stays bool) []Change {
	changes := slices.DeleteFunc(append([]Change{}, j.Changes...), func(c Change) bool { return c.Scope != ClusterParameter && !stays })
	slices.Reverse(changes)
	return changes
}

// withJournal runs a command on a tenant that dbdyno has made, or begun to.
func withJournal(ctx context.Context, admin db.Target, name, directory string, do func(*cluster, *journal, presence) error) (*Report, error) {
	if j, err := readJournal(directory, name); j == nil {
		return nil, cmp.Or(usage.Mark(err), noJournal(directory, name))
	}
	release, err := lockJournal(directory)
	if err != nil {
		return nil, err
	}
	defer release()
	c, err := open(ctx, admin, name)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	j, err := c.journal(directory)
	if j == nil || err != nil {
		return nil, cmp.Or(err, noJournal(directory, name))
	}
	p, err := c.find(ctx, j.Resources)
	if err != nil {
		return nil, err
	}
	if p.id != "" && !p.own {
		c.note("the cluster's tenant " + name + " does not have the pool that dbdyno made, so it is someone else's and is left alone")
	}
	c.report.Journal, c.report.Size, c.report.Exists = j.path, j.Size, p.own
	return c.report, do(c, j, p)
}

// Status compares a journal with the cluster. Variables are listed without their present values.
func Status(ctx context.Context, admin db.Target, name, directory string) (*Report, error) {
	return withJournal(ctx, admin, name, directory, func(c *cluster, j *journal, p presence) (err error) {
		changes := undoing(j, p.own)
		slices.Reverse(changes)
		c.report.Changes, err = c.look(ctx, changes, nil)
		return err
	})
}

// Revert restores the old values, except of a parameter that someone has changed since. With drop it also
// removes the tenant with all its data, and its pool and unit, as far as they are those that dbdyno made.
func Revert(ctx context.Context, admin db.Target, name, directory string, drop bool) (*Report, error) {
	return withJournal(ctx, admin, name, directory, func(c *cluster, j *journal, p presence) error {
		changes, err := c.look(ctx, undoing(j, p.own && !drop), nil)
		if err != nil {
			return err
		}
		var errs []error
		for _, change := range changes {
			errs = append(errs, c.undo(ctx, j, change))
		}
		if err := errors.Join(errs...); err != nil {
			return fmt.Errorf("%w\nthe journal keeps these, so run the command again", err)
		}
		if !drop && (p.unit || p.pool) {
			return nil
		}
		for _, sql := range dropAll(j, p) {
			if err := c.exec(ctx, sql); err != nil {
				return err
			}
		}
		c.report.Exists, c.report.Journal = false, ""
		return j.remove()
	})
}

// undo also restores what reads as its original, since the change may still be on its way to the observers.
func (c *cluster) undo(ctx context.Context, j *journal, change Change) error {
	ours := slices.ContainsFunc(append([]string{change.Original, change.Applied}, change.Previous...), func(value string) bool { return same(value, change.Now) })
	if change.Scope != Variable && !ours {
		c.note(fmt.Sprintf("%s stays %s, as someone has set it since; before dbdyno it was %s", change.Name, change.Now, change.Original))
	} else {
		if err := c.exec(ctx, change.restore(c.tenant)); err != nil {
			return err
		}
		change.Now = change.Original
		c.report.Changes = append(c.report.Changes, change)
	}
	j.Changes = slices.DeleteFunc(j.Changes, func(other Change) bool { return other.Scope == change.Scope && other.Name == change.Name })
	return j.save()
}
