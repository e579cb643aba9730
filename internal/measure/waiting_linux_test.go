package measure

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestTheWayOfWaitingFitsTheRun(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	tests := []struct {
		config runner.Config
		want   result.Waiting
	}{
		{config: runner.Config{Mode: db.Serial, Terminals: 8}, want: result.OwnThreads},
		{config: runner.Config{Mode: db.Serial, Terminals: 8*initialCores + 1}, want: result.Gathered},
		{config: runner.Config{Mode: db.Pipelined, Terminals: 8}, want: result.Gathered},
		{config: runner.Config{Mode: db.Serial, Terminals: 8, Rate: 1}, want: result.Polled},
	}
	for _, test := range tests {
		if got := chooseWaiting(Options{Config: test.config}, false); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.config, got, test.want)
		}
	}
}

type scheduling struct {
	policy     uint32
	processors int
}

func ownScheduling(t *testing.T) scheduling {
	t.Helper()
	attributes, err := unix.SchedGetAttr(os.Getpid(), 0)
	if err != nil {
		testbed.Missing(t, "the kernel does not show the scheduling policy: %v", err)
	}
	return scheduling{policy: attributes.Policy, processors: runtime.GOMAXPROCS(0)}
}

func TestTheProcessIsPutBack(t *testing.T) {
	before := ownScheduling(t)
	if before.policy != unix.SCHED_NORMAL {
		testbed.Missing(t, "the tests run under a scheduling policy that a run leaves alone")
	}
	tests := map[result.Waiting]scheduling{
		result.Polled:     before,
		result.Gathered:   {policy: unix.SCHED_BATCH, processors: before.processors},
		result.OwnThreads: {policy: unix.SCHED_NORMAL, processors: before.processors + 3},
	}
	for waiting, want := range tests {
		undo := setUpWaiting(waiting, 3)
		during := ownScheduling(t)
		undo()
		if after := ownScheduling(t); during != want || after != before {
			t.Errorf("%s: %+v, then %+v, then %+v", waiting, before, during, after)
		}
	}
}
