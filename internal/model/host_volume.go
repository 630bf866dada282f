package model

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/internal/uuid"
)

// MkdirPlugin is the built-in plugin, which makes a directory for each volume.
const MkdirPlugin = "mkdir"

// VolumePluginAttribute names the attribute of the nodes that have a plugin.
func VolumePluginAttribute(plugin string) string { return "plugins.host_volume." + plugin + ".version" }

// HostVolumeState says whether a dynamic host volume takes allocations.
type HostVolumeState string

const (
	VolumePending     HostVolumeState = "pending" // its node has yet to report it
	VolumeReady       HostVolumeState = "ready"
	VolumeUnavailable HostVolumeState = "unavailable"
)

// HostVolume is a dynamic host volume: a directory of one node, made or registered through the API.
type HostVolume struct {
	Namespace   string
	ID          string
	Name        string
	PluginID    string
	NodePool    string
	NodeID      string
	Constraints []*Constraint `json:",omitempty"`

	RequestedCapacityMinBytes int64
	RequestedCapacityMaxBytes int64
	CapacityBytes             int64
	RequestedCapabilities     []*HostVolumeCapability
	Parameters                map[string]string `json:",omitempty"`
	HostPath                  string

	// The servers own the rest.

	State HostVolumeState
	// Withdrawn keeps allocations off a volume while its node deletes it.
	Withdrawn   bool `json:"-"`
	CreateIndex uint64
	CreateTime  int64
	ModifyIndex uint64
	ModifyTime  int64
	Allocations []*AllocListStub `json:",omitempty"` // only in a reply
}

// HostVolumeCapability is one way in which a volume may be used.
type HostVolumeCapability struct {
	AttachmentMode AttachmentMode
	AccessMode     AccessMode
}

// HostVolumeStub is a volume in a list.
type HostVolumeStub struct {
	Namespace     string
	ID            string
	Name          string
	PluginID      string
	NodePool      string
	NodeID        string
	CapacityBytes int64
	State         HostVolumeState
	CreateIndex   uint64
	CreateTime    int64
	ModifyIndex   uint64
	ModifyTime    int64
}

// Key returns the volume's namespace and ID.
func (v *HostVolume) Key() NamespacedID { return NamespacedID{Namespace: v.Namespace, ID: v.ID} }

// Stub returns the volume's entry in a list.
func (v *HostVolume) Stub() *HostVolumeStub {
	return &HostVolumeStub{
		Namespace: v.Namespace, ID: v.ID, Name: v.Name, PluginID: v.PluginID, NodePool: v.NodePool, NodeID: v.NodeID,
		CapacityBytes: v.CapacityBytes, State: v.State,
		CreateIndex: v.CreateIndex, CreateTime: v.CreateTime, ModifyIndex: v.ModifyIndex, ModifyTime: v.ModifyTime,
	}
}

// Validate checks a volume as a user sent it.
func (v *HostVolume) Validate() error {
	var problems Problems
	problems.addIf(v.ID != "" && !uuid.Valid(v.ID), "invalid ID %q", v.ID)
	problems.addIf(v.Name == "", "missing name")
	problems.addIf(hasNull(v.Name), "name contains null character")
	least, most := v.RequestedCapacityMinBytes, v.RequestedCapacityMaxBytes
	problems.addIf(min(least, most, v.CapacityBytes) < 0, "a capacity cannot be negative")
	problems.addIf(most > 0 && most < least, "capacity_max (%d) must be larger than capacity_min (%d)", most, least)
	if slices.Contains(v.RequestedCapabilities, nil) || slices.Contains(v.Constraints, nil) {
		return append(problems, "a capability or constraint must not be null")
	}
	for _, c := range v.RequestedCapabilities {
		problems.addIf(!c.AttachmentMode.valid(), "invalid attachment mode: %q", c.AttachmentMode)
		problems.addIf(!c.AccessMode.onOneNode(), "invalid access mode: %q", c.AccessMode)
	}
	for _, c := range v.Constraints {
		if c.Operand == OpDistinctHosts || c.Operand == OpDistinctProperty {
			problems.add("invalid constraint %s: host volumes of the same name are always on distinct hosts", c.Operand)
		} else {
			problems.nest(c.validate(), "invalid constraint")
		}
	}
	return problems.Err()
}

// Offers reports whether one of the volume's capabilities is what a group asks for.
func (v *HostVolume) Offers(r *VolumeRequest) bool {
	return slices.ContainsFunc(v.RequestedCapabilities, func(c *HostVolumeCapability) bool {
		access := c.AccessMode == cmp.Or(r.AccessMode, AccessWriter) || r.AccessMode == "" && r.ReadOnly && c.AccessMode == AccessReader
		return access && c.AttachmentMode == cmp.Or(r.AttachmentMode, AttachFileSystem)
	})
}

// StateOn returns the state that follows from the volume's node, which is nil if it is gone.
func (v *HostVolume) StateOn(node *Node) HostVolumeState {
	if v.Withdrawn || node == nil || node.Status == NodeDown || node.Status == NodeDisconnected {
		return VolumeUnavailable
	}
	if offered := node.HostVolumes[v.Name]; offered != nil && offered.ID == v.ID {
		return VolumeReady
	}
	if v.State == VolumePending {
		return VolumePending
	}
	return VolumeUnavailable
}

// VolumeClaim ties a group to a sticky volume that one of its allocations has used.
type VolumeClaim struct {
	ID            string
	Namespace     string
	JobID         string
	TaskGroupName string
	AllocID       string // the latest to be placed on it
	NodeID        string `json:"-"`
	VolumeID      string // empty for a static volume
	VolumeName    string
	CreateIndex   uint64
	ModifyIndex   uint64
}

// On reports whether the claimed volume is on a node.
func (c *VolumeClaim) On(node *Node) bool {
	offered := node.HostVolumes[c.VolumeName]
	return node.ID == c.NodeID && offered != nil && offered.ID == c.VolumeID
}
