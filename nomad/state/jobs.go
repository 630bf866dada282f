package state

import (
	"iter"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func jobKey(id model.NamespacedID) key { return keyOf(id.Namespace, id.ID) }

var (
	// jobTable holds each job's current version.
	jobTable = newTable("jobs", func(j *model.Job) key { return jobKey(j.Key()) }, jobsByParent, jobsByToken, perNodeJobs).
			encodedBy(saveJob, loadJob)

	jobsByParent = newIndex(func(j *model.Job) key {
		if j.ParentID == "" {
			return nil
		}
		return keyOf(j.Namespace, j.ParentID)
	})

	jobsByToken = newIndex(func(j *model.Job) key {
		if j.DispatchIdempotencyToken == "" {
			return nil
		}
		return keyOf(j.Namespace, j.ParentID).number(uint64(len(j.DispatchIdempotencyToken))).prefix(j.DispatchIdempotencyToken)
	})

	// perNodeJobs holds the jobs that a change of any node concerns.
	perNodeJobs = newIndex(func(j *model.Job) key {
		if j.Type != model.JobTypeSystem || j.Stop {
			return nil
		}
		return keyOf("system")
	})
)

// Job returns a job's current version.
func (r *Reader) Job(id model.NamespacedID) (*model.Job, bool) { return jobTable.get(r, jobKey(id)) }

// Jobs yields every job.
func (r *Reader) Jobs() iter.Seq[*model.Job] { return jobTable.scan(r, keyOf()) }

// ListJobs lists jobs by namespace and ID.
func (r *Reader) ListJobs(q *op.QueryOptions) Listing[model.Job] {
	return listByNamespace(r, jobTable, q, func(j *model.Job) (string, string) { return j.Namespace, j.ID })
}

// Children yields the jobs that a parent launched.
func (r *Reader) Children(parent model.NamespacedID) iter.Seq[*model.Job] {
	return jobsByParent.scan(r, jobKey(parent))
}

// writeJob is the only writer of the job table. Either row may be nil.
func (tx *Txn) writeJob(old, job *model.Job) {
	change := Change[model.Job]{Old: old, New: job}
	if job != nil {
		job.Status, job.ModifyIndex = tx.jobStatus(job), tx.index
	}
	jobTable.write(tx, change)
	tx.summariseJob(change)
	tx.followSchedule(change)
	tx.followPolicies(change)
	tx.changes.Jobs = append(tx.changes.Jobs, change)
}

// jobStatus derives a job's status. A job that is not a parent is never stored
// without an evaluation, so one with nothing live has run its course.
func (r *Reader) jobStatus(job *model.Job) model.JobStatus {
	live := jobKey(job.Key()).flag(false)
	if job.Type == model.JobTypeSystem || job.IsParent() {
		if job.Stop {
			return model.JobDead
		}
		return model.JobRunning
	}
	if _, found := allocsByJob.get(r, live); found {
		return model.JobRunning
	}
	if _, found := evalsByJob.get(r, live); found {
		return model.JobPending
	}
	return model.JobDead
}

// unsettle notes that a job's allocations or evaluations changed.
func (tx *Txn) unsettle(id model.NamespacedID) {
	if n := len(tx.unsettled); n == 0 || tx.unsettled[n-1] != id {
		tx.unsettled = append(tx.unsettled, id)
	}
}

// settleJobs brings the status of the noted jobs up to date, once for the whole transaction.
func (tx *Txn) settleJobs() {
	for _, id := range tx.unsettled {
		if job, ok := tx.Job(id); ok && job.Status != tx.jobStatus(job) {
			tx.writeJob(job, new(*job))
		}
	}
}

// deleteJob removes a job with its history. Its allocations stay until they are collected.
func (tx *Txn) deleteJob(job *model.Job) {
	tx.deleteVersions(job)
	tx.deleteScalingEvents(job.Key())
	tx.dropClaims(volumeClaimsByJob.scan(&tx.Reader, jobKey(job.Key())))
	tx.writeJob(job, nil)
}
