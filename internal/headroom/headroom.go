// Package headroom fits Go's runtime to a server's load. A small heap may grow further between
// collections while the process is busy, and a large one gets spare threads.
//
// Go collects when the heap has doubled. An idle server has a few MiB, so a burst of writes would
// be collected dozens of times a second. A fixed higher setting would cost that memory when idle too.
package headroom

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	least = 2 << 20
	most  = 32 << 20
	// busy is the time between collections below which the headroom doubles. Above calm, it is given up.
	busy = 250 * time.Millisecond
	calm = 10 * time.Second

	defaultPercent = 100
)

// Keep adjusts the runtime after each collection, until stop is called. An operator's GOGC is left in force.
func Keep() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var keeping sync.WaitGroup
	keeping.Go(func() { keep(ctx, os.Getenv("GOGC") == "") })
	return func() {
		cancel()
		keeping.Wait()
	}
}

func keep(ctx context.Context, setPercent bool) {
	if setPercent {
		defer debug.SetGCPercent(defaultPercent)
	}
	var spare threads
	defer spare.follow(0)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	room, last := uint64(least), time.Now()
	for {
		select {
		case <-nextCollection():
		case <-ctx.Done():
			return
		}
		room, last = adjust(room, time.Since(last)), time.Now()
		metrics.Read(live)
		spare.follow(live[0].Value.Uint64())
		if setPercent {
			debug.SetGCPercent(percent(room, live[0].Value.Uint64()))
		}
	}
}

// nextCollection is closed once a collection has found an object that nothing refers to.
func nextCollection() <-chan struct{} {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(c chan struct{}) { close(c) }, collected)
	return collected
}

func adjust(room uint64, sinceLast time.Duration) uint64 {
	switch {
	case sinceLast < busy:
		return min(2*room, most)
	case sinceLast > calm:
		return least
	}
	return room
}

// percent is the setting that leaves that much room. Go scales its smallest heap, of 4 MiB, by it too.
func percent(room, live uint64) int {
	return max(defaultPercent, int(100*room/max(live, 4<<20)))
}
