package eventloop

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// watchedPair returns a task's end of a pair of sockets, and the other end.
func watchedPair(t *testing.T, task Task) (near File, far *os.File) {
	t.Helper()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	original := os.NewFile(uintptr(ends[0]), "near")
	far = os.NewFile(uintptr(ends[1]), "far")
	near, err = task.Watch(original)
	if err != nil {
		t.Fatal(err)
	}
	_ = original.Close()

	t.Cleanup(func() {
		_ = near.Release().Close()
		_ = far.Close()
	})
	return near, far
}

// addEcho adds a task that returns what another task writes, and gives that task's end.
func addEcho(t *testing.T, loop Loop, asker Task) File {
	t.Helper()
	near, far := watchedPair(t, asker)
	var echoed File
	echo := loop.Add(func() { _, _ = io.Copy(echoed, echoed) })
	echoed, err := echo.Watch(far)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = echoed.Release().Close() })
	return near
}

// countReadsAndWrites returns how many of those system calls the calling thread has made.
func countReadsAndWrites(t *testing.T) (reads, writes int) {
	t.Helper()
	text, err := os.ReadFile("/proc/thread-self/io")
	_, counts, _ := strings.Cut(string(text), "syscr:")
	if _, scanErr := fmt.Sscanf(counts, "%d\nsyscw: %d", &reads, &writes); scanErr != nil {
		t.Errorf("count the system calls: %v, %v", err, scanErr)
	}
	return reads, writes
}

func TestAnExchangeIsOneWriteAndOneReadAndAllocatesNothing(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	const exchanges = 1000
	loop := newLoop(t)
	var near File
	var reads, writes int
	var allocations float64
	asker := add(loop, func(task Task) {
		buffer := make([]byte, 100)
		readsBefore, writesBefore := countReadsAndWrites(t)
		allocations = testing.AllocsPerRun(exchanges-1, func() { // It calls once more, to warm up.
			_, _ = near.Write(buffer[:10])
			_, _ = near.Read(buffer)
			task.Park(time.Microsecond)
		})
		reads, writes = countReadsAndWrites(t)
		reads -= readsBefore
		writes -= writesBefore
		_ = unix.Shutdown(near.(*file).descriptor, unix.SHUT_WR)
	})
	near = addEcho(t, loop, asker)
	loop.Run()

	// Both ends are on this thread, and counting takes some reads too.
	if reads < 2*exchanges || reads > 2*exchanges+10 || writes < 2*exchanges || writes > 2*exchanges+10 {
		t.Errorf("%d exchanges took %d reads and %d writes at their two ends", exchanges, reads, writes)
	}
	if allocations != 0 {
		t.Errorf("an exchange allocated %v times", allocations)
	}
}

func TestATaskWhoseAnswersAreAlwaysThereLetsOthersRun(t *testing.T) {
	const answers = 1000
	loop := newLoop(t)
	var near File
	received := 0
	hasty := loop.Add(func() {
		for range answers {
			_, _ = near.Write(nil)
			count, _ := near.Read(make([]byte, 1))
			received += count
		}
	})
	near, far := watchedPair(t, hasty)
	_, _ = far.Write(make([]byte, answers))

	turns := 0
	add(loop, func(task Task) {
		for received < answers {
			turns++
			task.Park(0)
		}
	})
	loop.Run()
	if turns < answers/2 {
		t.Errorf("the other task had %d turns during %d answers", turns, answers)
	}
}

// Epoll reports the two in one event, and never again.
func TestAnEndThatComesWithTheLastDataIsSeen(t *testing.T) {
	loop := newLoop(t)
	var near File
	var text []byte
	var err error
	near, far := watchedPair(t, loop.Add(func() { text, err = io.ReadAll(near) }))
	_, _ = far.WriteString("goodbye")
	_ = far.Close()

	loop.Run()
	if string(text) != "goodbye" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
}

// The runtime has to stop a loop that it takes for running.
func TestTheGarbageCollectorRunsWhileALoopWaits(t *testing.T) {
	loop := newLoop(t)
	var near File
	var count int
	near, far := watchedPair(t, loop.Add(func() { count, _ = near.Read(make([]byte, 1)) }))
	go func() {
		for range 5 {
			runtime.GC()
		}
		_, _ = far.Write([]byte{1})
	}()

	loop.Run()
	if count != 1 {
		t.Errorf("the task read %d bytes", count)
	}
}

func TestBusyCountsWorkAndNotWaits(t *testing.T) {
	const work, wait = 20 * time.Millisecond, 100 * time.Millisecond
	loop := newLoop(t)
	var meanwhile time.Duration
	add(loop, func(task Task) {
		time.Sleep(work) // This holds the loop up.
		meanwhile = loop.Busy()
		task.Park(wait)
		time.Sleep(work)
	})

	start := time.Now()
	loop.Run()
	took := time.Since(start)
	if busy := loop.Busy(); meanwhile < work || busy < 2*work || busy > took-wait/2 {
		t.Errorf("the loop was busy for %v at first, and for %v of %v in all", meanwhile, busy, took)
	}
}

func TestAWakeAfterCloseWritesToNoOtherFile(t *testing.T) {
	closed := newLoop(t)
	task := closed.Add(func() {})
	closed.Run()
	closed.Close()

	// Another file gets the doorbell's number.
	other, err := os.Create(t.TempDir() + "/other")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	closed.(*loop).poller.doorbell = int(other.Fd())

	task.Wake()
	if info, _ := other.Stat(); info.Size() != 0 {
		t.Errorf("the wake wrote %d bytes", info.Size())
	}
}

func TestAPanicNamesItsPlace(t *testing.T) {
	loop := newLoop(t)
	loop.Add(failOnPurpose)
	defer func() {
		if text := fmt.Sprint(recover()); !strings.Contains(text, "eventloop.failOnPurpose") {
			t.Errorf("the panic is %q", text)
		}
	}()
	loop.Run()
}

func failOnPurpose() { panic("on purpose") }
