package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Depth is how much a check covers.
type Depth string

// The depths of a check.
const (
	NoCheck Depth = "none"
	Quick   Depth = "quick"
	Full    Depth = "full"
)

// Condition is something that is always true of a workload's data.
type Condition struct {
	Number int
	Rule   string
	// Queries return the rows that break the rule, each for a part of the data. Each is a single statement,
	// so it sees one snapshot and is right even during a run.
	Queries []string
	// Explain puts such a row into words.
	Explain func(db.Row) string
}

// maxViolations bounds the rows that are read from one query.
const maxViolations = 1000

// checkQuery is one query of a condition, and what it found.
type checkQuery struct {
	condition Condition
	sql       string
	found     result.Condition
	// sum is the outcome of the whole condition.
	sum *result.Condition
}

// Check tests conditions over several connections.
func Check(
	ctx context.Context, database *engine.Database, conditions []Condition, workers int,
) ([]result.Condition, error) {
	return withWatchdog(ctx, database, nil, func(ctx context.Context) ([]result.Condition, error) {
		outcomes, err := check(ctx, database, conditions, workers)
		return outcomes, explainLocks(database, err)
	})
}

func check(
	ctx context.Context, database *engine.Database, conditions []Condition, workers int,
) ([]result.Condition, error) {
	workers, err := fitReaders(ctx, database, workers)
	if err != nil {
		return nil, err
	}

	marker, cancelQueries := database.Cancellable()
	var queries []*checkQuery
	outcomes := make([]result.Condition, len(conditions))
	for i, condition := range conditions {
		outcomes[i] = result.Condition{Number: condition.Number, Rule: condition.Rule, Holds: true}
		for _, sql := range condition.Queries {
			sql = marker + sql + database.Dialect.LimitClause(maxViolations+1)
			queries = append(queries, &checkQuery{condition: condition, sql: sql, sum: &outcomes[i]})
		}
	}

	readers := newPool(database, engine.Session{}, workers)
	defer readers.close()
	if err := forEach(ctx, readers, slices.Values(queries), runCheckQuery); err != nil {
		if !errors.Is(err, ErrStalled) {
			cancelQueries(ctx)
		}
		return nil, err
	}

	for _, query := range queries {
		query.sum.Add(query.found)
	}
	return outcomes, nil
}

func runCheckQuery(ctx context.Context, conn db.Conn, query *checkQuery) error {
	rows, err := conn.Query(ctx, query.sql)
	if err != nil {
		return fmt.Errorf("condition %d: %w", query.condition.Number, err)
	}

	query.found = result.Condition{
		Holds:      len(rows) == 0,
		Violations: min(len(rows), maxViolations),
		Truncated:  len(rows) > maxViolations,
	}
	for _, row := range rows[:min(len(rows), result.MaxExamples)] {
		query.found.Examples = append(query.found.Examples, query.condition.Explain(row))
	}
	return nil
}
