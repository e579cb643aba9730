package runner

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// FilesPerSleeper is the number of files that a terminal which sleeps needs besides its connection.
const FilesPerSleeper = 1

// timerFD is a sleeper and a timer on a timerfd. An idle Go program's own timers are up to a millisecond late on
// Linux, which an open loop would count as response time.
type timerFD struct {
	descriptor int
	file       *os.File
	ctx        context.Context
}

func newPreciseSleeper(ctx context.Context) (sleeper, error) { return newTimerFD(ctx) }

func newPreciseTimer(ctx context.Context) (timer, error) { return newTimerFD(ctx) }

func newTimerFD(ctx context.Context) (*timerFD, error) {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	t := &timerFD{descriptor: descriptor, file: os.NewFile(uintptr(descriptor), "timerfd"), ctx: ctx}

	// A deadline in the past ends any wait.
	context.AfterFunc(ctx, func() { _ = t.file.SetReadDeadline(time.Unix(1, 0)) })
	return t, nil
}

func (t *timerFD) sleep(d time.Duration) bool {
	if d <= 0 {
		return true
	}
	if err := t.arm(d); err != nil {
		return goSleeper{ctx: t.ctx}.sleep(d)
	}
	return t.wait()
}

func (t *timerFD) arm(d time.Duration) error {
	return unix.TimerfdSettime(t.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
}

// set never passes on a time of 0, which would switch the timer off. Any other time is valid, so it cannot fail.
func (t *timerFD) set(d time.Duration) { _ = t.arm(max(d, 1)) }

func (t *timerFD) wait() bool {
	var expirations [8]byte
	_, err := t.file.Read(expirations[:])
	return err == nil
}

func (t *timerFD) close() { _ = t.file.Close() }
