package headroom

import (
	"runtime"
	"testing"

	"github.com/shoenig/test/must"
)

func TestOnlyALargeHeapGetsSpareThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var spare threads
	after := func(live uint64) int {
		spare.follow(live)
		return runtime.GOMAXPROCS(0)
	}

	t.Setenv("GOMAXPROCS", "2")
	must.Eq(t, 2, after(largeHeap))

	t.Setenv("GOMAXPROCS", "")
	must.Eq(t, 2, after(largeHeap-1))
	must.Eq(t, leastThreads, after(largeHeap))
	must.Eq(t, leastThreads, after(largeHeap/2))
	usual := after(largeHeap/2 - 1)
	runtime.SetDefaultGOMAXPROCS()
	must.Eq(t, runtime.GOMAXPROCS(0), usual)
}
