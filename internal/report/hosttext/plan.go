package hosttext

import (
	"cmp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/host/plan"
)

const (
	maxValueWidth = 32
	listWidth     = 100
)

// knobValue shows an empty value as a pair of quotes, and cuts a long one.
func knobValue(value string) string {
	return textlayout.Truncate(cmp.Or(value, `""`), maxValueWidth)
}

// Plan shows a plan for a person to judge.
func Plan(p *plan.Plan) string {
	text := optionalSection("Placement", placementRows(p))
	text += changesSection(p)
	text += bulletList("Unavailable", unavailableItems(p))
	if p.Derived != nil {
		text += optionalSection("The placement for other programs", p.Derived.Settings())
	}
	text += bulletList("Advice", p.Advice)
	return strings.TrimPrefix(text, "\n")
}

func placementRows(p *plan.Plan) [][]string {
	var rows [][]string
	add := func(role string, cpus idset.Set) {
		if len(cpus) > 0 {
			rows = append(rows, []string{role, wording.Count(len(cpus), "CPU"), cpus.String()})
		}
	}
	add("database", p.Placement.Database)
	add("interrupts", p.Placement.Interrupts)
	add("client", p.Placement.Client)
	add("spare", p.Placement.Spare)
	return rows
}

func changesSection(p *plan.Plan) string {
	var rows [][]string
	for _, change := range p.Due() {
		values := knobValue(change.From) + " → " + knobValue(change.To)
		rows = append(rows, []string{string(change.Key), values, change.Why})
	}

	heading := wording.Count(len(rows), "change")
	alreadyRight := len(p.Unchanged) + len(p.Changes) - len(rows)
	if alreadyRight > 0 {
		heading += ", and " + wording.Count(alreadyRight, "knob") + " already right"
	}
	return section(heading, foldNumbered(rows))
}

// unavailableItems has an item for each reason, which lists the knobs that are unavailable for that reason.
func unavailableItems(p *plan.Plan) []string {
	var reasons []string
	keys := map[string][]string{}
	for _, missing := range p.Unavailable {
		if keys[missing.Why] == nil {
			reasons = append(reasons, missing.Why)
		}
		keys[missing.Why] = append(keys[missing.Why], string(missing.Key))
	}

	items := make([]string, len(reasons))
	for i, reason := range reasons {
		items[i] = strings.Join(keys[reason], ", ") + ": " + reason
	}
	return items
}

// bulletList is like optionalSection, for sentences.
func bulletList(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	text := "\n" + heading + "\n"
	for _, item := range items {
		text += textlayout.Paragraph("  - ", wording.Plain(item), listWidth)
	}
	return text
}
