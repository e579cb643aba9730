package trials

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
)

func TestTheCommandOfATrialChangesTheHostOnlyIfTheTrialMight(t *testing.T) {
	cores := record.Values{record.Cores: "8"}
	heldNode := record.Values{record.Nodes: "1", "hold": "true"}
	for _, test := range []struct {
		plan   record.Plan
		values record.Values
		unheld bool
	}{
		{plan: record.Plan{Fit: true}, values: cores, unheld: true},
		{plan: record.Plan{Fit: true, Options: heldNode}, unheld: true},
		{plan: record.Plan{Fit: true}},
		{plan: record.Plan{Fit: true, ChangeHost: true}, values: cores},
		{plan: record.Plan{}, values: cores},
	} {
		words := repeatCommand(test.plan, test.values, 1)
		if slices.Contains(words, "--hold=false") != test.unheld {
			t.Errorf("%v of %+v is repeated as %q", test.values, test.plan, words)
		}
	}
}

func TestTheCommandOfATrialLoadsTheSameRows(t *testing.T) {
	for want, options := range map[string]record.Values{
		"--load-seed=1": nil,
		"--load-seed=7": {"seed": "7"},
		"--load-seed=3": {"seed": "7", "load-seed": "3"},
	} {
		words := repeatCommand(record.Plan{Options: options}, nil, 41)
		if !slices.Contains(words, want) || !slices.Contains(words, "--seed=40") {
			t.Errorf("a trial with %v is repeated as %q", options, words)
		}
	}
}

func TestTheCommandOfATrialHasWhatShapesTheRun(t *testing.T) {
	options := record.Values{
		"workload":        "tpcc",
		"password-file":   "/p",
		"metrics-addr":    "9400",
		"report-interval": "1s",
		"rate":            "",
		"cpus":            "",
		"set.jit":         "off",
	}
	const want = `dbdyno sweep tpcc --repeat=1 --vary=cpus="" --load-seed=1 --password-file=/p --seed=1 ` +
		`--vary=set.jit=off`
	if got := strings.Join(repeatCommand(record.Plan{Options: options}, nil, 2), " "); got != want {
		t.Errorf("the command is %s", got)
	}
}
