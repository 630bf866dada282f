package model

import (
	"slices"
	"strconv"
	"time"
)

// VolumeType says what provides a volume.
type VolumeType string

const (
	VolumeHost VolumeType = "host"
	VolumeCSI  VolumeType = "csi"
)

// AccessMode says who may use a volume at the same time. These are the modes of host volumes.
type AccessMode string

const (
	AccessReader       AccessMode = "single-node-reader-only"
	AccessWriter       AccessMode = "single-node-writer"
	AccessSingleWriter AccessMode = "single-node-single-writer"
	AccessMultiWriter  AccessMode = "single-node-multi-writer"
)

func (m AccessMode) onOneNode() bool {
	return m == AccessReader || m == AccessWriter || m == AccessSingleWriter || m == AccessMultiWriter
}

// AttachmentMode says in what form a task is given a volume.
type AttachmentMode string

const (
	AttachFileSystem  AttachmentMode = "file-system"
	AttachBlockDevice AttachmentMode = "block-device"
)

func (m AttachmentMode) valid() bool { return m == AttachFileSystem || m == AttachBlockDevice }

// PropagateBothWays is the propagation mode with which a task's mounts reach the host.
const PropagateBothWays = "bidirectional"

// VolumeRequest is a volume that a group's tasks may mount.
type VolumeRequest struct {
	Name           string
	Type           VolumeType
	Source         string
	ReadOnly       bool
	Sticky         bool
	AccessMode     AccessMode
	AttachmentMode AttachmentMode
	MountOptions   *CSIMountOptions
	PerAlloc       bool
}

// SourceFor returns the name of the node's volume for the allocation with that index.
func (v *VolumeRequest) SourceFor(index int) string {
	if v.PerAlloc {
		return v.Source + "[" + strconv.Itoa(index) + "]"
	}
	return v.Source
}

// Excludes reports whether two allocations cannot use one dynamic volume in these two ways at once.
func (v *VolumeRequest) Excludes(other *VolumeRequest) bool {
	return !v.ReadOnly && !other.ReadOnly && (v.AccessMode == AccessSingleWriter || other.AccessMode == AccessSingleWriter)
}

// CSIMountOptions are passed to a CSI plugin.
type CSIMountOptions struct {
	FSType     string
	MountFlags []string
}

// VolumeMount puts one of the group's volumes in a task's file system.
type VolumeMount struct {
	Volume          string
	Destination     string
	ReadOnly        bool
	PropagationMode string
	SELinuxLabel    string
}

// MountsBothWays reports whether a task's own mounts within a volume reach the host. The group need not be valid.
func (g *TaskGroup) MountsBothWays(label string) bool {
	return slices.ContainsFunc(g.Tasks, func(t *Task) bool {
		return t != nil && slices.ContainsFunc(t.VolumeMounts, func(m *VolumeMount) bool {
			return m != nil && m.Volume == label && m.PropagationMode == PropagateBothWays
		})
	})
}

// TaskCSIPluginConfig says that a task is a CSI plugin.
type TaskCSIPluginConfig struct {
	ID                  string
	Type                string
	MountDir            string
	StagePublishBaseDir string
	HealthTimeout       time.Duration
}

// HostVolumeInfo is a directory that a node offers as a volume.
type HostVolumeInfo struct {
	Name     string
	Path     string
	ReadOnly bool
	ID       string
}

// CSIInfo is the health of a CSI plugin, as a Nomad client reports it.
type CSIInfo struct {
	PluginID          string
	AllocID           string
	Healthy           bool
	HealthDescription string
	UpdateTime        time.Time
}
