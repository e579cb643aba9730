package hosttext

import (
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/host/journal"
)

// Status shows what is applied to a machine.
func Status(r *journal.Report) string {
	if r.Since == nil {
		return rebootLine(r) + "Nothing is applied.\n"
	}

	text := "Applied since " + r.Since.Local().Format(time.DateTime) + ":\n" + knobTable(r)
	if drifted := r.Count(journal.Drifted); drifted > 0 {
		text += "Someone else has changed " + wording.Count(drifted, "knob") + " since.\n"
	}
	if r.Count(journal.Unfinished) > 0 {
		text += "An apply or a revert is under way, or did not finish; `dbdyno host revert` puts all back.\n"
	}
	return text
}

// Reverted shows what a revert did.
func Reverted(r *journal.Report) string {
	text := rebootLine(r) + knobTable(r)
	text += "Put " + wording.Count(r.Count(journal.Restored), "knob") + " back.\n"

	drifted := r.Count(journal.Drifted)
	if drifted == 0 {
		return text
	}
	text += "Left " + wording.Count(drifted, "knob") + " that someone else has changed since."
	if r.Since != nil {
		text += " --force puts those back too, and --forget leaves them for good."
	}
	return text + "\n"
}

func rebootLine(r *journal.Report) string {
	if !r.Rebooted {
		return ""
	}
	return "The machine has rebooted since the last apply, which has undone that.\n"
}

// knobTable is empty if the journal has no knobs.
func knobTable(r *journal.Report) string {
	if len(r.Knobs) == 0 {
		return ""
	}

	var rows [][]string
	for _, item := range r.Knobs {
		applied := ""
		if item.State != journal.Unfinished {
			applied = knobValue(item.Applied)
		}
		var state wording.Phrases
		state.Add(string(item.State), item.Error)
		rows = append(rows, []string{
			string(item.Key), knobValue(item.Original), applied, knobValue(item.Now), state.String(),
		})
	}
	heading := []string{"knob", "original", "applied", "now"}
	return textlayout.Columns("  ", slices.Insert(foldNumbered(rows), 0, heading))
}
