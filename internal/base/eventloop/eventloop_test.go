package eventloop

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"
)

// newLoop returns this system's loop, which is closed with the test.
func newLoop(t *testing.T) Loop {
	t.Helper()
	return openLoop(t, New)
}

func openLoop(t *testing.T, open func() (Loop, error)) Loop {
	t.Helper()
	loop, err := open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(loop.Close)
	return loop
}

func eachKind(t *testing.T, test func(t *testing.T, makeLoop func() Loop)) {
	t.Helper()
	t.Run("system", func(t *testing.T) { test(t, func() Loop { return newLoop(t) }) })
	t.Run("polled", func(t *testing.T) { test(t, func() Loop { return openLoop(t, NewPolled) }) })
	t.Run("goroutines", func(t *testing.T) { test(t, NewGoroutines) })
}

// add is Loop.Add for a body that needs its task.
func add(loop Loop, body func(Task)) Task {
	var task Task
	task = loop.Add(func() { body(task) })
	return task
}

func TestParkWaitsOutItsLimit(t *testing.T) {
	eachKind(t, func(t *testing.T, makeLoop func() Loop) {
		loop := makeLoop()
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			limit := time.Duration(random.IntN(5000)) * time.Microsecond
			add(loop, func(task Task) {
				for range 3 {
					start := time.Now()
					task.Park(limit)
					if took := time.Since(start); took < limit {
						t.Errorf("a task that parked for %v woke after %v", limit, took)
					}
				}
			})
		}
		loop.Run()
	})
}

// Two tasks on two loops take turns, so a single wake that was lost would hang them. One parks with a limit, which
// must neither hold it nor stay behind.
func TestNoWakeIsLost(t *testing.T) {
	eachKind(t, func(t *testing.T, makeLoop func() Loop) {
		const turns = 2000
		var turn atomic.Int64
		var tasks [2]Task
		loops := [2]Loop{makeLoop(), makeLoop()}
		for player, limit := range []time.Duration{Forever, time.Hour} {
			tasks[player] = add(loops[player], func(task Task) {
				for own := int64(player); own < turns; own += 2 {
					for turn.Load() != own {
						task.Park(limit)
					}
					turn.Add(1)
					tasks[1-player].Wake()
				}
			})
		}

		ended := make(chan struct{})
		go func() {
			loops[1].Run()
			close(ended)
		}()
		loops[0].Run()
		<-ended
		if got := turn.Load(); got != turns {
			t.Errorf("the tasks took %d turns, want %d", got, turns)
		}
	})
}

func TestOtherTasksRunWhileOneOffloads(t *testing.T) {
	eachKind(t, func(t *testing.T, makeLoop func() Loop) {
		loop := makeLoop()
		gift := make(chan string)
		var got string
		offloading := add(loop, func(task Task) {
			task.Offload(func() { got = <-gift })
			got += " and gone on"
		})
		add(loop, func(task Task) {
			offloading.Wake() // This must not end the other's wait.
			task.Park(5 * time.Millisecond)
			gift <- "received"
		})

		loop.Run()
		if got != "received and gone on" {
			t.Errorf("the task has %q", got)
		}
	})
}
