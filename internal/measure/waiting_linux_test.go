package measure

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestTheWayOfWaitingFitsTheRun(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	for _, test := range []struct {
		runner.Config
		want result.Waiting
	}{
		{runner.Config{Mode: db.Serial, Terminals: 8}, result.OwnThreads},
		{runner.Config{Mode: db.Serial, Terminals: 8*cores + 1}, result.Gathered},
		{runner.Config{Mode: db.Pipelined, Terminals: 8}, result.Gathered},
		{runner.Config{Mode: db.Serial, Terminals: 8, Rate: 1}, result.Polled},
	} {
		if got := waitingFor(Options{Config: test.Config}, false); got != test.want {
			t.Errorf("%+v: %s", test, got)
		}
	}
}

func TestTheProcessIsPutBack(t *testing.T) {
	state := func() [2]int {
		own, err := unix.SchedGetAttr(os.Getpid(), 0)
		if err != nil {
			t.Skip(err)
		}
		return [2]int{int(own.Policy), runtime.GOMAXPROCS(0)}
	}
	before := state()
	if before[0] != unix.SCHED_NORMAL {
		t.Skip("the tests run under a scheduling policy that is left alone")
	}
	for waiting, want := range map[result.Waiting][2]int{
		result.Polled: before, result.Gathered: {unix.SCHED_BATCH, before[1]}, result.OwnThreads: {unix.SCHED_NORMAL, before[1] + 3},
	} {
		undo := arrange(waiting, 3)
		during := state()
		if undo(); during != want || state() != before {
			t.Errorf("%s: %v, then %v, then %v", waiting, before, during, state())
		}
	}
}
