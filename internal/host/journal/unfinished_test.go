package journal

import (
	"os"
	"runtime"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
)

// killAfter runs a command, and ends it just after it has written a knob. It fails if the command ends by itself.
func killAfter(t *testing.T, j *Journal, last knob.Key, command func()) {
	t.Helper()
	j.Step = func(key knob.Key, done bool) {
		if key == last && done {
			runtime.Goexit()
		}
	}

	ended := make(chan struct{})
	finished := false
	go func() {
		defer close(ended)
		command()
		finished = true
	}()
	<-ended

	j.Step = nil
	if finished {
		t.Fatalf("%s was never written", last)
	}
}

func TestAfterAKillOnlyTheCommandsOwnValuesGoBack(t *testing.T) {
	p := &plan.Plan{Changes: []plan.Change{{Key: "vm.swappiness", To: "10"}, {Key: "vm.vfs_cache_pressure", To: "50"}}}

	t.Run("apply", func(t *testing.T) {
		j, _ := newMachine(t)
		killAfter(t, j, "vm.vfs_cache_pressure", func() { _, _ = j.Apply(t.Context(), p) })
		checkOthersValueIsSpared(t, j)
	})
	t.Run("revert", func(t *testing.T) {
		j, _ := newMachine(t)
		mustApply(t, j, p)
		killAfter(t, j, "vm.swappiness", func() { _, _ = j.Revert(Keep) })
		checkOthersValueIsSpared(t, j)
	})
}

// checkOthersValueIsSpared sets a knob as someone else would, and checks that only a forced revert undoes that.
func checkOthersValueIsSpared(t *testing.T, j *Journal) {
	t.Helper()
	if err := os.WriteFile(j.Root.Path(swappiness), []byte("33"), 0o644); err != nil {
		t.Fatal(err)
	}

	report := mustRevert(t, j, Keep)
	wantCount(t, report, Drifted, 1)
	wantText(t, j, swappiness, "33")
	wantText(t, j, cachePressure, "100")

	mustRevert(t, j, Force)
	wantText(t, j, swappiness, "60")
}
