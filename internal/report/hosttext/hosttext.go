// Package hosttext shows a machine, a plan for it, and the journal of what was applied to it, as text.
package hosttext

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/textlayout"
)

// section returns a blank line, a heading, and the rows in columns.
func section(heading string, rows [][]string) string {
	return "\n" + heading + "\n" + textlayout.Columns("  ", rows)
}

// optionalSection is like section, but is empty if there are no rows.
func optionalSection(heading string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	return section(heading, rows)
}

var numberedKey = regexp.MustCompile(`^(\w+:(?:cpu|policy|node|uncore))(\d+)(:\w+)?$`)

// foldNumbered makes one row of the rows that differ only in the number of a CPU, a policy or a node in their key.
// That row takes the place of the first of them, and its key lists all the numbers.
func foldNumbered(rows [][]string) [][]string {
	type group struct {
		row     []string
		numbers idset.Set
	}
	groups := map[string]*group{}

	var folded [][]string
	for _, row := range rows {
		match := numberedKey.FindStringSubmatch(row[0])
		if match == nil {
			folded = append(folded, row)
			continue
		}
		prefix := match[1]
		number, _ := idset.Parse(match[2])
		suffix := match[3]

		common := strings.Join(slices.Concat([]string{prefix, suffix}, row[1:]), "\x00")
		g := groups[common]
		if g == nil {
			g = &group{row: slices.Clone(row)}
			groups[common] = g
			folded = append(folded, g.row)
		}
		g.numbers = g.numbers.Union(number)
		g.row[0] = prefix + g.numbers.String() + suffix
	}
	return folded
}
