package monitor

import (
	"cmp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	maxStatements     = 20
	maxStatementRunes = 1000
)

// rankStatements returns the statements that took the most time between two readings of their totals.
func rankStatements(before, after map[string]result.Statement) []result.Statement {
	var ranked []result.Statement
	var totalSeconds float64
	for id, statement := range after {
		statement.Calls -= before[id].Calls
		statement.Seconds = roundToMicros(statement.Seconds - before[id].Seconds)
		if statement.Calls <= 0 || statement.Seconds <= 0 {
			continue
		}
		statement.Text = shortenStatement(statement.Text)
		ranked = append(ranked, statement)
		totalSeconds += statement.Seconds
	}

	slices.SortFunc(ranked, func(a, b result.Statement) int { return cmp.Compare(b.Seconds, a.Seconds) })
	ranked = ranked[:min(len(ranked), maxStatements)]
	for i := range ranked {
		ranked[i].Percent = roundToMicros(100 * ranked[i].Seconds / totalSeconds)
	}
	return ranked
}

func shortenStatement(text string) string {
	runes := []rune(collapseSpace(text))
	if len(runes) > maxStatementRunes {
		return string(runes[:maxStatementRunes]) + "…"
	}
	return string(runes)
}
