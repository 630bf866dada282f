// Package admission keeps a server within its means when more is asked of it
// than it can do. It decides by each operation's op.Rank who waits and who is refused.
package admission

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/nomad/state"
)

// laneWidth is how much one lane may have in Raft at once, counting each entry's size in whole KiB.
// It fills Raft's batches, and is all that other lanes and the leader's own entries can find ahead of them.
const laneWidth = 128

// Limits say when users' writes are refused.
type Limits struct {
	Writes int // under way at once
	Bytes  int // of their entries that are not yet applied
	Jobs   int // that wait for the scheduler
}

// DefaultLimits are beyond any burst that a leader works off in seconds.
func DefaultLimits() Limits { return Limits{Writes: 16_384, Bytes: 256 << 20, Jobs: 50_000} }

// Gate stands before the writes that a leader is asked for. It is a state.Log.
type Gate struct {
	limits                Limits
	log                   state.Log
	memory                func() Memory
	users, nodes, joining lane
}

type lane struct {
	inRaft       *semaphore.Weighted
	calls, bytes atomic.Int64
}

type laneKey struct{}

// NewGate returns a gate before log.
func NewGate(limits Limits, log state.Log, memory func() Memory) *Gate {
	g := &Gate{limits: limits, log: log, memory: memory}
	for _, l := range []*lane{&g.users, &g.nodes, &g.joining} {
		l.inRaft = semaphore.NewWeighted(laneWidth)
	}
	return g
}

// Pass makes a call, unless it must be refused with op.Busy. Nothing refuses it later, so none is left half done.
// The backlog counts the jobs that wait for the scheduler.
func (g *Gate) Pass(ctx context.Context, rank op.Rank, backlog func() int, call func(context.Context) error) error {
	var l *lane
	switch rank {
	case op.Ordinary, op.NewWork:
		l = &g.users
	case op.OfNodes:
		l = &g.nodes
	case op.Joining:
		l = &g.joining
	case op.Vital:
		return call(ctx)
	}
	calls := l.calls.Add(1)
	defer l.calls.Add(-1)
	if cause, err := g.refusal(rank, int(calls), backlog); err != nil {
		telemetry.Count("nomad.admission.refused", telemetry.Labels{}.With("cause", cause))
		return err
	}
	return call(context.WithValue(ctx, laneKey{}, l))
}

func (g *Gate) refusal(rank op.Rank, calls int, backlog func() int) (cause string, _ error) {
	switch {
	case !rank.Refusable():
		return "", nil
	case calls > g.limits.Writes:
		return "writes", op.Busy("%d writes are under way", g.limits.Writes)
	case g.users.bytes.Load() > int64(g.limits.Bytes):
		return "bytes", op.Busy("over %d MiB wait to be written", g.limits.Bytes>>20)
	case rank != op.NewWork:
		return "", nil
	case backlog() >= g.limits.Jobs:
		return "jobs", op.Busy("%d jobs wait for the scheduler", g.limits.Jobs)
	}
	if memory := g.memory(); memory.short() {
		return "memory", op.Busy("the leader holds %d MiB of the %d MiB that it may use", memory.Live>>20, memory.Limit>>20)
	}
	return "", nil
}

// Append implements state.Log. The entry waits for its turn in the lane of the call that ctx belongs to, if there is one.
func (g *Gate) Append(ctx context.Context, entry []byte) (state.Outcome, error) {
	l, ok := ctx.Value(laneKey{}).(*lane)
	if !ok {
		return g.log.Append(ctx, entry)
	}
	l.bytes.Add(int64(len(entry)))
	defer l.bytes.Add(-int64(len(entry)))
	weight := min(1+int64(len(entry))>>10, laneWidth)
	if l.inRaft.Acquire(ctx, weight) != nil {
		return state.Outcome{}, context.Cause(ctx)
	}
	defer l.inRaft.Release(weight)
	return g.log.Append(ctx, entry)
}

// Report gives the gauges of the writes that are under way.
func (g *Gate) Report(r *telemetry.Report) {
	telemetry.Gauge(r, "nomad.admission.writes", g.users.calls.Load(), telemetry.Labels{}.With("from", "users"))
	telemetry.Gauge(r, "nomad.admission.writes", g.nodes.calls.Load()+g.joining.calls.Load(), telemetry.Labels{}.With("from", "nodes"))
}
