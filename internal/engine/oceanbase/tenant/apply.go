package tenant

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// apply changes the settings that differ. One that the user did not name is skipped if it cannot be had.
func (c *cluster) apply(ctx context.Context, inside db.Conn, j *journal, settings []setting) error {
	variables, err := db.QueryPairs(ctx, inside, showVariables)
	if err != nil {
		return fmt.Errorf("read the tenant's variables: %w", err)
	}
	var lacking []string
	for _, s := range settings {
		now, conn := reading{value: variables[s.name]}, inside
		if _, known := variables[s.name]; s.scope == Variable && known {
			now.scope = Variable
		} else if s.scope != Variable {
			if now, err = c.parameter(ctx, s.name, true); err != nil {
				return err
			}
			conn = c.conn
		}
		switch {
		case now.scope == "":
			lacking = append(lacking, s.name)
		case now.uneven:
			c.note(s.name + " is left alone, since the observers differ in it and one value could not restore that")
		case !same(now.value, s.value):
			if err := c.change(ctx, conn, j, s, now); err != nil {
				return err
			}
		}
	}
	if len(lacking) > 0 {
		c.note(fmt.Sprintf("skipped, since OceanBase %s lacks them: %s", c.version, strings.Join(lacking, ", ")))
	}
	return c.readBack(ctx, inside, j)
}

func (c *cluster) change(ctx context.Context, conn db.Conn, j *journal, s setting, now reading) error {
	change, before := Change{Scope: now.scope, Name: s.name, Original: now.value, Applied: s.value}, slices.Clone(j.Changes)
	if err := j.intend(change); err != nil {
		return err
	}
	statement := change.apply(c.tenant)
	err := db.Exec(ctx, conn, statement.SQL)
	if db.RefusedWith(err) && !db.RefusedWith(err, timedOut) && !db.IsLost(err) {
		j.Changes = before
		if saveErr := j.save(); saveErr != nil || !s.given {
			c.note("skipped " + s.name + ": " + err.Error())
			return saveErr
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", statement.SQL, err)
	}
	if c.report.Statements = append(c.report.Statements, statement); now.needsRestart {
		c.note(s.name + " takes effect only when the observers restart")
	}
	return nil
}

// readBack reports the journal's changes as they are. It takes a moment until all observers have a parameter.
func (c *cluster) readBack(ctx context.Context, inside db.Conn, j *journal) error {
	differs := func(change Change) bool { return !same(change.Now, change.Applied) }
	err := poll(ctx, 5*time.Second, func() (bool, error) {
		variables, err := db.QueryPairs(ctx, inside, showVariables)
		if err == nil {
			c.report.Changes, err = c.look(ctx, j.Changes, variables)
		}
		return !slices.ContainsFunc(c.report.Changes, differs), err
	})
	if err != nil {
		return fmt.Errorf("read the settings back: %w", err)
	}
	for _, change := range c.report.Changes {
		if differs(change) {
			c.note(fmt.Sprintf("%s was set to %s, but reads as %s", change.Name, change.Applied, change.Now))
		}
	}
	return nil
}

// look returns the changes with their present values. Those of variables stay empty unless they are given.
func (c *cluster) look(ctx context.Context, changes []Change, variables map[string]string) ([]Change, error) {
	changes = append([]Change{}, changes...)
	for i, change := range changes {
		if changes[i].Now = variables[change.Name]; change.Scope != Variable {
			now, err := c.parameter(ctx, change.Name, true)
			if err != nil {
				return changes, err
			}
			changes[i].Now = now.value
		}
	}
	return changes, nil
}
