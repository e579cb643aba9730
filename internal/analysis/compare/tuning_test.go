package compare

import (
	"fmt"
	"testing"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// throughputs has a factor each for the suggested, the tuned and the current point.
type throughputs [3]float64

// tuningOfUsersServer stores a tuning whose winner lowers a setting from 800 to 100 and has more terminals. The user's
// own settings were given those terminals too.
func tuningOfUsersServer(t *testing.T, keepsOwn bool, setting string, factors throughputs) *Sweep {
	t.Helper()
	suggested := record.Values{"terminals": "2", "set.jit": "off"}
	r := &record.Record{
		Plan: record.Plan{Options: record.Values{"server": "/pg"}, Goal: &record.Goal{BudgetSeconds: 1}},
		Points: []record.Point{
			{Name: "suggested", Values: suggested},
			{Name: "tuned", Values: suggested.With(record.Values{"terminals": "8", "set." + setting: "100"})},
			{Name: "current", Values: record.Values{"terminals": "8"}},
		},
		Tuning: &record.Tuning{Winner: 1, Leader: 1, Current: 2, KeepsOwn: keepsOwn},
	}

	jitByPoint := []string{"off", "off", "on"}
	settingByPoint := []string{"800", "100", "800"}
	return fiveRounds(t, r, func(point, _ int, r *result.Result) {
		*r.Throughput.NOPM *= factors[point]
		r.Engine.Settings["jit"] = jitByPoint[point]
		r.Engine.Settings[setting] = settingByPoint[point]
	})
}

func TestTheUsersSettingsStandUnlessTheyAreBeaten(t *testing.T) {
	const stand = "current []"
	for name, test := range map[string]struct {
		setting string
		factors throughputs
		want    string
	}{
		"no gain":                         {setting: "commit_delay", factors: throughputs{1, 1, 1}, want: stand},
		"a gain from the terminals alone": {setting: "commit_delay", factors: throughputs{1, 4, 4}, want: stand},
		"a gain with other terminals":     {setting: "commit_delay", factors: throughputs{4, 1, 1}, want: stand},
		"a gain with a lower limit":       {setting: "max_connections", factors: throughputs{1, 4, 2}, want: stand},
		"a gain": {
			setting: "commit_delay",
			factors: throughputs{1, 4, 2},
			want:    "tuned [{set.commit_delay 800 100 false} {set.jit on off false}]",
		},
	} {
		tuning := tuningOfUsersServer(t, true, test.setting, test.factors).Tuning
		got := fmt.Sprint(tuning.Recommended.Name, " ", tuning.RecommendedChanges)
		if got != test.want || tuning.OwnStand != (tuning.Recommended.Name == "current") {
			t.Errorf("%s gives %s, and the user's own stand: %v", name, got, tuning.OwnStand)
		}
	}
}

func TestAStoredRecommendationThatLowersALimitIsNamed(t *testing.T) {
	sweep := tuningOfUsersServer(t, false, "max_connections", throughputs{1, 4, 2})
	if sweep.Tuning.Recommended.Name != "tuned" || !mentions(sweep.Findings[:1], "changes max_connections") {
		t.Errorf("it recommends %s, with %v", sweep.Tuning.Recommended.Name, sweep.Findings)
	}
}

func TestALatencyIsConfirmedOnlyByAllRuns(t *testing.T) {
	for _, test := range []struct {
		tunedP99    []float64
		recommended string
		confirmed   bool
	}{
		{tunedP99: []float64{9, 9, 9, 9, 9}, recommended: "tuned", confirmed: true},
		{tunedP99: []float64{5, 5, 11, 11, 11}, recommended: "tuned"},
		{tunedP99: []float64{13, 13, 13, 13, 13}, recommended: "suggested"},
	} {
		r := &record.Record{
			Plan:   record.Plan{Goal: &record.Goal{MaxLatency: 10}},
			Points: []record.Point{{Name: "suggested"}, {Name: "tuned"}},
			Tuning: &record.Tuning{Winner: 1},
		}
		sweep := fiveRounds(t, r, func(point, round int, r *result.Result) {
			leading := r.Transactions[result.NewOrder]
			leading.Latency.P99 = 12
			if point == 1 {
				leading.Latency.P99 = test.tunedP99[round]
			}
			r.Transactions[result.NewOrder] = leading
		})

		tuning := sweep.Tuning
		valid := result.VerdictOf(sweep.Findings).Valid
		rightVerdict := tuning.Confirmed == test.confirmed && valid == test.confirmed
		if !rightVerdict || tuning.Recommended.Name != test.recommended {
			t.Errorf("%v gives %s, confirmed: %v, with %v",
				test.tunedP99, tuning.Recommended.Name, tuning.Confirmed, sweep.Findings)
		}
	}
}
