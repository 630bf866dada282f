package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/runner"
	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// allocs is the set of a node's allocations. It implements session.Host.
type allocs struct {
	host    runner.Host
	store   *state.Store
	session *session.Session
	gc      GCConfig
	sweep   chan struct{} // asks the collector for a pass
	recount chan struct{} // says that the reserved cores may have changed
	running sync.WaitGroup

	// succeedRemote does for a predecessor on another node what await does for one on this.
	succeedRemote func(context.Context, *model.Allocation) error

	collecting sync.Mutex // held through a pass of the collector; taken before mu

	mu      sync.Mutex // guards entries and their fields
	entries map[string]*entry
}

// entry is one allocation. One without a runner has ended and has no
// directory; it stays for as long as the servers list it, so as not to run again.
type entry struct {
	runner  *runner.Runner
	detach  context.CancelFunc
	dropped bool
}

func newAllocs(host runner.Host, store *state.Store, gc GCConfig) *allocs {
	a := &allocs{host: host, store: store, gc: gc, sweep: make(chan struct{}, 1), recount: make(chan struct{}, 1), entries: map[string]*entry{}}
	a.host.Await = a.await
	return a
}

func (a *allocs) restore(s *session.Session, records []state.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session, a.host.Report = s, s.Report
	for _, record := range records {
		if record.Final != nil {
			a.entries[record.Alloc.ID] = &entry{}
			s.Report(record.Final)
			continue
		}
		a.launch(lifecycle.Wish{Alloc: record.Alloc, CutOffSince: time.Now()}, record.State)
	}
}

// launch needs mu.
func (a *allocs) launch(wish lifecycle.Wish, from lifecycle.State) {
	ctx, detach := context.WithCancel(context.Background())
	r := runner.New(&a.host, wish, from)
	a.entries[wish.Alloc.ID] = &entry{runner: r, detach: detach}
	a.recountCores(wish.Alloc)
	a.running.Go(func() { r.Run(ctx) })
	a.running.Go(func() {
		select {
		case <-r.Ended():
			a.recountCores(wish.Alloc)
			a.wakeCollector()
		case <-ctx.Done():
		}
	})
}

// Assign implements session.Host.
func (a *allocs) Assign(news session.Assignment) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, id := range news.Dropped {
		if e, ok := a.entries[id]; ok {
			e.dropped = true
			a.wakeCollector()
		}
	}
	changed := map[string]*model.Allocation{}
	for _, alloc := range news.Changed {
		changed[alloc.ID] = alloc
	}
	for id, e := range a.entries {
		_, listed := news.Listed[id]
		e.dropped = e.dropped && !listed
		if e.runner != nil {
			e.runner.Want(func(wish *lifecycle.Wish) {
				wish.Confirmed, wish.CutOffSince, wish.Dropped = listed, time.Time{}, e.dropped
				if alloc, ok := changed[id]; ok {
					wish.Alloc = alloc
				}
			})
		}
	}
	for _, alloc := range news.Changed {
		if _, known := a.entries[alloc.ID]; !known && !alloc.ClientStatus.Terminal() {
			a.admit(alloc)
		}
	}
}

// admit needs mu.
func (a *allocs) admit(alloc *model.Allocation) {
	if _, ok := alloc.Group(); !ok {
		a.entries[alloc.ID] = &entry{}
		a.session.Report(&model.Allocation{
			ID: alloc.ID, NodeID: alloc.NodeID, ClientStatus: model.ClientFailed,
			ClientDescription: fmt.Sprintf("The allocation came without its group %q", alloc.TaskGroup),
		})
		return
	}
	blocked := len(a.obstacles(alloc)) > 0 || a.hasRemotePredecessor(alloc)
	a.launch(lifecycle.Wish{Alloc: alloc, Confirmed: true}, lifecycle.NewState(alloc, blocked, time.Now()))
}

// CutOff implements session.Host.
func (a *allocs) CutOff(lastHeartbeat time.Time) {
	for _, r := range a.runners() {
		r.Want(func(wish *lifecycle.Wish) { wish.CutOffSince = lastHeartbeat })
	}
}

// Remember implements session.Host.
func (a *allocs) Remember(memory session.Memory, urgent bool) {
	a.store.SetMemory(memory)
	if !urgent {
		return
	}
	if err := a.store.Flush(); err != nil {
		a.host.Logger.Error("cannot store the session's state; the next write will try again", "error", err)
	}
}

func (a *allocs) runner(id string) (*runner.Runner, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e, ok := a.entries[id]; ok && e.runner != nil {
		return e.runner, nil
	}
	return nil, fmt.Errorf("%w %q", op.ErrUnknownAlloc, id)
}

func (a *allocs) runners() []*runner.Runner {
	a.mu.Lock()
	defer a.mu.Unlock()
	var runners []*runner.Runner
	for _, e := range a.entries {
		if e.runner != nil {
			runners = append(runners, e.runner)
		}
	}
	return runners
}

// destroy stops all tasks and removes their directories.
func (a *allocs) destroy() error {
	const margin = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), 3*a.host.MaxKillTimeout+margin) // leader, main tasks, sidecars
	defer cancel()
	runners := a.runners()
	for _, r := range runners {
		r.Want(func(wish *lifecycle.Wish) { wish.Destroyed = true })
	}
	awaitEnd(ctx, runners...)
	return a.collect(func(string) bool { return true })
}

// detach ends all runners, and no task.
func (a *allocs) detach() {
	a.mu.Lock()
	for _, e := range a.entries {
		if e.runner != nil {
			e.detach()
		}
	}
	a.mu.Unlock()
	a.running.Wait()
}
