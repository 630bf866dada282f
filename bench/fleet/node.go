package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// signPause is the rest before an identity is asked for again.
const signPause = 250 * time.Millisecond

// node is the session.Host of one simulated client.
type node struct {
	fleet   *Fleet
	id      string
	session *session.Session
	joined  chan struct{} // closed at the first list of allocations
	join    func()

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	// signing is held for each call. With one under way for every task, the nodes would need gigabytes.
	signing sync.Mutex

	mu     sync.Mutex // guards the rest
	allocs map[string]held
	// conn numbers the current connection, and confirmed counts the allocations acknowledged on it.
	conn, confirmed int32
}

// held is what a node knows of one of its allocations.
type held struct {
	acknowledged phase
	on           int32 // the connection of that acknowledgement
	ended        bool  // as last reported, acknowledged or not
}

type phase uint8

const (
	unreported phase = iota
	running
	complete
)

func newNode(f *Fleet, i int) *node {
	self := describe(i, f.config.Slots)
	n := &node{fleet: f, id: self.ID, joined: make(chan struct{}), allocs: map[string]held{}}
	n.join = sync.OnceFunc(func() { close(n.joined) })
	n.life, n.end = context.WithCancel(context.Background())
	n.session = session.New(session.Config{
		Region: "global", Node: self, Servers: []string{f.config.Server}, Dial: n.dial, Host: n, Logger: hclog.NewNullLogger(),
	})
	return n
}

func (n *node) start() { n.workers.Go(func() { n.session.Run(n.life) }) }

// stop is the death of the machine: the server hears nothing more, and the tasks are gone.
func (n *node) stop() {
	n.end()
	n.workers.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	for id := range n.allocs {
		n.drop(id)
	}
}

// Assign implements session.Host.
func (n *node) Assign(news session.Assignment) {
	n.join()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range news.Dropped {
		n.drop(id)
		n.session.Forget(id)
	}
	for _, alloc := range news.Changed {
		_, known := n.allocs[alloc.ID]
		if !known {
			n.allocs[alloc.ID] = held{}
		}
		switch {
		case alloc.Terminal():
			n.report(alloc, model.ClientComplete)
		case known:
		case n.fleet.config.Signed:
			n.workers.Go(func() { n.signAndLaunch(alloc) })
		default:
			n.launch(alloc)
		}
	}
}

// CutOff implements session.Host.
func (*node) CutOff(time.Time) {}

// Remember implements session.Host.
func (*node) Remember(session.Memory, bool) {}

func (n *node) signAndLaunch(alloc *model.Allocation) {
	for n.sign(alloc.ID) != nil {
		select {
		case <-time.After(signPause):
		case <-n.life.Done():
			return
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.launch(alloc)
}

func (n *node) sign(allocID string) error {
	n.signing.Lock()
	defer n.signing.Unlock()
	identity := &op.TaskIdentity{AllocID: allocID, WorkloadIdentifier: TaskName, IdentityName: model.DefaultIdentityName}
	reply, err := op.SignIdentities.Call(n.life, n.session.AsNode(), &op.SignRequest{Identities: []*op.TaskIdentity{identity}})
	if err == nil && (len(reply.SignedIdentities) != 1 || reply.SignedIdentities[0].JWT == "") {
		err = errors.New("the server would not sign a task's identity")
		n.fleet.config.Trouble.Failed(0, err)
	}
	return err
}

// launch starts a task. A service's runs on; a batch job's is over before it can be reported running.
func (n *node) launch(alloc *model.Allocation) {
	if alloc.Job.Type == model.JobTypeBatch {
		n.report(alloc, model.ClientComplete)
	} else {
		n.report(alloc, model.ClientRunning)
	}
}

func (n *node) report(alloc *model.Allocation, status model.ClientStatus) {
	h, known := n.allocs[alloc.ID]
	if !known || h.ended {
		return
	}
	h.ended = status.Terminal()
	n.allocs[alloc.ID] = h
	n.session.Report(statusOf(alloc, n.id, status))
}

// acknowledged counts the statuses that a server has accepted on a connection.
func (n *node) acknowledged(conn int32, statuses []*model.Allocation) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, status := range statuses {
		h, known := n.allocs[status.ID]
		if !known {
			continue
		}
		n.count(h, -1)
		if h.on, h.acknowledged = conn, running; status.ClientStatus.Terminal() {
			h.acknowledged = complete
		}
		n.allocs[status.ID] = h
		n.count(h, 1)
	}
}

func (n *node) drop(id string) {
	if h := n.allocs[id]; h.acknowledged == complete {
		n.fleet.Complete.Add(1) // it stays done
	}
	n.count(n.allocs[id], -1)
	delete(n.allocs, id)
}

// count adds an allocation to the totals, or takes it out.
func (n *node) count(h held, change int32) {
	switch h.acknowledged {
	case unreported:
		return
	case running:
		n.fleet.Running.Add(int64(change))
	case complete:
		n.fleet.Complete.Add(int64(change))
	}
	if h.on == n.conn {
		n.confirmed += change
	}
}

// connected returns the number of a new connection, on which nothing is confirmed yet.
func (n *node) connected() int32 {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.conn, n.confirmed = n.conn+1, 0
	return n.conn
}

func (n *node) inTouch() bool {
	synced := n.session.Stats().Synced
	n.mu.Lock()
	defer n.mu.Unlock()
	return synced && int(n.confirmed) == len(n.allocs)
}

func (n *node) running() (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, h := range n.allocs {
		if h.acknowledged == running {
			count++
		}
	}
	return count
}
