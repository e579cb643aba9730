package eventloop

import (
	"time"
	_ "unsafe" // for go:linkname
)

// yieldEvery is well below the 10 ms after which the runtime preempts a goroutine. Preemption takes a signal, wakes a
// second thread, and often moves the loop there, which scatters the threads that the kernel had gathered on its CPU.
const yieldEvery = 3 * time.Millisecond

// yieldInPlace lets the Go scheduler take a turn. Unlike runtime.Gosched, it wakes no other thread.
// The runtime keeps this function for outside callers; see go.dev/issue/67401.
//
//go:linkname yieldInPlace runtime.goyield
func yieldInPlace()
