package state

import (
	"iter"
	"slices"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var (
	deploymentTable  = newTable("deployments", func(d *model.Deployment) key { return keyOf(d.ID) }, deploymentsByAge, deploymentsByJob)
	deploymentsByAge = newIndirectIndex(func(d *model.Deployment) key { return deploymentBirth(d).key() })
	deploymentsByJob = newIndirectIndex(func(d *model.Deployment) key { return jobKey(d.JobKey()).number(d.CreateIndex) })
)

func deploymentBirth(d *model.Deployment) birth {
	return birth{namespace: d.Namespace, id: d.ID, index: d.CreateIndex}
}

// Deployment finds a deployment by ID.
func (r *Reader) Deployment(id string) (*model.Deployment, bool) {
	return deploymentTable.get(r, keyOf(id))
}

// Deployments yields every deployment, oldest first.
func (r *Reader) Deployments() iter.Seq[*model.Deployment] { return deploymentsByAge.scan(r, keyOf()) }

// ListDeployments lists deployments by age.
func (r *Reader) ListDeployments(q *op.QueryOptions) Listing[model.Deployment] {
	return listByAge(r, deploymentTable, deploymentsByAge, q, deploymentBirth)
}

// JobDeployments yields a job's deployments, newest first, those of purged jobs of the same name included.
func (r *Reader) JobDeployments(id model.NamespacedID) iter.Seq[*model.Deployment] {
	return deploymentsByJob.scanFrom(r, jobKey(id), nil, true)
}

// LatestDeployment returns the first of JobDeployments.
func (r *Reader) LatestDeployment(id model.NamespacedID) (*model.Deployment, bool) {
	return first(r.JobDeployments(id))
}

// DeploymentAllocs yields the allocations that belong to a deployment.
func (r *Reader) DeploymentAllocs(d *model.Deployment) iter.Seq[*model.Allocation] {
	return where(r.JobAllocs(d.JobKey()), func(a *model.Allocation) bool { return a.DeploymentID == d.ID })
}

// writeDeployment is the only writer of the deployment table. Either row may be nil.
func (tx *Txn) writeDeployment(old, d *model.Deployment) {
	change := Change[model.Deployment]{Old: old, New: d}
	if d != nil {
		d.ModifyIndex, d.ModifyTime = tx.index, tx.now.UnixNano()
		if old == nil {
			d.CreateIndex, d.CreateTime = tx.index, tx.now.UnixNano()
		}
	}
	deploymentTable.write(tx, change)
	tx.stirred = append(tx.stirred, change.Latest().ID)
	tx.changes.Deployments = append(tx.changes.Deployments, change)
}

// putPlannedDeployment stores a plan's new deployment, or takes the wanted counts of one that is stored.
func (tx *Txn) putPlannedDeployment(planned *model.Deployment) {
	old, exists := tx.Deployment(planned.ID)
	if !exists {
		tx.writeDeployment(nil, planned)
		return
	}
	d := *old
	d.TaskGroups = cloned(old.TaskGroups)
	for name, wanted := range planned.TaskGroups {
		if stored, ok := old.TaskGroups[name]; ok {
			merged := *stored
			merged.DesiredTotal, merged.DesiredCanaries = wanted.DesiredTotal, wanted.DesiredCanaries
			wanted = &merged
		}
		d.TaskGroups[name] = wanted
	}
	tx.writeDeployment(old, &d)
}

// setDeploymentStatus changes a deployment that has not ended.
func (tx *Txn) setDeploymentStatus(update *model.DeploymentStatusUpdate) {
	if old, ok := tx.Deployment(update.DeploymentID); ok && old.Active() {
		d := *old
		d.Status, d.StatusDescription = update.Status, update.StatusDescription
		tx.writeDeployment(old, &d)
	}
}

// countInDeployment follows a write of the allocation table. A deployment's
// counts are history: an allocation that leaves it or is deleted stays counted.
func (tx *Txn) countInDeployment(c Change[model.Allocation]) {
	alloc := c.New
	if alloc == nil || alloc.DeploymentID == "" {
		return
	}
	joined := c.Old == nil || c.Old.DeploymentID != alloc.DeploymentID
	var before *model.AllocDeploymentStatus
	if !joined {
		before = c.Old.DeploymentStatus
	}
	healthy := rise(before.IsHealthy(), alloc.DeploymentStatus.IsHealthy())
	unhealthy := rise(before.IsUnhealthy(), alloc.DeploymentStatus.IsUnhealthy())
	if !joined && healthy == 0 && unhealthy == 0 {
		return
	}
	old, ok := tx.Deployment(alloc.DeploymentID)
	if !ok || old.TaskGroups[alloc.TaskGroup] == nil {
		return
	}

	group := old.TaskGroups[alloc.TaskGroup]
	if group != tx.ownGroup {
		group = new(*group)
		d := *old
		d.TaskGroups = cloned(old.TaskGroups)
		d.TaskGroups[alloc.TaskGroup], tx.ownGroup = group, group
		tx.writeDeployment(old, &d)
	}
	group.HealthyAllocs += healthy
	group.UnhealthyAllocs += unhealthy
	if joined {
		group.PlacedAllocs++
	}
	if healthy > 0 || group.RequireProgressBy.IsZero() {
		tx.renewDeadline(group)
	}
}

// listCanaries adds those of a plan's placements to their deployment. It does so in one write, since each copies the list.
func (tx *Txn) listCanaries(placed []*model.Allocation) {
	canaries := where(slices.Values(placed), func(a *model.Allocation) bool { return a.DeploymentStatus.IsCanary() })
	canary, found := first(canaries)
	if !found {
		return
	}
	if old, ok := tx.Deployment(canary.DeploymentID); ok {
		d := deep.Copy(old)
		for alloc := range canaries {
			if group := d.TaskGroups[alloc.TaskGroup]; group != nil {
				group.PlacedCanaries = append(group.PlacedCanaries, alloc.ID)
			}
		}
		tx.writeDeployment(old, d)
	}
}

// rise returns 1 for a flag that was set, -1 for one that was cleared, and otherwise 0.
func rise(before, after bool) int {
	switch {
	case before == after:
		return 0
	case after:
		return 1
	}
	return -1
}
