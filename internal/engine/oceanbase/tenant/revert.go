package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

func noJournalError(directory, name string) error {
	return usage.Errorf("%s holds no journal, so dbdyno knows of nothing that it did for a tenant %s; "+
		"give the address that it was created through, or its --journal", directory, name)
}

// requireJournal is readJournal for which a missing journal is a usage error.
func requireJournal(directory, name string) (*journal, error) {
	j, err := readJournal(directory, name)
	if err != nil {
		return nil, usage.Mark(err)
	}
	if j == nil {
		return nil, noJournalError(directory, name)
	}
	return j, nil
}

// PlanRevert returns what a revert would do if the cluster is as the journal left it.
func PlanRevert(name, directory string, drop bool) (*Report, error) {
	j, err := requireJournal(directory, name)
	if err != nil {
		return nil, err
	}

	report := newReport(name, j.Version)
	report.Journal = j.path
	report.Size = j.Size
	report.Exists = !drop
	report.Changes = j.changesToUndo(!drop)
	for _, change := range report.Changes {
		report.addInSys(change.restoreSQL(name))
	}
	if drop {
		report.addInSys(dropSQL(j, inventory{hasUnit: true, hasPool: true, hasTenant: true})...)
	}
	return report, nil
}

// withJournal calls a function for a tenant that dbdyno has made, or has begun to make.
func withJournal(
	ctx context.Context, admin db.Target, name, directory string, do func(*cluster, *journal, inventory) error,
) (*Report, error) {
	// This first look keeps a mistyped name from making a directory.
	if _, err := requireJournal(directory, name); err != nil {
		return nil, err
	}
	release, err := lockJournal(directory)
	if err != nil {
		return nil, err
	}
	defer release()
	c, err := openCluster(ctx, admin, name)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()

	j, err := c.readJournal(directory)
	if err != nil {
		return nil, err
	}
	if j == nil {
		return nil, noJournalError(directory, name)
	}
	existing, err := c.takeInventory(ctx, j.Resources)
	if err != nil {
		return nil, err
	}

	if existing.hasForeignTenant() {
		c.report.notef("the cluster's tenant %s does not have the pool that dbdyno made, "+
			"so it is someone else's and is left alone", name)
	}
	c.report.Journal = j.path
	c.report.Size = j.Size
	c.report.Exists = existing.hasTenant
	return c.report, do(c, j, existing)
}

// status compares a journal with the cluster. It lists variables without their present values.
func status(ctx context.Context, admin db.Target, name, directory string) (*Report, error) {
	return withJournal(ctx, admin, name, directory, func(c *cluster, j *journal, existing inventory) (err error) {
		c.report.Changes, err = c.withPresentValues(ctx, j.changesInForce(existing.hasTenant), nil)
		return err
	})
}

// revert restores the old values, except of a parameter that someone has changed since. With drop it also removes the
// tenant with all its data, and its pool and unit, as far as dbdyno made them.
func revert(ctx context.Context, admin db.Target, name, directory string, drop bool) (*Report, error) {
	return withJournal(ctx, admin, name, directory, func(c *cluster, j *journal, existing inventory) error {
		tenantStays := existing.hasTenant && !drop
		if err := c.undoChanges(ctx, j, tenantStays); err != nil {
			return err
		}
		if !drop && (existing.hasUnit || existing.hasPool) {
			return nil
		}

		if err := c.exec(ctx, dropSQL(j, existing)...); err != nil {
			return err
		}
		c.report.Exists = false
		c.report.Journal = ""
		return j.remove()
	})
}

// undoChanges tries every change, even after one has failed.
func (c *cluster) undoChanges(ctx context.Context, j *journal, tenantStays bool) error {
	changes, err := c.withPresentValues(ctx, j.changesToUndo(tenantStays), nil)
	if err != nil {
		return err
	}
	var errs []error
	for _, change := range changes {
		errs = append(errs, c.undoChange(ctx, j, change))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w\nthe journal keeps these, so run the command again", err)
	}
	return nil
}

func (c *cluster) undoChange(ctx context.Context, j *journal, change Change) error {
	if change.isOverriddenByOthers() {
		c.report.notef("%s stays %s, as someone has set it since; before dbdyno it was %s",
			change.Name, change.Now, change.Original)
		return j.forget(change)
	}

	if err := c.exec(ctx, change.restoreSQL(c.tenant)); err != nil {
		return err
	}
	change.Now = change.Original
	c.report.Changes = append(c.report.Changes, change)
	return j.forget(change)
}

// isOverriddenByOthers reports whether a parameter has a value that dbdyno neither found nor set. A parameter that
// reads as its original is still restored, since the change may be on its way to the observers.
func (c Change) isOverriddenByOthers() bool {
	if c.Scope == Variable { // whose present value sys cannot read
		return false
	}
	known := append([]string{c.Original, c.Applied}, c.Previous...)
	return !slices.ContainsFunc(known, func(value string) bool { return sameValue(value, c.Now) })
}
