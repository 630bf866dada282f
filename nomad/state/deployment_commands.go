package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/rollout"
)

// activeDeployment finds the deployment for a user's action, which its error names.
func (r *Reader) activeDeployment(id, action string) (*model.Deployment, error) {
	d, ok := r.Deployment(id)
	switch {
	case !ok:
		return nil, errors.New("deployment not found")
	case !d.Active():
		return nil, fmt.Errorf("can't %s terminal deployment", action)
	}
	return d, nil
}

// FailDeployment fails a deployment at a user's wish.
type FailDeployment struct {
	ID string
}

func (c FailDeployment) apply(tx *Txn) (DeploymentWritten, error) {
	d, err := tx.activeDeployment(c.ID, "fail")
	if err != nil {
		return DeploymentWritten{}, err
	}
	return tx.failDeployment(d, "Deployment marked as failed"), nil
}

// ExpireDeployment fails a deployment whose progress deadline has passed, and leaves any other alone.
type ExpireDeployment struct {
	ID string
}

func (c ExpireDeployment) apply(tx *Txn) (Done, error) {
	d, _ := tx.Deployment(c.ID)
	if deadline := rollout.Deadline(d); !deadline.IsZero() && !tx.now.Before(deadline) {
		tx.failDeployment(d, "Failed due to progress deadline")
	}
	return Done{}, nil
}

// PauseDeployment pauses or resumes a deployment. Time spent paused does not count against it.
type PauseDeployment struct {
	ID    string
	Pause bool
}

func (c PauseDeployment) apply(tx *Txn) (DeploymentWritten, error) {
	action := "resume"
	if c.Pause {
		action = "pause"
	}
	old, err := tx.activeDeployment(c.ID, action)
	if err != nil {
		return DeploymentWritten{}, err
	}
	d := deep.Copy(old)
	if c.Pause {
		d.Status, d.StatusDescription = model.DeploymentPaused, "Deployment is paused"
		tx.writeDeployment(old, d)
		return DeploymentWritten{}, nil
	}
	d.Status, d.StatusDescription = model.DeploymentRunning, rollout.RunningDescription(d)
	for _, group := range d.TaskGroups {
		if old.Status == model.DeploymentPaused && !group.RequireProgressBy.IsZero() {
			tx.renewDeadline(group)
		}
	}
	tx.writeDeployment(old, d)
	return tx.evaluateDeployment(d), nil
}

// PromoteDeployment promotes the healthy canaries of some groups, or of all if it names none.
type PromoteDeployment struct {
	ID     string
	Groups []string
}

func (c PromoteDeployment) apply(tx *Txn) (DeploymentWritten, error) {
	d, err := tx.activeDeployment(c.ID, "promote")
	if err != nil {
		return DeploymentWritten{}, err
	}
	if err := rollout.CheckPromotion(d, tx.LiveJobAllocs(d.JobKey()), c.Groups); err != nil {
		return DeploymentWritten{}, err
	}
	return tx.promote(d, c.Groups), nil
}

// JudgeAllocs sets the health of a deployment's allocations by hand. One that is unhealthy fails the deployment.
type JudgeAllocs struct {
	DeploymentID       string
	Healthy, Unhealthy []string
}

func (c JudgeAllocs) apply(tx *Txn) (DeploymentWritten, error) {
	d, err := tx.activeDeployment(c.DeploymentID, "set health of allocations for a")
	if err != nil {
		return DeploymentWritten{}, err
	}
	for i, id := range slices.Concat(c.Healthy, c.Unhealthy) {
		alloc, ok := tx.Alloc(id)
		if !ok {
			return DeploymentWritten{}, fmt.Errorf("unknown alloc %q", id)
		} else if alloc.DeploymentID != d.ID {
			return DeploymentWritten{}, fmt.Errorf("alloc %q is not part of deployment %q", id, d.ID)
		}
		tx.directAlloc(alloc, func(a *model.Allocation) {
			a.DeploymentStatus = &model.AllocDeploymentStatus{
				Healthy: new(i < len(c.Healthy)), Canary: a.DeploymentStatus.IsCanary(), Timestamp: tx.now, ModifyIndex: tx.index,
			}
		})
	}
	if len(c.Unhealthy) > 0 {
		return tx.failDeployment(d, "Failed due to unhealthy allocations"), nil
	}
	return tx.evaluateDeployment(d), nil
}
