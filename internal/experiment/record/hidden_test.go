package record

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

func TestARecordWithoutASyntaxGoesOnAsItBegan(t *testing.T) {
	directory := t.TempDir()
	const stored = `{
		"format": 1,
		"plan": {
			"options": {"rate": "5", "terminals": "016", "env.K": "a", "env.PASSWORD": "***"},
			"variants": [{"name": "v", "values": {"rate": ""}}]
		},
		"points": [{"name": "v", "values": {"rate": ""}}]
	}`
	if err := os.WriteFile(filepath.Join(directory, File), []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Read(directory)
	if err != nil {
		t.Fatal(err)
	}

	values := r.Plan.Options.With(r.Points[0].Values)
	if values["rate"] != "5" || values["terminals"] != "14" {
		t.Errorf("its point has %v", values)
	}
	given := func(value string) Plan { return Plan{Options: Values{"env.K": value, "env.PASSWORD": "any"}} }
	if !r.HasHiddenValuesOf(given("a")) || r.HasHiddenValuesOf(given("b")) {
		t.Error("it does not tell its own value from another")
	}

	r.Plan.Options["terminals"] = "016"
	r.Plan.Options["env.PASSWORD"] = "any"
	if err := r.Save(directory); err != nil {
		t.Fatal(err)
	}
	r, err = Read(directory)
	if err != nil {
		t.Fatal(err)
	}
	if r.Plan.Options["terminals"] != "016" || r.Plan.Options["env.K"] != Hidden {
		t.Errorf("once it is saved, it has %v", r.Plan.Options)
	}
	if !r.HasHiddenValuesOf(given("a")) || r.HasHiddenValuesOf(given("b")) {
		t.Error("the fingerprint does not tell its own value from another")
	}
}

func TestATuningHasStarsForHiddenValuesAndTheServerHasTheValues(t *testing.T) {
	dimension := search.Dimension{Key: "set.my.a", Values: []string{"one", "off", "two"}}
	tuning := &Tuning{Space: search.Space{Dimensions: []search.Dimension{dimension}}}
	tuning.HideSpace()
	steps := tuning.Space.Dimensions[0].Values
	r := &Record{Tuning: tuning, Points: []Point{{Values: Values{"set.my.a": steps[2]}}}}
	stored := r.Public().Points[0].Values
	if steps[0] != "*** (1)" || steps[1] != "off" || tuning.Reveal(stored)["set.my.a"] != "two" {
		t.Errorf("the space has %q, and the point %v", steps, stored)
	}
}
