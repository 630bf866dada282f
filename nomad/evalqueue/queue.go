// Package evalqueue decides which evaluation the scheduler runs next.
//
// The queue is the leader's view of the evaluation table, and stores nothing: a
// new leader builds its own. Higher priority goes first, then the longer wait.
// A job has one evaluation running at a time. A blocked evaluation waits until
// room may have appeared, in line with those that need the same (blocked.go),
// and one with WaitUntil until that time.
package evalqueue

import (
	"container/heap"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/fit"
)

// Queue holds each unfinished evaluation in exactly one of ready, parked, lanes, blocked and delayed.
type Queue struct {
	store       *state.Store
	unsubscribe func()
	wake        chan struct{} // capacity 1: there may be something in ready

	mu       sync.Mutex // guards the rest
	ready    tickets
	parked   []ticket // of the types that are withheld
	withheld []model.JobType
	lanes    map[model.NamespacedID][]ticket // a job that has a turn, and what waits behind it
	running  map[string]struct{}             // the evaluations that have a turn
	backlog  map[model.NamespacedID]int      // how many tickets and turns each job has
	blocked  blocked
	delayed  map[string]*time.Timer
	issued   uint64
	paused   bool
	roomAt   uint64 // the last index at which room may have appeared
}

// New returns the queue of store's evaluations, which follows it until Close.
func New(store *state.Store) *Queue {
	q := &Queue{
		store:   store,
		wake:    make(chan struct{}, 1),
		lanes:   map[model.NamespacedID][]ticket{},
		running: map[string]struct{}{},
		backlog: map[model.NamespacedID]int{},
		blocked: newBlocked(),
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
		q.enqueue(q.blocked.scoutAll()...)
	}
	if changes.Settings {
		q.paused = changes.After.SchedulerConfig().PauseEvalBroker
		q.signal()
	}
}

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
	case eval.Status == model.EvalBlocked:
		q.block(eval, needOf(q.store.Read(), eval))
	default:
		q.enqueue(eval)
	}
}

func (q *Queue) block(eval *model.Evaluation, n need) {
	q.blocked.join(eval, n)
	if eval.SnapshotIndex < q.roomAt {
		q.enqueue(q.blocked.scout(n)...)
	}
}

// forget drops an evaluation that has ended. A ticket for it stays, and the scheduler skips that.
func (q *Queue) forget(id string) {
	q.blocked.leave(id)
	if timer, ok := q.delayed[id]; ok {
		timer.Stop()
		delete(q.delayed, id)
	}
}

func (q *Queue) enqueue(evals ...*model.Evaluation) {
	for _, eval := range evals {
		q.issued++
		q.backlog[eval.JobKey()]++
		heap.Push(&q.ready, ticket{evalID: eval.ID, job: eval.JobKey(), jobType: eval.Type, priority: eval.Priority, number: q.issued, issued: time.Now()})
		q.signal()
	}
}

// Backlog counts the jobs that wait for a turn, or have one.
func (q *Queue) Backlog() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.backlog)
}

func (q *Queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Staff says, until the next call, how many planners take turns, and the types of evaluation that get none.
func (q *Queue) Staff(planners int, withheld []model.JobType) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.parked {
		heap.Push(&q.ready, t)
	}
	q.withheld, q.parked, q.blocked.party = withheld, nil, max(1, planners)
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
	if q.backlog[turn.job]--; q.backlog[turn.job] == 0 {
		delete(q.backlog, turn.job)
	}
	if lane := q.lanes[turn.job]; len(lane) == 0 {
		delete(q.lanes, turn.job)
	} else {
		next := lane[0]
		next.leadsLane, q.lanes[turn.job] = true, lane[1:]
		heap.Push(&q.ready, next)
		q.signal()
	}
	line, scouted := q.blocked.recall(turn.EvalID)
	if unfinished != nil {
		q.add(unfinished)
	}
	if scouted && !q.blocked.holds(line, turn.EvalID) {
		q.enqueue(q.blocked.scout(line)...)
	}
}
