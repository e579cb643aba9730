package measure

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func ownPolicy(t *testing.T) uint32 {
	t.Helper()
	attributes, err := unix.SchedGetAttr(os.Getpid(), 0)
	if err != nil {
		testbed.Missing(t, "the kernel does not show the scheduling policy: %v", err)
	}
	return attributes.Policy
}

func TestOnlyAClosedLoopGathersAndTheProcessIsPutBack(t *testing.T) {
	if ownPolicy(t) != unix.SCHED_NORMAL {
		testbed.Missing(t, "the tests run under a scheduling policy that a run leaves alone")
	}
	tests := []struct {
		config runner.Config
		want   uint32
	}{
		{config: runner.Config{}, want: unix.SCHED_BATCH},
		{config: runner.Config{Rate: 1}, want: unix.SCHED_NORMAL},
		{config: runner.Config{Paced: true}, want: unix.SCHED_NORMAL},
		{config: runner.Config{Embedded: true}, want: unix.SCHED_NORMAL},
	}
	for _, test := range tests {
		undo := gatherAnswers(test.config)
		during := ownPolicy(t)
		undo()
		if after := ownPolicy(t); during != test.want || after != unix.SCHED_NORMAL {
			t.Errorf("%+v: policy %d, then %d", test.config, during, after)
		}
	}
}
