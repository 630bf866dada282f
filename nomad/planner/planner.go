// Package planner is the leader's loop around the scheduler: it takes an
// evaluation from the queue, makes a plan from the newest state and commits it.
package planner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/chance"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/evalqueue"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/place"
)

const (
	// maxAttempts bounds the passes in a row of which nothing could be stored.
	maxAttempts = 5
	// conflictPause is the rest after those, and after a write that failed.
	conflictPause = time.Second
)

var errConflicts = errors.New("maximum attempts reached (5)")

// Planner schedules evaluations.
type Planner struct {
	Store  *state.Store
	Log    state.Log
	Logger hclog.Logger

	queue      atomic.Pointer[evalqueue.Queue] // nil until Run
	submitting atomic.Int64                    // plans
	passes     atomic.Int64

	mu         sync.Mutex // guards the fleet and its index
	fleet      *place.Fleet
	fleetIndex uint64
}

// Run schedules as the crew is set to, until ctx ends.
func (p *Planner) Run(ctx context.Context, crew *Crew) {
	queue := evalqueue.New(p.Store)
	defer queue.Close()
	p.queue.Store(queue)
	for ctx.Err() == nil {
		p.work(ctx, queue, crew.Shift())
	}
}

// work returns when the shift or ctx has ended. Only the latter cuts a pass short.
func (p *Planner) work(ctx context.Context, queue *evalqueue.Queue, shift *Shift) {
	onShift, cancel := context.WithCancel(shift.lasts)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	queue.Staff(shift.Planners(), slices.DeleteFunc(AllSchedulers(), func(t model.JobType) bool { return slices.Contains(shift.EnabledSchedulers, t) }))
	var running sync.WaitGroup
	for range shift.Planners() {
		running.Go(func() {
			for ctx.Err() == nil {
				turn, err := queue.Next(onShift)
				if err != nil {
					return
				}
				p.passes.Add(1)
				queue.End(turn, p.timed(ctx, turn))
				p.passes.Add(-1)
			}
		})
	}
	<-onShift.Done()
	running.Wait()
}

// Passes returns how many evaluations are being scheduled.
func (p *Planner) Passes() int { return int(p.passes.Load()) }

// Backlog returns how many jobs wait for a pass, or are having one.
func (p *Planner) Backlog() int {
	if queue := p.queue.Load(); queue != nil {
		return queue.Backlog()
	}
	return 0
}

// process returns the evaluation if it is to stay in the queue.
func (p *Planner) process(ctx context.Context, id string) *model.Evaluation {
	unfinished, err := p.schedule(ctx, id)
	if err == nil || ctx.Err() != nil {
		return unfinished
	}
	eval, ok := p.Store.Read().Eval(id)
	if !ok {
		return nil
	}
	p.Logger.Error("cannot finish an evaluation", "eval_id", id, "namespace", eval.Namespace, "job_id", eval.JobID, "error", err)
	// Any other error is the log's, and no fault of this evaluation.
	if _, bug := errors.AsType[*op.BugError](err); bug || errors.Is(err, errConflicts) {
		giveUp := state.GiveUpEval{EvalID: id, Reason: err.Error(), Retry: retryOf(eval, err, time.Now())}
		if _, _, err := state.Commit(ctx, p.Log, giveUp); err == nil {
			return nil
		}
	}
	again := *eval
	again.WaitUntil, again.SnapshotIndex = time.Now().Add(conflictPause), 0
	return &again
}

// retryOf returns the evaluation that follows a failed one.
func retryOf(failed *model.Evaluation, cause error, now time.Time) *model.Evaluation {
	retry := &model.Evaluation{
		ID: uuid.New(), Namespace: failed.Namespace, JobID: failed.JobID, JobModifyIndex: failed.JobModifyIndex,
		Priority: failed.Priority, Type: failed.Type,
		TriggeredBy: model.TriggerFailedFollowUp, Status: model.EvalPending, WaitUntil: now.Add(time.Minute + chance.Below(5*time.Minute)),
	}
	if errors.Is(cause, errConflicts) {
		retry.TriggeredBy, retry.Status, retry.WaitUntil = model.TriggerMaxPlanAttempts, model.EvalBlocked, now.Add(conflictPause)
	}
	return retry
}

// schedule makes passes until a plan is stored whole. It returns the evaluation if that leaves it blocked.
func (p *Planner) schedule(ctx context.Context, id string) (*model.Evaluation, error) {
	for fruitless := 0; fruitless < maxAttempts; {
		now := p.Store.Read()
		eval, ok := now.Eval(id)
		if !ok || eval.Terminal() {
			return nil, nil
		}
		plan, err := p.Plan(now, eval)
		if err != nil {
			return nil, err
		}
		var blocked *model.Evaluation
		if !plan.Eval.Terminal() {
			blocked = plan.Eval
		}
		if blocked != nil && changesNothing(plan, now) {
			return blocked, nil
		}
		applied, err := p.store(ctx, plan, eval)
		switch {
		case err != nil:
			return nil, err
		case applied.Whole:
			return blocked, nil
		case applied.Placed == 0:
			fruitless++
		}
	}
	return nil, errConflicts
}

// changesNothing reports whether a blocked evaluation's pass found all as it was, and so needs no write.
func changesNothing(plan *model.Plan, now *state.Reader) bool {
	summary, ok := now.JobSummary(plan.Eval.JobKey())
	if !ok || len(plan.Place)+len(plan.Change)+len(plan.DeploymentUpdates)+len(plan.FollowUps) > 0 || plan.Deployment != nil {
		return false
	}
	for group, counts := range summary.Summary {
		if counts.Queued != plan.Eval.QueuedAllocations[group] {
			return false
		}
	}
	return true
}

// Plan makes one pass over the state, and stores nothing. A bug in the scheduler costs one evaluation.
func (p *Planner) Plan(now *state.Reader, eval *model.Evaluation) (plan *model.Plan, err error) {
	err = op.Contain(func() error {
		began := time.Now()
		plan = scheduler.Schedule(scheduler.Pass{
			State: now, Fleet: p.FleetAt(now), Eval: eval, Now: began,
			Rand: chance.New(), NewID: uuid.New,
		})
		shareTime(plan, time.Since(began))
		return nil
	})
	if bug, ok := errors.AsType[*op.BugError](err); ok {
		p.Logger.Error("scheduler panicked", "cause", bug.Cause, "stack", bug.Stack)
	}
	return plan, err
}

// shareTime divides a pass's duration among its searches for a node, since the scheduler reads no clock.
func shareTime(plan *model.Plan, took time.Duration) {
	searches := slices.Collect(maps.Values(plan.Eval.FailedTGAllocs))
	for _, alloc := range plan.Place {
		searches = append(searches, alloc.Metrics)
	}
	for _, metric := range searches {
		metric.AllocationTime = took / time.Duration(len(searches))
	}
}

// FleetAt returns the index of the nodes, which passes share until a node changes.
func (p *Planner) FleetAt(now *state.Reader) *place.Fleet {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fleet == nil || p.fleetIndex != now.NodesIndex() {
		p.fleet, p.fleetIndex = place.NewFleet(now.Nodes()), now.NodesIndex()
	}
	return p.fleet
}
