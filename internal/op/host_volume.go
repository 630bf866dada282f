package op

import "github.com/drover-sched/drover/internal/model"

// The capabilities that concern volumes in a namespace.
const (
	CapHostVolumeRead     Capability = "host-volume-read"
	CapHostVolumeCreate   Capability = "host-volume-create"
	CapHostVolumeRegister Capability = "host-volume-register"
	CapHostVolumeDelete   Capability = "host-volume-delete"
	CapHostVolumeWrite    Capability = "host-volume-write"
	CapListCSIVolumes     Capability = "csi-list-volume"
)

// Dynamic host volumes, and the claims of groups on sticky ones.
var (
	CreateHostVolume   = write[*HostVolumeWriteRequest, HostVolumeWriteReply]("HostVolume.Create", inNamespace(CapHostVolumeCreate))
	RegisterHostVolume = write[*HostVolumeWriteRequest, HostVolumeWriteReply]("HostVolume.Register", inNamespace(CapHostVolumeRegister))
	DeleteHostVolume   = write[*HostVolumeDeleteRequest, WriteMeta]("HostVolume.Delete", inNamespace(CapHostVolumeDelete))
	GetHostVolume      = read[*HostVolumeRequest, HostVolumeReply]("HostVolume.Get", inNamespace(CapHostVolumeRead))
	ListHostVolumes    = read[*HostVolumeListRequest, HostVolumeListReply]("HostVolume.List", listingVolumes)

	ListVolumeClaims  = read[*VolumeClaimListRequest, VolumeClaimListReply]("TaskGroupHostVolumeClaim.List", listingVolumes)
	DeleteVolumeClaim = write[*VolumeClaimDeleteRequest, WriteMeta]("TaskGroupHostVolumeClaim.Delete", inNamespace(CapHostVolumeWrite))
)

var listingVolumes = inNamespace(CapHostVolumeRead).filtered()

// What the leader asks of a volume's client. There the calls have the names that users' calls have at a server.
var (
	MakeVolumeOnNode   = onNode[*NodeVolumeRequest, NodeVolumeReply]("ClientHostVolume.Create", "HostVolume.Create", serverItself)
	AdoptVolumeOnNode  = onNode[*NodeVolumeRequest, Empty]("ClientHostVolume.Register", "HostVolume.Register", serverItself)
	RemoveVolumeOnNode = onNode[*NodeVolumeRequest, Empty]("ClientHostVolume.Delete", "HostVolume.Delete", serverItself)
)

// Drover has no CSI. Its lists are empty, so that programs which ask for every kind of volume work.
var (
	ListCSIVolumes = read[*QueryOptions, CSIVolumeListReply]("CSIVolume.List", inNamespace(CapListCSIVolumes).filtered())
	ListCSIPlugins = read[*QueryOptions, CSIPluginListReply]("CSIPlugin.List", Access{Scope: ScopePlugin, Needs: CapList})
)

type HostVolumeWriteRequest struct {
	WriteRequest
	Volume *model.HostVolume
}

type HostVolumeWriteReply struct {
	WriteMeta
	Volume   *model.HostVolume
	Warnings string
}

type HostVolumeDeleteRequest struct {
	WriteRequest
	VolumeID string
	// Force forgets the volume even if its node cannot delete it.
	Force bool
}

type HostVolumeRequest struct {
	QueryOptions
	ID string
}

type HostVolumeReply struct {
	QueryMeta
	Volume *model.HostVolume
}

type HostVolumeListRequest struct {
	QueryOptions
	NodeID   string
	NodePool string
}

type HostVolumeListReply struct {
	QueryMeta
	Volumes []*model.HostVolumeStub
}

type VolumeClaimListRequest struct {
	QueryOptions
	JobID      string
	TaskGroup  string
	VolumeName string
}

type VolumeClaimListReply struct {
	QueryMeta
	Claims []*model.VolumeClaim
}

type VolumeClaimDeleteRequest struct {
	WriteRequest
	ClaimID string
}

type NodeVolumeRequest struct {
	OnNode
	ID         string
	Name       string
	PluginID   string
	HostPath   string
	Parameters map[string]string

	CapacityBytes             int64
	RequestedCapacityMinBytes int64
	RequestedCapacityMaxBytes int64
}

type NodeVolumeReply struct {
	HostPath      string
	CapacityBytes int64
}

type CSIVolumeListReply struct {
	QueryMeta
	Volumes []map[string]any // filled only by Nomad's servers, and passed on as it is
}

type CSIPluginListReply struct {
	QueryMeta
	Plugins []map[string]any // likewise
}
