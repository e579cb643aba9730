package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// tuningOf stores a tuning of a user's server, whose suggested, tuned and current points have some throughputs.
// The winner has a further setting and more terminals, which the user's own settings were given too.
func tuningOf(t *testing.T, keepsOwn bool, setting, value string, throughputs [3]float64) *Sweep {
	t.Helper()
	suggested := record.Values{"terminals": "2", "set.jit": "off"}
	points := []record.Point{
		{Name: "suggested", Values: suggested},
		{Name: "tuned", Values: suggested.With(record.Values{"terminals": "8", "set." + setting: value})},
		{Name: "current", Values: record.Values{"terminals": "8"}},
	}
	plan := record.Plan{Options: record.Values{"server": "/pg"}, Goal: &record.Goal{BudgetSeconds: 1}}
	r := &record.Record{Plan: plan, Points: points, Tuning: &record.Tuning{Winner: 1, Leader: 1, Current: 2, KeepsOwn: keepsOwn}}
	return experiment(t, r, func(point, _ int, r *result.Result) {
		*r.Throughput.NOPM *= throughputs[point]
		r.Engine.Settings["jit"] = [...]string{"off", "off", "on"}[point]
		r.Engine.Settings[setting] = [...]string{"800", value, "800"}[point]
	})
}

func TestTheUsersSettingsStandUnlessTheyAreBeaten(t *testing.T) {
	for _, test := range []struct {
		name, setting string
		throughputs   [3]float64
		want          string
	}{
		{"no gain", "commit_delay", [3]float64{1, 1, 1}, "current []"},
		{"a gain from the terminals alone", "commit_delay", [3]float64{1, 4, 4}, "current []"},
		{"a gain with other terminals", "commit_delay", [3]float64{4, 1, 1}, "current []"},
		{"a gain", "commit_delay", [3]float64{1, 4, 2}, "tuned [{set.commit_delay 800 100 false} {set.jit on off false}]"},
		{"a gain with a lower limit", "max_connections", [3]float64{1, 4, 2}, "current []"},
	} {
		tuning := tuningOf(t, true, test.setting, "100", test.throughputs).Tuning
		got := fmt.Sprint(tuning.Recommended.Name, " ", tuning.RecommendedChanges)
		if got != test.want || tuning.OwnStand != (tuning.Recommended.Name == "current") {
			t.Errorf("%s gives %s, and the user's own stand: %v", test.name, got, tuning.OwnStand)
		}
	}
}

func TestAStoredRecommendationThatLowersALimitIsNamed(t *testing.T) {
	s := tuningOf(t, false, "max_connections", "100", [3]float64{1, 4, 2})
	if s.Tuning.Recommended.Name != "tuned" || !strings.Contains(s.Findings[0].Message, "changes max_connections") {
		t.Errorf("it recommends %s, with %v", s.Tuning.Recommended.Name, s.Findings)
	}
}
