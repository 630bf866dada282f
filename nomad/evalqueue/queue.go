// Package evalqueue decides which evaluation the scheduler runs next.
//
// The queue is the leader's view of the evaluation table, and stores nothing: a
// new leader builds its own. Higher priority goes first, then the longer wait.
// A job has one evaluation running at a time. A blocked evaluation waits until
// room may have appeared, and one with WaitUntil until that time.
package evalqueue

import (
	"cmp"
	"container/heap"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/fit"
)

// Queue holds each unfinished evaluation in exactly one of ready, parked, lanes, blocked and delayed.
type Queue struct {
	unsubscribe func()
	wake        chan struct{} // capacity 1: there may be something in ready

	mu       sync.Mutex // guards the rest
	ready    tickets
	parked   []ticket // of the types that are withheld
	withheld []model.JobType
	lanes    map[model.NamespacedID][]ticket // a job that has a turn, and what waits behind it
	running  map[string]struct{}             // the evaluations that have a turn
	blocked  map[string]*model.Evaluation
	delayed  map[string]*time.Timer
	issued   uint64
	paused   bool
	roomAt   uint64 // the last index at which room may have appeared
}

// New returns the queue of store's evaluations, which follows it until Close.
func New(store *state.Store) *Queue {
	q := &Queue{
		wake:    make(chan struct{}, 1),
		lanes:   map[model.NamespacedID][]ticket{},
		running: map[string]struct{}{},
		blocked: map[string]*model.Evaluation{},
		delayed: map[string]*time.Timer{},
	}
	q.unsubscribe = store.Subscribe(q.load, q.observe)
	return q
}

// Close stops following the store.
func (q *Queue) Close() {
	q.unsubscribe()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, timer := range q.delayed {
		timer.Stop()
	}
}

func (q *Queue) load(now *state.Reader) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.roomAt, q.paused = now.Index(), now.SchedulerConfig().PauseEvalBroker
	for eval := range now.Evals() {
		if !eval.Terminal() {
			q.add(eval)
		}
	}
}

func (q *Queue) observe(changes *state.Changes) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range changes.Evals {
		if c.New == nil || c.New.Terminal() {
			q.forget(c.Latest().ID)
		} else if c.Old == nil {
			q.add(c.New)
		}
	}
	if makesRoom(changes) {
		q.roomAt = changes.After.Index()
		for _, eval := range slices.SortedFunc(maps.Values(q.blocked), byAge) {
			q.enqueue(eval)
		}
		clear(q.blocked)
	}
	if changes.Settings {
		q.paused = changes.After.SchedulerConfig().PauseEvalBroker
		q.signal()
	}
}

func byAge(a, b *model.Evaluation) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) }

// makesRoom reports whether something that could not be placed before might be now.
func makesRoom(changes *state.Changes) bool {
	for _, c := range changes.Allocs {
		if c.Old != nil && fit.Holds(c.Old) && (c.New == nil || !fit.Holds(c.New) || c.New.Terminal() != c.Old.Terminal()) {
			return true
		}
	}
	for _, c := range changes.Nodes {
		if c.New != nil && c.New.Schedulable() {
			return true
		}
	}
	return changes.Settings || changes.Volumes
}

func (q *Queue) add(eval *model.Evaluation) {
	switch wait := time.Until(eval.WaitUntil); {
	case wait > 0:
		q.delayed[eval.ID] = time.AfterFunc(wait, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			delete(q.delayed, eval.ID)
			q.add(eval) // waits again if the wall clock was set back
		})
	case eval.Status == model.EvalBlocked && eval.SnapshotIndex >= q.roomAt:
		q.blocked[eval.ID] = eval
	default:
		q.enqueue(eval)
	}
}

// forget drops an evaluation that has ended. A ticket for it stays, and the scheduler skips that.
func (q *Queue) forget(id string) {
	delete(q.blocked, id)
	if timer, ok := q.delayed[id]; ok {
		timer.Stop()
		delete(q.delayed, id)
	}
}

func (q *Queue) enqueue(eval *model.Evaluation) {
	q.issued++
	heap.Push(&q.ready, ticket{evalID: eval.ID, job: eval.JobKey(), jobType: eval.Type, priority: eval.Priority, number: q.issued, issued: time.Now()})
	q.signal()
}

func (q *Queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Withhold gives no turns to evaluations of these types, until the next call.
func (q *Queue) Withhold(types []model.JobType) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.parked {
		heap.Push(&q.ready, t)
	}
	q.withheld, q.parked = types, nil
	q.signal()
}

// Turn is the right to schedule one evaluation. Until it ends, the job gets no other.
type Turn struct {
	EvalID string // may have ended since it was queued
	Queued time.Time
	job    model.NamespacedID
}

// Next waits for a turn. It fails only when ctx ends.
func (q *Queue) Next(ctx context.Context) (Turn, error) {
	for ctx.Err() == nil {
		if turn, ok := q.take(); ok {
			return turn, nil
		}
		select {
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	return Turn{}, ctx.Err()
}

func (q *Queue) take() (Turn, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.paused && len(q.ready) > 0 {
		t := heap.Pop(&q.ready).(ticket)
		if slices.Contains(q.withheld, t.jobType) {
			q.parked = append(q.parked, t)
			continue
		}
		if lane, busy := q.lanes[t.job]; busy && !t.leadsLane {
			q.lanes[t.job] = append(lane, t)
			continue
		} else if !busy {
			q.lanes[t.job] = nil
		}
		if len(q.ready) > 0 {
			q.signal()
		}
		q.running[t.evalID] = struct{}{}
		return Turn{EvalID: t.evalID, Queued: t.issued, job: t.job}, true
	}
	return Turn{}, false
}

// End ends a turn. If the evaluation is not finished, unfinished is how it
// stands now, with the SnapshotIndex of the pass that it just had.
func (q *Queue) End(turn Turn, unfinished *model.Evaluation) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, turn.EvalID)
	if lane := q.lanes[turn.job]; len(lane) == 0 {
		delete(q.lanes, turn.job)
	} else {
		next := lane[0]
		next.leadsLane, q.lanes[turn.job] = true, lane[1:]
		heap.Push(&q.ready, next)
		q.signal()
	}
	if unfinished != nil {
		q.add(unfinished)
	}
}
