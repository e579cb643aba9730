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

func newPreciseAlarm(ctx context.Context) (alarm, error) {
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
	if unix.TimerfdSettime(a.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) != nil {
		return timerAlarm{a.ctx}.sleep(d)
	}
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err == nil
}

func (a *fileAlarm) close() { _ = a.file.Close() }
