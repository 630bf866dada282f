package admission

import (
	"context"
	"net/http"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// stalledLog holds every entry until it is opened.
type stalledLog struct {
	open    chan struct{}
	entries atomic.Int64
}

func (l *stalledLog) Append(context.Context, []byte) (state.Outcome, error) {
	l.entries.Add(1)
	<-l.open
	return state.Outcome{}, nil
}

func write(ctx context.Context, g *Gate, rank op.Rank, size, backlog int) error {
	return g.Pass(ctx, rank, func() int { return backlog }, func(ctx context.Context) error {
		_, err := g.Append(ctx, make([]byte, size))
		return err
	})
}

func TestWhoIsRefused(t *testing.T) {
	users, newWork := []op.Rank{op.Ordinary, op.NewWork}, []op.Rank{op.NewWork}
	for name, c := range map[string]struct {
		writes, size, backlog int
		live                  uint64
		refused               []op.Rank
	}{
		"just within every limit": {writes: 9, size: 10, backlog: 4, live: 200},
		"too many writes":         {writes: 10, refused: users},
		"too many bytes":          {writes: 1, size: 101, refused: users},
		"too many jobs":           {backlog: 5, refused: newWork},
		"too little memory":       {live: 201, refused: newWork},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				log := &stalledLog{open: make(chan struct{})}
				g := NewGate(Limits{Writes: 10, Bytes: 100, Jobs: 5}, log, func() Memory { return Memory{Live: c.live, Limit: 300} })
				for range c.writes {
					go func() { test.NoError(t, write(t.Context(), g, op.Ordinary, c.size, 0)) }()
				}
				synctest.Wait()

				var refused []op.Rank
				for _, rank := range []op.Rank{op.Ordinary, op.NewWork, op.OfNodes, op.Joining, op.Vital} {
					called := false
					err := g.Pass(t.Context(), rank, func() int { return c.backlog }, func(context.Context) error { called = true; return nil })
					if must.Eq(t, called, err == nil); err != nil {
						status, _ := op.Status(err)
						must.Eq(t, http.StatusTooManyRequests, status)
						refused = append(refused, rank)
					}
				}
				must.Eq(t, c.refused, refused)

				close(log.open)
				synctest.Wait()
				must.NoError(t, write(t.Context(), g, op.Ordinary, 1, 0))
			})
		})
	}
}

func TestAFullLaneHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &stalledLog{open: make(chan struct{})}
		defer close(log.open)
		g := NewGate(DefaultLimits(), log, ProcessMemory)
		ctx, hangUp := context.WithCancel(t.Context())
		flood := func(rank op.Rank, size int) int64 {
			before := log.entries.Load()
			for range 3 * laneWidth {
				go func() { _ = write(ctx, g, rank, size, 0) }() // those that wait are hung up on
			}
			synctest.Wait()
			return log.entries.Load() - before
		}
		must.Eq(t, laneWidth, flood(op.Ordinary, 1))
		must.Eq(t, laneWidth/8, flood(op.OfNodes, 7<<10))
		must.Eq(t, 1, flood(op.Joining, laneWidth<<11))
		must.Eq(t, 3*laneWidth, flood(op.Vital, 1))

		hangUp()
		synctest.Wait()
		must.Eq(t, laneWidth, g.users.calls.Load(), must.Sprint("those that still waited have left"))
	})
}

func TestProcessMemoryFollowsTheRuntime(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(48 << 20))
	runtime.GC()
	must.False(t, ProcessMemory().short())
	held := make([]byte, 33<<20)
	runtime.GC()
	must.True(t, ProcessMemory().short())
	runtime.KeepAlive(held)
}

//go:noinline
func growStack(frames int) byte {
	var frame [1 << 10]byte
	if frames > 0 {
		frame[frames%len(frame)] = growStack(frames - 1)
	}
	return frame[0]
}

// A waiting call keeps the stack that it needed at its deepest, and a storm of them may come between two collections.
func TestProcessMemoryCountsTheStacksOfWaitingCalls(t *testing.T) {
	const calls, kibEach = 500, 32
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	before := ProcessMemory().Live
	var grown, waiting sync.WaitGroup
	t.Cleanup(waiting.Wait)
	for range calls {
		grown.Add(1)
		waiting.Go(func() {
			growStack(kibEach)
			grown.Done()
			<-t.Context().Done()
		})
	}
	grown.Wait()
	must.Greater(t, before+calls*kibEach<<10, ProcessMemory().Live)
}

func TestNewsIsPacedOnlyBeyondABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPacer(2)
		flood := func(nodes int, behind bool) {
			for range nodes {
				go p.Wait(t.Context(), behind)
			}
			synctest.Wait()
		}
		flood(newsAtOnce, false)
		must.Eq(t, 0, p.Waiting())
		flood(2*newsPerCore, false)
		flood(2*newsPerCore/slowdown, true)

		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		p.Wait(hurried, false)
		must.NoError(t, hurried.Err())

		time.Sleep(time.Second + time.Millisecond)
		must.Eq(t, 2*newsPerCore/slowdown, p.Waiting())
		time.Sleep(time.Second)
		must.Eq(t, 0, p.Waiting())
	})
}
