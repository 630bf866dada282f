package headroom

import (
	"os"
	"runtime"
)

const (
	// largeHeap is where a server has work enough to keep a few cores busy for minutes.
	largeHeap = 256 << 20
	// leastThreads is more than the goroutines that then compute for long: planners, the apply, a snapshot and the collector.
	leastThreads = 8
)

// threads gives a large server on a small machine more threads than cores. In Go's queue a brief call waits
// for a whole turn of each busy goroutine, whereas the kernel prefers a thread that has slept.
// That costs about a tenth of the throughput, so a small server goes without.
type threads struct{ raised bool }

// follow is told the live heap after each collection. An operator's GOMAXPROCS is left in force.
func (t *threads) follow(live uint64) {
	switch {
	case live >= largeHeap && runtime.GOMAXPROCS(0) < leastThreads && os.Getenv("GOMAXPROCS") == "":
		runtime.GOMAXPROCS(leastThreads)
		t.raised = true
	case live < largeHeap/2 && t.raised:
		runtime.SetDefaultGOMAXPROCS()
		t.raised = false
	}
}
