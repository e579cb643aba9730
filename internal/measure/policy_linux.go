package measure

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// useBatchScheduling has this process's threads wait their turn when they wake on a busy CPU. A server on the same
// CPU can then send all answers to a batch before the client reads the first. An idle CPU runs the threads at once.
// It leaves alone a policy that the user chose.
func useBatchScheduling() (undo func()) {
	own, err := unix.SchedGetAttr(os.Getpid(), 0)
	if err != nil || own.Policy != unix.SCHED_NORMAL {
		return func() {}
	}
	setPolicy(unix.SCHED_BATCH)
	return func() { setPolicy(unix.SCHED_NORMAL) }
}

// setPolicy changes the threads that exist, and later threads inherit the policy. A failure only costs some speed.
func setPolicy(policy uint32) {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if old, err := unix.SchedGetAttr(id, 0); err == nil {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: policy, Nice: old.Nice}, 0)
		}
	}
}
