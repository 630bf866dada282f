package state

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/scheduler/fit"
)

var (
	volumeClaimTable  = newTable("volume_claims", func(c *model.VolumeClaim) key { return keyOf(c.Namespace, c.ID) }, volumeClaimsByJob)
	volumeClaimsByJob = newIndex(func(c *model.VolumeClaim) key {
		return keyOf(c.Namespace, c.JobID, c.TaskGroupName, c.VolumeName, c.NodeID)
	})
)

// ListVolumeClaims lists claims by namespace and ID.
func (r *Reader) ListVolumeClaims(q *op.QueryOptions) Listing[model.VolumeClaim] {
	return listByNamespace(r, volumeClaimTable, q, func(c *model.VolumeClaim) (string, string) { return c.Namespace, c.ID })
}

// GroupClaims yields a group's claims on the volumes of one name.
func (r *Reader) GroupClaims(job model.NamespacedID, group, volumeName string) iter.Seq[*model.VolumeClaim] {
	return volumeClaimsByJob.scan(r, keyOf(job.Namespace, job.ID, group, volumeName))
}

// claimVolumes records the sticky volumes of a placement that has been admitted.
func (tx *Txn) claimVolumes(alloc *model.Allocation) {
	requests := fit.TenantOf(alloc).Volumes
	if len(requests) == 0 {
		return
	}
	node, _ := tx.Node(alloc.NodeID)
	for _, label := range slices.Sorted(maps.Keys(requests)) {
		if !requests[label].Sticky {
			continue
		}
		name := requests[label].Source
		claim := &model.VolumeClaim{
			ID: tx.newID(), Namespace: alloc.Namespace, JobID: alloc.JobID, TaskGroupName: alloc.TaskGroup, AllocID: alloc.ID,
			NodeID: node.ID, VolumeID: node.HostVolumes[name].ID, VolumeName: name, CreateIndex: tx.index, ModifyIndex: tx.index,
		}
		if old, ok := volumeClaimsByJob.get(&tx.Reader, volumeClaimsByJob.keyOf(claim)); ok {
			claim.ID, claim.CreateIndex = old.ID, old.CreateIndex
		}
		volumeClaimTable.put(tx, claim)
	}
}

func (tx *Txn) dropClaims(claims iter.Seq[*model.VolumeClaim]) {
	for claim := range claims {
		volumeClaimTable.remove(tx, claim)
	}
}

// DeleteVolumeClaim frees a group to use another volume.
type DeleteVolumeClaim struct {
	ID model.NamespacedID
}

func (c DeleteVolumeClaim) apply(tx *Txn) (Done, error) {
	claim, ok := volumeClaimTable.get(&tx.Reader, keyOf(c.ID.Namespace, c.ID.ID))
	if !ok {
		return Done{}, errors.New("Task group volume claim does not exist")
	}
	volumeClaimTable.remove(tx, claim)
	tx.changes.Volumes = true
	return Done{}, nil
}
