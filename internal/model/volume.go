package model

import "time"

// VolumeRequest is a volume that a group's tasks may mount.
type VolumeRequest struct {
	Name           string
	Type           string
	Source         string
	ReadOnly       bool
	Sticky         bool
	AccessMode     string
	AttachmentMode string
	MountOptions   *CSIMountOptions
	PerAlloc       bool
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
