package httpapi

import (
	"net/http"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func volumeRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/volumes", listVolumes},
		put("/v1/volume/host/create", op.CreateHostVolume, body[op.HostVolumeWriteRequest], whole),
		put("/v1/volume/host/register", op.RegisterHostVolume, body[op.HostVolumeWriteRequest], whole),
		get("/v1/volume/host/{id}", op.GetHostVolume, namedVolume, one("volume", func(r *op.HostVolumeReply) *model.HostVolume { return r.Volume })),
		del("/v1/volume/host/{id}", op.DeleteHostVolume, volumeDeletion, whole),

		get("/v1/volumes/claims", op.ListVolumeClaims, claimQuery, list(func(r *op.VolumeClaimListReply) []*model.VolumeClaim { return r.Claims })),
		del("/v1/volumes/claim/{id}", op.DeleteVolumeClaim, claimDeletion, nothing),

		get("/v1/plugins", op.ListCSIPlugins, optionsOnly, list(func(r *op.CSIPluginListReply) []map[string]any { return r.Plugins })),
	}
}

func listVolumes(r *request) (any, error) {
	switch model.VolumeType(r.param("type")) {
	case model.VolumeHost:
		reply, err := call(r, op.ListHostVolumes, &op.HostVolumeListRequest{NodeID: r.param("node_id"), NodePool: r.param("node_pool")})
		if err != nil {
			return nil, err
		}
		return orEmpty(reply.Volumes), nil
	case model.VolumeCSI, "":
		reply, err := call(r, op.ListCSIVolumes, &op.QueryOptions{})
		if err != nil {
			return nil, err
		}
		return orEmpty(reply.Volumes), nil
	}
	return nil, notFound("resource")
}

func namedVolume(r *request) *op.HostVolumeRequest { return &op.HostVolumeRequest{ID: r.id()} }

func volumeDeletion(r *request) *op.HostVolumeDeleteRequest {
	return &op.HostVolumeDeleteRequest{VolumeID: r.id(), Force: r.strictFlag("force")}
}

func claimQuery(r *request) *op.VolumeClaimListRequest {
	return &op.VolumeClaimListRequest{JobID: r.param("job_id"), TaskGroup: r.param("task_group"), VolumeName: r.param("volume_name")}
}

func claimDeletion(r *request) *op.VolumeClaimDeleteRequest {
	return &op.VolumeClaimDeleteRequest{ClaimID: r.id()}
}
