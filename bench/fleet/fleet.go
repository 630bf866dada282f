// Package fleet simulates the nodes of a cluster, by the thousand, in one process.
//
// A node is a real client's session on a connection of its own, so it registers, heartbeats,
// watches, fetches, reports and reconnects as a client does. It runs nothing: a task has
// started as soon as its allocation has arrived.
package fleet

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/drover-sched/drover/bench/trouble"
)

// TaskName is the name that the one task of every group must have.
const TaskName = "task"

// What one task asks for, in MHz and MB. Nodes are sized in these units.
const (
	TaskCPU    = 100
	TaskMemory = 128
	TaskDisk   = 300
)

// Config describes the nodes of a fleet.
type Config struct {
	Server string // its RPC address
	Slots  int    // how many tasks fit on a node
	// Signed has each task's identity signed before the task starts.
	Signed bool
	// Patient has the nodes wait for every answer, as Nomad's clients do. Drover's give up a slow server and register again.
	Patient bool
	Trouble *trouble.Log
}

// Counts are a fleet's running totals. An allocation counts once a server has acknowledged its status.
type Counts struct {
	Running  atomic.Int64 // on nodes that live
	Complete atomic.Int64
}

// Fleet is a set of nodes. Its counts may be read at any time.
type Fleet struct {
	Counts

	config Config
	nodes  []*node
	hold   atomic.Pointer[chan struct{}] // nodes dial only once it is closed
}

// New returns a fleet of that many nodes, which do nothing until Start.
func New(config Config, nodes int) *Fleet {
	f := &Fleet{config: config}
	for i := range nodes {
		f.nodes = append(f.nodes, newNode(f, i))
	}
	return f
}

// Start has the nodes join, with at most window of them on their way at a time. Stop must follow.
func (f *Fleet) Start(ctx context.Context, window int) error {
	for i, n := range f.nodes {
		if i >= window {
			select {
			case <-f.nodes[i-window].joined:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		n.start()
	}
	return nil
}

// IDs returns the ID of every node, dead or alive.
func (f *Fleet) IDs() []string {
	ids := make([]string, len(f.nodes))
	for i, n := range f.nodes {
		ids[i] = n.id
	}
	return ids
}

// Hold keeps the nodes from making new connections until release.
func (f *Fleet) Hold() (release func()) {
	hold := make(chan struct{})
	f.hold.Store(&hold)
	return func() { close(hold) }
}

// Synced counts the nodes that have a connection, and have adopted the server's list on it.
func (f *Fleet) Synced() (count int) {
	for _, n := range f.nodes {
		if n.session.Stats().Synced {
			count++
		}
	}
	return count
}

// InTouch counts those of them that have also had the status of all their allocations acknowledged on it.
func (f *Fleet) InTouch() (count int) {
	for _, n := range f.nodes {
		if n.inTouch() {
			count++
		}
	}
	return count
}

// Kill ends, all at once, up to count of the nodes that run something. It returns how many it found.
func (f *Fleet) Kill(count int) int {
	var victims []*node
	for _, n := range f.nodes {
		if len(victims) < count && n.running() > 0 {
			victims = append(victims, n)
		}
	}
	stop(victims)
	return len(victims)
}

// Stop ends all nodes.
func (f *Fleet) Stop() { stop(f.nodes) }

func stop(nodes []*node) {
	var stopping sync.WaitGroup
	for _, n := range nodes {
		stopping.Go(n.stop)
	}
	stopping.Wait()
}
