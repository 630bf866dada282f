package state

import (
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/rollout"
)

// settleDeployments moves on each deployment that the transaction touched. Doing
// so in the same entry leaves no moment, and no leader change, between a verdict and its effect.
func (tx *Txn) settleDeployments() {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(tx.stirred))) {
		if d, ok := tx.Deployment(id); ok {
			tx.stepDeployment(d)
		}
	}
}

func (tx *Txn) stepDeployment(d *model.Deployment) {
	judged, unhealthy := tx.verdicts(d)
	switch rollout.Next(d, rollout.Allocs{
		Live: tx.LiveJobAllocs(d.JobKey()), Unhealthy: unhealthy,
		OfOtherVersions: tx.allocsOfOtherVersions(d.JobKey(), d.JobSpecModifyIndex, false),
		FailedBehind:    tx.allocsOfOtherVersions(d.JobKey(), d.JobSpecModifyIndex, true),
	}) {
	case rollout.Wait:
	case rollout.Evaluate:
		if judged {
			tx.evaluateDeployment(d)
		}
	case rollout.Promote:
		tx.promote(d, nil)
	case rollout.Succeed:
		tx.setDeploymentStatus(&model.DeploymentStatusUpdate{
			DeploymentID: d.ID, Status: model.DeploymentSuccessful, StatusDescription: "Deployment completed successfully",
		})
		if job, ok := tx.deployedJob(d); ok {
			tx.editVersion(job, func(j *model.Job) { j.Stable = true })
		}
	case rollout.Fail:
		tx.failDeployment(d, "Failed due to unhealthy allocations")
	}
}

// verdicts reports whether the transaction judged any of the deployment's allocations, and which were found unhealthy.
func (tx *Txn) verdicts(d *model.Deployment) (judged bool, unhealthy []*model.Allocation) {
	for _, c := range tx.changes.Allocs {
		if c.Old == nil || c.New == nil || c.New.DeploymentID != d.ID {
			continue
		}
		before, after := c.Old.DeploymentStatus, c.New.DeploymentStatus
		if after.IsUnhealthy() && !before.IsUnhealthy() {
			judged, unhealthy = true, append(unhealthy, c.New)
		}
		judged = judged || after.IsHealthy() && !before.IsHealthy()
	}
	return judged, unhealthy
}

// deployedJob returns the job version that a deployment rolls out, if it is still kept.
func (r *Reader) deployedJob(d *model.Deployment) (*model.Job, bool) {
	job, ok := r.JobVersion(d.JobKey(), d.JobVersion)
	return job, ok && job.CreateIndex == d.JobCreateIndex
}

// DeploymentWritten is the result of a command on a deployment.
type DeploymentWritten struct {
	EvalID     string
	RevertedTo *uint64 // the version that a failure brought back
}

func (tx *Txn) evaluateDeployment(d *model.Deployment) DeploymentWritten {
	job, ok := tx.Job(d.JobKey())
	if !ok {
		return DeploymentWritten{}
	}
	eval := tx.newEval(job, model.TriggerDeployment)
	eval.DeploymentID, eval.Priority = d.ID, max(d.EvalPriority, 1)
	tx.putEval(eval)
	return DeploymentWritten{EvalID: eval.ID}
}

// promote promotes the canaries of those groups, or of all if there are none.
func (tx *Txn) promote(old *model.Deployment, only []string) DeploymentWritten {
	d, groups := deep.Copy(old), rollout.Unpromoted(old, only)
	for _, name := range groups {
		d.TaskGroups[name].Promoted = true
		tx.renewDeadline(d.TaskGroups[name])
	}
	if d.Status == model.DeploymentRunning {
		d.StatusDescription = rollout.RunningDescription(d)
	}
	tx.writeDeployment(old, d)

	for alloc := range tx.LiveJobAllocs(d.JobKey()) {
		if alloc.DeploymentID == d.ID && alloc.DeploymentStatus.IsCanary() && slices.Contains(groups, alloc.TaskGroup) {
			tx.directAlloc(alloc, func(a *model.Allocation) {
				a.DeploymentStatus = new(*a.DeploymentStatus)
				a.DeploymentStatus.Canary, a.DeploymentStatus.ModifyIndex = false, tx.index
			})
		}
	}
	return tx.evaluateDeployment(d)
}

// renewDeadline gives a group, of a deployment that is about to be stored, its whole time again.
func (tx *Txn) renewDeadline(group *model.DeploymentState) {
	if group.ProgressDeadline > 0 {
		group.RequireProgressBy = tx.now.Add(group.ProgressDeadline)
	}
}

// failDeployment ends a deployment, and goes back to the newest stable version if it has auto_revert.
func (tx *Txn) failDeployment(d *model.Deployment, why string) DeploymentWritten {
	var revertedTo *uint64
	if job, ok := tx.Job(d.JobKey()); ok && job.JobModifyIndex == d.JobSpecModifyIndex && revertsItself(d) {
		switch stable, found := tx.newestStable(job.Key()); {
		case !found:
			why += " - no stable job version to auto revert to"
		case stable.SameSpec(job):
			why += fmt.Sprintf(" - not rolling back to stable job version %d as current job has same specification", stable.Version)
		default:
			why += fmt.Sprintf(" - rolling back to job version %d", stable.Version)
			revertedTo = new(stable.Version)
			tx.bringBack(job, stable)
		}
	}
	tx.setDeploymentStatus(&model.DeploymentStatusUpdate{DeploymentID: d.ID, Status: model.DeploymentFailed, StatusDescription: why})
	written := tx.evaluateDeployment(d)
	written.RevertedTo = revertedTo
	return written
}

func revertsItself(d *model.Deployment) bool {
	for _, group := range d.TaskGroups {
		if group.AutoRevert {
			return true
		}
	}
	return false
}
