package hosttext

import (
	"reflect"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/journal"
)

func TestRowsThatDifferOnlyInANumberAreFolded(t *testing.T) {
	got := foldNumbered([][]string{
		{"governor:policy0", "performance"},
		{"sysctl:vm.swappiness", "1"},
		{"governor:policy1", "performance"},
		{"governor:policy2", "powersave"},
		{"governor:policy3", "performance"},
	})
	want := [][]string{
		{"governor:policy0-1,3", "performance"},
		{"sysctl:vm.swappiness", "1"},
		{"governor:policy2", "powersave"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRevertedNamesWhatSomeoneElseChanged(t *testing.T) {
	got := Reverted(&journal.Report{Knobs: []journal.Item{
		{Key: "sysctl:a", Original: "", Applied: "1", Now: "", State: journal.Restored},
		{Key: "sysctl:b", Original: "0", Applied: "1", Now: "2", State: journal.Drifted},
	}})
	want := `  knob      original  applied  now
  sysctl:a  ""        1        ""  restored
  sysctl:b  0         1        2   drifted
Put 1 knob back.
Left 1 knob that someone else has changed since.
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
