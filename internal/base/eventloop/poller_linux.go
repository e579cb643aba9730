package eventloop

import (
	"cmp"
	"encoding/binary"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// FilesPerLoop is the number of files that a loop holds open for itself.
const FilesPerLoop = 3

// What epoll reports in place of a watched file's slot.
const (
	doorbellSlot = -1
	alarmSlot    = -2
)

// maxEvents bounds a turn of the loop, and with it how long a timer that falls due is kept waiting.
const maxEvents = 128

// poller is a loop's side of the kernel. All its files are edge-triggered, so neither the doorbell nor the alarm is
// ever read.
type poller struct {
	epoll    int
	doorbell int // an eventfd, with which other goroutines end a wait
	// alarm is a timerfd. The timeout of epoll has only milliseconds before Linux 5.11, and an open loop would count
	// its lateness as response time.
	alarm   int
	alarmAt time.Duration // the time that the alarm was last set to

	events [maxEvents]unix.EpollEvent

	polled *polledEpoll // nil unless the loop waits through Go's poller
}

func newPoller() (*poller, error) {
	var p poller
	var epollErr, doorbellErr, alarmErr error
	p.epoll, epollErr = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.doorbell, doorbellErr = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	p.alarm, alarmErr = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)

	err := cmp.Or(epollErr, doorbellErr, alarmErr)
	if err == nil {
		err = cmp.Or(
			p.control(unix.EPOLL_CTL_ADD, p.doorbell, doorbellSlot, unix.EPOLLIN),
			p.control(unix.EPOLL_CTL_ADD, p.alarm, alarmSlot, unix.EPOLLIN))
	}
	if err != nil {
		p.close()
		return nil, os.NewSyscallError("make an event loop", err)
	}
	return &p, nil
}

// control adds, changes or removes a file.
func (p *poller) control(operation, descriptor int, slot int32, events uint32) error {
	event := unix.EpollEvent{Events: events | unix.EPOLLET, Fd: slot}
	return unix.EpollCtl(p.epoll, operation, descriptor, &event)
}

// ring ends the wait under way, or else the next one. It cannot fail, since the counter has 64 bits.
func (p *poller) ring() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, uintptr(p.doorbell), uintptr(unsafe.Pointer(&one)), uintptr(len(one)))
}

// wait returns what has happened, once something has or the deadline has come. It may also return early.
// A loop that expects no answers, or has had none for a while, gives its processor back to the Go scheduler.
func (p *poller) wait(now, deadline time.Duration, expectsAnswers bool) []unix.EpollEvent {
	if deadline <= now {
		events, _ := p.waitUnseen(0)
		return events
	}
	if deadline != Forever && deadline != p.alarmAt {
		p.setAlarm(deadline - now)
		p.alarmAt = deadline
	}

	if p.polled != nil {
		return p.polled.wait()
	}
	if expectsAnswers {
		if events, timedOut := p.waitUnseen(unseenMilliseconds); !timedOut {
			return events
		}
	}
	count, _ := unix.EpollWait(p.epoll, p.events[:], -1) // only a signal makes it fail
	return p.events[:max(count, 0)]
}

// unseenMilliseconds bounds a wait that the Go scheduler is not told of.
const unseenMilliseconds = 20

// waitUnseen waits without telling the Go scheduler, which so takes the loop for running. A signal ends the wait when
// the scheduler wants the processor back.
//
// The runtime's monitor thread takes the processor from a goroutine that it knows to be waiting, and then polls every
// 20 µs for a while.
func (p *poller) waitUnseen(milliseconds uintptr) (events []unix.EpollEvent, timedOut bool) {
	count, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT,
		uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events)), maxEvents, milliseconds, 0, 0)
	if errno != 0 {
		return nil, false
	}
	return p.events[:count], count == 0
}

// setAlarm cannot fail, since any positive time is valid.
func (p *poller) setAlarm(after time.Duration) {
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}
	_, _, _ = syscall.RawSyscall6(unix.SYS_TIMERFD_SETTIME,
		uintptr(p.alarm), 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
}

// close also takes a poller of which some files could not be made, and are -1.
func (p *poller) close() {
	_ = unix.Close(p.doorbell)
	_ = unix.Close(p.alarm)
	if p.polled != nil {
		_ = p.polled.file.Close()
		return
	}
	_ = unix.Close(p.epoll)
}
