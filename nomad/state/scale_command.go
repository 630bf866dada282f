package state

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// ScaleJob sets a group's count in a new version, and records that as an event.
// Without a Count it only records the event. Autoscalers call it, so it starts no held work.
type ScaleJob struct {
	Job   model.NamespacedID
	Group string
	Count *int64 // not negative

	Message string
	Error   bool
	Meta    model.FreeForm

	// IfIndex, if set, must be the job's JobModifyIndex.
	IfIndex *uint64
	// MaxCount bounds the sum of the job's counts, unless it is 0.
	MaxCount int
}

func (c ScaleJob) apply(tx *Txn) (JobWritten, error) {
	job, ok := tx.Job(c.Job)
	if !ok {
		return JobWritten{}, op.NotFound("job %q not found", c.Job.ID)
	}
	group, ok := job.Group(c.Group)
	if !ok {
		return JobWritten{}, op.BadRequest("task group %q specified for scaling does not exist in job", c.Group)
	}
	event := &model.ScalingEvent{Count: c.Count, PreviousCount: int64(group.Count), Message: c.Message, Error: c.Error, Meta: c.Meta}
	written := JobWritten{JobModifyIndex: job.ModifyIndex}
	if c.Count != nil {
		var err error
		if written, err = c.setCount(tx, job, group); err != nil {
			return JobWritten{}, err
		}
	}
	if written.EvalID != "" {
		event.EvalID = new(written.EvalID)
	}
	tx.addScalingEvent(c.Job, c.Group, event)
	return written, nil
}

func (c ScaleJob) setCount(tx *Txn, old *model.Job, was *model.TaskGroup) (JobWritten, error) {
	job, group := new(*old), new(*was)
	group.Count = int(*c.Count)
	job.TaskGroups = slices.Clone(old.TaskGroups)
	job.TaskGroups[slices.Index(old.TaskGroups, was)] = group

	if err := cmp.Or(checkScaledCount(job, group), job.CheckTotalCount(c.MaxCount), tx.checkNoRollout(old), checkJobIndex(old, c.IfIndex)); err != nil {
		return JobWritten{}, err
	}
	// A count of 0 ends the group's holds, even if the scheduler has not got to it yet.
	if was.Count == 0 {
		tx.forceReschedule(c.Job, func(a *model.Allocation) bool { return a.TaskGroup == c.Group && a.Held(old) })
	}
	source, _ := tx.JobSubmission(c.Job, old.Version)
	tx.addVersion(old, job, source)
	return tx.evaluateJob(job, model.TriggerJobScaling, 0), nil
}

func checkScaledCount(job *model.Job, group *model.TaskGroup) error {
	switch count, policy := int64(group.Count), group.Scaling; {
	case job.Type == model.JobTypeSystem && count > 1:
		return op.BadRequest("jobs of type %q can only be scaled between 0 and 1", job.Type)
	case policy != nil && count < policy.Min:
		return op.BadRequest("group count was less than scaling policy minimum: %d < %d", count, policy.Min)
	case policy != nil && count > policy.Max:
		return op.BadRequest("group count was greater than scaling policy maximum: %d > %d", count, policy.Max)
	}
	return nil
}

// checkNoRollout refuses to scale during a deployment, which the new version would cancel.
func (r *Reader) checkNoRollout(job *model.Job) error {
	if d, ok := r.LatestDeployment(job.Key()); ok && d.Active() && d.JobCreateIndex == job.CreateIndex {
		return op.BadRequest("job scaling blocked due to active deployment")
	}
	return nil
}
