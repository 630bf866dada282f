package state

import (
	"iter"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Cutoffs are the times before which each kind of object must have last changed to be collected.
type Cutoffs struct {
	Job, Eval, BatchEval, Deployment, Node time.Time
}

// Garbage is what can be collected of one job.
type Garbage struct {
	job         *model.Job
	allocs      []*model.Allocation
	evals       []*model.Evaluation
	deployments []*model.Deployment
}

// Rows returns how many rows collecting it deletes.
func (g Garbage) Rows() int {
	rows := len(g.allocs) + len(g.evals) + len(g.deployments)
	if g.job != nil {
		rows++
	}
	return rows
}

// JobKeys returns the name of each job that is stored or has left rows behind.
func (r *Reader) JobKeys() []model.NamespacedID {
	var keys []model.NamespacedID
	var last model.NamespacedID
	seen := map[model.NamespacedID]bool{}
	add := func(id model.NamespacedID) {
		if id != last && !seen[id] {
			seen[id], keys = true, append(keys, id)
		}
		last = id
	}
	for job := range r.Jobs() {
		add(job.Key())
	}
	for eval := range evalsByJob.scan(r, keyOf()) {
		add(eval.JobKey())
	}
	for alloc := range allocsByJob.scan(r, keyOf()) {
		add(alloc.JobKey())
	}
	for d := range r.Deployments() {
		add(d.JobKey())
	}
	return keys
}

// GarbageOf returns what can be collected of a job, which may have been purged.
func (r *Reader) GarbageOf(id model.NamespacedID, cutoffs Cutoffs) Garbage {
	var g Garbage
	job, exists := r.Job(id)
	cutoff := cutoffs.Eval
	switch {
	case exists && r.jobIsGarbage(job, cutoffs.Job):
		g.job, job = job, nil
		fallthrough
	case !exists: // perhaps collected by the last entry, which had no room for these
		cutoff = slices.MaxFunc([]time.Time{cutoffs.Eval, cutoffs.Job}, time.Time.Compare)
	case job.Type.RunsToCompletion():
		cutoff = cutoffs.BatchEval
	}

	latest, deployed := r.LatestDeployment(id)
	needed := map[string]bool{} // the evaluations and deployments of allocations that stay
	for alloc := range r.JobAllocs(id) {
		if before(alloc.ModifyTime, cutoff) && r.allocIsGarbage(alloc, job) {
			g.allocs = append(g.allocs, alloc)
			continue
		}
		needed[alloc.EvalID] = true
		if !alloc.Terminal() || alloc.AwaitsReplacement() {
			needed[alloc.DeploymentID] = true
			// A failed deployment must go on holding back the rest of its version.
			if deployed && job != nil && latest.Status == model.DeploymentFailed && alloc.Job.Version < latest.JobVersion {
				needed[latest.ID] = true
			}
		}
	}
	g.evals = slices.Collect(where(r.JobEvals(id), func(e *model.Evaluation) bool {
		return e.Terminal() && before(e.ModifyTime, cutoff) && !needed[e.ID]
	}))
	g.deployments = slices.Collect(where(r.JobDeployments(id), func(d *model.Deployment) bool {
		return !d.Active() && before(d.ModifyTime, cutoffs.Deployment) && !needed[d.ID]
	}))
	return g
}

func before(unixNano int64, cutoff time.Time) bool { return !time.Unix(0, unixNano).After(cutoff) }

// jobIsGarbage reports whether a job can go whole. A dead service that was never stopped stays.
func (r *Reader) jobIsGarbage(job *model.Job, cutoff time.Time) bool {
	over := job.Status == model.JobDead && (job.Stop || job.Type.RunsToCompletion())
	return over && before(job.SubmitTime, cutoff) &&
		!contains(r.JobVersions(job.Key()), func(j *model.Job) bool { return j.VersionTag != nil }) &&
		!contains(r.JobEvals(job.Key()), func(e *model.Evaluation) bool { return !e.Terminal() || !before(e.ModifyTime, cutoff) }) &&
		!contains(r.JobAllocs(job.Key()), func(a *model.Allocation) bool { return !before(a.ModifyTime, cutoff) || !r.allocIsGarbage(a, nil) })
}

// allocIsGarbage reports whether nothing depends on an allocation any more. Its job is nil if that is gone.
func (r *Reader) allocIsGarbage(alloc *model.Allocation, job *model.Job) bool {
	if !alloc.Terminal() || alloc.ClientStatus == model.ClientRunning {
		return false
	}
	switch followUp, awaited := r.Eval(alloc.FollowupEvalID); {
	case job == nil, job.Stop, alloc.Job.CreateIndex != job.CreateIndex:
		return true
	case awaited && !followUp.Terminal() && followUp.TriggeredBy != model.TriggerDisconnectTimeout:
		return false
	case job.Type.RunsToCompletion():
		// It is the only record that the work was done. A sysbatch job's stays done until its tasks change.
		done := job.Type.PerNode() && alloc.ClientStatus == model.ClientComplete && !model.NeedsReplacement(alloc.Job, job, alloc.TaskGroup)
		return alloc.Job.Version != job.Version && !done && !alloc.Held(job)
	}
	// It is the only record that its slot is taken: without it, any evaluation would start the work again.
	return job.Type == model.JobTypeSystem || !alloc.AwaitsReplacement()
}

// CollectJobs deletes the garbage of some jobs, up to MaxRows of it. Its result says whether some is left.
type CollectJobs struct {
	Jobs    []model.NamespacedID
	Cutoffs Cutoffs
	MaxRows int
}

func (c CollectJobs) apply(tx *Txn) (more bool, err error) {
	room := c.MaxRows
	for _, id := range c.Jobs {
		g := tx.GarbageOf(id, c.Cutoffs)
		more = more || g.Rows() > room
		// The job goes first: with some of its allocations gone, it would run again.
		if g.job != nil && room > 0 {
			tx.deleteJob(g.job)
			room--
		}
		deleteUpTo(&room, g.allocs, tx.writeAlloc)
		deleteUpTo(&room, g.evals, tx.writeEval)
		deleteUpTo(&room, g.deployments, tx.writeDeployment)
	}
	return more, nil
}

func deleteUpTo[T any](room *int, rows []*T, write func(old, row *T)) {
	for _, row := range rows[:min(*room, len(rows))] {
		write(row, nil)
		*room--
	}
}

// GarbageNodes yields the nodes that have been down since cutoff and have no live allocation.
func (r *Reader) GarbageNodes(cutoff time.Time) iter.Seq[*model.Node] {
	return where(r.Nodes(), func(node *model.Node) bool { return r.nodeIsGarbage(node, cutoff) })
}

func (r *Reader) nodeIsGarbage(node *model.Node, cutoff time.Time) bool {
	return node.Status == model.NodeDown && node.StatusUpdatedAt <= cutoff.Unix() &&
		!contains(r.NodeAllocs(node.ID), func(a *model.Allocation) bool { return !a.Terminal() })
}

// CollectNodes deletes those of some nodes that are still garbage.
type CollectNodes struct {
	NodeIDs []string
	Cutoff  time.Time
}

func (c CollectNodes) apply(tx *Txn) (Done, error) {
	for _, id := range c.NodeIDs {
		if node, ok := tx.Node(id); ok && tx.nodeIsGarbage(node, c.Cutoff) {
			tx.writeNode(node, nil)
		}
	}
	return Done{}, nil
}

// deleteEndedWork deletes those of a purged job's allocations and deployments that are over.
// The others must stay until they are: the allocations still take up room.
func (tx *Txn) deleteEndedWork(id model.NamespacedID) {
	for _, alloc := range slices.Collect(where(tx.JobAllocs(id), func(a *model.Allocation) bool { return a.ClientStatus.Terminal() })) {
		tx.writeAlloc(alloc, nil)
	}
	for _, d := range slices.Collect(where(tx.JobDeployments(id), func(d *model.Deployment) bool { return !d.Active() })) {
		tx.writeDeployment(d, nil)
	}
}
