package runner

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// FilesPerAlarm is the files that a terminal of an open loop needs besides its connection.
const FilesPerAlarm = 1

// fileAlarm uses a timerfd. An idle Go program's own timers are up to a millisecond late on Linux, which an
// open loop would count as response time.
type fileAlarm struct {
	descriptor int
	file       *os.File
	ctx        context.Context
}

func newPreciseAlarm(ctx context.Context) (alarm, error) { return newFileAlarm(ctx) }
func newPreciseBell(ctx context.Context) (bell, error)   { return newFileAlarm(ctx) }

func newFileAlarm(ctx context.Context) (*fileAlarm, error) {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	a := &fileAlarm{descriptor, os.NewFile(uintptr(descriptor), "timerfd"), ctx}
	context.AfterFunc(ctx, func() { _ = a.file.SetReadDeadline(time.Unix(1, 0)) })
	return a, nil
}

func (a *fileAlarm) sleep(d time.Duration) bool {
	if d <= 0 {
		return true
	}
	if a.arm(d) != nil {
		return timerAlarm{a.ctx}.sleep(d)
	}
	return a.wait()
}

func (a *fileAlarm) arm(d time.Duration) error {
	return unix.TimerfdSettime(a.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
}

// set never gives a time of 0, which would switch the timer off. Any other is valid.
func (a *fileAlarm) set(d time.Duration) { _ = a.arm(max(d, 1)) }

func (a *fileAlarm) wait() bool {
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err == nil
}

func (a *fileAlarm) close() { _ = a.file.Close() }
