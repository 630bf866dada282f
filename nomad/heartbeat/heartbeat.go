// Package heartbeat is the leader's watch over nodes: it gives each a time by
// which it must be heard from again, and records those that are not.
package heartbeat

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/chance"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/nomad/state"
)

// One entry expires at most maxBatch nodes, and takes no more once they have maxBatchAllocs
// allocations, each of which may cost an evaluation. So a mass failure does not stall other writes.
const (
	maxBatch       = 128
	maxBatchAllocs = 2048
)

// Config sets how often nodes must be heard from.
type Config struct {
	MinTTL       time.Duration
	Grace        time.Duration
	MaxPerSecond float64       // TTLs stretch so that all nodes together stay under this rate
	FailoverTTL  time.Duration // the least that a new leader allows each node
}

// DefaultConfig returns the settings of a server that sets none.
func DefaultConfig() Config {
	return Config{MinTTL: 10 * time.Second, Grace: 10 * time.Second, MaxPerSecond: 50, FailoverTTL: 5 * time.Minute}
}

// stretched is the TTL at which so many nodes reach MaxPerSecond. Jitter may double it.
func (c Config) stretched(nodes int) time.Duration {
	return time.Duration(float64(nodes) / c.MaxPerSecond * float64(time.Second))
}

// Tracker holds the deadlines of one leadership.
type Tracker struct {
	config Config
	store  *state.Store
	log    state.Log
	logger hclog.Logger
	wake   chan struct{} // capacity 1: expired is not empty

	mu      sync.Mutex // guards the rest
	timers  map[string]*time.Timer
	heard   map[string]time.Time // of the nodes that are not down
	expired []string
}

// NewTracker gives every node that is not down the failover TTL, or in a large
// fleet the longest TTL that the last leader can have given. Run must follow.
func NewTracker(config Config, store *state.Store, log state.Log, logger hclog.Logger) *Tracker {
	t := &Tracker{
		config: config, store: store, log: log, logger: logger,
		wake: make(chan struct{}, 1), timers: map[string]*time.Timer{}, heard: map[string]time.Time{},
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	nodes := slices.DeleteFunc(slices.Collect(store.Read().Nodes()), func(n *model.Node) bool { return n.Status == model.NodeDown })
	allowed := max(config.FailoverTTL, 2*config.stretched(len(nodes)))
	for _, node := range nodes {
		t.arm(node.ID, allowed)
	}
	return t
}

// Heard notes a sign of life. It returns the node's next TTL, and how many nodes are being watched.
func (t *Tracker) Heard(nodeID string) (ttl time.Duration, nodes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expired = slices.DeleteFunc(t.expired, func(id string) bool { return id == nodeID })
	ttl = max(t.config.MinTTL, t.config.stretched(len(t.timers)), time.Millisecond)
	ttl += chance.Below(ttl)
	t.arm(nodeID, ttl+t.config.Grace)
	t.heard[nodeID] = time.Now()
	return ttl, len(t.timers)
}

// LastHeard returns the time of a node's latest sign of life under this leader, unless it has gone down since.
func (t *Tracker) LastHeard(nodeID string) (time.Time, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at, ok := t.heard[nodeID]
	return at, ok
}

// Watched counts the nodes that have a deadline.
func (t *Tracker) Watched() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.timers)
}

func (t *Tracker) arm(nodeID string, after time.Duration) {
	if old, ok := t.timers[nodeID]; ok {
		old.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(after, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.timers[nodeID] == timer { // otherwise a heartbeat came just in time
			delete(t.timers, nodeID)
			t.expired = append(t.expired, nodeID)
			select {
			case t.wake <- struct{}{}:
			default:
			}
		}
	})
	t.timers[nodeID] = timer
}

// Run records missed heartbeats until ctx ends.
func (t *Tracker) Run(ctx context.Context) {
	defer t.stop()
	for {
		select {
		case <-t.wake:
		case <-ctx.Done():
			return
		}
		for batch := t.takeExpired(); len(batch) > 0 && ctx.Err() == nil; batch = t.takeExpired() {
			t.expire(ctx, batch)
		}
	}
}

func (t *Tracker) takeExpired() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, n := t.store.Read(), 0
	for allocs := 0; n < min(len(t.expired), maxBatch) && allocs < maxBatchAllocs; n++ {
		allocs += now.CountNodeAllocs(t.expired[n])
	}
	batch := slices.Clone(t.expired[:n])
	t.expired = t.expired[n:]
	return batch
}

func (t *Tracker) expire(ctx context.Context, nodeIDs []string) {
	before, began := t.store.Read(), time.Now()
	if _, _, err := state.Commit(ctx, t.log, state.ExpireNodes{NodeIDs: nodeIDs}); err != nil && ctx.Err() == nil {
		t.logger.Error("cannot record missed heartbeats", "error", err)
	}
	after := t.store.Read()

	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range nodeIDs {
		node, known := after.Node(id)
		if _, back := t.timers[id]; !back && (!known || node.Status == model.NodeDown) {
			delete(t.heard, id)
		}
		if !known {
			continue
		}
		if was, ok := before.Node(id); ok && was.Status != node.Status {
			telemetry.Since("nomad.heartbeat.invalidate", began, nil)
			t.logger.Warn("node missed its heartbeat", "node_id", id, "name", node.Name, "status", node.Status)
		}
		// A disconnected node goes down later, and a failed write is tried again.
		if _, heard := t.timers[id]; !heard && node.Status != model.NodeDown {
			t.arm(id, t.config.MinTTL+t.config.Grace)
		}
	}
}

func (t *Tracker) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, timer := range t.timers {
		timer.Stop()
	}
}
