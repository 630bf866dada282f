package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// ApplyPlan stores as much of a plan as the newest state allows. The check is
// part of the apply, so that passes can run side by side and still never over-commit a node.
type ApplyPlan struct {
	Plan *model.Plan // its placements have no Job

	// JobIndexes holds, for each placement, the JobModifyIndex of the version that it runs.
	JobIndexes []uint64
}

// NewApplyPlan returns the command for a scheduler's plan.
func NewApplyPlan(plan *model.Plan) ApplyPlan {
	c := ApplyPlan{Plan: new(*plan), JobIndexes: make([]uint64, len(plan.Place))}
	c.Plan.Place = make([]*model.Allocation, len(plan.Place))
	for i, alloc := range plan.Place {
		bare := *alloc
		bare.Job = nil
		c.Plan.Place[i], c.JobIndexes[i] = &bare, alloc.Job.JobModifyIndex
	}
	return c
}

// PlanApplied is the result of ApplyPlan.
type PlanApplied struct {
	// Whole is set if all of the plan was stored. If not, the evaluation needs another pass.
	Whole bool
	// Placed counts the placements that were stored.
	Placed int
}

func (c ApplyPlan) apply(tx *Txn) (PlanApplied, error) {
	plan := c.Plan
	eval, ok := tx.Eval(plan.Eval.ID)
	job, jobExists := tx.Job(plan.Eval.JobKey())
	var jobIndex uint64
	if jobExists {
		jobIndex = job.JobModifyIndex
	}
	// A plan that stores anything writes its evaluation, so none can apply twice.
	if !ok || eval.ModifyIndex != plan.Eval.ModifyIndex || jobIndex != plan.JobModifyIndex || !c.attachJobs(tx) {
		return PlanApplied{}, nil
	}
	admitted := tx.admit(plan)
	whole := len(admitted.Place) == len(plan.Place)
	if !whole && plan.AllAtOnce {
		return PlanApplied{}, nil
	}

	tx.storePlan(admitted, job)
	if !whole {
		tx.writeEval(eval, new(*eval))
		return PlanApplied{Placed: len(admitted.Place)}, nil
	}
	tx.writeEval(eval, plan.Eval)
	if plan.Blocked != nil {
		tx.putEval(plan.Blocked)
	}
	tx.cancelSuperseded(plan.Eval)
	tx.stirred = append(tx.stirred, plan.Eval.DeploymentID) // the plan may have stopped its last old allocation
	if jobExists {
		tx.summarisePass(job, plan.Eval.QueuedAllocations)
	}
	return PlanApplied{Whole: true, Placed: len(admitted.Place)}, nil
}

// attachJobs points each placement to its stored job version, unless one has been collected since the pass.
func (c ApplyPlan) attachJobs(tx *Txn) bool {
	var job *model.Job
	for i, alloc := range c.Plan.Place {
		if job == nil || job.JobModifyIndex != c.JobIndexes[i] {
			var ok bool
			if job, ok = tx.jobAt(alloc.JobKey(), c.JobIndexes[i]); !ok {
				return false
			}
		}
		alloc.Job = job
	}
	return true
}

// jobAt finds a job version among those that are kept, or that an allocation still runs.
func (r *Reader) jobAt(id model.NamespacedID, jobModifyIndex uint64) (*model.Job, bool) {
	for job := range r.JobVersions(id) {
		if job.JobModifyIndex == jobModifyIndex {
			return job, true
		}
	}
	for alloc := range r.JobAllocs(id) {
		if alloc.Job.JobModifyIndex == jobModifyIndex {
			return alloc.Job, true
		}
	}
	return nil, false
}

// storePlan writes all but the evaluation. The job is nil if it has been purged.
func (tx *Txn) storePlan(plan *model.Plan, job *model.Job) {
	for _, update := range plan.DeploymentUpdates {
		tx.setDeploymentStatus(update)
	}
	if plan.Deployment != nil {
		tx.putPlannedDeployment(plan.Deployment)
	}
	for _, eval := range plan.FollowUps {
		tx.putEval(eval)
	}
	for _, change := range plan.Change {
		if old, ok := tx.Alloc(change.ID); ok {
			tx.directAlloc(old, func(alloc *model.Allocation) {
				changeStatus(alloc, change, time.Unix(0, plan.Eval.ModifyTime).UTC())
				if change.InPlace {
					updateInPlace(alloc, job, plan.Eval.ID, change.DeploymentID)
				}
			})
		}
	}
	evicted, signingKeyID := map[model.NamespacedID]bool{}, tx.ActiveKeyID()
	for _, alloc := range plan.Place {
		tx.evictFor(alloc, evicted)
		tx.linkToPrevious(alloc)
		alloc.AllocModifyIndex, alloc.SigningKeyID = tx.index, signingKeyID
		if alloc.DeploymentStatus != nil {
			alloc.DeploymentStatus.ModifyIndex = tx.index
		}
		tx.writeAlloc(nil, alloc)
		tx.claimVolumes(alloc)
	}
	tx.listCanaries(plan.Place)
}

// linkToPrevious records a placement in the allocation that it follows.
func (tx *Txn) linkToPrevious(alloc *model.Allocation) {
	if alloc.PreviousAllocation == "" {
		return
	}
	if previous, ok := tx.Alloc(alloc.PreviousAllocation); ok {
		linked := *previous
		linked.NextAllocation = alloc.ID
		tx.writeAlloc(previous, &linked)
	}
}

// changeStatus dates a new client status by the pass that decided it, from which its follow-ups count too.
func changeStatus(alloc *model.Allocation, change *model.AllocChange, decided time.Time) {
	alloc.DesiredStatus = cmp.Or(change.DesiredStatus, alloc.DesiredStatus)
	alloc.DesiredDescription = cmp.Or(change.DesiredDescription, alloc.DesiredDescription)
	alloc.FollowupEvalID = cmp.Or(change.FollowupEvalID, alloc.FollowupEvalID)
	if change.ClientStatus != "" && !alloc.ClientStatus.Terminal() {
		alloc.ClientStatus = change.ClientStatus
		alloc.ClientDescription = cmp.Or(change.ClientDescription, alloc.ClientDescription)
		alloc.AllocStates = append(slices.Clip(alloc.AllocStates), &model.AllocState{Value: change.ClientStatus, Time: decided})
	}
	if change.LastReschedule != "" {
		tracker := model.RescheduleTracker{LastReschedule: change.LastReschedule}
		if alloc.RescheduleTracker != nil {
			tracker.Events = alloc.RescheduleTracker.Events
		}
		alloc.RescheduleTracker = &tracker
	}
}

func updateInPlace(alloc *model.Allocation, job *model.Job, evalID, deploymentID string) {
	alloc.Job, alloc.EvalID = job, evalID
	if deploymentID != alloc.DeploymentID && alloc.DeploymentStatus != nil {
		// The old verdict's time stays, to tell a late repeat of it from a new one.
		alloc.DeploymentStatus = &model.AllocDeploymentStatus{Timestamp: alloc.DeploymentStatus.Timestamp}
	}
	alloc.DeploymentID = deploymentID
}

// evictFor evicts what a placement preempts, and evaluates each job that loses an allocation, once.
func (tx *Txn) evictFor(alloc *model.Allocation, evaluated map[model.NamespacedID]bool) {
	for _, id := range alloc.PreemptedAllocations {
		victim, ok := tx.Alloc(id)
		if !ok || victim.Terminal() {
			continue
		}
		tx.directAlloc(victim, func(a *model.Allocation) {
			a.DesiredStatus, a.DesiredDescription = model.DesiredEvict, "Preempted by alloc ID "+alloc.ID
			a.PreemptedByAllocation = alloc.ID
		})
		if job, ok := tx.Job(victim.JobKey()); ok && !evaluated[job.Key()] {
			evaluated[job.Key()] = true
			tx.evaluateJob(job, model.TriggerPreemption, 0)
		}
	}
}
