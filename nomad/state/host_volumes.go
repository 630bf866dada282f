package state

import (
	"fmt"
	"iter"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/scheduler/fit"
)

var (
	hostVolumeTable   = newTable("host_volumes", func(v *model.HostVolume) key { return keyOf(v.Namespace, v.ID) }, hostVolumesByNode)
	hostVolumesByNode = newIndex(func(v *model.HostVolume) key { return keyOf(v.NodeID, v.Name) })
)

// HostVolume finds a dynamic host volume.
func (r *Reader) HostVolume(id model.NamespacedID) (*model.HostVolume, bool) {
	return hostVolumeTable.get(r, keyOf(id.Namespace, id.ID))
}

// ListHostVolumes lists volumes by namespace and ID.
func (r *Reader) ListHostVolumes(q *op.QueryOptions) Listing[model.HostVolume] {
	return listByNamespace(r, hostVolumeTable, q, func(v *model.HostVolume) (string, string) { return v.Namespace, v.ID })
}

// HostVolumeNames returns the names of a node's dynamic volumes, in all namespaces.
func (r *Reader) HostVolumeNames(nodeID string) map[string]bool {
	names := map[string]bool{}
	for volume := range hostVolumesByNode.scan(r, keyOf(nodeID)) {
		names[volume.Name] = true
	}
	return names
}

// HostVolumeUsers yields the allocations that use a volume, or may until their client has stopped them.
func (r *Reader) HostVolumeUsers(volume *model.HostVolume) iter.Seq[*model.Allocation] {
	return where(r.NodeAllocs(volume.NodeID), func(a *model.Allocation) bool {
		return fit.Holds(a) && a.Namespace == volume.Namespace && fit.TenantOf(a).Uses(volume.Name)
	})
}

func (r *Reader) checkVolumeUnused(volume *model.HostVolume) error {
	var ids []string
	for alloc := range r.HostVolumeUsers(volume) {
		ids = append(ids, alloc.ID)
	}
	if len(ids) > 0 {
		return fmt.Errorf("volume %s in use by allocations: %v", volume.ID, ids)
	}
	return nil
}

// CheckHostVolume refuses a volume that cannot be stored on its node, as a new one or in place of the one with its ID.
func (r *Reader) CheckHostVolume(volume *model.HostVolume) error {
	if _, ok := r.Namespace(volume.Namespace); !ok {
		return fmt.Errorf("no such namespace %q", volume.Namespace)
	}
	node, ok := r.Node(volume.NodeID)
	if !ok {
		return fmt.Errorf("node %q does not exist", volume.NodeID)
	}
	if pool := volume.NodePool; pool != "" && pool != model.NodePoolAll && pool != node.NodePool {
		return fmt.Errorf("node %q is not in node pool %q", node.ID, pool)
	}
	other, stored := hostVolumesByNode.get(r, keyOf(node.ID, volume.Name))
	if offered := node.HostVolumes[volume.Name]; stored && other.ID != volume.ID || offered != nil && offered.ID == "" {
		return fmt.Errorf("volume name %q already exists on this node", volume.Name)
	}
	old, ok := r.HostVolume(volume.Key())
	switch {
	case !ok:
		return nil
	case old.NodeID != volume.NodeID, old.Name != volume.Name, old.PluginID != volume.PluginID:
		return fmt.Errorf("the name, node and plugin of volume %s cannot be changed", old.ID)
	}
	return r.checkVolumeUnused(old)
}

// writeHostVolume is the only writer of the volume table. It derives the state. Either row may be nil.
func (tx *Txn) writeHostVolume(old, volume *model.HostVolume) {
	if volume == nil {
		tx.dropClaims(where(volumeClaimTable.scan(&tx.Reader, keyOf(old.Namespace)), func(c *model.VolumeClaim) bool { return c.VolumeID == old.ID }))
	} else {
		node, _ := tx.Node(volume.NodeID)
		volume.State = volume.StateOn(node)
		volume.ModifyIndex, volume.ModifyTime = tx.index, tx.now.UnixNano()
		volume.CreateIndex, volume.CreateTime = volume.ModifyIndex, volume.ModifyTime
		if old != nil {
			volume.CreateIndex, volume.CreateTime = old.CreateIndex, old.CreateTime
		}
	}
	change := Change[model.HostVolume]{Old: old, New: volume}
	hostVolumeTable.write(tx, change)
	tx.changes.HostVolumes = append(tx.changes.HostVolumes, change)
	tx.changes.Volumes = true
}

// offerHostVolume stores a volume that a user has changed. System jobs hear of it here, since its node may not change.
func (tx *Txn) offerHostVolume(old, volume *model.HostVolume) {
	tx.writeHostVolume(old, volume)
	if node, ok := tx.Node(volume.NodeID); ok && volume.State == model.VolumeReady {
		tx.evaluateNode(node)
	}
}

// settleHostVolumes brings the volumes of a node that has been written in line with it.
func (tx *Txn) settleHostVolumes(c Change[model.Node]) {
	for _, old := range slices.Collect(hostVolumesByNode.scan(&tx.Reader, keyOf(c.Latest().ID))) {
		switch {
		case c.New == nil && c.Old.GCVolumesOnNodeGC:
			tx.writeHostVolume(old, nil)
		case c.New != nil && c.New.NodePool != old.NodePool:
			moved := *old
			moved.NodePool = c.New.NodePool
			tx.writeHostVolume(old, &moved)
		case old.StateOn(c.New) != old.State:
			tx.writeHostVolume(old, new(*old))
		}
	}
}

// PutHostVolume stores a valid volume that its node has made or accepted.
type PutHostVolume struct {
	Volume *model.HostVolume
}

func (c PutHostVolume) apply(tx *Txn) (*model.HostVolume, error) {
	volume := c.Volume
	if err := tx.CheckHostVolume(volume); err != nil {
		return nil, err
	}
	old, _ := tx.HostVolume(volume.Key())
	node, _ := tx.Node(volume.NodeID)
	volume.NodePool, volume.State, volume.Withdrawn, volume.Allocations = node.NodePool, model.VolumePending, false, nil
	tx.offerHostVolume(old, volume)
	return volume, nil
}

// WithdrawHostVolume keeps allocations off an unused volume, so that its data can go. With Undo it lets them back.
type WithdrawHostVolume struct {
	ID   model.NamespacedID
	Undo bool
}

func (c WithdrawHostVolume) apply(tx *Txn) (*model.HostVolume, error) {
	old, err := tx.unusedHostVolume(c.ID)
	if err != nil {
		return nil, err
	}
	volume := *old
	volume.Withdrawn = !c.Undo
	tx.offerHostVolume(old, &volume)
	return &volume, nil
}

// DeleteHostVolume forgets an unused volume, and the claims on it.
type DeleteHostVolume struct {
	ID model.NamespacedID
}

func (c DeleteHostVolume) apply(tx *Txn) (Done, error) {
	old, err := tx.unusedHostVolume(c.ID)
	if err == nil {
		tx.writeHostVolume(old, nil)
	}
	return Done{}, err
}

func (r *Reader) unusedHostVolume(id model.NamespacedID) (*model.HostVolume, error) {
	volume, ok := r.HostVolume(id)
	if !ok {
		return nil, fmt.Errorf("no such volume: %s", id.ID)
	}
	return volume, r.checkVolumeUnused(volume)
}
