package state

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Failed work that its policy will not retry is held, and only a user's request
// starts it again. The request marks the allocations in the entry that makes
// its evaluation, so that the mark survives restarts and a repeat adds nothing.

// revives is Job.Revives with the error that the API answers.
func revives(job *model.Job, byDefault bool) (bool, error) {
	revive, err := job.Revives(byDefault)
	if err != nil {
		return false, op.BadRequest("%s", err)
	}
	return revive, nil
}

// forceReschedule marks those of a job's allocations that match for replacement, whatever their policy.
func (tx *Txn) forceReschedule(id model.NamespacedID, matches func(*model.Allocation) bool) {
	for alloc := range where(tx.JobAllocs(id), matches) {
		if !alloc.DesiredTransition.ShouldForceReschedule() {
			tx.markAlloc(alloc, func(t *model.DesiredTransition) { t.ForceReschedule = new(true) })
		}
	}
}

// StopAlloc has one allocation replaced, be it running or failed. A running one of a system or sysbatch job is only stopped.
type StopAlloc struct {
	ID              string
	NoShutdownDelay bool
	Reschedule      bool
}

func (c StopAlloc) apply(tx *Txn) (JobWritten, error) {
	alloc, ok := tx.Alloc(c.ID)
	if !ok {
		return JobWritten{}, op.NotFound("allocation not found")
	}
	tx.markAlloc(alloc, func(t *model.DesiredTransition) {
		if alloc.AwaitsReplacement() {
			t.ForceReschedule = new(true)
			return
		}
		t.Migrate, t.NoShutdownDelay, t.Reschedule = new(true), new(c.NoShutdownDelay), new(c.Reschedule)
		if alloc.Job.Type.PerNode() {
			t.MigrateDisablePlacement = new(true)
		}
	})
	job, ok := tx.Job(alloc.JobKey())
	if !ok {
		job = alloc.Job
	}
	return tx.evaluateJob(job, model.TriggerAllocStop, 0), nil
}
